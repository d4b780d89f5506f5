"""gitgen's own failure to act: it wanted to do something, and could not."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from gitgen.core.errors import ErrorCategory, GitgenError, Refused
from gitgen.core.model import Frozen
from gitgen.core.refusals import RefusalKind


class Act(StrEnum):
    """What gitgen wanted to do."""

    READ = "read"  # git, the cluster and the forge, in order to tell what is to be done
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


def failure_to(act: Act, error: GitgenError, now: datetime, scenarios: Iterable[str] = ()) -> FailureToAct:
    """The failure that an error amounts to."""
    refusals = error.kinds if isinstance(error, Refused) else ()
    return FailureToAct(act=act, category=error.category, since=now, refusals=refusals, scenarios=tuple(scenarios))
