"""What each format is given, and the wording of numbers that they share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from gitgen.core.durations import format_duration
from gitgen.core.explanations import Explanation
from gitgen.core.failures import FailureGroup
from gitgen.core.model import State, tally, verdict_text
from gitgen.core.records import AttemptMetrics
from gitgen.views.metrics import Rate, Report, Trend
from gitgen.views.rows import Cell, Row
from gitgen.views.standings import Standing

UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Page:
    report: Report
    attempts: Sequence[AttemptMetrics] = ()
    explanations: Mapping[str, Explanation] = field(default_factory=dict)  # by scenario
    notes: Sequence[str] = ()  # what a reader must know before trusting the figures
    made: datetime
    seen: datetime | None = None  # when the cluster was read, if it was
    commit_url: str | None = None  # a commit's id goes after it
    to_retry: Collection[str] = ()
    open_pull_requests: Sequence[str] = ()

    @property
    def needing_a_person(self) -> list[Explanation]:
        return [each for each in self.explanations.values() if each.needs_person]

    @property
    def groups(self) -> list[tuple[FailureGroup, list[str]]]:
        """Each with its scenarios, those that need a person first."""
        held = {each.name for each in self.needing_a_person}
        return [(group, sorted(group.scenarios, key=lambda name: name not in held)) for group in self.report.failures]

    @property
    def badness(self) -> tuple[int, int, bool]:
        bad = sum(row.state in (State.FAILED, State.STUCK, State.MISSING) for row in self.report.scenarios)
        return len(self.needing_a_person), bad, not self.report.scenarios or self.report.under_way


def moment(when: datetime | str | None) -> str:
    when = datetime.fromisoformat(when) if isinstance(when, str) else when
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if when else UNKNOWN


def counted(rate: Rate) -> str:
    return f"{percent(rate.rate)} ({rate.errors:,} of {rate.counted:,})"


def standing(each: Standing) -> str:
    words = {"needs-change": "needs a change", "unproven": "no result yet"}.get(each.kind, each.kind)
    return f"{words} since {each.since}" if each.since else words


def run_name(trend: Trend) -> str:
    doubts = {"under way": trend.under_way, "unknown": trend.unknown}
    said = ", ".join(f"{count:,} {what}" for what, count in doubts.items() if count)
    return (trend.run or "not started") + f" ({said})" * bool(said)


def percent(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{rate:.1%}"


def seconds(value: float | None) -> str:
    return UNKNOWN if value is None else format_duration(value)


def number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def mebibytes(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value / 2**20:,.0f} MiB"


def verdict(cell: Cell | Row) -> str:
    return verdict_text(cell.state, cell.cause)


def states(report: Report) -> str:
    return tally(row.state for row in report.scenarios)


def headlines(report: Report) -> list[tuple[str, str, str]]:
    """Each figure's name, value and detail."""
    found = []
    final = "Error rate so far" if report.under_way else "Error rate in the end"
    for title, rate in (("Error rate at first", report.first_attempt), (final, report.final)):
        kinds = {**rate.by_cause, "stuck": rate.stuck, "missing": rate.missing}
        causes = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        found.append((title, percent(rate.rate), f"{rate.errors:,} of {rate.counted:,}" + f": {causes}" * bool(causes)))
    return [
        *found,
        ("Throughput", number(report.jobs_per_hour), "jobs ended an hour"),
        ("Peak jobs", number(report.peak_jobs), "running at once"),
        ("Peak workers", number(report.peak_workers), "running at once"),
        ("Job-hours kept", number(report.job_hours_kept), "by not redeploying"),
    ]


def worst_first(pages: Sequence[Page]) -> list[Page]:
    return sorted(pages, key=lambda each: each.badness, reverse=True)
