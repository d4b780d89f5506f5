"""Which of the rendered objects Argo CD makes."""

from gitgen.manifests import objects
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document

_SYNC_PHASES = {"PreSync", "Sync", "PostSync"}
_DELETE_PHASES = {"PreDelete", "PostDelete"}
_OTHER_HOOKS = {"SyncFail", "Skip", *_DELETE_PHASES}
_HELM_SYNC_HOOKS = {"pre-install", "pre-upgrade", "post-install", "post-upgrade"}


def _own_hooks(item: Document) -> set[str]:
    phases = mapping(item, "metadata", "annotations").get("argocd.argoproj.io/hook")
    return {phase.strip() for phase in str(phases).split(",")} if phases else set()


def is_synced(item: Document) -> bool:
    """Whether a sync that goes well makes it. Argo CD's own annotation goes before Helm's."""
    own = _own_hooks(item)
    helms = objects.helm_hooks(item)
    if own & (_SYNC_PHASES | _OTHER_HOOKS):
        return bool(own & _SYNC_PHASES)
    return not (own or helms) or bool(helms & _HELM_SYNC_HOOKS)


def runs_on_removal(item: Document) -> bool:
    """Whether deleting its Application makes it."""
    return bool(_own_hooks(item) & _DELETE_PHASES or objects.helm_hooks(item) & objects.DELETE_HOOKS)
