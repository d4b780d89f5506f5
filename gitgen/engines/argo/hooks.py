"""Which of the rendered objects Argo CD makes, and when."""

from collections.abc import Collection
from enum import IntEnum, auto

from gitgen.manifests import objects
from gitgen.manifests.model import Document

ANNOTATION = "argocd.argoproj.io/hook"
_DELETE_PHASES = {"PreDelete", "PostDelete"}
_OTHER_PHASES = {"SyncFail", "Skip", *_DELETE_PHASES}


class Phase(IntEnum):
    """The parts of a sync that goes well, in their order."""

    BEFORE = auto()
    MAIN = auto()
    AFTER = auto()


_SYNC_PHASES = {"PreSync": Phase.BEFORE, "Sync": Phase.MAIN, "PostSync": Phase.AFTER}
_HELM_SYNC_EVENTS = {
    "pre-install": Phase.BEFORE,
    "pre-upgrade": Phase.BEFORE,
    "post-install": Phase.AFTER,
    "post-upgrade": Phase.AFTER,
}


def _phases(item: Document) -> list[Phase]:
    """The phases in which a sync that goes well makes the object. Argo CD's own annotation goes before Helm's."""
    named = objects.hook_events(item, ANNOTATION)
    if named & {*_SYNC_PHASES, *_OTHER_PHASES}:
        return [phase for name, phase in _SYNC_PHASES.items() if name in named]
    helm_events = objects.hook_events(item)
    if named or helm_events:
        return [phase for event, phase in _HELM_SYNC_EVENTS.items() if event in helm_events]
    return [Phase.MAIN]


def is_synced(item: Document) -> bool:
    """Whether a sync that goes well makes the object."""
    return bool(_phases(item))


def first_phase(item: Document) -> Phase:
    return min(_phases(item), default=Phase.MAIN)


def synced_workloads(rendered: list[Document], kinds: Collection[str]) -> list[Document]:
    """The workloads that a sync which goes well makes."""
    return list(filter(is_synced, objects.workloads(rendered, kinds)))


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
