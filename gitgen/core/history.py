"""What people and gitgen committed in a run, as the Timeline holds it and `history` shows it."""

from datetime import date as Day
from datetime import datetime
from enum import StrEnum

from gitgen.core.causes import CausedChange
from gitgen.core.differences import Difference
from gitgen.core.model import Cause, Output
from gitgen.core.values import ValueChange


class People(Output, frozen=True):
    """Who brought a commit about. None stands for what neither a commit nor a record says."""

    asked_by: str | None = None
    approved_by: tuple[str, ...] | None = None  # empty if the forge said that nobody had
    merged_by: str | None = None
    merged: datetime | None = None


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
    caused: tuple[CausedChange, ...] = ()  # all that the retry changed for it, as merged: in its entry, and for all
    signature: str | None = None  # of the failure that it follows
    cost_seconds: float | None = None  # how long its workloads ran, if a record says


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
    compared: bool = False  # with the workloads that failed, so that `differences` lacks none
    people: People = People()
    caused: tuple[CausedChange, ...] = ()  # what it changed for all its scenarios, as merged
    edited_by: tuple[str, ...] = ()  # empty also where it is `edited`, and git does not say by whom
    cost_seconds: float | None = None  # of all its scenarios, if each is known
    spared: int = 0  # the scenarios that had passed or were running, which a new run would have run again
    saved_seconds: float | None = None  # how long those ran, as far as a record says


class EventType(StrEnum):
    CANCEL = "cancel"
    FINISH = "finish"
    START = "start"
    QUARANTINE = "quarantine"  # made or renewed
    LIFT = "lift"


class PastEvent(Output, frozen=True):
    """A cancel, a finish, a start, a quarantine or the lifting of one."""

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
    changes: tuple[ValueChange, ...] = ()  # those that a start made with --set
    pull_request: str | None = None
    people: People = People()
    until: Day | None = None  # a quarantine's last day
    signature: str | None = None  # of the error that is or was set aside


class PastVariant(Output, frozen=True, kw_only=True):
    """The copies of a trial that had the same values. The counts are None unless `finish` has kept them."""

    setting: str | None  # its PATH=VALUE of --each
    changes: tuple[ValueChange, ...]
    copies: int
    passed: int | None
    failed: int | None


class PastTrial(Output, frozen=True, kw_only=True):
    """One trial, and the commit that brought it."""

    name: str
    environment: str
    release: str
    run: str  # the one in which it was asked for
    commit: str | None
    author: str | None
    date: str | None
    pull_request: str | None
    people: People
    scenarios: tuple[str, ...]
    chart: str | None
    variants: tuple[PastVariant, ...]
    first_failing: str | None  # the setting at which the failures begin, if the counts support one
    edited: bool
    removed_in: str | None


class History(Output, frozen=True):
    """What `gitgen history` gives."""

    retries: tuple[PastRetry, ...]
    events: tuple[PastEvent, ...]
    shallow: bool  # the clone is, so the oldest commits are not known
    trials: tuple[PastTrial, ...] = ()
