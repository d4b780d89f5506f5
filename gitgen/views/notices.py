"""The news in a Timeline, for the people whom `watch` notifies."""

from collections.abc import Iterable
from datetime import datetime
from enum import Enum

from gitgen.core.failure_groups import count_of
from gitgen.core.failures_to_act import FailureToAct
from gitgen.core.gate import gate_of
from gitgen.core.model import tally
from gitgen.core.notices import Notice, NoticeEvent
from gitgen.core.timeline import Scenario, Timeline
from gitgen.core.troubles import Trouble
from gitgen.views.advice import advice
from gitgen.views.failures_to_act import could_not, remedy_for
from gitgen.views.gate import answer
from gitgen.views.strays import StrayStatus, strays_of, what_happened


class EarlyEnd(Enum):
    """What can end `watch` before the run has ended, with nobody there to see it."""

    TIMEOUT = "the timeout"
    ERROR = "an error"


def needing_a_person(timeline: Timeline) -> list[Notice]:
    """A notice for each scenario that nothing will happen to unless a person acts, and for each stray."""
    if timeline.run is None:
        # Before the base is deployed, every scenario is missing.
        return [_about_trouble(trouble) for trouble in timeline.troubles if trouble.is_failure]
    notices = [_about(scenario, timeline) for scenario in timeline.scenarios if scenario.next.needs_person]
    return notices + [_about_stray(stray, timeline.subject.release) for stray in strays_of(timeline)]


def _about_trouble(trouble: Trouble) -> Notice:
    return Notice(
        NoticeEvent.NEEDS_PERSON,
        key=f"trouble {trouble.subject} {trouble.reason}",
        headline="the release is not deployed",
        next=trouble.remedy,
        reason=trouble.summary,
    )


def _about_stray(stray: StrayStatus, release: str) -> Notice:
    return Notice(
        NoticeEvent.NEEDS_PERSON,
        key=f"stray {stray.retry} {stray.workload}",
        headline="a retry is not as it was reviewed",
        next=f"`gitgen status {release}` says how to stop what still runs.",
        scenario=stray.title,
        reason=what_happened(stray),
    )


def _about(scenario: Scenario, timeline: Timeline) -> Notice:
    telling_line = scenario.failure.line if scenario.failure else None
    return Notice(
        NoticeEvent.NEEDS_PERSON,
        key=f"{timeline.run} {scenario.name} {scenario.attempt} {scenario.state}",
        headline="a person is needed",
        next=advice(scenario, timeline.subject.release),
        scenario=scenario.name,
        reason=f"{scenario.state}, {telling_line or scenario.reason}",
    )


def of_failures_to_act(failures: Iterable[FailureToAct], release: str) -> list[Notice]:
    """A notice for each scenario that gitgen could not retry, and for each other thing that it could not do."""
    notices = []
    for failure in failures:
        for scenario in failure.scenarios or [None]:
            notice = Notice(
                NoticeEvent.NEEDS_PERSON,
                key=f"{failure.since.isoformat()} {failure.act} {failure.reason} {scenario}",
                headline=could_not(failure),
                next=remedy_for(failure, release),
                scenario=scenario,
                reason=failure.reason,
            )
            notices.append(notice)
    return notices


def of_a_start_under_review(url: str) -> Notice:
    step = f"Merge or close {url}"
    return Notice(NoticeEvent.REVIEW, url, "a pull request waits for review", step, reason="it starts the next run")


def of_an_early_end(end: EarlyEnd, timeline: Timeline | None, release: str, now: datetime) -> Notice:
    """The notice that `watch` has ended before the run has. It has no Timeline if it could never read one."""
    return Notice(
        NoticeEvent.NEEDS_PERSON,
        key=f"{end.name} {now.isoformat()}",
        headline=f"{end.value} has ended `watch`",
        next=f"Nothing is retried or told any more. Run `gitgen watch {release}` again to go on.",
        reason=tally(scenario.state for scenario in timeline.scenarios) if timeline else "",
    )


def of_mass_failure(timeline: Timeline) -> Notice:
    """The notice that `watch` holds a retry back, because too many scenarios failed at once."""
    release = timeline.subject.release
    groups = timeline.failure_groups(scenario for scenario in timeline.scenarios if scenario.next.is_retry)
    return Notice(
        NoticeEvent.NEEDS_PERSON,
        key=f"{timeline.run} mass {timeline.last_attempt}",
        headline="too many failed at once to retry unattended",
        next=f"`gitgen why {release}` shows why, and `gitgen retry {release}` goes ahead all the same.",
        reason=f"{count_of(groups)}; most often {groups[0].summary}" if groups else "",
    )


def of_the_end(timeline: Timeline) -> Notice:
    """The notice that nothing is left to wait for or to retry, with the gate's answer."""
    release = timeline.subject.release
    gate = gate_of(timeline)
    steps = [] if gate.passed and not gate.not_checked else [f"`gitgen gate {release}` has the details."]
    if not timeline.is_finished:
        steps.append(f"`gitgen finish {release}` records it.")
    if any(scenario.cause for scenario in timeline.scenarios):
        steps.append(f"`gitgen why {release}` shows what failed.")
    return Notice(
        NoticeEvent.FINISHED,
        key=f"{timeline.run} ended {timeline.last_attempt}",
        headline=f"the gate says {answer(gate)}, and the run has ended",
        next=" ".join(steps),
        reason=tally(scenario.state for scenario in timeline.scenarios),
    )
