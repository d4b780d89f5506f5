"""The report's table: a row for each scenario, with a cell for each of its attempts."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.figures import reported_figures
from gitgen.core.model import UNDER_WAY, WORST_FIRST, Cause, Output, State
from gitgen.core.records import AttemptMetrics, Retried
from gitgen.core.stages import Stage, seconds_between, stage_seconds
from gitgen.core.timeline import Scenario, ScenarioAttempt
from gitgen.views.report.timing import largest

COUNTED = (State.PASSED, State.FAILED, State.STUCK, State.MISSING)  # in an error rate


class Cell(Output, frozen=True):
    """One attempt."""

    attempt: int
    state: State | None
    cause: Cause | None
    seconds: float | None
    decides: bool = False  # its state is the scenario's verdict


class Row(Output, frozen=True):
    """One scenario."""

    name: str
    attempts: tuple[Cell, ...]
    figures: dict[str, float]
    cpu_peak: float | None
    memory_peak: float | None
    state: State | None  # the verdict, as `status` gives it
    cause: Cause | None
    cancel_reason: str | None = None
    cancelled_failure: Cell | None = None  # the attempt that had failed, if the verdict is `cancelled`

    @property
    def as_ended(self) -> Sequence[Cell]:
        """The attempts, with the failure that a cancel has taken the place of."""
        failure = self.cancelled_failure
        if failure is None:
            return self.attempts
        return [failure if failure.attempt == cell.attempt else cell for cell in self.attempts]

    @property
    def first(self) -> Cell:
        """The attempt that counts in the first error rate."""
        return self.as_ended[0]

    @property
    def last(self) -> Cell:
        """The attempt that decides."""
        for cell in self.attempts:
            if cell.decides:
                return cell
        raise AssertionError("one attempt always decides")

    @property
    def result(self) -> Cell:
        """The attempt that counts in the final error rate. A failure stands until a later attempt has ended."""
        if self.cancelled_failure:
            return self.cancelled_failure
        last = self.last
        if last.state is not None and last.state not in UNDER_WAY:
            return last
        for cell in reversed(self.attempts):
            if cell.state in COUNTED:
                return cell
        return last

    @property
    def eventful(self) -> bool:
        """Whether there is more to say than that it runs or has passed."""
        return len(self.attempts) > 1 or self.last.state not in (State.PASSED, State.RUNNING)


def rows(scenarios: Iterable[Scenario], now: datetime | None = None) -> list[Row]:
    """The rows of these scenarios, the eventful ones first. With `now`, a job that runs has its run time so far."""
    table = [_row(scenario, now) for scenario in scenarios]
    return sorted(table, key=lambda row: (not row.eventful, WORST_FIRST.index(row.last.state)))


def _row(scenario: Scenario, now: datetime | None) -> Row:
    measurements: list[AttemptMetrics] = []
    figures: dict[str, float] = {}
    for attempt in scenario.attempts:
        measurements += attempt.measurements
        if attempt.decides:
            figures = reported_figures(attempt.measurements)
    cells = tuple(_cell(attempt, now) for attempt in scenario.attempts)
    return Row(
        name=scenario.name,
        attempts=cells,
        figures=figures,
        cpu_peak=largest(measurement.cpu_peak for measurement in measurements),
        memory_peak=largest(measurement.memory_peak for measurement in measurements),
        state=scenario.state,
        cause=scenario.cause,
        cancel_reason=scenario.cancel_reason,
        cancelled_failure=_as_failed(cells, scenario.cancelled_failure),
    )


def _as_failed(cells: Iterable[Cell], failure: Retried | None) -> Cell | None:
    """The cell of a failure, as it was before a cancel took its place."""
    for cell in cells:
        if failure and cell.attempt == failure.attempt:
            return replace(cell, state=failure.state, cause=failure.cause)
    return None


def _cell(attempt: ScenarioAttempt, now: datetime | None) -> Cell:
    run_times: list[float | None] = [*stage_seconds(attempt.measurements, Stage.RUN_TIME)]
    if attempt.state is State.RUNNING:
        run_times += [seconds_between(measurement.times.admitted, now) for measurement in attempt.measurements]
    return Cell(attempt.number, attempt.state, attempt.cause, largest(run_times), attempt.decides)
