"""The marks that tie a workload to its Application: from the tracking annotation, or else from a label."""

import re

from gitgen.cluster.metadata import Metadata
from gitgen.core.model import Identity

_TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTANCE_LABEL = "argocd.argoproj.io/instance"
_COMMON_INSTANCE_LABEL = "app.kubernetes.io/instance"
ANNOTATIONS = (_TRACKING_ID,)
LABELS = (INSTANCE_LABEL, _COMMON_INSTANCE_LABEL)
_MARK_OF_A_COPY = "copy"
_NAME_OF_A_HOOK = re.compile(r"-(presync|sync|postsync|syncfail)-\d+$")  # it ends in the phase and the sync's time


def marks_for(identity: Identity) -> tuple[str, ...]:
    """The marks that an Application's workloads may have."""
    name = identity.name
    # This is how Argo CD calls an Application outside its own namespace.
    qualified = f"{identity.namespace}_{name}"
    return _tracking_mark(name), _tracking_mark(qualified), _instance_mark(name), _instance_mark(qualified)


def marks_of(metadata: Metadata) -> tuple[str, ...]:
    """The mark that an object in the cluster has from the tracking annotation."""
    tracking_id = metadata.annotation(_TRACKING_ID)
    if not tracking_id:
        return ()
    # A copy of a Job carries an id that names the original. It gets a mark, so that its labels do not count either.
    if not _names_it(tracking_id, metadata.name):
        return (_MARK_OF_A_COPY,)
    application, _, _ = tracking_id.partition(":")
    return (_tracking_mark(application),)


def _names_it(tracking_id: str, name: str) -> bool:
    """Whether the id is that of the object itself. A hook with `generateName` gets its id before it has a name."""
    _, _, tracked_name = tracking_id.rpartition("/")
    return tracked_name == name if tracked_name else bool(_NAME_OF_A_HOOK.search(name))


def weak_marks_of(metadata: Metadata) -> tuple[str, ...]:
    """The mark that an object has from an instance label. It is weak, since many charts set one themselves."""
    application = metadata.label(INSTANCE_LABEL) or metadata.label(_COMMON_INSTANCE_LABEL)
    return (_instance_mark(application),) if application else ()


def parent_of(metadata: Metadata) -> str | None:
    """The Application that applied an object, as `marks_for` names it: NAME, or NAMESPACE_NAME."""
    for mark in marks_of(metadata) or weak_marks_of(metadata):
        if mark != _MARK_OF_A_COPY:
            _way, _, application = mark.partition(":")
            return application
    return None


def is_from_the_annotation(mark: str) -> bool:
    return mark.startswith(_tracking_mark(""))


def _tracking_mark(application: str) -> str:
    return f"argo:{application}"


def _instance_mark(application: str) -> str:
    return f"instance:{application}"
