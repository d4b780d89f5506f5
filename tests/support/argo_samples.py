"""Manifests for tests of what an Argo CD sync does."""

from tests.support.samples import chart, job_template, manifest

HOOK = "argocd.argoproj.io/hook"
WAVE = "argocd.argoproj.io/sync-wave"
FORCED = {"argocd.argoproj.io/sync-options": "Force=true,Replace=true"}
RESPECT = "RespectIgnoreDifferences=true"
IGNORING = {"group": "batch", "kind": "Job", "jsonPointers": ["/spec/suspend"]}


def annotated_chart(line):
    """A chart with a Job for each scenario, whose annotations are this line of a template."""
    values_annotation = "{values: {{ toJson $.Values | quote }}}"
    return chart(job_template().replace(f" {values_annotation}", f"\n    {line}"))


def plain_job(name, annotations=None, **spec):
    """A Job as a folder of manifests holds it."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "test", "image": "busybox"}]}
    metadata = {"annotations": annotations} if annotations else {}
    spec = {"backoffLimit": 0, **spec, "template": {"spec": pod}}
    return manifest("batch/v1", "Job", name, None, metadata=metadata, spec=spec)
