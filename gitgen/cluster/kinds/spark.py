"""Kubeflow's SparkApplication. Only COMPLETED and FAILED are final, since its restart policy acts before them."""

from datetime import datetime
from typing import ClassVar

from gitgen.cluster.kinds.owners import Family
from gitgen.cluster.kinds.phases import PhaseFacts, Stage
from gitgen.cluster.metadata import Part, Time
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition, Owner, OwnerSpec, OwnerStatus
from gitgen.cluster.stops import Stop
from gitgen.core.model import Cause, Outcome, State


class SparkSpec(OwnerSpec, frozen=True):
    """A SparkApplication's `spec`."""

    time_to_live_seconds: int | None = None


class ApplicationState(Part, frozen=True):
    """A SparkApplication's phase, without the error beside it."""

    state: str = ""


class SparkStatus(OwnerStatus, frozen=True):
    """A SparkApplication's `status`."""

    application_state: ApplicationState = ApplicationState()
    submission_attempts: int = 0
    execution_attempts: int = 0  # the submissions that succeeded
    termination_time: Time | None = None


class SparkApplication(Owner, frozen=True):
    """A SparkApplication."""

    spec: SparkSpec = SparkSpec()
    status: SparkStatus = SparkStatus()


class SparkFacts(PhaseFacts):
    """A SparkApplication and its driver's pod. The executors are the driver's, which replaces them."""

    reads = "SparkApplication.sparkoperator.k8s.io"
    shape = SparkApplication
    owner: SparkApplication
    stages: ClassVar = {
        "": Stage.STARTING,
        "SUBMITTED": Stage.STARTING,
        "RUNNING": Stage.RUNNING,
        "UNKNOWN": Stage.STARTING,  # the phase of its driver's pod, so only that pod can tell
        "SUBMISSION_FAILED": Stage.UNDECIDED,
        "SUCCEEDING": Stage.UNDECIDED,
        "FAILING": Stage.UNDECIDED,
        "INVALIDATING": Stage.UNDECIDED,
        "PENDING_RERUN": Stage.UNDECIDED,
        "SUSPENDING": Stage.UNDECIDED,
        "SUSPENDED": Stage.UNDECIDED,  # it resumes, unless `spec.suspend` is still set
        "RESUMING": Stage.UNDECIDED,
        "COMPLETED": Stage.PASSED,
        "FAILED": Stage.FAILED,
    }

    def __init__(self, family: Family, index: NamespaceIndex) -> None:
        super().__init__(family, index)
        self.ttl_seconds = self.owner.spec.time_to_live_seconds

    @property
    def phase(self) -> str:
        return self.owner.status.application_state.state

    @property
    def ended_at(self) -> datetime | None:
        return self.owner.status.termination_time

    def false_pass(self) -> Stop | None:
        # Its operator leaves the driver alone, so even a plain deletion has cut the test short.
        stops = [pod.interruption for pod in self.last_pods if pod.exited_well]
        return next(filter(None, stops), None)

    def why_it_failed(self, failure: Condition) -> Outcome:
        status = self.owner.status
        if status.submission_attempts and not status.execution_attempts and not self.pods:
            return Outcome(State.FAILED, "it could not be submitted; `kubectl describe` has the error", Cause.CONFIG)
        return super().why_it_failed(failure)
