"""The Page: what every format of the report is given about one release."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from gitgen.core.baselines import with_figures
from gitgen.core.failure_groups import FailureGroup
from gitgen.core.failures_to_act import Act
from gitgen.core.model import GONE_WRONG, UNDER_WAY, State, tally
from gitgen.core.text import plural
from gitgen.core.timeline import Timeline
from gitgen.views import wording
from gitgen.views.advice import fate
from gitgen.views.failures_to_act import failures_to_act_of
from gitgen.views.report.metrics import Rate, Report, Trend, measure
from gitgen.views.report.standings import Standing
from gitgen.views.strays import strays_of, warnings_of
from gitgen.views.troubles import troubles_of
from gitgen.views.why import Cancel, Explanation, explain


class Headline(NamedTuple):
    """One of the figures that a report opens with."""

    title: str
    value: str
    detail: str


class Stop(NamedTuple):
    """Why some scenarios are cancelled."""

    reason: str
    cancel: Cancel | None  # None where they were stopped in the cluster


@dataclass(frozen=True, kw_only=True)
class Page:
    """One run's Timeline, with its figures and its explanations worked out."""

    timeline: Timeline
    report: Report
    explanations: Mapping[str, Explanation]  # by scenario, worst first
    made: datetime

    @cached_property
    def needing_a_person(self) -> list[Explanation]:
        return [explanation for explanation in self.explanations.values() if explanation.needs_person]

    @cached_property
    def fates(self) -> dict[str, str]:
        """By scenario, its next step in a few words."""
        return {scenario.name: fate(scenario.next) for scenario in self.timeline.scenarios}

    @cached_property
    def cancelled(self) -> dict[Stop, list[str]]:
        """The cancelled scenarios, by what stopped them."""
        names = defaultdict(list)
        for explanation in self.explanations.values():
            if explanation.state is State.CANCELLED:
                names[Stop(explanation.reason, explanation.cancel)].append(explanation.name)
        return names

    @property
    def is_cut_off(self) -> bool:
        """Whether the last look of `watch` failed, so that this may be from an earlier one."""
        return any(failure.act is Act.READ for failure in self.timeline.failures_to_act)

    @property
    def states(self) -> str:
        """The verdicts, counted in words."""
        return tally(row.state for row in self.report.scenarios)

    @property
    def states_shown(self) -> list[State | None]:
        """Each verdict that some row has, in the rows' order."""
        return list(dict.fromkeys(row.state for row in self.report.scenarios))

    @property
    def has_run_times(self) -> bool:
        return any(row.last.seconds is not None for row in self.report.scenarios)

    @property
    def has_memory_peaks(self) -> bool:
        return any(row.memory_peak is not None for row in self.report.scenarios)

    @property
    def notable_standings(self) -> list[Standing]:
        return [standing for standing in self.report.across_runs if standing.is_notable]

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        if self.timeline.read_at:
            return _notes_on_the_cluster(self.timeline)
        return _notes_on_git_alone(self.timeline)

    @property
    def headlines(self) -> list[Headline]:
        report = self.report
        final_title = "Error rate so far" if report.under_way else "Error rate in the end"
        return [
            _rate_headline("Error rate at first", report.first_attempt),
            _rate_headline(final_title, report.final),
            Headline("Throughput", wording.number(report.jobs_per_hour), "jobs ended an hour"),
            Headline("Peak jobs", wording.number(report.peak_jobs), "running at once"),
            Headline("Peak workers", wording.number(report.peak_workers), "running at once"),
            Headline("Job-hours kept", wording.number(report.job_hours_kept), "by not redeploying"),
        ]

    def members(self, group: FailureGroup) -> list[str]:
        """The scenarios of a group, those that need a person first."""
        return sorted(group.scenarios, key=lambda name: not self.explanations[name].needs_person)


def page_of(timeline: Timeline, earlier: Sequence[Timeline], *, made: datetime) -> Page:
    """The page of a run. `earlier` are the runs before it, oldest first."""
    timeline = with_figures(timeline, earlier)
    explained = explain(timeline, timeline.scenarios, for_the_terminal=False)
    return Page(
        timeline=timeline,
        report=measure(timeline, earlier),
        explanations={explanation.name: explanation for explanation in explained.scenarios},
        made=made,
    )


def worst_first(pages: Sequence[Page]) -> list[Page]:
    """Sort releases by how many scenarios need a person, then by how many went wrong, then the unsettled first."""

    def badness(page: Page) -> tuple[int, int, bool]:
        gone_wrong = sum(row.state in GONE_WRONG for row in page.report.scenarios)
        is_unsettled = page.report.under_way or not page.report.scenarios
        return len(page.needing_a_person), gone_wrong, is_unsettled

    return sorted(pages, key=badness, reverse=True)


def run_name(trend: Trend) -> str:
    """A run's id, with a count of whatever makes its figures doubtful."""
    doubts = []
    if trend.under_way:
        doubts.append(f"{trend.under_way:,} under way")
    if trend.unknown:
        doubts.append(f"{trend.unknown:,} unknown")
    name = trend.run or "not started"
    return f"{name} ({', '.join(doubts)})" if doubts else name


def _rate_headline(title: str, rate: Rate) -> Headline:
    counts = {**rate.by_cause, "stuck": rate.stuck, "missing": rate.missing}
    causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.items() if count)
    detail = f"{rate.errors:,} of {rate.counted:,}"
    if causes:
        detail += f": {causes}"
    return Headline(title, wording.percent(rate.rate), detail)


def _notes_on_the_cluster(timeline: Timeline) -> list[str]:
    notes = [failure.sentence for failure in failures_to_act_of(timeline)]
    notes += warnings_of(strays_of(timeline))
    notes += [trouble.with_remedy for trouble in troubles_of(timeline.troubles, for_the_terminal=False)]
    if timeline.other_cluster:
        notes.append(f"Check the context: {timeline.other_cluster}.")
    under_way = sum(scenario.state in UNDER_WAY for scenario in timeline.scenarios)
    if timeline.is_restarting:
        notes.append(
            "The next run is committed, and not yet applied. The attempts and figures are those of the run before it."
        )
    elif under_way:
        notes.append(
            f"This run is still under way, with {plural(under_way, 'scenario')} to go, so its figures will change."
        )
    elif timeline.run is None:
        notes.append("The cluster shows nothing of this release.")
    return notes


def _notes_on_git_alone(timeline: Timeline) -> list[str]:
    if timeline.run is None:
        return ["Git holds no run of this release."]
    notes = []
    if any(scenario.state is None for scenario in timeline.scenarios):
        notes.append("This is from git alone, and no record says how some scenarios ended.")
    if not timeline.is_finished:
        notes.append("This run was never finished, so git holds few of its times.")
    return notes
