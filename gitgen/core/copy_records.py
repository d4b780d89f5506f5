"""The record of one copy of a trial. It is a stored format, so a field may be added and never changed."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from gitgen.core.demand import Demand
from gitgen.core.model import Frozen
from gitgen.core.record_paths import COPY_RECORD_NAME, RECORD_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.sides import Copy, Side
from gitgen.core.trials import JudgedCopy, Trial, Variant
from gitgen.core.values import ValueChange


class PartOfTrial(Frozen, frozen=True, kw_only=True):
    """Which trial a copy belongs to, and its place there."""

    name: str
    number: int
    copy: int
    variant: str | None = None  # its PATH=VALUE of --each
    question: str  # a hash that is the same whenever the same is asked of the same base


class CopyRecord(RetryRecord, frozen=True, tag="trial", kw_only=True):
    """Says what a copy runs, and what was proven about it.

    It has a retry's fields, since the same steps make it. Its file has another name, so it is never among a run's
    attempts, and its `attempt` is 0, since it starts from the base.
    """

    trial: PartOfTrial
    demand: Demand | None = None  # None if it was not rendered


def side_of(record: RetryRecord) -> Side:
    """Which of the base's side releases a record is about."""
    if isinstance(record, CopyRecord):
        return Copy(record.trial.number, record.trial.copy)
    return record.attempt


def record_name(side: Side) -> str:
    """The name of a side release's record, within its folder."""
    return COPY_RECORD_NAME if isinstance(side, Copy) else RECORD_NAME


def changes_of(record: CopyRecord) -> tuple[ValueChange, ...]:
    """How a copy's values differ from the base's. A change that several of its scenarios have is there once."""
    of_entries = [change for scenario in record.scenarios for change in scenario.changes]
    # A value may be a list or a map, which cannot be a key.
    unique = {repr(change): change for change in (*record.changes, *of_entries)}
    return tuple(unique.values())


def trials_of(copies: Iterable[tuple[CopyRecord, JudgedCopy]]) -> list[Trial]:
    """Sort copies, which are in the order of their numbers, into their trials and variants."""
    firsts: dict[int, CopyRecord] = {}
    variants: dict[int, dict[str | None, Variant]] = defaultdict(dict)
    for record, judged in copies:
        part = record.trial
        firsts.setdefault(part.number, record)
        so_far = variants[part.number].get(part.variant, Variant(part.variant, changes_of(record), ()))
        variants[part.number][part.variant] = replace(so_far, copies=(*so_far.copies, judged))

    trials = []
    for number, first in firsts.items():
        scenarios = tuple(scenario.name for scenario in first.scenarios)
        trials.append(Trial(first.trial.name, number, scenarios, tuple(variants[number].values()), first.chart))
    return trials
