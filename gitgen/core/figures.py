"""A figure of one scenario, compared with the runs before."""

import math
from collections.abc import Sequence
from enum import StrEnum
from statistics import mean

from gitgen.core.model import Frozen, Output
from gitgen.core.records import AttemptMetrics
from gitgen.core.rules import Better
from gitgen.core.stages import Stage

TIMES = frozenset(map(str, Stage))  # the figures that gitgen measures itself, in seconds


class FigureState(StrEnum):
    """What a comparison found. The worst comes first."""

    REGRESSED = "regressed"
    LACKING = "lacking"  # earlier runs reported it, and the test did not
    POD_GONE = "pod-gone"  # earlier runs reported it, and a pod that would tell is gone
    DECLINING = "declining"  # within the tolerance of its baseline, but not of its oldest value
    TOO_FEW_RUNS = "too-few-runs"
    NOT_PASSED = "not-passed"  # only a pass is measured
    WITHIN = "within"


HELD_AGAINST = frozenset({FigureState.REGRESSED, FigureState.LACKING, FigureState.POD_GONE})  # by the gate
UNCHECKED = frozenset({FigureState.TOO_FEW_RUNS, FigureState.NOT_PASSED})


class Comparison(Output, frozen=True, kw_only=True):
    """One figure of one scenario. A change is a share of the older value, and None if that is zero."""

    figure: str
    scenario: str
    state: FigureState
    better: Better
    tolerance: float
    value: float | None
    baseline: float | None  # None with too few runs
    margin: float | None  # the tolerance, in the figure's own unit
    change: float | None
    earlier_runs: int  # those that the baseline is made of
    oldest_run: str | None
    oldest: float | None
    change_since_oldest: float | None


class Reading(Frozen, frozen=True):
    """A figure of one scenario, in one run that it passed."""

    run: str
    value: float
    workloads: int  # how many had it
    images: tuple[str, ...]  # empty where they are not known


class FigureHistory(Frozen, frozen=True):
    """A comparison, and the values behind it."""

    comparison: Comparison
    readings: tuple[Reading, ...]  # oldest first


class Figures(Frozen, frozen=True):
    """The figures that the policy names, across a run and those before it."""

    runs: tuple[str, ...]  # oldest first
    histories: tuple[FigureHistory, ...]  # worst first
    unreported: tuple[str, ...]  # the named figures that no scenario has had in any of these runs
    reported: tuple[str, ...]  # every figure that this run's tests reported, named or not

    @property
    def comparisons(self) -> list[Comparison]:
        return [history.comparison for history in self.histories]


def reported_figures(workloads: Sequence[AttemptMetrics]) -> dict[str, float]:
    """The figures that an attempt's tests reported, each averaged over the workloads that have it."""
    values: dict[str, list[float]] = {}
    for workload in workloads:
        for name, value in (workload.figures or {}).items():
            if math.isfinite(value):
                values.setdefault(name, []).append(value)
    return {name: own[0] if len(own) == 1 else mean(own) for name, own in values.items()}
