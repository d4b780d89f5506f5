"""A Timeline as `why` gives it: the evidence for each attempt, and what to do next. The report shows the same."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from gitgen.core.causes import CausedChange
from gitgen.core.excerpt import DEFAULT_LINES
from gitgen.core.failure_groups import FailureGroup
from gitgen.core.failures import shortened, signature_of
from gitgen.core.history import PastEvent
from gitgen.core.links import links_of
from gitgen.core.model import Cause, Output, State
from gitgen.core.open_questions import open_questions
from gitgen.core.remembered import AttemptKey
from gitgen.core.shared_nodes import SharedNode, shared_nodes
from gitgen.core.timeline import Scenario, ScenarioAttempt, Step, Timeline
from gitgen.core.trials import Counted, Trial, counted
from gitgen.core.values import ValueChange
from gitgen.views import wording
from gitgen.views.advice import advice
from gitgen.views.strays import StrayStatus, strays_of
from gitgen.views.trial_offers import TrialOffer, offer_for
from gitgen.views.troubles import TroubleStatus, troubles_of


class AttemptEvidence(Output, frozen=True, kw_only=True):
    """How one attempt ended, where it ran, and what it said."""

    attempt: int
    state: State | None
    cause: Cause | None = None
    reason: str = ""
    workload: str | None = None
    pod: str | None = None
    node: str | None = None
    container: str | None = None
    image: str | None = None
    image_digest: str | None = None
    exit_code: int | None = None
    message: str | None = None
    excerpt: tuple[str, ...] = ()
    signature: str | None = None
    indexes: str | None = None  # how they fared, in words
    changes: tuple[ValueChange, ...] = ()  # what this attempt ran with that the one before did not
    caused: tuple[CausedChange, ...] = ()  # the same with their causes, and with its chart and edited files
    pull_request: str | None = None
    links: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)


class Cancel(Output, frozen=True):
    """Who cancelled a scenario, and when. None stands for what git does not show, as in a shallow clone."""

    by: str | None
    date: str | None

    def __str__(self) -> str:
        who = f"by {self.by or 'someone whom git does not show'}"
        return f"{who}, at {wording.moment(self.date)}" if self.date else who


class Explanation(Output, frozen=True, kw_only=True):
    """One scenario's verdict, its attempts and its next step."""

    name: str
    release: str
    environment: str
    state: State | None  # None where git alone cannot tell
    cause: Cause | None
    reason: str
    next: str  # the step in words
    needs_person: bool
    attempts: tuple[AttemptEvidence, ...]
    step: Step
    cancel: Cancel | None = None  # if `gitgen cancel` made the verdict


class TrialFailure(Output, frozen=True, kw_only=True):
    """One error of one scenario in a trial's variant."""

    trial: str
    setting: str | None  # the variant's PATH=VALUE of --each
    scenario: str
    count: int
    first: AttemptEvidence  # of the first copy that had it


class Explained(Output, frozen=True):
    """Some scenarios of a run, worst first, and their failures grouped by error."""

    scenarios: tuple[Explanation, ...]
    groups: tuple[FailureGroup, ...]
    strays: tuple[StrayStatus, ...] = ()  # of the whole release
    troubles: tuple[TroubleStatus, ...] = ()  # likewise
    shared_nodes: tuple[SharedNode, ...] = ()
    trial_failures: tuple[TrialFailure, ...] = ()
    trial_offers: tuple[TrialOffer, ...] = ()


def explain(
    timeline: Timeline, scenarios: Sequence[Scenario], *, for_the_terminal: bool, lines: int = DEFAULT_LINES
) -> Explained:
    """Explain these scenarios of the Timeline. Only the terminal is given the engine's own words."""
    ordered = wording.worst_first(scenarios)
    retried = _what_retries_did(timeline)
    explanations = []
    for scenario in ordered:
        attempts = []
        for attempt in scenario.attempts:
            evidence = _evidence(timeline, attempt, lines)
            if retry := retried.get((scenario.name, attempt.number)):
                evidence = replace(
                    evidence, changes=retry.changes, caused=retry.caused, pull_request=retry.pull_request
                )
            attempts.append(evidence)
        explanation = Explanation(
            name=scenario.name,
            release=timeline.subject.release,
            environment=timeline.subject.environment,
            state=scenario.state,
            cause=scenario.cause,
            reason=wording.with_engine_error(scenario) if for_the_terminal else scenario.reason,
            next=advice(scenario, timeline.subject.release),
            needs_person=scenario.next.needs_person,
            attempts=tuple(attempts),
            step=scenario.next.kind,
            cancel=_cancel(timeline.cancel_of(scenario)),
        )
        explanations.append(explanation)
    troubles = troubles_of(timeline.troubles, for_the_terminal=for_the_terminal)
    groups = timeline.failure_groups(ordered)
    nodes = _nodes_shared_by(ordered, timeline)
    return Explained(tuple(explanations), tuple(groups), strays_of(timeline), troubles, nodes)


