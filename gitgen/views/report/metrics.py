"""The figures of one run, and how they compare with the runs before it. docs/reports.md defines each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from gitgen.core.failure_groups import FailureGroup
from gitgen.core.gate import Gate, gate_of
from gitgen.core.history import PastRetry
from gitgen.core.model import UNDER_WAY, Cause, Output, State, Usage
from gitgen.core.records import AttemptMetrics
from gitgen.core.stages import Stage, seconds_between, stage_seconds
from gitgen.core.timeline import Timeline
from gitgen.core.values import ValueChange
from gitgen.views import wording
from gitgen.views.report.rows import COUNTED, Cell, Row, rows
from gitgen.views.report.standings import Standing, StandingKind, standings
from gitgen.views.report.timing import Spread, job_spans, largest, peak, spread, worker_spans
from gitgen.views.strays import StrayStatus, strays_of
from gitgen.views.trials import TrialStatus, trial_status
from gitgen.views.troubles import TroubleStatus, troubles_of

_HOUR = 3600
_Tables = Mapping[str | None, Sequence[Row]]  # by run


class Rate(Output, frozen=True):
    """An error rate, and the counts that it is made of."""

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

    def __str__(self) -> str:
        return f"{wording.percent(self.rate)} ({self.errors:,} of {self.counted:,})"


class Resources(Output, frozen=True):
    """What the largest single pod of the jobs, or of an operator, used, in cores and bytes."""

    name: str
    cpu_peak: float | None
    memory_peak: float | None
    cpu_mean: float | None = None
    memory_mean: float | None = None


class Suggestion(Output, frozen=True):
    """The changes with which a scenario passed."""

    scenario: str
    changes: tuple[ValueChange, ...]


class Trend(Output, frozen=True):
    """The few figures of a run that are compared from run to run."""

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
    """All the figures of one run, as `report -o json` gives them."""

    name: str
    environment: str
    run: str | None
    gate: Gate
    first_attempt: Rate
    final: Rate
    latency: dict[Stage, Spread]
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
    strays: tuple[StrayStatus, ...]
    troubles: tuple[TroubleStatus, ...]
    trials: tuple[TrialStatus, ...] = ()  # they count in no figure above


def measurements_of(timeline: Timeline) -> list[AttemptMetrics]:
    """The times and figures of every workload of a run."""
    measurements: list[AttemptMetrics] = []
    for scenario in (*timeline.scenarios, *timeline.dropped):
        for attempt in scenario.attempts:
            measurements += attempt.measurements
    return measurements


def measure(timeline: Timeline, earlier: Sequence[Timeline]) -> Report:
    """Work out the report of a run. `earlier` are the runs before it, oldest first."""
    runs = (*earlier, timeline)
    tables = {run.run: rows([*run.scenarios, *run.dropped], run.read_at) for run in runs}
    across_runs = _standings(runs, tables)
    trends = _trends(runs, tables)

    table = tables[timeline.run]
    measurements = measurements_of(timeline)
    dropped_names = {scenario.name for scenario in timeline.dropped}
    listed = [row for row in table if row.name not in dropped_names]
    return Report(
        name=timeline.subject.release,
        environment=timeline.subject.environment,
        run=timeline.run,
        gate=gate_of(timeline),
        first_attempt=trends[timeline.run].first_attempt,
        final=trends[timeline.run].final,
        latency={stage: spread(stage_seconds(measurements, stage)) for stage in Stage},
        jobs_per_hour=_throughput(measurements),
        peak_jobs=peak(job_spans(measurements)),
        peak_workers=peak(worker_spans(measurements)),
        job_hours_kept=_hours_kept(measurements, table),
        resources=_resources(table, timeline.operators, timeline.subject.operator_names),
        figures=_figures(table),
        flaky=tuple(sorted(standing.name for standing in across_runs if standing.kind is StandingKind.FLAKY)),
        always_failing=tuple(sorted(standing.name for standing in across_runs if standing.always_fails)),
        suggestions=_suggestions(table, timeline.retries),
        trends=tuple(trends[run.run] for run in runs if run.run or run.read_at),
        retries=tuple(timeline.retries),
        scenarios=tuple(listed),
        under_way=any(map(_is_under_way, listed)),
        failures=tuple(timeline.failure_groups(wording.worst_first(timeline.scenarios))),
        across_runs=across_runs,
        strays=strays_of(timeline),
        troubles=troubles_of(timeline.troubles, for_the_terminal=False),
        trials=tuple(map(trial_status, timeline.trials)),
    )


def _standings(runs: Sequence[Timeline], tables: _Tables) -> tuple[Standing, ...]:
    retries = [retry for run in runs for retry in run.retries]
    return standings({run or "": table for run, table in tables.items()}, retries)


def _is_under_way(row: Row) -> bool:
    return row.state in UNDER_WAY or row.cause is Cause.SILENT


def _trends(runs: Sequence[Timeline], tables: _Tables) -> dict[str | None, Trend]:
    return {run.run: _trend(run, tables[run.run]) for run in runs}


def _trend(timeline: Timeline, table: Sequence[Row]) -> Trend:
    measurements = measurements_of(timeline)
    first = _rate(timeline, [row.first for row in table])
    final = _rate(timeline, [row.result for row in table])
    return Trend(
        run=timeline.run or "",
        scenarios=len(table),
        first_error_rate=first.rate,
        final_error_rate=final.rate,
        run_time_p95=spread(stage_seconds(measurements, Stage.RUN_TIME)).p95,
        all_running_p95=spread(stage_seconds(measurements, Stage.ALL_RUNNING)).p95,
        first_attempt=first,
        final=final,
        under_way=sum(row.last.state in UNDER_WAY for row in table),
        unknown=sum(row.last.state is None for row in table),
    )


def _rate(timeline: Timeline, cells: Sequence[Cell]) -> Rate:
    counted = [cell for cell in cells if cell.state in COUNTED]
    if timeline.run is None:  # all its scenarios are missing, which says nothing about any of them
        counted = [cell for cell in counted if cell.state is not State.MISSING]
    states = Counter(cell.state for cell in counted)
    causes = Counter(str(cell.cause) for cell in counted if cell.state is State.FAILED)
    errors = len(counted) - states[State.PASSED]
    return Rate(
        failed=states[State.FAILED],
        ended=states[State.FAILED] + states[State.PASSED],
        rate=errors / len(counted) if counted else None,
        by_cause=dict(causes.most_common()),
        stuck=states[State.STUCK],
        missing=states[State.MISSING],
    )


def _throughput(jobs: Sequence[AttemptMetrics]) -> float | None:
    """The jobs that ended in an hour, from the first one's creation to the last one's end."""
    creations = [job.times.created for job in jobs if job.times.created]
    ends = [job.times.ended for job in jobs if job.times.ended]
    length = seconds_between(min(creations, default=None), max(ends, default=None))
    return len(ends) * _HOUR / length if length else None


def _hours_kept(jobs: Sequence[AttemptMetrics], table: Sequence[Row]) -> float | None:
    """The work that a redeploy would have thrown away, at the last failure that was retried."""
    last_attempt = {row.name: row.attempts[-1].attempt for row in table}
    ends_of_retried = []
    healthy = []
    for job in jobs:
        was_retried = job.attempt < last_attempt[job.scenario]
        if was_retried and job.times.ended:
            ends_of_retried.append(job.times.ended)
        if not was_retried and job.state in (State.PASSED, State.RUNNING):
            healthy.append(job)

    spans = job_spans(healthy)
    if not ends_of_retried or not spans:
        return None
    last_failure = max(ends_of_retried)
    kept = 0.0
    for start, end in spans:
        until = min(end, last_failure) if end else last_failure
        kept += seconds_between(start, until) or 0
    return kept / _HOUR


def _resources(table: Sequence[Row], operators: Sequence[Usage], configured: Iterable[str]) -> tuple[Resources, ...]:
    """The jobs' resources, and then each operator's. One that is configured is listed even without samples."""
    of_jobs = Resources("jobs", largest(row.cpu_peak for row in table), largest(row.memory_peak for row in table))
    pods_of: dict[str, list[Usage]] = {name: [] for name in configured}
    for usage in operators:
        pods_of.setdefault(str(usage.operator), []).append(usage)
    return (of_jobs, *(_operators_resources(name, pods) for name, pods in pods_of.items()))


def _operators_resources(name: str, pods: Sequence[Usage]) -> Resources:
    return Resources(
        name,
        cpu_peak=largest(pod.cpu_peak for pod in pods),
        memory_peak=largest(pod.memory_peak for pod in pods),
        cpu_mean=largest(pod.cpu_mean for pod in pods),
        memory_mean=largest(pod.memory_mean for pod in pods),
    )


def _figures(table: Sequence[Row]) -> dict[str, Spread]:
    """The spread, over the scenarios, of each figure that the jobs reported."""
    values = defaultdict(list)
    for row in table:
        for name, value in row.figures.items():
            values[name].append(value)
    return {name: spread(values[name]) for name in sorted(values)}


def _suggestions(table: Sequence[Row], retries: Sequence[PastRetry]) -> tuple[Suggestion, ...]:
    """For each scenario that passed, how its last values differ from the base's."""
    net_changes: dict[str, dict[str, ValueChange]] = defaultdict(dict)  # by scenario and path
    changes_for_all: list[ValueChange] = []
    for retry in retries:
        changes_for_all += retry.changes
        for scenario in retry.scenarios:
            net = net_changes[scenario.name]
            for change in (*changes_for_all, *scenario.changes):
                first = net.get(change.path, change)
                net[change.path] = ValueChange(change.path, first.old, change.new)

    suggestions = []
    for row in table:
        changes = [change for change in net_changes[row.name].values() if change.old != change.new]
        if changes and row.last.state is State.PASSED:
            suggestions.append(Suggestion(row.name, tuple(changes)))
    return tuple(suggestions)
