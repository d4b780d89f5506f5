"""Comparing the figures that the policy names with each scenario's earlier passes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import mean
from typing import NamedTuple

from gitgen.core.figures import TIMES, Comparison, FigureHistory, Figures, FigureState, Reading, reported_figures
from gitgen.core.model import State
from gitgen.core.records import AttemptMetrics
from gitgen.core.rules import Better, FigureRule
from gitgen.core.stages import Stage, stage_seconds
from gitgen.core.timeline import Timeline

BASELINE_RUNS = 10
FEWEST_RUNS = 3
_CLOCK_STEP = 1.0  # Kubernetes keeps times to the second, so a difference of one shows nothing

_Passes = Mapping[str, Sequence[AttemptMetrics]]  # by scenario, the workloads of the attempt that passed


def with_figures(timeline: Timeline, earlier: Sequence[Timeline]) -> Timeline:
    """The Timeline, with its figures compared. `earlier` are the runs before it, oldest first."""
    if not timeline.subject.figures:
        return timeline
    passes = _passes_of(timeline)
    passes_by_run = {each.run or "": _passes_of(each) for each in earlier}

    histories = []
    unreported = []
    for figure, rule in timeline.subject.figures.items():
        past = _readings_by_scenario(figure, passes_by_run)
        now = _readings_by_scenario(figure, {timeline.run or "": passes})
        if not past and not now:
            unreported.append(figure)
        for scenario in timeline.scenarios:
            name = scenario.name
            if name in past or name in now:
                series = _Series(figure, rule, past.get(name, []), *now.get(name, []))
                histories.append(series.history(name, passes.get(name)))

    reported = {name for workloads in passes.values() for name in reported_figures(workloads)}
    figures = Figures(
        runs=(*passes_by_run, timeline.run or ""),
        histories=tuple(sorted(histories, key=_worst_first)),
        unreported=tuple(unreported),
        reported=tuple(sorted(reported)),
    )
    return replace(timeline, figures=figures)


class _Series(NamedTuple):
    """One figure of one scenario, in the earlier runs and in this one."""

    figure: str
    rule: FigureRule
    past: Sequence[Reading]
    now: Reading | None = None

    def history(self, scenario: str, workloads: Sequence[AttemptMetrics] | None) -> FigureHistory:
        """Compare it. `workloads` are those that passed in this run, and None if the scenario has not passed."""
        state = self._state(workloads)
        now = None if state is FigureState.POD_GONE else self.now
        value = now.value if now else None
        baseline = self._baseline()
        oldest = self.past[0].value if self.past else None
        comparison = Comparison(
            figure=self.figure,
            scenario=scenario,
            state=state,
            better=self.rule.better,
            tolerance=self.rule.share,
            value=value,
            baseline=baseline,
            margin=None if baseline is None else self._margin(baseline),
            change=_change(baseline, value),
            earlier_runs=min(len(self.past), BASELINE_RUNS),
            oldest_run=self.past[0].run if self.past else None,
            oldest=oldest,
            change_since_oldest=_change(oldest, value),
        )
        return FigureHistory(comparison, (*self.past, now) if now else tuple(self.past))

    def _state(self, workloads: Sequence[AttemptMetrics] | None) -> FigureState:
        if workloads is None:
            return FigureState.NOT_PASSED
        if self._has_lost_a_pod(workloads):
            return FigureState.POD_GONE
        if self.now is None:
            return FigureState.LACKING
        baseline = self._baseline()
        if baseline is None:
            return FigureState.TOO_FEW_RUNS
        if self._is_beyond_tolerance(self.now.value, baseline):
            return FigureState.REGRESSED
        if self._is_beyond_tolerance(self.now.value, self.past[0].value):
            return FigureState.DECLINING
        return FigureState.WITHIN

    def _has_lost_a_pod(self, workloads: Sequence[AttemptMetrics]) -> bool:
        """Whether fewer workloads have the figure than last time, while one of them shows no pod."""
        having_it = self.now.workloads if self.now else 0
        had_it = self.past[-1].workloads if self.past else 0
        return having_it < had_it and not (workloads and all(workload.workers for workload in workloads))

    def _baseline(self) -> float | None:
        """The median of the last few values, if there are enough."""
        values = sorted(reading.value for reading in self.past[-BASELINE_RUNS:])
        if len(values) < FEWEST_RUNS:
            return None
        # `statistics.median` adds the middle two, which overflows for the largest numbers that a test can report.
        return mean([values[(len(values) - 1) // 2], values[len(values) // 2]])

    def _margin(self, reference: float) -> float:
        margin = abs(reference) * self.rule.share
        return max(margin, _CLOCK_STEP) if self.figure in TIMES else margin

    def _is_beyond_tolerance(self, value: float, reference: float) -> bool:
        worse_by = reference - value if self.rule.better is Better.HIGHER else value - reference
        margin = self._margin(reference)
        return worse_by > margin and not math.isclose(worse_by, margin)


def _passes_of(timeline: Timeline) -> _Passes:
    passes = {}
    for scenario in timeline.scenarios:
        for attempt in scenario.attempts:
            if attempt.decides and scenario.state is State.PASSED:
                passes[scenario.name] = attempt.measurements
    return passes


def _readings_by_scenario(figure: str, passes_by_run: Mapping[str, _Passes]) -> dict[str, list[Reading]]:
    readings: dict[str, list[Reading]] = {}
    for run, passes in passes_by_run.items():
        for scenario, workloads in passes.items():
            if reading := _reading(figure, run, workloads):
                readings.setdefault(scenario, []).append(reading)
    return readings


def _reading(figure: str, run: str, workloads: Sequence[AttemptMetrics]) -> Reading | None:
    """A figure of one attempt. A time is that of its slowest workload."""
    if figure in TIMES:
        lengths = stage_seconds(workloads, Stage(figure))
        value = max(lengths, default=None)
        count = len(lengths)
    else:
        value = reported_figures(workloads).get(figure)
        count = sum(figure in (workload.figures or ()) for workload in workloads)
    if value is None:
        return None
    images = {image for workload in workloads for image in workload.images}
    return Reading(run, value, count, tuple(sorted(images)))


def _change(old: float | None, new: float | None) -> float | None:
    """The difference as a share of the old value's size, so that a rise is positive even below zero."""
    if not old or new is None:
        return None
    change = (new - old) / abs(old)
    return change if math.isfinite(change) else None


def _worst_first(history: FigureHistory) -> tuple[int, float]:
    comparison = history.comparison
    change = comparison.change or 0
    improvement = change if comparison.better is Better.HIGHER else -change
    return list(FigureState).index(comparison.state), improvement
