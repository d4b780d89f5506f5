"""The report as Markdown, for a CI page."""

from collections.abc import Sequence
from dataclasses import dataclass

from gitgen.core.failure_groups import count_of
from gitgen.core.gate import Gate
from gitgen.core.text import markdown as escaped
from gitgen.core.text import one_line, some
from gitgen.views import figures, trials, wording
from gitgen.views.gate import answer, reasons, remarks
from gitgen.views.report.metrics import Report
from gitgen.views.report.page import Page, run_name, worst_first
from gitgen.views.report.standings import StandingKind
from gitgen.views.report.timing import STAGE_TITLES

MOST_ROWS = 100
_MOST_RUNS = 10  # in one scenario's list of results


@dataclass(frozen=True)
class _Table:
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[object]]

    def lines(self) -> list[str]:
        """The table under its title, or nothing if it has no rows."""
        if not self.rows:
            return []
        lines = [f"### {self.title}", "", _line(self.head), "|---" * len(self.head) + "|"]
        for row in self.rows[:MOST_ROWS]:
            lines.append(_line([escaped(str(cell)) for cell in row]))
        if len(self.rows) > MOST_ROWS:
            lines += ["", f"And {len(self.rows) - MOST_ROWS:,} more."]
        return [*lines, ""]


def render(pages: Sequence[Page]) -> str:
    lines = []
    for page in worst_first(pages):
        lines += _heading(page)
        for table in _tables(page):
            lines += table.lines()
        for trial in page.report.trials:
            lines += _trial(trial)
    return "\n".join(lines)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _heading(page: Page) -> list[str]:
    report = page.report
    summary = (
        f"Run {escaped(report.run or 'not started')}. Scenarios: {page.states}. Retries: {len(report.retries)}. "
        f"Made at {wording.moment(page.made)}."
    )
    lines = [f"## {escaped(report.name)} in {escaped(report.environment)}", "", *_gate(report.gate), summary, ""]
    for note in page.notes:
        lines += [f"**{escaped(note)}**", ""]
    for url in page.timeline.open_pull_requests:
        lines += [f"**A retry waits in {escaped(url)}**", ""]
    return lines


def _gate(gate: Gate) -> list[str]:
    points = [escaped(point) for point in (*reasons(gate), *remarks(gate))]
    # Escaping would put an invisible sign after the @, and so spoil a digest that is copied.
    points += [f"Tested `{one_line(image).replace('`', '')}`" for image in gate.images]
    lines = [f"### Gate: {answer(gate)}", ""]
    if points:
        lines += [*(f"- {point}" for point in points[:MOST_ROWS]), ""]
    return lines


def _trial(trial: trials.TrialStatus) -> list[str]:
    lines = [f"### {escaped(trial.title)}", ""]
    for variant in trial.variants:
        lines.append(f"- {escaped(trials.headline(variant))}")
        lines += [f"  - {escaped(line)}" for line in trials.details(variant)]
    if trial.conclusion:
        lines += ["", escaped(trial.conclusion)]
    return [*lines, ""]


def _tables(page: Page) -> list[_Table]:
    report = page.report
    return [
        _needing_a_person(page),
        _failures(report),
        _Table("Results", ("Figure", "Value", "Detail"), page.headlines),
        _eventful(report),
        _compared_figures(page),
        _latency(report),
        _resources(report),
        _figures(report),
        _suggestions(report),
        _across_runs(report),
        _trend(report),
    ]


def _needing_a_person(page: Page) -> _Table:
    rows = [(scenario.name, scenario.reason, scenario.next) for scenario in page.needing_a_person]
    return _Table("Needs a person", ("Scenario", "Why", "Next"), rows)


def _failures(report: Report) -> _Table:
    rows = [(len(group.scenarios), group.summary, group.seen, some(group.scenarios)) for group in report.failures]
    return _Table(count_of(report.failures), ("Count", "Error", "Seen before", "Scenarios"), rows)


def _eventful(report: Report) -> _Table:
    rows = []
    for row in report.scenarios:
        if row.eventful:
            verdict = wording.verdict(row)
            if row.cancel_reason:
                verdict += f": {row.cancel_reason}"
            rows.append((row.name, verdict, " → ".join(map(wording.verdict, row.attempts))))
    return _Table("Scenarios that did not simply pass or run", ("Scenario", "Verdict", "Attempts"), rows)


def _latency(report: Report) -> _Table:
    rows = [
        (STAGE_TITLES[stage], spread.count, *map(wording.seconds, spread.percentiles.values()))
        for stage, spread in report.latency.items()
    ]
    return _Table("Latency", ("Stage", "Jobs", "p50", "p95", "p99"), rows)


def _resources(report: Report) -> _Table:
    rows = [
        (pods.name, wording.number(pods.cpu_peak), wording.mebibytes(pods.memory_peak)) for pods in report.resources
    ]
    return _Table("Resources of the largest pod", ("Pods", "Peak CPU (cores)", "Peak memory"), rows)


def _figures(report: Report) -> _Table:
    rows = [
        (name, spread.count, *map(wording.number, spread.percentiles.values()))
        for name, spread in report.figures.items()
    ]
    return _Table("Figures that the jobs reported", ("Figure", "Scenarios", "p50", "p95", "p99"), rows)


def _compared_figures(page: Page) -> _Table:
    comparisons = page.timeline.figures.comparisons if page.timeline.figures else []
    return _Table("Figures across runs", figures.HEAD, [figures.cells(comparison) for comparison in comparisons])


def _suggestions(report: Report) -> _Table:
    rows = []
    for suggestion in report.suggestions:
        rows += [(suggestion.scenario, change) for change in suggestion.changes]
    return _Table("Values that made retries pass, to consider for the base", ("Scenario", "Change"), rows)


def _across_runs(report: Report) -> _Table:
    rows = []
    for standing in report.across_runs:
        if standing.kind not in (StandingKind.PASSING, StandingKind.UNPROVEN):
            results = ", ".join(result or "-" for result in standing.results[-_MOST_RUNS:])
            rows.append((standing.name, standing, results))
    return _Table("Across runs", ("Scenario", "Standing", "Runs, oldest first"), rows)


def _trend(report: Report) -> _Table:
    trends = report.trends if len(report.trends) > 1 else ()
    rows = [(run_name(run), run.first_attempt, run.final, wording.seconds(run.run_time_p95)) for run in trends]
    return _Table("Trend", ("Run", "Errors at first", "Errors in the end", "Run time p95"), rows)
