"""The Timeline: what happened in one run, and what comes next for each scenario.

Every view is a function of it. It has the same type whether or not a cluster or a forge was read.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gitgen.core.failure_groups import FailureGroup, grouped
from gitgen.core.failures_to_act import FailureToAct
from gitgen.core.figures import Figures
from gitgen.core.history import EventType, PastEvent, PastRetry
from gitgen.core.model import Cause, Frozen, State, Usage
from gitgen.core.quarantines import Quarantine, StandingQuarantine
from gitgen.core.records import AttemptMetrics, Retried
from gitgen.core.release_records import RecordedEnding
from gitgen.core.rules import FigureRule
from gitgen.core.strays import Stray
from gitgen.core.trials import Trial
from gitgen.core.troubles import Trouble
from gitgen.core.values import ValueChange


class Step(StrEnum):
    """What comes next for a scenario."""

    NOTHING = "nothing"  # it has passed
    WAIT = "wait"  # it is under way
    RETRY = "retry"  # `gitgen retry` would run it again
    REVIEW = "review"  # it would, but a retry's pull request is open
    DECLINED = "declined"  # a person closed the pull request that would have retried it, or unticked its box
    HELD = "held"  # the policy holds it back
    QUARANTINED = "quarantined"  # a person has set its error aside
    MEND = "mend"  # it is stuck, and may yet start
    STOPPED = "stopped"  # a person stopped it
    NAME_IT = "name-it"  # it is missing, so only --only runs it again
    NEXT_RUN = "next-run"  # the run is finished
    ASK_THE_CLUSTER = "ask-the-cluster"  # git alone cannot tell


class Watching(StrEnum):
    """What a running `watch` does about a retry that is still to be made."""

    FOLLOWS = "follows"  # nothing, since it has neither --push nor --pr
    PUSHES = "pushes"
    PROPOSES = "proposes"  # it opens a pull request
    CANNOT_ACT = "cannot-act"  # it would, and its last try has failed


class NextStep(Frozen, frozen=True):
    """A step, with what a view needs to put it into words."""

    kind: Step
    needs_person: bool = False
    held: str | None = None  # why it is not retried, where its verdict does not say
    pull_request: str | None = None  # the one to review, or the one that declined it
    quarantine: Quarantine | None = None  # the one that holds it back
    rule: str | None = None  # the rule that its failure met
    changes: tuple[ValueChange, ...] = ()  # what its retry would change
    notes: tuple[str, ...] = ()
    untick: str | None = None  # says so, if its box is unticked and a retry still holds it
    watching: Watching | None = None  # for Step.RETRY, and known only to `watch` itself

    @property
    def is_retry(self) -> bool:
        """Whether the next retry holds the scenario, be that retry still to be made or under review."""
        return self.kind in (Step.RETRY, Step.REVIEW)


class ScenarioAttempt(Frozen, frozen=True):
    """One attempt at one scenario."""

    number: int
    # For the attempt that decides, this is the verdict. For any other, it is how the attempt ended.
    state: State | None  # None where nothing shows it
    cause: Cause | None
    decides: bool = False
    # How the job itself ended, with the evidence. A cancel changes the verdict, and leaves a failure here as it was.
    ending: Retried | None = None
    measurements: tuple[AttemptMetrics, ...] = ()  # one for each of its workloads


class Scenario(Frozen, frozen=True, kw_only=True):
    """One scenario in one run."""

    name: str
    state: State | None  # its verdict, or None where git alone cannot tell
    cause: Cause | None
    reason: str
    attempt: int  # the one that the verdict is about
    attempts: tuple[ScenarioAttempt, ...]  # oldest first
    next: NextStep
    created: datetime | None = None  # when the attempt that decides got its first workload, if the cluster has one
    retried_after: tuple[Retried | None, ...] = ()  # for each of its retries, how the attempt before it ended
    failure: Retried | None = None  # the evidence, if the verdict has a cause
    fails_again: bool = False  # the attempt before failed with the same error
    cancel_reason: str | None = None  # what was given to `gitgen cancel`, if that is the verdict
    quarantine: Quarantine | None = None  # the one that sets its failure aside, even beneath a cancel
    trouble: Trouble | None = None  # what the engine says, if it has no workload

    @property
    def deciding(self) -> ScenarioAttempt:
        return next(attempt for attempt in self.attempts if attempt.decides)

    @property
    def cancelled_failure(self) -> Retried | None:
        """Its last failure, if it was cancelled with no pass since. That is still a failure."""
        if self.state is not State.CANCELLED:
            return None
        for attempt in reversed(self.attempts):
            if attempt.ending and attempt.ending.state in (State.PASSED, State.FAILED):
                return attempt.ending if attempt.ending.state is State.FAILED else None
        return None


@dataclass(frozen=True, kw_only=True)
class Subject:
    """The release that a Timeline is about, and the settings that say how to show it."""

    release: str
    environment: str
    namespace: str
    links: Mapping[str, str] = field(default_factory=dict)  # by title, templates of URLs for an attempt
    operator_names: Sequence[str] = ()
    scenario_label: str | None = None
    commit_url: str | None = None  # the forge's page of a commit, but for its id
    publishes_job_text: bool = False  # `logLines` is set
    figures: Mapping[str, FigureRule] = field(default_factory=dict)  # those that the policy names


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """One run of one release."""

    subject: Subject
    run: str | None  # None if neither git nor the cluster shows one
    scenarios: Sequence[Scenario] = ()
    dropped: Sequence[Scenario] = ()  # those that the run's records know, and that the values no longer hold
    retries: Sequence[PastRetry] = ()
    events: Sequence[PastEvent] = ()
    last_attempt: int = 0
    is_finished: bool = False
    is_restarting: bool = False  # the next run is committed, so the verdicts are about it and the attempts are not
    recorded_endings: Sequence[RecordedEnding] = ()  # of this run and others, which tell whether an error is new
    operators: Sequence[Usage] = ()
    figures: Figures | None = None  # None until they have been compared with the runs before

    # What only a cluster or a forge can say.
    read_at: datetime | None = None  # None for git alone
    is_unseen: bool = False  # the cluster shows no sign of the release, so any verdicts are from its records
    other_cluster: str | None = None  # says so, if the records were made on another cluster
    quarantines: Sequence[StandingQuarantine] = ()  # the release's, whether or not they cover a failure of this run
    open_pull_requests: Sequence[str] = ()
    start_under_review: str | None = None  # the open pull request that asks for the next run
    may_have_a_start_under_review: bool = False  # the forge could not be asked
    strays: Sequence[Stray] = ()  # what the retries of any run have beyond their records
    trials: Sequence[Trial] = ()  # those that git holds, whichever run they were made in
    troubles: Sequence[Trouble] = ()  # the engine's objects that are not ready, from the source to the release
    failures_to_act: Sequence[FailureToAct] = ()  # known only to `watch`, and in its clone

    @property
    def every_scenario(self) -> list[Scenario]:
        """The scenarios, with those that were dropped."""
        return [*self.scenarios, *self.dropped]

    def cancel_of(self, scenario: Scenario) -> PastEvent | None:
        """The `gitgen cancel` that is the scenario's verdict, if one is."""
        if scenario.cancel_reason is None:
            return None
        cancels = [one for one in self.events if one.type is EventType.CANCEL and scenario.name in one.scenarios]
        return max(reversed(cancels), key=lambda cancel: cancel.after_attempt, default=None)

    def failure_groups(self, scenarios: Iterable[Scenario]) -> list[FailureGroup]:
        """The failures of these scenarios, grouped by their error."""
        failures = [scenario.failure for scenario in scenarios if scenario.failure]
        return grouped(failures, self.run or "", self.recorded_endings)
