"""What people and gitgen committed in a run, as the Timeline holds it and `history` shows it."""

from enum import StrEnum

from gitgen.core.differences import Difference
from gitgen.core.model import Cause, Output
from gitgen.core.values import ValueChange


class PastScenario(Output, frozen=True):
    """One scenario of a retry: why it was retried, and what became of it."""

    name: str
    cause: Cause | None
    reason: str
    follows: int  # the attempt whose end led to this one
    rule: str | None
    changes: tuple[ValueChange, ...]
    outcome: str  # a state, or "unknown"
    outcome_cause: Cause | None


class PastRetry(Output, frozen=True):
    """One retry, and the commit that brought it."""

    name: str
    environment: str
    release: str
    run: str
    attempt: int
    commit: str | None
    author: str | None
    date: str | None
    pull_request: str | None
    base_revision: str | None
    chart: str | None
    changes: tuple[ValueChange, ...]
    differences: tuple[Difference, ...]
    edited: bool
    removed_in: str | None
    scenarios: tuple[PastScenario, ...]


class EventType(StrEnum):
    CANCEL = "cancel"
    FINISH = "finish"
    START = "start"


class PastEvent(Output, frozen=True):
    """A cancel, a finish or a start."""

    type: EventType
    environment: str
    release: str
    run: str
    after_attempt: int
    commit: str | None
    author: str | None
    date: str | None
    scenarios: tuple[str, ...]
    detail: str


class History(Output, frozen=True):
    """What `gitgen history` gives."""

    retries: tuple[PastRetry, ...]
    events: tuple[PastEvent, ...]
    shallow: bool  # the clone is, so the oldest commits are not known
