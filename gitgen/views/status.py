"""A Timeline as `status` and `watch` give it."""

from datetime import datetime

from gitgen.core.decisions import with_hold
from gitgen.core.model import Cause, Output, State
from gitgen.core.timeline import Scenario, Step, Timeline
from gitgen.core.values import ValueChange
from gitgen.views import wording
from gitgen.views.advice import fate
from gitgen.views.failures_to_act import FailureToActStatus, failures_to_act_of
from gitgen.views.quarantines import QuarantineStatus, quarantines_of
from gitgen.views.strays import StrayStatus, strays_of
from gitgen.views.trials import TrialStatus, trial_status
from gitgen.views.troubles import TroubleStatus, troubles_of


class ScenarioStatus(Output, frozen=True):
    """One scenario's verdict, and what `retry` would do about it."""

    name: str
    attempt: int
    state: State
    cause: Cause | None
    retry: bool
    reason: str
    earlier: tuple[str, ...]  # how each earlier attempt in this run ended
    rule: str | None
    changes: tuple[ValueChange, ...]
    notes: tuple[str, ...]
    needs_person: bool
    step: Step
    created: datetime | None = None  # when its attempt got its first workload
    fate: str | None = None  # from `watch`: what it does about a retry that is still to be made


class ReleaseStatus(Output, frozen=True):
    """The scenarios of one release, failures first."""

    name: str
    environment: str
    namespace: str
    run: str | None
    scenarios: tuple[ScenarioStatus, ...]
    pull_requests: tuple[str, ...] = ()  # of retries, still open
    behind: int = 0  # commits that were fetched, and that this clone has not pulled
    strays: tuple[StrayStatus, ...] = ()
    troubles: tuple[TroubleStatus, ...] = ()
    trials: tuple[TrialStatus, ...] = ()
    read_at: datetime | None = None
    quarantines: tuple[QuarantineStatus, ...] = ()
    failures_to_act: tuple[FailureToActStatus, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether there are scenarios, and all of them have passed."""
        return bool(self.scenarios) and all(scenario.state is State.PASSED for scenario in self.scenarios)


def status_of(timeline: Timeline, *, behind: int = 0) -> ReleaseStatus:
    """The status of a run whose cluster was read."""
    return ReleaseStatus(
        name=timeline.subject.release,
        environment=timeline.subject.environment,
        namespace=timeline.subject.namespace,
        run=timeline.run,
        scenarios=tuple(_status(scenario) for scenario in wording.worst_first(timeline.scenarios)),
        pull_requests=tuple(timeline.open_pull_requests),
        behind=behind,
        strays=strays_of(timeline),
        troubles=troubles_of(timeline.troubles, for_the_terminal=True),
        trials=tuple(map(trial_status, timeline.trials)),
        read_at=timeline.read_at,
        quarantines=quarantines_of(timeline),
        failures_to_act=failures_to_act_of(timeline),
    )


def _status(scenario: Scenario) -> ScenarioStatus:
    assert scenario.state is not None, "only git alone can leave a verdict unknown"
    step = scenario.next
    return ScenarioStatus(
        name=scenario.name,
        attempt=scenario.attempt,
        state=scenario.state,
        cause=scenario.cause,
        retry=step.is_retry,
        reason=with_hold(wording.with_engine_error(scenario), step.held),
        earlier=tuple(wording.earlier_endings(scenario.retried_after)),
        rule=step.rule,
        changes=step.changes,
        notes=(*step.notes, step.untick) if step.untick else step.notes,
        needs_person=step.needs_person,
        step=step.kind,
        created=scenario.created,
        fate=fate(step) if step.watching else None,
    )
