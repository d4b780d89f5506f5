"""A retry that is yet to land, as git alone tells of it. Its commit message and its pull request are made from this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from gitgen.core.attempts import RunAttempts
from gitgen.core.model import State
from gitgen.core.records import Retried, RetryRecord
from gitgen.core.release_records import RecordedEnding, ReleaseRecords
from gitgen.core.timeline import Subject

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class ProposedRetry:
    """A retry's record, and the records before it. Whoever holds the same commits gets the same words from it."""

    subject: Subject
    record: RetryRecord  # `as_one`, if the retry was split
    past: ReleaseRecords  # those of the applied branch
    was_compared: bool  # with the workloads that failed

    @cached_property
    def others(self) -> dict[str, State]:
        """The state of each scenario that the retry leaves alone."""
        states = {}
        for verdict, names in self.record.others.items():
            state, _, _cause = verdict.partition("/")
            states.update(dict.fromkeys(names, State(state)))
        return states

    @cached_property
    def recorded_endings(self) -> list[RecordedEnding]:
        """The ends of the attempts before it, in this run and in others."""
        return self.past.endings()

    def retried_after(self, retried: Retried) -> Sequence[Retried | None]:
        """For each earlier retry of one of its scenarios, how the attempt before that ended, if anything shows it."""
        return self._attempts.retried_after(retried.name, deciding=retried.attempt)

    @cached_property
    def _attempts(self) -> RunAttempts:
        records = self.past.of_runs(self.record.run)
        return RunAttempts(records, summary=None, unrecorded=self.record.ended_since)


def as_one(parts: Sequence[RetryRecord]) -> RetryRecord:
    """One record for the messages, which speak of all the parts of a split retry at once."""
    return replace(
        parts[0],
        name=" and ".join(part.name for part in parts),
        scenarios=joined(part.scenarios for part in parts),
        differences=joined(part.differences for part in parts),
        checks=joined(part.checks for part in parts),
        not_checked=joined(part.not_checked for part in parts),
        notes=joined(part.notes for part in parts),
        # An earlier part counts those of the later parts among its others.
        others=parts[-1].others,
        held=parts[-1].held,
        declined=parts[-1].declined,
    )


def joined(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    """All the items, each once. They are told apart by their text, since some hold values that have no hash."""
    unique = {repr(item): item for item in chain.from_iterable(groups)}
    return tuple(unique.values())
