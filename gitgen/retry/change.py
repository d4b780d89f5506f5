"""What the pipeline gives: a commit to be made, or the reason that there is none."""

from collections.abc import Callable
from dataclasses import dataclass

from gitgen.core.differences import Difference
from gitgen.core.records import Unchecked
from gitgen.system.tree import Files


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str  # the last part of its branch
    files: Files
    message: str  # ends with its trailers
    body: Callable[[int], str]  # for a pull request, within a number of characters
    plan_hash: str  # changes only when a reviewer would have to look again
    scenarios: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()  # what closing its pull request declines
    by_hand: bool = False
    advice: tuple[str, ...] = ()
    differences: tuple[Difference, ...] = ()
    checks: tuple[str, ...] = ()
    not_checked: tuple[Unchecked, ...] = ()
    proved: tuple[str, ...] = ()  # the retries in it

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


@dataclass(frozen=True)
class NothingToDo:
    reason: str
