"""Who or what caused each change that a retry made to the values."""

from collections.abc import Mapping, Sequence

from gitgen.core.differences import Origin
from gitgen.core.model import Frozen
from gitgen.core.records import CHART_PATH, Retried, RetryRecord
from gitgen.core.values import ValueChange, changes

SOMEONE = "someone unknown"
_BY_A_PERSON = (Origin.SET, Origin.CHART, Origin.EDIT)


class CausedChange(ValueChange, frozen=True):
    """A changed value, with its cause. Its path may also be `chart`, or the name of a file that was edited."""

    source: Origin
    by: tuple[str, ...]  # the people, where git knows them

    @property
    def is_by_a_person(self) -> bool:
        return self.source in _BY_A_PERSON

    @property
    def cause(self) -> str:
        """The cause in words."""
        if self.source is Origin.UNEXPLAINED:
            return "a rule or --set"
        if not self.is_by_a_person:
            return str(self.source)
        return f"{self.source} by {' or '.join(self.by) or SOMEONE}"

    def __str__(self) -> str:
        return f"{ValueChange.__str__(self)} ({self.cause})"


class RetryChanges(Frozen, frozen=True):
    """What a retry changes in the values."""

    by_scenario: Mapping[str, tuple[ValueChange, ...]]  # it has each scenario of the retry
    root: tuple[ValueChange, ...]

    @staticmethod
    def recorded_in(record: RetryRecord) -> "RetryChanges":
        """The changes that gitgen wrote."""
        return RetryChanges({retried.name: retried.changes for retried in record.scenarios}, record.changes)


def caused(change: ValueChange, source: Origin, by: Sequence[str] = ()) -> CausedChange:
    return CausedChange(change.path, change.old, change.new, source, tuple(by))


def same_in(others: Sequence[CausedChange], change: ValueChange) -> CausedChange | None:
    """The change, with the cause of the last of the others that gives its path the same value."""
    for other in reversed(others):
        if other.path == change.path and other.new == change.new:
            return caused(change, other.source, other.by)
    return None


class Causes(Frozen, frozen=True):
    """Gives their causes to the changes that gitgen wrote into one retry."""

    record: RetryRecord
    asked_by: tuple[str, ...]
    earlier: Sequence[CausedChange]  # what the run's earlier retries changed for all their scenarios

    def in_entry(self, change: ValueChange, retried: Retried) -> CausedChange:
        """A change in one scenario's entry."""
        if change.path in retried.set_by_hand or (self._may_hide_a_setting and not retried.rule):
            return caused(change, Origin.SET, self.asked_by)
        return caused(change, Origin.UNEXPLAINED if self._may_hide_a_setting else Origin.RULE)

    def in_root(self, change: ValueChange) -> CausedChange:
        """A change outside the entries. One that an earlier retry made keeps that cause."""
        if change.path in (self.record.set_by_hand or ()):
            return caused(change, Origin.SET, self.asked_by)
        if inherited := same_in(self.earlier, change):
            return inherited
        if any(one.path == change.path and one.new == change.new for one in self._retry_values):
            return caused(change, Origin.RETRY_VALUES)
        if self._may_hide_a_setting:
            return caused(change, Origin.SET, self.asked_by)
        is_of_a_rule = any(retried.rule for retried in self.record.scenarios) and "nodeAffinity" in change.path
        # Of the rules, only `avoidNode` reaches outside the entries. What is left was taken out of retryValues.
        return caused(change, Origin.RULE if is_of_a_rule else Origin.RETRY_VALUES)

    def chart(self) -> CausedChange | None:
        """The chart that a person chose. None also where gitgen only kept the one that the base ran."""
        if self.record.chart is None:
            return None
        change = ValueChange(CHART_PATH, None, self.record.chart)
        if inherited := same_in(self.earlier, change):
            return inherited
        if CHART_PATH in (self.record.set_by_hand or ()) or self._may_hide_a_setting:
            return caused(change, Origin.CHART, self.asked_by)
        return None

    @property
    def _may_hide_a_setting(self) -> bool:
        """Whether it was made with options, by a release that did not record what they set."""
        return self.record.by_hand and self.record.set_by_hand is None

    @property
    def _retry_values(self) -> tuple[ValueChange, ...]:
        return changes({}, self.record.retry_values or {}, "/")
