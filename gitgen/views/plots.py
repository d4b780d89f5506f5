"""The geometry of the HTML page's plots, on a canvas of 100 by 100."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gitgen.core.records import AttemptMetrics
from gitgen.views import metrics

MOST_LANES = 20
_MOST_POINTS = 400


def _steps(points: Sequence[tuple[float, float]]) -> str:
    """A staircase through the points, keeping the highest in each column when there are too many to draw."""
    columns: dict[int, list[float]] = {}
    for x, y in points:
        columns.setdefault(round(x * _MOST_POINTS), []).append(y)
    moves = (
        f"H{x * 100 / _MOST_POINTS:.2f}V{100 - max(ys) * 100:.1f}V{100 - ys[-1] * 100:.1f}" for x, ys in columns.items()
    )
    return "M0 100" + "".join(moves) + "H100"


def distribution(values: Sequence[float]) -> str:
    top = max(values) or 1
    return _steps([(value / top, rank / len(values)) for rank, value in enumerate(sorted(values), 1)])


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    one: AttemptMetrics


@dataclass(frozen=True)
class Timeline:
    start: datetime
    end: datetime
    jobs: str
    workers: str
    top: int
    lanes: dict[str, list[Bar]]


def timeline(attempts: Sequence[AttemptMetrics], order: Sequence[str], now: datetime | None) -> Timeline | None:
    spans = metrics.job_spans(attempts)
    if not spans:
        return None
    moments = [moment for span in (*spans, *metrics.worker_spans(attempts)) for moment in span if moment]
    start, end = min(moments), max(*moments, now if now and any(end is None for _, end in spans) else moments[0])

    def place(moment: datetime | None) -> float:
        return 1.0 if moment is None else (moment - start).total_seconds() / ((end - start).total_seconds() or 1)

    levels = [metrics.concurrency(spans), metrics.concurrency(metrics.worker_spans(attempts))]
    top = max(1, *(level for each in levels for _, level in each))
    jobs, workers = (
        _steps([(place(moment), level / top) for moment, level in each]) if each else "" for each in levels
    )
    lanes: dict[str, list[Bar]] = {name: [] for name in order[:MOST_LANES]}
    for one in attempts:
        if one.scenario in lanes and metrics.job_spans([one]):
            left = min(place(one.times.admitted) * 100, 98)
            lanes[one.scenario].append(Bar(left, max(place(one.times.ended) * 100 - left, 2), one))
    return Timeline(start, end, jobs, workers, top, {name: bars for name, bars in lanes.items() if bars})
