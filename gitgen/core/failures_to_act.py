"""gitgen's own failure to act: it wanted to do something, and could not."""

from collections.abc import Collection, Iterable
from datetime import datetime
from enum import StrEnum

from msgspec.structs import replace

from gitgen.core.errors import ErrorCategory, GitgenError, Refused
from gitgen.core.model import Frozen
from gitgen.core.refusals import RefusalKind

_REASONS = {
    ErrorCategory.REFUSED: "it was refused",
    ErrorCategory.PUSH_REJECTED: "the remote rejected the push",
    ErrorCategory.NO_REMOTE: "git could not read from the remote",
    ErrorCategory.FORGE_REJECTED: "the forge turned the request down",
    ErrorCategory.UNREACHABLE: "the cluster or the forge could not be used",
    ErrorCategory.OTHER: "it met an error",
}


class Act(StrEnum):
    """What gitgen wanted to do."""

    READ = "read"  # git, the cluster and the forge, in order to tell what is to be done
    FETCH = "fetch"  # where it only follows, and so goes on from the commit that it has
    RELOAD = "reload"  # take up a gitgen.yaml that the applied branch has changed
    RETRY = "retry"
    DESCRIBE = "describe"  # bring an open pull request up to date with its branch
    COMMENT = "comment"  # say in a merged pull request how its retry ended


class FailureToAct(Frozen, frozen=True, kw_only=True):
    """One thing that gitgen could not do. It holds none of the error's words, so it may go anywhere."""

    act: Act
    category: ErrorCategory
    since: datetime
    refusals: tuple[RefusalKind, ...] = ()
    scenarios: tuple[str, ...] = ()  # those that it wanted to retry

    @property
    def holds_scenarios(self) -> bool:
        """Whether their retry cannot be made, so that nobody else would get further with it."""
        return bool(self.scenarios) and self.category in (ErrorCategory.REFUSED, ErrorCategory.OTHER)

    @property
    def reason(self) -> str:
        """A clause that says why."""
        reason = _REASONS[self.category]
        return f"{reason} ({', '.join(self.refusals)})" if self.refusals else reason

    @property
    def why_held(self) -> str:
        return f"watch could not retry it, as {self.reason}"

    def has_the_cause_of(self, other: "FailureToAct") -> bool:
        return (self.act, self.category, self.refusals) == (other.act, other.category, other.refusals)


def failure_to(act: Act, error: GitgenError, now: datetime, scenarios: Iterable[str] = ()) -> FailureToAct:
    """The failure that an error amounts to."""
    refusals = error.kinds if isinstance(error, Refused) else ()
    return FailureToAct(act=act, category=error.category, since=now, refusals=refusals, scenarios=tuple(scenarios))


def still_standing(failures: Iterable[FailureToAct], to_retry: Collection[str]) -> list[FailureToAct]:
    """The failures, without the scenarios that are no longer to be retried, and without those that had no others."""
    standing = []
    for failure in failures:
        scenarios = tuple(name for name in failure.scenarios if name in to_retry)
        if scenarios or not failure.scenarios:
            standing.append(replace(failure, scenarios=scenarios))
    return standing
