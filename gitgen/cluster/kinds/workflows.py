"""Argo Workflows. A Workflow is `Completed` when it fails too, so only its phase says how it ended."""

from datetime import datetime
from typing import ClassVar

from gitgen.cluster.kinds.owners import Family
from gitgen.cluster.kinds.phases import PhaseFacts, Stage
from gitgen.cluster.metadata import Part, Time
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition, Owner, OwnerSpec, OwnerStatus
from gitgen.core.model import Cause, Outcome, State


class TtlStrategy(Part, frozen=True):
    """When a Workflow that did not pass is deleted."""

    seconds_after_failure: int | None = None
    seconds_after_completion: int | None = None


class WorkflowSpec(OwnerSpec, frozen=True):
    """A Workflow's `spec`."""

    shutdown: str = ""  # set by `argo stop` and `argo terminate`
    active_deadline_seconds: int | None = None
    ttl_strategy: TtlStrategy = TtlStrategy()


class WorkflowStatus(OwnerStatus, frozen=True):
    """A Workflow's `status`."""

    phase: str = ""
    started_at: Time | None = None
    finished_at: Time | None = None


class Workflow(Owner, frozen=True):
    """An Argo Workflow."""

    spec: WorkflowSpec = WorkflowSpec()
    status: WorkflowStatus = WorkflowStatus()


class WorkflowFacts(PhaseFacts):
    """A Workflow and the pods of its steps."""

    reads = "Workflow.argoproj.io"
    shape = Workflow
    owner: Workflow
    stages: ClassVar = {
        "": Stage.STARTING,
        "Pending": Stage.QUEUED,  # behind a semaphore, or a limit on parallelism
        "Running": Stage.RUNNING,  # also at a suspend step, and between the tries of a step
        "Succeeded": Stage.PASSED,
        "Failed": Stage.FAILED,
        "Error": Stage.FAILED,
    }

    def __init__(self, family: Family, index: NamespaceIndex) -> None:
        super().__init__(family, index)
        spec = self.owner.spec
        if spec.shutdown:
            self.suspended = True
            self.suspension_verb = "stopped"
        self.ttl_seconds = spec.ttl_strategy.seconds_after_failure
        if self.ttl_seconds is None:
            self.ttl_seconds = spec.ttl_strategy.seconds_after_completion

    @property
    def phase(self) -> str:
        return self.owner.status.phase

    @property
    def ended_at(self) -> datetime | None:
        return self.owner.status.finished_at

    @property
    def stage(self) -> Stage:
        stage = super().stage
        if stage is Stage.FAILED and self.owner.spec.shutdown:
            return Stage.STOPPED
        return stage

    def why_it_failed(self, failure: Condition) -> Outcome:
        if self._ran_past_its_deadline():
            return Outcome(State.FAILED, "its Workflow ran past its deadline", Cause.DEADLINE)
        return super().why_it_failed(failure)

    def _ran_past_its_deadline(self) -> bool:
        deadline = self.owner.spec.active_deadline_seconds
        started = self.owner.status.started_at
        if not deadline or started is None or self.ended_at is None:
            return False
        return (self.ended_at - started).total_seconds() >= deadline
