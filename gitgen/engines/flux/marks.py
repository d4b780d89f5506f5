"""The marks that tie a workload to its HelmRelease: one from Helm's annotations, and one from Flux's labels.

Labels also tie an object to the Kustomization that applied it.
"""

from gitgen.cluster.metadata import Metadata
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.model import Identity

KUSTOMIZATION = "Kustomization"
KUSTOMIZE_GROUP = "kustomize.toolkit.fluxcd.io"
_APPLIER_NAME = f"{KUSTOMIZE_GROUP}/name"
_APPLIER_NAMESPACE = f"{KUSTOMIZE_GROUP}/namespace"
_HELM_NAME = "meta.helm.sh/release-name"
_HELM_NAMESPACE = "meta.helm.sh/release-namespace"
_FLUX_NAME = "helm.toolkit.fluxcd.io/name"
_FLUX_NAMESPACE = "helm.toolkit.fluxcd.io/namespace"
ANNOTATIONS = (_HELM_NAME, _HELM_NAMESPACE)
LABELS = (_FLUX_NAME, _FLUX_NAMESPACE, _APPLIER_NAME, _APPLIER_NAMESPACE)


def marks_for(identity: Identity) -> tuple[str, ...]:
    """The marks that a release's workloads may have."""
    return _helm_mark(identity.target_namespace, identity.release_name), _flux_mark(identity.namespace, identity.name)


def marks_of(metadata: Metadata) -> tuple[str, ...]:
    """The marks that an object in the cluster has."""
    marks = []
    if release_name := metadata.annotation(_HELM_NAME):
        marks.append(_helm_mark(metadata.annotation(_HELM_NAMESPACE) or metadata.namespace, release_name))
    if name := metadata.label(_FLUX_NAME):
        marks.append(_flux_mark(metadata.label(_FLUX_NAMESPACE), name))
    return tuple(marks)


def kustomization_of(metadata: Metadata) -> ObjectName | None:
    """The Kustomization that applied an object."""
    name = metadata.label(_APPLIER_NAME)
    if not name:
        return None
    return ObjectName(KUSTOMIZATION, metadata.label(_APPLIER_NAMESPACE) or metadata.namespace, name)


def _helm_mark(namespace: str, release_name: str) -> str:
    return f"helm:{namespace}/{release_name}"


def _flux_mark(namespace: str | None, name: str) -> str:
    return f"flux:{namespace}/{name}"
