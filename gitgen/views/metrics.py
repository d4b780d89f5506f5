"""The numbers of one run, from its attempts. docs/reports.md defines each."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.failures import FailureGroup
from gitgen.core.history import PastRetry
from gitgen.core.model import UNDER_WAY, Cause, Output, Span, State, Usage
from gitgen.core.records import AttemptMetrics
from gitgen.core.values import ValueChange
from gitgen.views.rows import COUNTED, WORST_FIRST, Cell, Row, deciding
from gitgen.views.standings import Standing, standings

STAGES = {
    "admitted": "Created to admitted",
    "scheduled": "Created to scheduled",
    "firstRunning": "Created to first worker running",
    "allRunning": "Created to all workers running",
    "runTime": "Run time",
}


class Rate(Output, frozen=True):
    failed: int
    ended: int
    rate: float | None  # `errors` over `counted`
    by_cause: dict[str, int]
    stuck: int = 0
    missing: int = 0

    @property
    def errors(self) -> int:
        return self.failed + self.stuck + self.missing

    @property
    def counted(self) -> int:
        return self.ended + self.stuck + self.missing


class Spread(Output, frozen=True):
    count: int
    p50: float | None
    p95: float | None
    p99: float | None


class Resources(Output, frozen=True):
    """The largest single pod, in cores and bytes."""

    name: str
    cpu_peak: float | None
    memory_peak: float | None
    cpu_mean: float | None = None
    memory_mean: float | None = None


class Suggestion(Output, frozen=True):
    scenario: str
    changes: tuple[ValueChange, ...]


class Trend(Output, frozen=True):
    run: str
    scenarios: int
    first_error_rate: float | None
    final_error_rate: float | None
    run_time_p95: float | None
    all_running_p95: float | None
    first_attempt: Rate
    final: Rate
    under_way: int
    unknown: int  # scenarios whose end no record holds


class Report(Output, frozen=True):
    name: str
    environment: str
    run: str | None
    first_attempt: Rate
    final: Rate
    latency: dict[str, Spread]
    jobs_per_hour: float | None
    peak_jobs: int | None
    peak_workers: int | None
    job_hours_kept: float | None
    resources: tuple[Resources, ...]
    figures: dict[str, Spread]
    flaky: tuple[str, ...]
    always_failing: tuple[str, ...]
    suggestions: tuple[Suggestion, ...]
    trends: tuple[Trend, ...]
    retries: tuple[PastRetry, ...]
    scenarios: tuple[Row, ...]
    under_way: bool
    failures: tuple[FailureGroup, ...]
    across_runs: tuple[Standing, ...]  # with one result for each of `trends`


def spread(values: Iterable[float]) -> Spread:
    """Percentiles by nearest rank, so each is a value that was measured."""
    ordered = sorted(values)
    ranks = [ordered[math.ceil(len(ordered) * p / 100) - 1] if ordered else None for p in (50, 95, 99)]
    return Spread(len(ordered), *ranks)


def _between(start: datetime | None, end: datetime | None) -> float | None:
    return max(0.0, (end - start).total_seconds()) if start and end else None


def stage_seconds(attempts: Iterable[AttemptMetrics], stage: str) -> list[float]:
    def seconds(one: AttemptMetrics) -> float | None:
        t = one.times
        ends = {
            "admitted": t.admitted,
            "scheduled": t.scheduled,
            "firstRunning": t.first_running,
            "allRunning": t.all_running,
        }
        return _between(t.admitted, t.ended) if stage == "runTime" else _between(t.created, ends[stage])

    return [value for one in attempts if (value := seconds(one)) is not None]


def job_spans(attempts: Iterable[AttemptMetrics]) -> list[Span]:
    """A job with no known end counts only if it still runs."""
    return [
        (t.times.admitted, t.times.ended)
        for t in attempts
        if t.times.admitted and (t.times.ended or t.state is State.RUNNING)
    ]


def worker_spans(attempts: Iterable[AttemptMetrics]) -> list[Span]:
    return [(start, end or t.times.ended) for t in attempts for start, end in t.workers or ()]


def concurrency(spans: Iterable[Span]) -> list[tuple[datetime, int]]:
    """How many run from each moment on. One that ends as another starts does not overlap it."""
    steps: Counter[datetime] = Counter()
    for start, end in spans:
        steps[start] += 1
        if end:
            steps[max(start, end)] -= 1
    level, levels = 0, []
    for moment in sorted(steps):
        levels.append((moment, level := level + steps[moment]))
    return levels


def _peak(spans: list[Span]) -> int | None:
    return max(1, *(level for _, level in concurrency(spans))) if spans else None


def _most(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


def rows(attempts: Iterable[AttemptMetrics], now: datetime | None = None) -> tuple[Row, ...]:
    """With `now`, a job that still runs has its run time so far."""
    grouped: dict[str, dict[int, list[AttemptMetrics]]] = defaultdict(lambda: defaultdict(list))
    for one in attempts:
        grouped[one.scenario][one.attempt].append(one)
    found = []
    for name, by_number in grouped.items():
        cells = []
        for number, parts in sorted(by_number.items()):
            worst = min(parts, key=lambda part: WORST_FIRST.index(part.state))
            so_far = (_between(part.times.admitted, now) for part in parts if part.state is State.RUNNING)
            seconds = _most([*stage_seconds(parts, "runTime"), *so_far])
            cells.append(Cell(number, worst.state, worst.cause, seconds, worst.decides))
        every, last = [part for parts in by_number.values() for part in parts], deciding(cells)
        figures = {key: value for part in by_number[last.attempt] for key, value in (part.figures or {}).items()}
        peaks = _most(p.cpu_peak for p in every), _most(p.memory_peak for p in every)
        found.append(Row(name, tuple(cells), figures, *peaks, state=last.state, cause=last.cause))
    return tuple(sorted(found, key=lambda row: (not row.eventful, WORST_FIRST.index(row.state))))


def _rate(cells: Iterable[Cell]) -> Rate:
    counted = [cell for cell in cells if cell.state in COUNTED]
    states = Counter(cell.state for cell in counted)
    causes = Counter(str(cell.cause) for cell in counted if cell.state is State.FAILED)
    return Rate(
        failed=states[State.FAILED],
        ended=states[State.FAILED] + states[State.PASSED],
        rate=(len(counted) - states[State.PASSED]) / len(counted) if counted else None,
        by_cause=dict(causes.most_common()),
        stuck=states[State.STUCK],
        missing=states[State.MISSING],
    )


def _hours_kept(attempts: Sequence[AttemptMetrics], table: Sequence[Row]) -> float | None:
    """The work that a redeploy would have thrown away at the last failure that was retried."""
    retried = {(row.name, cell.attempt) for row in table for cell in row.attempts[:-1]}
    moment = max(
        (t.times.ended for t in attempts if (t.scenario, t.attempt) in retried and t.times.ended), default=None
    )
    spans = job_spans(
        t for t in attempts if (t.scenario, t.attempt) not in retried and t.state in (State.PASSED, State.RUNNING)
    )
    if moment is None or not spans:
        return None
    return sum(_between(start, min(end or moment, moment)) or 0 for start, end in spans) / 3600


def _throughput(attempts: Sequence[AttemptMetrics]) -> float | None:
    ends = [one.times.ended for one in attempts if one.times.ended]
    first = min((one.times.created for one in attempts if one.times.created), default=None)
    window = _between(first, max(ends, default=None))
    return len(ends) * 3600 / window if window else None


def _suggestions(table: Sequence[Row], retries: Sequence[PastRetry]) -> tuple[Suggestion, ...]:
    net: dict[str, dict[str, ValueChange]] = defaultdict(dict)
    shared: list[ValueChange] = []
    for retry in retries:
        shared += retry.changes
        for scenario in retry.scenarios:
            for change in (*shared, *scenario.changes):
                first = net[scenario.name].get(change.path, change)
                net[scenario.name][change.path] = ValueChange(change.path, first.old, change.new)
    passed = (row.name for row in table if row.last.state is State.PASSED)
    changed = ((name, tuple(c for c in net.get(name, {}).values() if c.old != c.new)) for name in passed)
    return tuple(Suggestion(name, changes) for name, changes in changed if changes)


def _resources(table: Sequence[Row], operators: Sequence[Usage], named: Iterable[str]) -> tuple[Resources, ...]:
    found = [Resources("jobs", _most(row.cpu_peak for row in table), _most(row.memory_peak for row in table))]
    for name in dict.fromkeys([*named, *(str(usage.operator) for usage in operators)]):
        pods = [usage for usage in operators if usage.operator == name]
        fields = ("cpu_peak", "memory_peak", "cpu_mean", "memory_mean")
        found.append(Resources(name, *(_most(getattr(pod, field) for pod in pods) for field in fields)))
    return tuple(found)


def _trend(run: str, attempts: Sequence[AttemptMetrics], table: Sequence[Row]) -> Trend:
    first, final = _rate(row.attempts[0] for row in table), _rate(row.result for row in table)
    run_time, all_running = (spread(stage_seconds(attempts, stage)).p95 for stage in ("runTime", "allRunning"))
    return Trend(
        run=run,
        scenarios=len(table),
        first_error_rate=first.rate,
        final_error_rate=final.rate,
        run_time_p95=run_time,
        all_running_p95=all_running,
        first_attempt=first,
        final=final,
        under_way=sum(row.last.state in UNDER_WAY for row in table),
        unknown=sum(row.last.state is None for row in table),
    )


@dataclass(frozen=True, kw_only=True)
class Measured:
    """What a report is worked out from."""

    name: str
    environment: str
    run: str | None
    runs: Mapping[str, Sequence[AttemptMetrics]]  # this one and those before it, oldest first
    retries: Sequence[PastRetry] = ()  # of all those runs
    verdicts: Mapping[str, tuple[State | None, Cause | None]] = field(default_factory=dict)
    failures: Sequence[FailureGroup] = ()
    operators: Sequence[Usage] = ()
    operator_names: Sequence[str] = ()
    now: datetime | None = None


def measure(given: Measured) -> Report:
    run = given.run or ""
    tables = {key: rows(attempts, given.now if key == run else None) for key, attempts in given.runs.items()}
    attempts, table = given.runs.get(run, ()), tables.get(run, ())
    retries, across = [past for past in given.retries if past.run == run], standings(tables, given.retries)
    names, known = sorted({key for row in table for key in row.figures}), {row.name: row for row in table}
    unstarted = [
        Row(name, (Cell(0, *v, None, True),), {}, None, None, state=None, cause=None)
        for name, v in given.verdicts.items()
        if name not in known
    ]
    judged = [
        replace(row, state=verdict[0], cause=verdict[1])
        for row in (*table, *unstarted)
        if (verdict := given.verdicts.get(row.name, None if given.verdicts else (row.state, row.cause)))
    ]
    return Report(
        given.name,
        given.environment,
        given.run,
        first_attempt=_rate(row.attempts[0] for row in table),
        final=_rate(row.result for row in table),
        latency={stage: spread(stage_seconds(attempts, stage)) for stage in STAGES},
        jobs_per_hour=_throughput(attempts),
        peak_jobs=_peak(job_spans(attempts)),
        peak_workers=_peak(worker_spans(attempts)),
        job_hours_kept=_hours_kept(attempts, table),
        resources=_resources(table, given.operators, given.operator_names),
        figures={key: spread(row.figures[key] for row in table if key in row.figures) for key in names},
        flaky=tuple(sorted(each.name for each in across if each.kind == "flaky")),
        always_failing=tuple(sorted(each.name for each in across if each.failures > 1 and not each.passes)),
        suggestions=_suggestions(table, retries),
        trends=tuple(_trend(key, given.runs[key], tables[key]) for key in given.runs),
        retries=tuple(retries),
        scenarios=tuple(judged),
        under_way=any(row.state in UNDER_WAY for row in judged),
        failures=tuple(given.failures),
        across_runs=across,
    )
