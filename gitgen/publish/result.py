"""Where a Change goes, and what became of it."""

from enum import StrEnum

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.core.differences import Difference
from gitgen.core.model import Output
from gitgen.core.pins import Pin
from gitgen.core.records import Unchecked
from gitgen.retry.change import Change, NothingToDo


class Via(StrEnum):
    """The way that a change takes into git."""

    COMMIT = "commit"
    PUSH = "push"
    PULL_REQUEST = "pr"


class Action(StrEnum):
    """What a command did with its change. The last three are about a pull request."""

    NOTHING = "nothing"
    DRY_RUN = "dry-run"
    COMMITTED = "committed"
    PUSHED = "pushed"
    OPENED = "opened"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


class Result(Output, frozen=True):
    """What `retry`, `cancel`, `finish` or `start` did for one release."""

    action: Action
    environment: str
    release: str
    run: str | None
    name: str | None = None
    scenarios: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    commit: str | None = None
    pull_request: str | None = None
    message: str = ""  # the commit's, or why there is none
    diff: str | None = None
    advice: tuple[str, ...] = ()
    differences: tuple[Difference, ...] = ()
    checks: tuple[str, ...] = ()
    not_checked: tuple[Unchecked, ...] = ()
    held_up: str | None = None  # why gitgen leaves the open pull request as it is
    pin: Pin | None = None  # of a retry
    auto_merges: bool = False  # the forge has agreed to merge the pull request by itself


def bare_result(assessment: Assessment, action: Action) -> Result:
    """A result that says only what was done, and to which run."""
    return Result(action, assessment.target.environment.name, assessment.release.name, assessment.run)


def nothing_done(assessment: Assessment, nothing: NothingToDo) -> Result:
    return replace(bare_result(assessment, Action.NOTHING), message=nothing.reason)


def result_of(assessment: Assessment, change: Change, action: Action, commit: str | None = None) -> Result:
    return replace(
        bare_result(assessment, action),
        name=change.name,
        scenarios=change.scenarios,
        files=tuple(sorted(change.files)),
        commit=commit,
        message=change.message,
        advice=change.advice,
        differences=change.differences,
        checks=change.checks,
        not_checked=change.not_checked,
        pin=change.pin,
    )
