"""A retry's PersistentVolumeClaims, and what becomes of them when it is removed."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum

from gitgen.core.model import Frozen

ANY_TEXT = "*"  # in a name, the part that no render can foretell
_NAMES_PER_COMMAND = 200


class Fate(StrEnum):
    """What removing its retry does to a claim."""

    MARKED = "marked"  # it is part of the release, and a mark has the engine leave it
    UNMARKED = "unmarked"  # it is part of the release, and goes with it
    APART = "apart"  # it stays, since the engine does not hold it, as with a StatefulSet's
    EPHEMERAL = "ephemeral"  # the chart has Kubernetes delete it with its pod or its StatefulSet


class Volume(Frozen, frozen=True):
    """One PersistentVolumeClaim of a retry."""

    name: str
    namespace: str
    fate: Fate
    labelled: bool = False  # it is apart and has no mark, but has the label by which its engine may track the release

    @property
    def is_named(self) -> bool:
        """Whether its whole name is known."""
        return ANY_TEXT not in self.name

    @property
    def place(self) -> tuple[str, str]:
        """What tells it from every other claim in the cluster."""
        return self.namespace, self.name


class RetryVolumes(Frozen, frozen=True):
    """What `finish` did with the claims of one retry."""

    retry: str
    kept: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    delete_with: tuple[str, ...] = ()  # the commands that delete what was kept
    emptied: bool = False  # its release stays in git for one more run, in order to delete them


def names_of(volumes: Iterable[Volume]) -> tuple[str, ...]:
    return tuple(volume.name for volume in volumes)


def delete_by_name(volumes: Iterable[Volume], context: str | None) -> list[str]:
    """The kubectl commands that delete those of these claims whose names are known."""
    names_by_namespace = defaultdict(list)
    for volume in volumes:
        if volume.is_named:
            names_by_namespace[volume.namespace].append(volume.name)
    commands = []
    for namespace, names in names_by_namespace.items():
        for start in range(0, len(names), _NAMES_PER_COMMAND):
            commands.append(delete_command(namespace, context, *names[start : start + _NAMES_PER_COMMAND]))
    return commands


def delete_command(namespace: str, context: str | None, *arguments: str) -> str:
    """A kubectl command that deletes claims, by their names or by a selector."""
    in_context = ["--context", context] if context else []
    return shlex.join(["kubectl", *in_context, "-n", namespace, "delete", "pvc", *arguments])
