"""Which of the releases beside a base is meant: a retry, or one copy of a trial."""

import re

from gitgen.core.model import Frozen

_COPY = re.compile(r"try(?P<trial>[0-9]{1,9})(-(?P<number>[0-9]{1,9}))?")


class Copy(Frozen, frozen=True):
    """One release of a trial. The first has the trial's own name."""

    trial: int
    number: int = 1

    def __str__(self) -> str:
        if self.number == 1:
            return f"try{self.trial}"
        return f"try{self.trial}-{self.number}"


# The number of an attempt, which is 0 for the base, or a copy. As text, it is the value of the label `gitgen/retry`.
Side = int | Copy


def side_in_label(label: str) -> Side | None:
    """Read the value of the label `gitgen/retry`. None if gitgen writes no such value."""
    if label.isdecimal():
        return int(label)
    if match := _COPY.fullmatch(label):
        return Copy(int(match["trial"]), int(match["number"] or 1))
    return None


def copy_named(name: str) -> Copy | None:
    """The copy that a name ends with, as `soak-try1-2` does. None for any other name."""
    _, separator, numbers = name.rpartition("-try")
    side = side_in_label(f"try{numbers}") if separator else None
    return side if isinstance(side, Copy) else None


def name_ending(side: Side) -> str:
    """What sets its names apart from the base's, such as `retry1`."""
    return str(side) if isinstance(side, Copy) else f"retry{side}"


def number_of(side: Side) -> int | None:
    """The number of an attempt. A copy is no attempt, and has none."""
    return None if isinstance(side, Copy) else side


def in_order(side: Side) -> tuple[int, int]:
    """The key that sorts the attempts before the trials."""
    return (side.trial, side.number) if isinstance(side, Copy) else (0, side)