def with_trials(explained: Explained, timeline: Timeline, names: Collection[str], lines: int) -> Explained:
    """Add how these scenarios failed in trials, and the trials that would answer what their retries left open."""
    failures = [failure for trial in timeline.trials for failure in _failures_in(trial, timeline, lines)]
    questions = [question for question in open_questions(timeline) if question.scenario in names]
    return replace(
        explained,
        trial_failures=tuple(failure for failure in failures if failure.scenario in names),
        trial_offers=tuple(offer_for(question, timeline.subject.release) for question in questions),
    )


def _failures_in(trial: Trial, timeline: Timeline, lines: int) -> Iterator[TrialFailure]:
    for variant in trial.variants:
        by_error = defaultdict(list)
        for ending in variant.endings:
            if counted(ending) is Counted.FAILED:
                by_error[ending.name, signature_of(ending) or ending.reason].append(ending)
        for same in sorted(by_error.values(), key=len, reverse=True):
            ending = same[0]
            first = _evidence(timeline, ScenarioAttempt(0, ending.state, ending.cause, ending=ending), lines)
            yield TrialFailure(
                trial=trial.name, setting=variant.setting, scenario=ending.name, count=len(same), first=first
            )


def _cancel(event: PastEvent | None) -> Cancel | None:
    return Cancel(event.people.asked_by or event.author, event.date) if event else None


def _nodes_shared_by(scenarios: Sequence[Scenario], timeline: Timeline) -> tuple[SharedNode, ...]:
    """The nodes on which one of these scenarios has failed, along with any other of the run."""
    names = {scenario.name for scenario in scenarios}
    failures = [scenario.failure for scenario in timeline.scenarios if scenario.failure]
    return tuple(shared for shared in shared_nodes(failures) if not names.isdisjoint(shared.scenarios))


class _Rerun(Output, frozen=True):
    """What a retry did for one scenario."""

    changes: tuple[ValueChange, ...]
    caused: tuple[CausedChange, ...]
    pull_request: str | None


def _what_retries_did(timeline: Timeline) -> dict[AttemptKey, _Rerun]:
    reruns = {}
    for retry in timeline.retries:
        for scenario in retry.scenarios:
            changes = (*scenario.changes, *retry.changes)
            reruns[scenario.name, retry.attempt] = _Rerun(changes, scenario.caused, retry.pull_request)
    return reruns


def _evidence(timeline: Timeline, attempt: ScenarioAttempt, lines: int) -> AttemptEvidence:
    ending = attempt.ending
    if ending is None:
        return AttemptEvidence(attempt=attempt.number, state=None)
    subject = timeline.subject
    # A record may hold more lines than are asked for.
    end_of_log = (ending.log or "").splitlines()[-lines:]
    excerpt = shortened("\n".join(ending.excerpt or end_of_log), lines) if lines else ""
    return AttemptEvidence(
        attempt=attempt.number,
        state=ending.state,
        cause=ending.cause,
        reason=ending.reason,
        workload=ending.workload.name if ending.workload else None,
        pod=ending.pod,
        node=ending.node,
        container=ending.container,
        image=ending.image,
        image_digest=ending.image_digest,
        exit_code=ending.exit_code,
        indexes=ending.indexes,
        message=shortened(ending.message, lines) if ending.message else None,
        excerpt=tuple(excerpt.splitlines()),
        signature=signature_of(ending),
        links=links_of(subject.links, subject.release, subject.namespace, ending, timeline.read_at),
    )
