"""Prometheus' text format. What was not measured has no sample."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from gitgen.core.model import State
from gitgen.views.page import Page

_HELP = {
    "scenarios": "Scenarios by the state of their newest attempt.",
    "scenarios_by_cause": "Failed and stuck scenarios, by cause.",
    "scenarios_needing_person": "Scenarios that gitgen will not retry by itself.",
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
    "figure": "A figure that a scenario reported.",
}


def _samples(page: Page, now: datetime | None) -> Iterator[tuple[str, dict[str, str], float | None]]:
    report = page.report
    # A state that has emptied says 0, so that an alert on it ends.
    states = {**dict.fromkeys(map(str, State), 0), **Counter(str(row.state or "unknown") for row in report.scenarios)}
    yield from (("scenarios", {"state": state}, count) for state, count in states.items())
    for (state, cause), count in Counter((str(r.state), str(r.cause)) for r in report.scenarios if r.cause).items():
        yield "scenarios_by_cause", {"state": state, "cause": cause}, count
    yield "scenarios_needing_person", {}, len(page.needing_a_person) if page.seen else None
    yield "run_under_way", {}, int(report.under_way) if page.seen else None
    yield "last_read_age_seconds", {}, max(0, (now - page.seen).total_seconds()) if now and page.seen else None
    yield "retries", {}, len(report.retries)
    for attempt, rate in (("first", report.first_attempt), ("final", report.final)):
        yield "error_ratio", {"attempt": attempt}, rate.rate
        yield from (("failures", {"attempt": attempt, "cause": cause}, count) for cause, count in rate.by_cause.items())
    for stage, spread in report.latency.items():
        for percentile in ("50", "95", "99"):
            yield "latency_seconds", {"stage": stage, "percentile": percentile}, getattr(spread, f"p{percentile}")
    yield "throughput_jobs_per_second", {}, report.jobs_per_hour and report.jobs_per_hour / 3600
    yield "peak_jobs", {}, report.peak_jobs
    yield "peak_workers", {}, report.peak_workers
    yield "kept_seconds", {}, report.job_hours_kept and report.job_hours_kept * 3600
    for resources in report.resources:
        yield "cpu_peak_cores", {"pods": resources.name}, resources.cpu_peak
        yield "memory_peak_bytes", {"pods": resources.name}, resources.memory_peak
    for row in report.scenarios:
        yield from (("figure", {"scenario": row.name, "figure": name}, value) for name, value in row.figures.items())


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def render(pages: Sequence[Page], now: datetime | None = None) -> str:
    """`now` is for a server, whose pages grow old."""
    families: dict[str, list[str]] = defaultdict(list)
    for page in pages:
        report = page.report
        for name, labels, value in _samples(page, now):
            every = {"environment": report.environment, "release": report.name, **labels}
            if value is not None:
                families[name].append(
                    f"gitgen_{name}{{{','.join(f'{k}={_quoted(v)}' for k, v in every.items())}}} {value:.12g}\n"
                )
    return "".join(
        f"# HELP gitgen_{name} {_HELP[name]}\n# TYPE gitgen_{name} gauge\n{''.join(lines)}"
        for name, lines in families.items()
    )
