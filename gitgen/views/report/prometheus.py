"""The report in Prometheus' text format. What was not measured has no sample."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from gitgen.core.errors import ErrorCategory
from gitgen.core.figures import HELD_AGAINST, UNCHECKED, Comparison
from gitgen.core.findings import ONLY_ON_DEMAND, FindingKind
from gitgen.core.gate import Gate
from gitgen.core.model import UNKNOWN, State
from gitgen.core.timeline import Timeline
from gitgen.views.report.metrics import Report
from gitgen.views.report.page import Page

_HOUR = 3600
HELP = {
    "gate_passed": "1 if the run shows the build to be good, and 0 if it does not, or not yet.",
    "gate_findings": "What the gate holds against the run, by kind.",
    "scenarios": "Scenarios by the state of their newest attempt.",
    "scenarios_by_cause": "Failed and stuck scenarios, by cause.",
    "scenarios_needing_person": "Scenarios that gitgen will not retry by itself.",
    "failures_to_act": "What watch wants to do and cannot, by the category of the error.",
    "run_under_way": "1 while a scenario runs or waits.",
    "last_read_age_seconds": "Time since the cluster was last read without an error.",
    "retries": "Retries in the run.",
    "error_ratio": "Failed, stuck and missing scenarios, over those and the ones that passed.",
    "failures": "Failed scenarios by cause.",
    "latency_seconds": "Time to reach each stage, and run time.",
    "throughput_jobs_per_second": "Jobs that ended, over the length of the run.",
    "peak_jobs": "The most jobs running at once.",
    "peak_workers": "The most workers running at once.",
    "kept_seconds": "Job time that a redeploy would have thrown away.",
    "cpu_peak_cores": "The peak CPU of the largest pod.",
    "memory_peak_bytes": "The peak memory of the largest pod.",
    "figure": "A figure that a scenario reported, or a time in seconds that policy.figures names.",
    "figure_baseline": "The median of a figure over the scenario's last passes.",
    "figure_change_ratio": "How far a figure is from its baseline, or from its value in the oldest run.",
    "figure_regressed": "1 if a figure is worse than its tolerance allows or is lacking, and 0 if it is within it.",
}


@dataclass(frozen=True)
class _Sample:
    metric: str  # a key of HELP
    value: float | None
    labels: dict[str, str] = field(default_factory=dict)


def render(pages: Sequence[Page], now: datetime | None = None) -> str:
    """The metrics of these releases. `now` is for a server, whose pages grow old."""
    registry = CollectorRegistry()
    gauges: dict[str, Gauge] = {}
    for page in pages:
        for sample in _samples(page, now):
            if sample.value is None:
                continue
            labels = {"environment": page.report.environment, "release": page.report.name, **sample.labels}
            if sample.metric not in gauges:
                name = f"gitgen_{sample.metric}"
                gauges[sample.metric] = Gauge(name, HELP[sample.metric], list(labels), registry=registry)
            gauges[sample.metric].labels(**labels).set(sample.value)
    return generate_latest(registry).decode()


def _samples(page: Page, now: datetime | None) -> Iterator[_Sample]:
    report = page.report
    yield from _gate(report.gate)
    yield from _verdicts(report)
    if read_at := page.timeline.read_at:
        yield _Sample("scenarios_needing_person", len(page.needing_a_person))
        yield _Sample("run_under_way", int(report.under_way))
        if now:
            yield _Sample("last_read_age_seconds", max(0, (now - read_at).total_seconds()))
        # Only `watch` knows that there are none.
        if now or page.timeline.failures_to_act:
            yield from _failures_to_act(page.timeline)
        if page.timeline.is_restarting:
            return  # the rest would be about the run before
    yield _Sample("retries", len(report.retries))
    yield from _error_rates(report)
    yield from _times(report)
    for resources in report.resources:
        yield _Sample("cpu_peak_cores", resources.cpu_peak, {"pods": resources.name})
        yield _Sample("memory_peak_bytes", resources.memory_peak, {"pods": resources.name})
    for row in report.scenarios:
        for name, value in row.figures.items():
            yield _Sample("figure", value, {"scenario": row.name, "figure": name})
    if page.timeline.figures:
        for comparison in page.timeline.figures.comparisons:
            yield from _compared(comparison)


def _gate(gate: Gate) -> Iterator[_Sample]:
    yield _Sample("gate_passed", int(gate.passed))
    counts = Counter(finding.kind for finding in gate.findings)
    for kind in FindingKind:
        if kind not in ONLY_ON_DEMAND:
            yield _Sample("gate_findings", counts[kind], {"kind": kind})


def _compared(comparison: Comparison) -> Iterator[_Sample]:
    labels = {"scenario": comparison.scenario, "figure": comparison.figure}
    yield _Sample("figure", comparison.value, labels)
    yield _Sample("figure_baseline", comparison.baseline, labels)
    yield _Sample("figure_change_ratio", comparison.change, {**labels, "since": "baseline"})
    yield _Sample("figure_change_ratio", comparison.change_since_oldest, {**labels, "since": "oldest"})
    if comparison.state not in UNCHECKED:
        yield _Sample("figure_regressed", int(comparison.state in HELD_AGAINST), labels)


def _verdicts(report: Report) -> Iterator[_Sample]:
    # A state that has emptied says 0, so that an alert on it ends.
    states = Counter({str(state): 0 for state in State})
    states.update(str(row.state or UNKNOWN) for row in report.scenarios)
    for state, count in states.items():
        yield _Sample("scenarios", count, {"state": state})
    causes = Counter((str(row.state), str(row.cause)) for row in report.scenarios if row.cause)
    for (state, cause), count in causes.items():
        yield _Sample("scenarios_by_cause", count, {"state": state, "cause": cause})


def _failures_to_act(timeline: Timeline) -> Iterator[_Sample]:
    categories = Counter(failure.category for failure in timeline.failures_to_act)
    for category in ErrorCategory:
        yield _Sample("failures_to_act", categories[category], {"category": category})


def _error_rates(report: Report) -> Iterator[_Sample]:
    for attempt, rate in {"first": report.first_attempt, "final": report.final}.items():
        yield _Sample("error_ratio", rate.rate, {"attempt": attempt})
        for cause, count in rate.by_cause.items():
            yield _Sample("failures", count, {"attempt": attempt, "cause": cause})


def _times(report: Report) -> Iterator[_Sample]:
    for stage, spread in report.latency.items():
        for percentile, seconds in spread.percentiles.items():
            yield _Sample("latency_seconds", seconds, {"stage": stage, "percentile": str(percentile)})
    if report.jobs_per_hour is not None:
        yield _Sample("throughput_jobs_per_second", report.jobs_per_hour / _HOUR)
    yield _Sample("peak_jobs", report.peak_jobs)
    yield _Sample("peak_workers", report.peak_workers)
    if report.job_hours_kept is not None:
        yield _Sample("kept_seconds", report.job_hours_kept * _HOUR)
