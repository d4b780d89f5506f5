"""Which of the rendered objects Argo CD makes."""

from gitgen.manifests import objects
from gitgen.manifests.model import Document

_ANNOTATION = "argocd.argoproj.io/hook"
_SYNC_PHASES = {"PreSync", "Sync", "PostSync"}
_DELETE_PHASES = {"PreDelete", "PostDelete"}
_OTHER_HOOKS = {"SyncFail", "Skip", *_DELETE_PHASES}
_HELM_SYNC_HOOKS = {"pre-install", "pre-upgrade", "post-install", "post-upgrade"}


def is_synced(item: Document) -> bool:
    """Whether a sync that goes well makes it. Argo CD's own annotation goes before Helm's."""
    own = objects.hook_events(item, _ANNOTATION)
    helms = objects.hook_events(item)
    if own & (_SYNC_PHASES | _OTHER_HOOKS):
        return bool(own & _SYNC_PHASES)
    return not (own or helms) or bool(helms & _HELM_SYNC_HOOKS)


def runs_on_removal(item: Document) -> bool:
    """Whether deleting its Application makes it."""
    return bool(
        objects.hook_events(item, _ANNOTATION) & _DELETE_PHASES or objects.hook_events(item) & objects.DELETE_HOOKS
    )
