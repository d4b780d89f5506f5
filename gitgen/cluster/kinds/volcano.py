"""Volcano's Job. It does not say who aborted or terminated it: a person, or one of its own policies."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar

from gitgen.cluster.kinds.phases import PhaseFacts, Stage
from gitgen.cluster.metadata import Part, Time
from gitgen.cluster.objects import Condition, Owner, OwnerSpec, OwnerStatus
from gitgen.cluster.pod_failures import root_failure
from gitgen.cluster.pods import PodFacts
from gitgen.core.model import Cause, Outcome, State

_ACTION_BY_PHASE = {
    "Aborting": "AbortJob",
    "Aborted": "AbortJob",
    "Terminating": "TerminateJob",
    "Terminated": "TerminateJob",
}


class LifecyclePolicy(Part, frozen=True):
    """What Volcano does when something happens to a pod."""

    action: str = ""
    event: str = ""
    events: tuple[str, ...] = ()
    exit_code: int | None = None

    def fires_for(self, pod: PodFacts) -> bool:
        """Whether the pod has failed in a way that it acts on. One that is being deleted may have failed by that."""
        if pod.phase != "Failed" or not pod.present:
            return False
        if {"PodFailed", "*"} & {self.event, *self.events}:
            return True
        return self.exit_code is not None and any(end.phase.exit_code == self.exit_code for end in pod.ends())


class Task(Part, frozen=True):
    """One set of a Volcano Job's pods."""

    name: str = ""
    policies: tuple[LifecyclePolicy, ...] = ()


class VolcanoSpec(OwnerSpec, frozen=True):
    """A Volcano Job's `spec`."""

    policies: tuple[LifecyclePolicy, ...] = ()
    tasks: tuple[Task, ...] = ()


class JobState(Part, frozen=True):
    """A Volcano Job's phase, and when it began."""

    phase: str = ""
    last_transition_time: Time | None = None


class VolcanoStatus(OwnerStatus, frozen=True):
    """A Volcano Job's `status`."""

    state: JobState = JobState()
    succeeded: int = 0


class VolcanoJob(Owner, frozen=True):
    """A Volcano Job."""

    spec: VolcanoSpec = VolcanoSpec()
    status: VolcanoStatus = VolcanoStatus()


class VolcanoFacts(PhaseFacts):
    """A Volcano Job and the pods of its tasks."""

    reads = "Job.batch.volcano.sh"
    shape = VolcanoJob
    owner: VolcanoJob
    stages: ClassVar = {
        "": Stage.STARTING,
        "Pending": Stage.QUEUED,
        "Running": Stage.RUNNING,
        "Restarting": Stage.UNDECIDED,
        "Completing": Stage.UNDECIDED,
        "Aborting": Stage.STOPPED,
        "Aborted": Stage.STOPPED,
        "Terminating": Stage.STOPPED,
        "Terminated": Stage.STOPPED,
        "Completed": Stage.PASSED,
        "Failed": Stage.FAILED,
    }

    @property
    def phase(self) -> str:
        return self.owner.status.state.phase

    @property
    def ended_at(self) -> datetime | None:
        return self.owner.status.state.last_transition_time

    @property
    def stage(self) -> Stage:
        stage = super().stage
        if stage is Stage.PASSED and not self._has_a_success():
            return Stage.STOPPED  # a command can complete a Job, whatever its pods were doing
        if stage is Stage.STOPPED and self._policies(self.owner.spec.tasks):
            return Stage.FAILED if self.phase in ("Aborted", "Terminated") else Stage.UNDECIDED
        return stage

    def _has_a_success(self) -> bool:
        return bool(self.owner.status.succeeded) or any(pod.exited_well for pod in self.pods)

    def _policies(self, tasks: Iterable[Task]) -> list[LifecyclePolicy]:
        """The policies of the Job and of these tasks that lead to the phase which it is in."""
        policies = [*self.owner.spec.policies, *(policy for task in tasks for policy in task.policies)]
        return [policy for policy in policies if policy.action == _ACTION_BY_PHASE.get(self.phase)]

    def why_it_failed(self, failure: Condition) -> Outcome:
        if self.phase not in _ACTION_BY_PHASE:
            return super().why_it_failed(failure)
        # Volcano then deletes the other pods, whose ends say nothing.
        outcome = root_failure([pod for pod in self.pods if self._set_off_a_policy(pod)])
        return outcome or Outcome(State.FAILED, f"{self.standing}, by a person or by a policy", Cause.POD_GONE)

    def _set_off_a_policy(self, pod: PodFacts) -> bool:
        name_without_index = re.sub(r"-[0-9]+$", "", pod.name)
        tasks = [task for task in self.owner.spec.tasks if name_without_index == f"{self.name}-{task.name}"]
        return any(policy.fires_for(pod) for policy in self._policies(tasks))
