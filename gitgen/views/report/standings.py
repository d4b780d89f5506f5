"""How each scenario has done across runs: flaky, broken, fixed, or in need of a change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from gitgen.core.history import PastRetry
from gitgen.core.model import UNKNOWN, Cause, Output, State
from gitgen.views.report.rows import Cell, Row


class StandingKind(StrEnum):
    """How a scenario stands. The kinds are worst first."""

    BROKEN = "broken"
    NEEDS_CHANGE = "needs-change"
    FLAKY = "flaky"
    UNPROVEN = "unproven"
    FIXED = "fixed"
    PASSING = "passing"


class RunResult(StrEnum):
    """How a scenario did in one run."""

    PASSED = "passed"
    FLAKY = "flaky"  # it failed, and then passed unchanged
    CHANGED = "changed"  # it passed once it was changed
    FAILED = "failed"
    STUCK = "stuck"
    # The rest say nothing about the scenario itself.
    DISRUPTED = "disrupted"
    MISSING = "missing"
    CANCELLED = "cancelled"
    WAITING = "waiting"
    RUNNING = "running"
    UNKNOWN = "unknown"


_GOOD = (RunResult.PASSED, RunResult.FLAKY)
_FAILING = (RunResult.FAILED, RunResult.STUCK)
_YET_TO_END = frozenset({RunResult.WAITING, RunResult.RUNNING, None})
_TELLING = (*_GOOD, *_FAILING, RunResult.CHANGED)


class Standing(Output, frozen=True):
    """One scenario, over all the runs that the report covers."""

    name: str
    kind: StandingKind
    since: str | None  # the run in which it broke, or was fixed
    results: tuple[RunResult | None, ...]  # None for a run that it was not in
    failures: int
    passes: int

    @property
    def always_fails(self) -> bool:
        return self.failures > 1 and not self.passes

    @property
    def is_notable(self) -> bool:
        """Whether there is more to say than that it passes, or that its first run has yet to end."""
        return self.kind is not StandingKind.PASSING and not _YET_TO_END.issuperset(self.results)

    def __str__(self) -> str:
        plain_words = {StandingKind.NEEDS_CHANGE: "needs a change", StandingKind.UNPROVEN: "no result yet"}
        words = plain_words.get(self.kind, str(self.kind))
        return f"{words} since {self.since}" if self.since else words


class _Rerun(NamedTuple):
    run: str
    scenario: str
    attempt: int


class _Told(NamedTuple):
    """A run whose result says something about the scenario."""

    run: str
    result: RunResult


class _Conclusion(NamedTuple):
    kind: StandingKind
    since: str | None = None


def standings(tables: Mapping[str, Sequence[Row]], retries: Sequence[PastRetry]) -> tuple[Standing, ...]:
    """The standing of each scenario of the last run, worst first. `tables` are by run, oldest first."""
    changed = _changed_reruns(retries)
    rows_by_run = {run: _by_name(table) for run, table in tables.items()}
    last_run = list(rows_by_run)[-1]
    found = []
    for name in rows_by_run[last_run]:
        own_rows = {run: rows.get(name) for run, rows in rows_by_run.items()}
        found.append(_standing(name, own_rows, changed))
    order = list(StandingKind)
    return tuple(sorted(found, key=lambda standing: (order.index(standing.kind), -standing.failures, standing.name)))


def results_in(standings: Iterable[Standing]) -> set[RunResult | None]:
    return {result for standing in standings for result in standing.results}


def _by_name(table: Sequence[Row]) -> dict[str, Row]:
    return {row.name: row for row in table}


def _standing(name: str, row_by_run: Mapping[str, Row | None], changed: Collection[_Rerun]) -> Standing:
    results: list[RunResult | None] = []
    told = []
    cells: list[Cell] = []
    for run, row in row_by_run.items():
        if row is None:
            results.append(None)
            continue
        result = _result(run, row, changed)
        results.append(result)
        cells += row.as_ended
        if result in _TELLING:
            told.append(_Told(run, result))

    conclusion = _conclude(told)
    if results[-1] is RunResult.MISSING and conclusion.kind in (StandingKind.PASSING, StandingKind.FIXED):
        # An old pass does not speak for a scenario that now never starts.
        conclusion = _Conclusion(StandingKind.UNPROVEN)
    return Standing(
        name=name,
        kind=conclusion.kind,
        since=conclusion.since,
        results=tuple(results),
        failures=sum(_is_its_own_failure(cell) for cell in cells),
        passes=sum(cell.state is State.PASSED for cell in cells),
    )


def _is_its_own_failure(cell: Cell) -> bool:
    """Whether an attempt failed by itself. A disruption says nothing about the scenario."""
    return cell.state is State.FAILED and cell.cause not in (Cause.DISRUPTED, Cause.POD_GONE)


def _changed_reruns(retries: Sequence[PastRetry]) -> set[_Rerun]:
    """The attempts that ran differently from the attempt before."""
    changed = set()
    last_chart: dict[str, str | None] = {}  # by run
    for retry in retries:
        changes_all = bool(retry.changes) or retry.chart != last_chart.get(retry.run)
        last_chart[retry.run] = retry.chart
        differing: set[str] = set()
        for difference in retry.differences:
            differing.update(difference.scenarios)
        for scenario in retry.scenarios:
            if changes_all or scenario.changes or scenario.name in differing:
                changed.add(_Rerun(retry.run, scenario.name, retry.attempt))
    return changed


def _result(run: str, row: Row, changed: Collection[_Rerun]) -> RunResult:
    """How a scenario did in one run. Its failure stands until it passes, whether it is retried or cancelled."""
    failed = [cell.attempt for cell in row.as_ended if _is_its_own_failure(cell)]
    state = row.last.state
    if failed and state not in (State.PASSED, State.STUCK):
        return RunResult.FAILED
    if state is State.FAILED:
        return RunResult.DISRUPTED
    if state is not State.PASSED:
        return RunResult(state or UNKNOWN)
    if not failed:
        return RunResult.PASSED
    after_last_failure = [cell.attempt for cell in row.attempts if cell.attempt > failed[-1]]
    was_changed = any(_Rerun(run, row.name, attempt) in changed for attempt in after_last_failure)
    return RunResult.CHANGED if was_changed else RunResult.FLAKY


def _conclude(told: Sequence[_Told]) -> _Conclusion:
    """How a scenario stands, given its telling runs, oldest first."""
    if not told:
        return _Conclusion(StandingKind.UNPROVEN)
    last = told[-1].result
    if last is RunResult.CHANGED:
        return _Conclusion(StandingKind.NEEDS_CHANGE)
    if last in _FAILING:
        return _Conclusion(StandingKind.BROKEN, since=_last_streak(told, _FAILING)[0].run)

    good_streak = _last_streak(told, _GOOD)
    # To recover once is to be fixed. To do so again and again is not.
    recoveries = sum(before.result in _FAILING and after.result in _GOOD for before, after in pairwise(told))
    if recoveries > 1 or any(run.result is RunResult.FLAKY for run in good_streak):
        return _Conclusion(StandingKind.FLAKY)
    if len(good_streak) < len(told):
        return _Conclusion(StandingKind.FIXED, since=good_streak[0].run)
    return _Conclusion(StandingKind.PASSING)


def _last_streak(told: Sequence[_Told], results: Collection[RunResult]) -> Sequence[_Told]:
    """The runs at the end that all have one of these results."""
    start = len(told)
    while start > 0 and told[start - 1].result in results:
        start -= 1
    return told[start:]
