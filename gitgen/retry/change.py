"""What a command hands to a publisher: a commit to be made, or the reason that there is none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gitgen.core.differences import Difference
from gitgen.core.pins import Pin
from gitgen.core.records import Unchecked
from gitgen.core.request import Request
from gitgen.system.tree import Files


@dataclass(frozen=True, kw_only=True)
class Change:
    """A commit that has been checked, with all that its pull request and its result say."""

    name: str  # the last part of its branch
    files: Files
    message: str  # ends with its trailers
    plan_hash: str  # changes only when a reviewer would have to look again
    scenarios: tuple[str, ...] = ()
    by_hand: bool = False
    notes: tuple[str, ...] = ()  # what its pull request says, and neither its message nor its record does
    advice: tuple[str, ...] = ()
    differences: tuple[Difference, ...] = ()
    checks: tuple[str, ...] = ()
    not_checked: tuple[Unchecked, ...] = ()
    pin: Pin | None = None
    proved: tuple[str, ...] = ()  # the retries in it


@dataclass(frozen=True)
class NothingToDo:
    """Why there is nothing to commit, in words for the user."""

    summary: str
    details: Sequence[str] = ()  # lines on single scenarios

    @property
    def reason(self) -> str:
        return "\n".join([self.summary, *self.details])


Replan = Callable[[Request], Change | NothingToDo]  # plans, builds and checks the retry that a request asks for
