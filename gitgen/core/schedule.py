"""When `watch` looks, acts, waits and gives up. Times are seconds on any steady clock, and are always passed in."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from gitgen.core.model import Cause, Frozen, State

NEVER = -math.inf
LONGEST_OUTAGE = 3600
_LONGEST_SETTLING = 5  # times `settle`
LASTING = 3  # a state that is younger may be a passing moment, since a kubelet's events come later than its statuses
_LASTING_UNCONFIRMED = 15  # for an end that a controller has not confirmed, and may still react to


class Timing(Frozen, frozen=True):
    """The options of `watch` that are about time."""

    settle: float = 30  # how long failures are gathered
    interval: float = 30  # how often git and the forge are asked
    timeout: float = math.inf
    forever: bool = False

    @property
    def after_failure(self) -> float:
        """How long to wait after a round that ended in an error."""
        return min(self.interval, 10)

    def rest(self, waits: Sequence[float]) -> float:
        """The longest sleep between rounds, given how soon each busy release wants the next."""
        if waits:
            # Even while failures are gathered, the page must stay current, and a reviewer may act.
            return min(*waits, self.interval)
        return self.interval if self.forever else 0


def shortest_pause(round_took: float) -> float:
    """The least sleep between rounds, so that a busy cluster takes no more than half of the time."""
    return max(0.5, min(round_took, 10))


class Standing(NamedTuple):
    """One scenario's verdict, without the words that may change while it stands."""

    name: str
    attempt: int
    state: State
    cause: Cause | None = None


class Situation(Frozen, frozen=True, kw_only=True):
    """What one look at a release showed."""

    standings: frozenset[Standing] = frozenset()  # of every scenario
    wanted: frozenset[Standing] = frozenset()  # of those to retry
    all_refused: bool = False  # so they are tried again, but are no reason to go on watching
    unconfirmed: bool = False  # a workload counts as over, and its controller has not said so
    may_act: bool = True
    has_pull_requests: bool = False  # so that one may need closing even when nothing is wanted
    backoffs: tuple[float, ...] = ()  # the seconds left of each
    under_way: bool = False
    not_deployed: bool = False
    behind_cluster: bool = False
    stuck_after: float = 600

    @property
    def is_over(self) -> bool:
        """Whether nothing of the run is left to wait for or to retry."""
        is_to_be_retried = self.may_act and bool(self.wanted)
        return not (is_to_be_retried or self.backoffs or self.under_way or self.not_deployed or self.behind_cluster)


class Step(Frozen, frozen=True):
    """What to do after a look."""

    act: bool
    wait: float | None  # until the next look, or None if nothing is left to do


class Schedule(Frozen, frozen=True, kw_only=True):
    """The times that one release has to remember. What to do always comes from git, the forge and the cluster."""

    timing: Timing
    began: float
    behind_since: float | None = None
    fetched: float = NEVER
    acted: float = NEVER
    standings: frozenset[Standing] | None = None
    standing_since: float = 0
    wanted: frozenset[Standing] | None = None
    first_wanted: float = 0  # when the first of these failures was seen
    last_wanted: float = 0  # when they last changed

    def fetch_is_due(self, now: float) -> bool:
        return now - self.fetched >= self.timing.interval

    def fetched_at(self, now: float) -> "Schedule":
        return replace(self, fetched=now)

    def acted_at(self, now: float) -> "Schedule":
        """Note a retry, after which git has to be fetched again."""
        return replace(self, acted=now, fetched=NEVER)

    def next(self, situation: Situation, now: float) -> tuple["Schedule", Step]:
        """Take in a look, and give the new schedule and the step that follows."""
        schedule = self._noting_behind(situation.behind_cluster, now)
        if situation.standings != self.standings:
            schedule = replace(schedule, standings=situation.standings, standing_since=now)
        if not situation.may_act:
            return schedule, Step(act=False, wait=schedule._idle_wait(situation, now))
        schedule = schedule._noting_wanted(situation.wanted, now)
        return schedule, schedule._step(situation, now)

    def _noting_behind(self, is_behind: bool, now: float) -> "Schedule":
        if not is_behind:
            return replace(self, behind_since=None)
        if self.behind_since is None:
            return replace(self, behind_since=now)
        return self

    def _noting_wanted(self, wanted: frozenset[Standing], now: float) -> "Schedule":
        if wanted == self.wanted:
            return self
        is_gathering = bool(self.wanted) and self.acted == NEVER
        first = self.first_wanted if is_gathering else now
        return replace(self, wanted=wanted, first_wanted=first, last_wanted=now, acted=NEVER)

    def _step(self, situation: Situation, now: float) -> Step:
        lasted = self.last_wanted + LASTING
        if not situation.wanted:
            has_to_tidy = situation.has_pull_requests and self.acted == NEVER
            if has_to_tidy and now < lasted:
                return Step(act=False, wait=lasted - now)
            return Step(act=has_to_tidy, wait=self._idle_wait(situation, now))
        settled = self.last_wanted + self.timing.settle
        # A steady trickle of failures must not put the retry off for ever.
        latest = self.first_wanted + _LONGEST_SETTLING * self.timing.settle
        due = max(lasted, min(settled, latest))
        if now < due:
            return Step(act=False, wait=due - now)
        wait = self._idle_wait(situation, now) if situation.all_refused else self.timing.interval
        return Step(act=now - self.acted >= self.timing.interval, wait=wait)

    def _idle_wait(self, situation: Situation, now: float) -> float | None:
        """The wait while nothing is to be retried, or None if nothing more can happen."""
        # Right after a first commit, the base may simply not be there yet.
        is_expected = situation.not_deployed and now - self.began < situation.stuck_after
        is_catching_up = self.behind_since is not None and now - self.behind_since < situation.stuck_after
        if situation.backoffs or situation.under_way or is_catching_up or is_expected:
            return min([self.timing.interval, *situation.backoffs])
        lasted = self.standing_since + (_LASTING_UNCONFIRMED if situation.unconfirmed else LASTING)
        return min(self.timing.interval, lasted - now) if now < lasted else None


def should_continue(timing: Timing, *, unreachable: bool, has_worked: bool, failing_for: float) -> bool:
    """Whether an error is waited out. A mistake at the start is better told at once."""
    if timing.forever:
        return has_worked or unreachable
    return has_worked and failing_for < LONGEST_OUTAGE
