"""Manifests for tests of what an Argo CD sync does."""

from tests.support.samples import manifest

HOOK = "argocd.argoproj.io/hook"
WAVE = "argocd.argoproj.io/sync-wave"


def plain_job(name, annotations=None, **spec):
    """A Job as a folder of manifests holds it."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "test", "image": "busybox"}]}
    metadata = {"annotations": annotations} if annotations else {}
    spec = {"backoffLimit": 0, **spec, "template": {"spec": pod}}
    return manifest("batch/v1", "Job", name, None, metadata=metadata, spec=spec)
