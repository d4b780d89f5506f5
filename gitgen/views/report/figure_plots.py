"""The geometry of a figure's plot across runs, in percent of the plot."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from gitgen.core.figures import FigureHistory, Reading

MOST_PLOTS = 8  # of one figure
_PADDING = 10


@dataclass(frozen=True)
class Dot:
    """One run's value."""

    x: float
    y: float
    reading: Reading


@dataclass(frozen=True)
class Band:
    """The tolerance on either side of the baseline."""

    top: float
    baseline: float
    bottom: float


@dataclass(frozen=True)
class FigurePlot:
    """One figure of one scenario, from the oldest run on the left to this one on the right."""

    dots: list[Dot]
    column_width: float
    band: Band | None  # None with too few runs

    @property
    def line(self) -> str:
        """The SVG path through the dots."""
        return "M" + "L".join(f"{dot.x:.1f} {dot.y:.1f}" for dot in self.dots)


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float

    def place(self, value: float) -> float:
        """How far a value is from the top."""
        # Halves cannot overflow, however large the numbers that a test reports.
        extent = self.high / 2 - self.low / 2
        if not extent:
            return 50
        share = (self.high / 2 - value / 2) / extent
        return _PADDING + share * (100 - 2 * _PADDING)


def figure_plot(history: FigureHistory, runs: Sequence[str]) -> FigurePlot:
    """Lay out the values, with a column for each of the runs. One in which the scenario had no value stays empty."""
    edges = _band_edges(history.comparison.baseline, history.comparison.margin)
    values = [*edges, *(reading.value for reading in history.readings)]
    scale = _Scale(min(values, default=0), max(values, default=0))
    width = 100 / len(runs)
    dots = [
        Dot((runs.index(reading.run) + 0.5) * width, scale.place(reading.value), reading)
        for reading in history.readings
    ]
    return FigurePlot(dots, width, Band(*map(scale.place, edges)) if edges else None)


def _band_edges(baseline: float | None, margin: float | None) -> list[float]:
    if baseline is None or margin is None:
        return []
    return [min(baseline + margin, sys.float_info.max), baseline, max(baseline - margin, -sys.float_info.max)]
