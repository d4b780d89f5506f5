"""A summary for a CI page."""

from collections.abc import Iterable, Sequence

from gitgen.core.failures import count_of
from gitgen.core.text import markdown as text
from gitgen.core.text import some
from gitgen.views import page
from gitgen.views.metrics import STAGES

MOST_ROWS = 100


def _table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = ["| " + " | ".join(text(str(cell)) for cell in row) + " |" for row in rows]
    more = ["", f"And {len(body) - MOST_ROWS:,} more."] if len(body) > MOST_ROWS else []
    return (
        [f"### {title}", "", "| " + " | ".join(head) + " |", "|---" * len(head) + "|", *body[:MOST_ROWS], *more, ""]
        if body
        else []
    )


def _one(given: page.Page) -> list[str]:
    report, across = (
        given.report,
        [each for each in given.report.across_runs if each.kind not in ("passing", "unproven")],
    )
    eventful = [row for row in report.scenarios if row.eventful]
    return [
        f"## {text(report.name)} in {text(report.environment)}",
        "",
        f"Run {text(report.run or 'not started')}. Scenarios: {page.states(report)}. Retries: {len(report.retries)}. "
        f"Made at {page.moment(given.made)}.",
        "",
        *(line for note in given.notes for line in (f"**{text(note)}**", "")),
        *_table(
            "Needs a person",
            ("Scenario", "Why", "Next"),
            ((each.name, each.reason, each.next) for each in given.needing_a_person),
        ),
        *_table(
            count_of(report.failures),
            ("Count", "Error", "Seen before", "Scenarios"),
            ((len(group.scenarios), group.summary, group.seen, some(group.scenarios)) for group in report.failures),
        ),
        *_table("Results", ("Figure", "Value", "Detail"), page.headlines(report)),
        *_table(
            "Scenarios that did not simply pass or run",
            ("Scenario", "Verdict", "Attempts"),
            ((row.name, page.verdict(row), " → ".join(map(page.verdict, row.attempts))) for row in eventful),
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
            ("Scenario", "Standing", "Runs, oldest first"),
            ((each.name, page.standing(each), ", ".join(r or "-" for r in each.results[-10:])) for each in across),
        ),
        *_table(
            "Trend",
            ("Run", "Errors at first", "Errors in the end", "Run time p95"),
            (
                (
                    page.run_name(t),
                    page.counted(t.first_attempt),
                    page.counted(t.final),
                    page.seconds(t.run_time_p95),
                )
                for t in (report.trends if len(report.trends) > 1 else ())
            ),
        ),
    ]


def render(pages: Sequence[page.Page]) -> str:
    return "\n".join(line for each in page.worst_first(pages) for line in _one(each))
