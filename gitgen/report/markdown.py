"""A summary for a CI page."""

from collections.abc import Iterable, Sequence

from gitgen.core.text import markdown as text
from gitgen.core.text import some
from gitgen.report import page
from gitgen.report.metrics import STAGES, Report

MOST_ROWS = 100


def _table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = ["| " + " | ".join(text(str(cell)) for cell in row) + " |" for row in rows]
    more = ["", f"And {len(body) - MOST_ROWS:,} more."] if len(body) > MOST_ROWS else []
    return (
        [f"### {title}", "", "| " + " | ".join(head) + " |", "|---" * len(head) + "|", *body[:MOST_ROWS], *more, ""]
        if body
        else []
    )


def _one(report: Report) -> list[str]:
    eventful = [row for row in report.scenarios if row.eventful]
    return [
        f"## {text(report.name)} in {text(report.environment)}",
        "",
        f"Run {text(report.run or 'not started')}. Scenarios: {page.states(report)}. Retries: {len(report.retries)}.",
        "",
        *_table("Results", ("Figure", "Value", "Detail"), page.headlines(report)),
        *_table(
            "Scenarios that did not simply pass or run",
            ("Scenario", "Attempts"),
            ((row.name, " → ".join(map(page.verdict, row.attempts))) for row in eventful),
        ),
        *_table(
            "Latency",
            ("Stage", "Jobs", "p50", "p95", "p99"),
            ((STAGES[name], s.count, *map(page.seconds, (s.p50, s.p95, s.p99))) for name, s in report.latency.items()),
        ),
        *_table(
            "Resources of the largest pod",
            ("Pods", "Peak CPU (cores)", "Peak memory"),
            ((r.name, page.number(r.cpu_peak), page.mebibytes(r.memory_peak)) for r in report.resources),
        ),
        *_table(
            "Figures that the jobs reported",
            ("Figure", "Scenarios", "p50", "p95", "p99"),
            ((name, s.count, *map(page.number, (s.p50, s.p95, s.p99))) for name, s in report.figures.items()),
        ),
        *_table(
            "Values that made retries pass, to consider for the base",
            ("Scenario", "Change"),
            ((suggestion.scenario, change) for suggestion in report.suggestions for change in suggestion.changes),
        ),
        *_table(
            "Across runs",
            ("Kind", "Scenarios"),
            (
                (kind, some(names, 8))
                for kind, names in (("Flaky", report.flaky), ("Always failing", report.always_failing))
                if names
            ),
        ),
        *_table(
            "Trend",
            ("Run", "Errors at first", "Errors in the end", "Run time p95"),
            (
                (
                    t.run,
                    page.percent(t.first_error_rate),
                    page.percent(t.final_error_rate),
                    page.seconds(t.run_time_p95),
                )
                for t in (report.trends if len(report.trends) > 1 else ())
            ),
        ),
    ]


def render(pages: Sequence[page.Page]) -> str:
    return "\n".join(line for each in pages for line in _one(each.report))
