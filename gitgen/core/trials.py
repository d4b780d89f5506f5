"""A trial and how its copies have fared. A record holds these types, so a field may be added and never changed."""

from collections import Counter
from enum import StrEnum

from gitgen.core.failures import BY_CHANCE
from gitgen.core.model import UNDER_WAY, Frozen, State
from gitgen.core.records import Retried
from gitgen.core.values import ValueChange
from gitgen.core.volumes import RetryVolumes


class Counted(StrEnum):
    """How a copy counts."""

    PASSED = "passed"
    FAILED = "failed"
    UNDER_WAY = "under-way"
    NEITHER = "neither"  # it was disrupted, stopped or stuck, or its workload went before it was seen


def counted(ending: Retried) -> Counted:
    """How one scenario of one copy counts."""
    if ending.state is State.PASSED:
        return Counted.PASSED
    if ending.state in UNDER_WAY:
        return Counted.UNDER_WAY
    if ending.state is State.FAILED and ending.cause not in BY_CHANCE:
        return Counted.FAILED
    return Counted.NEITHER


class Counts(Frozen, frozen=True):
    """How many count in each way."""

    passed: int = 0
    failed: int = 0
    under_way: int = 0
    neither: int = 0

    @staticmethod
    def of(ways: list[Counted]) -> "Counts":
        count = Counter(ways)
        return Counts(count[Counted.PASSED], count[Counted.FAILED], count[Counted.UNDER_WAY], count[Counted.NEITHER])

    @property
    def decided(self) -> int:
        """How many passed or failed."""
        return self.passed + self.failed


class JudgedCopy(Frozen, frozen=True):
    """One release of a trial, and how each of its scenarios stands."""

    name: str
    endings: tuple[Retried, ...]
    edited: bool = False  # its values are not those that gitgen wrote
    may_run: bool = False  # a workload of it is active, or may yet be made

    @property
    def counted(self) -> Counted:
        """It has passed only if all its scenarios have, and has failed if one has."""
        ways = {counted(ending) for ending in self.endings}
        for way in (Counted.FAILED, Counted.UNDER_WAY, Counted.NEITHER):
            if way in ways:
                return way
        return Counted.PASSED if ways else Counted.NEITHER


class Variant(Frozen, frozen=True):
    """The copies that run with the same values."""

    setting: str | None  # its PATH=VALUE of --each
    changes: tuple[ValueChange, ...]  # from the base's values
    copies: tuple[JudgedCopy, ...]

    @property
    def counts(self) -> Counts:
        return Counts.of([copy.counted for copy in self.copies])

    @property
    def endings(self) -> list[Retried]:
        return [ending for copy in self.copies for ending in copy.endings]

    def counts_of(self, scenario: str) -> Counts:
        return Counts.of([counted(ending) for ending in self.endings if ending.name == scenario])


class Trial(Frozen, frozen=True):
    """Some scenarios, run beside the suite to answer a question."""

    name: str
    number: int
    scenarios: tuple[str, ...]
    variants: tuple[Variant, ...]  # in the order of --each
    chart: str | None = None  # from --chart

    @property
    def copies(self) -> list[JudgedCopy]:
        return [copy for variant in self.variants for copy in variant.copies]

    @property
    def is_under_way(self) -> bool:
        """Whether a result is yet to come by itself. A copy that is stuck has not ended, and is not under way."""
        return any(counted(ending) is Counted.UNDER_WAY for variant in self.variants for ending in variant.endings)

    @property
    def has_ended(self) -> bool:
        return not any(copy.may_run for copy in self.copies)


class TrialRecord(Frozen, frozen=True, tag_field="type", tag="trial-result"):
    """The result of a trial that `finish` has removed."""

    release: str
    environment: str
    run: str  # the one that it is filed under
    trial: Trial
    volumes: tuple[RetryVolumes, ...] = ()  # for each copy that had claims
