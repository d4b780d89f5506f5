"""What the commit of a `finish` says about a retry's claims."""

from collections.abc import Iterator, Sequence

from gitgen.core.text import some
from gitgen.core.volumes import Fate, RetryVolumes, Volume, names_of
from gitgen.runs.inventory import Unlisted
from gitgen.runs.volumes import Disposal

_MOST_NAMED = 20


def describe(disposal: Disposal, *, delete: bool) -> list[str]:
    """All that the commit says of one retry's claims. `delete` is whether --delete-volumes was given."""
    name = disposal.inventory.record.name
    lines = []
    if disposal.deleted:
        lines.append(f"Delete {_claims(disposal.deleted)} of {name}")
    if disposal.emptied:
        lines.append(f"Add {disposal.emptied.layout.manifest} for that. It runs nothing, and goes with the next run")
    if disposal.kept and not delete:
        lines.append(f"Keep {_claims(disposal.kept)} of {name}")
    if disposal.keeps_unlisted and not delete:
        lines.append(f"Keep any claim of {name} that gitgen cannot see")
    lines += warnings(disposal, delete=delete)
    return [*lines, *(f"To delete what is kept: {command}" for command in disposal.commands)]


def warnings(disposal: Disposal, *, delete: bool) -> Iterator[str]:
    """Say where the outcome is not what was asked for."""
    inventory = disposal.inventory
    name = inventory.record.name
    if delete:
        if disposal.kept:
            yield f"Not deleted: {_claims(disposal.kept)} of {name}, since {disposal.obstacle}"
        if disposal.keeps_unlisted:
            yield f"Not deleted: any claim of {name} that gitgen cannot see"
        if inventory.unlisted in (Unlisted.UNKNOWN, Unlisted.UNSEEN):
            yield f"gitgen cannot see all the claims of {name}. Any that has no mark goes with it, and any other stays"
    elif inventory.unlisted is Unlisted.UNSEEN:
        yield f"Not kept: any claim of {name} that only a value which gitgen cannot see brings about"
    if ephemeral := inventory.having(Fate.EPHEMERAL):
        yield f"Not kept: {_claims(ephemeral)} of {name}, since the chart ties such a claim to its pod or StatefulSet"


def kept_earlier(volumes: Sequence[RetryVolumes]) -> list[str]:
    """Say that --delete-volumes comes too late for the retries that are gone already."""
    commands = [command for of_retry in volumes for command in of_retry.delete_with]
    if not commands:
        return []
    return ["Nothing was deleted, since its retries are gone. To delete what they left:", *commands]


def _claims(volumes: Sequence[Volume]) -> str:
    noun = "PersistentVolumeClaim" if len(volumes) == 1 else "PersistentVolumeClaims"
    return f"the {noun} {some(names_of(volumes), _MOST_NAMED)}"
