"""The geometry of the HTML page's plots, on a canvas of 100 by 100."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from gitgen.core.model import WORST_FIRST, Span, State
from gitgen.core.records import AttemptMetrics
from gitgen.views.report.timing import Level, concurrency, job_spans, worker_spans

MOST_LANES = 20
_COLUMNS = 400  # no more points than this are drawn
_NARROWEST_BAR = 2


class _Point(NamedTuple):
    """A place on the canvas, from 0 to 1 in each direction."""

    x: float
    y: float


@dataclass(frozen=True)
class Bar:
    """One job in its scenario's lane, in percent of the width."""

    left: float
    width: float
    job: AttemptMetrics


@dataclass(frozen=True)
class _Axis:
    start: datetime
    end: datetime

    def place(self, moment: datetime | None) -> float:
        """Where a moment is, from 0 to 1. What has not ended yet is at 1."""
        if moment is None:
            return 1.0
        length = (self.end - self.start).total_seconds() or 1
        return (moment - self.start).total_seconds() / length


@dataclass(frozen=True, kw_only=True)
class Activity:
    """What ran when: two curves as SVG paths, and a lane for each of the first scenarios."""

    start: datetime
    end: datetime
    jobs: str
    workers: str
    top: int  # the count at the top of the curves' scale
    lanes: dict[str, list[Bar]]

    @property
    def states(self) -> list[State | None]:
        """Those that the bars show, worst first."""
        shown = {bar.job.state for bars in self.lanes.values() for bar in bars}
        return sorted(shown, key=WORST_FIRST.index)


def distribution(values: Sequence[float]) -> str:
    """The SVG path of the share of the values that are at most x."""
    top = max(values) or 1
    points = [_Point(value / top, rank / len(values)) for rank, value in enumerate(sorted(values), 1)]
    return _staircase(points)


def activity(jobs: Sequence[AttemptMetrics], scenarios: Sequence[str], now: datetime | None) -> Activity | None:
    """The plot of a run's jobs over time, or None if no times are known."""
    of_jobs = job_spans(jobs)
    of_workers = worker_spans(jobs)
    if not of_jobs:
        return None
    is_still_running = any(end is None for _, end in of_jobs)
    axis = _axis([*of_jobs, *of_workers], now if is_still_running else None)

    job_levels = concurrency(of_jobs)
    worker_levels = concurrency(of_workers)
    top = max(1, *(level.running for level in (*job_levels, *worker_levels)))
    return Activity(
        start=axis.start,
        end=axis.end,
        jobs=_curve(job_levels, axis, top),
        workers=_curve(worker_levels, axis, top),
        top=top,
        lanes=_lanes(jobs, scenarios[:MOST_LANES], axis),
    )


def _axis(spans: Sequence[Span], until: datetime | None) -> _Axis:
    moments = [start for start, _ in spans] + [end for _, end in spans if end]
    last = max(moments)
    return _Axis(min(moments), max(last, until or last))


def _curve(levels: Sequence[Level], axis: _Axis, top: int) -> str:
    if not levels:
        return ""
    return _staircase([_Point(axis.place(level.since), level.running / top) for level in levels])


def _lanes(jobs: Sequence[AttemptMetrics], scenarios: Sequence[str], axis: _Axis) -> dict[str, list[Bar]]:
    lanes: dict[str, list[Bar]] = {name: [] for name in scenarios}
    for job in jobs:
        if job.scenario in lanes and job_spans([job]):
            left = min(axis.place(job.times.admitted) * 100, 100 - _NARROWEST_BAR)
            width = max(axis.place(job.times.ended) * 100 - left, _NARROWEST_BAR)
            lanes[job.scenario].append(Bar(left, width, job))
    return {name: bars for name, bars in lanes.items() if bars}


def _staircase(points: Sequence[_Point]) -> str:
    """An SVG path of steps through the points. Where several share a column, it shows the highest and the last."""
    columns: dict[int, list[float]] = defaultdict(list)
    for point in points:
        columns[round(point.x * _COLUMNS)].append(point.y)
    path = "M0 100"
    for column, heights in columns.items():
        highest = 100 - max(heights) * 100
        last = 100 - heights[-1] * 100
        path += f"H{column * 100 / _COLUMNS:.2f}V{highest:.1f}V{last:.1f}"
    return path + "H100"
