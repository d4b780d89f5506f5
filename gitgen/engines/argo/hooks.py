"""Which of the rendered objects Argo CD makes, and when."""

from gitgen.manifests import objects
from gitgen.manifests.model import Document

ANNOTATION = "argocd.argoproj.io/hook"
_SYNC_PHASES = {"PreSync", "Sync", "PostSync"}
_DELETE_PHASES = {"PreDelete", "PostDelete"}
_OTHER_PHASES = {"SyncFail", "Skip", *_DELETE_PHASES}
_HELM_SYNC_EVENTS = {"pre-install", "pre-upgrade", "post-install", "post-upgrade"}


def is_synced(item: Document) -> bool:
    """Whether a sync that goes well makes the object. Argo CD's own annotation goes before Helm's."""
    phases = objects.hook_events(item, ANNOTATION)
    if phases & _SYNC_PHASES:
        return True
    if phases & _OTHER_PHASES:
        return False
    helm_events = objects.hook_events(item)
    is_hook = bool(phases or helm_events)
    return not is_hook or bool(helm_events & _HELM_SYNC_EVENTS)


def runs_on_removal(item: Document) -> bool:
    """Whether deleting its Application makes the object."""
    phases = objects.hook_events(item, ANNOTATION)
    helm_events = objects.hook_events(item)
    return bool(phases & _DELETE_PHASES or helm_events & objects.DELETE_HOOKS)


def is_hook(item: Document) -> bool:
    """Whether it is a hook of either kind, which a sync never prunes."""
    return bool(objects.hook_events(item, ANNOTATION)) or objects.is_hook(item)


def is_deleted_after_sync(item: Document) -> bool:
    """Whether it is a hook that a sync which goes well deletes again."""
    policies = objects.hook_events(item, f"{ANNOTATION}-delete-policy")
    helm_policies = objects.hook_events(item, "helm.sh/hook-delete-policy")
    return is_hook(item) and ("HookSucceeded" in policies or "hook-succeeded" in helm_policies)
