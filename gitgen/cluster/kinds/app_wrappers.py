"""CodeFlare's AppWrapper. It resets what fails a few times, and deletes it as it gives up."""

from datetime import datetime
from typing import ClassVar

from gitgen.cluster.kinds.phases import PhaseFacts, Stage
from gitgen.cluster.objects import Owner, OwnerStatus
from gitgen.core.model import Cause
from gitgen.core.text import one_line

_CAUSE_BY_REASON = {"CreateFailed": Cause.CONFIG, "AutopilotNoExecute": Cause.DISRUPTED}
_OF_A_FAILED_TEST = ("FailedComponent", "FoundFailedPods")


class AppWrapperStatus(OwnerStatus, frozen=True):
    """An AppWrapper's `status`."""

    phase: str = ""
    resetting_count: int = 0


class AppWrapper(Owner, frozen=True):
    """An AppWrapper."""

    status: AppWrapperStatus = AppWrapperStatus()


class AppWrapperFacts(PhaseFacts):
    """An AppWrapper, and the workloads that it wraps."""

    reads = "AppWrapper.workload.codeflare.dev"
    shape = AppWrapper
    owner: AppWrapper
    stages: ClassVar = {
        "": Stage.STARTING,
        "Suspended": Stage.UNDECIDED,  # it resumes, unless `spec.suspend` is still set
        "Suspending": Stage.UNDECIDED,
        "Resuming": Stage.STARTING,
        "Running": Stage.RUNNING,
        "Resetting": Stage.UNDECIDED,
        "Succeeded": Stage.PASSED,
        "Failed": Stage.FAILED,
        "Terminating": Stage.STOPPED,
    }

    @property
    def phase(self) -> str:
        return self.owner.status.phase

    @property
    def ended_at(self) -> datetime | None:
        status = self.owner.status
        ending = status.condition("QuotaReserved", status="False") or status.condition("Unhealthy")
        return ending.last_transition_time if ending else None

    @property
    def _ailment(self) -> str | None:
        """The reason for which it is unhealthy, if it is."""
        unhealthy = self.owner.status.condition("Unhealthy")
        return unhealthy.reason if unhealthy else None

    @property
    def stage(self) -> Stage:
        stage = super().stage
        if stage is Stage.FAILED and self._ailment == "MissingComponent":
            return Stage.STOPPED  # someone deleted what it wraps
        return stage

    @property
    def standing(self) -> str:
        return one_line(f"{super().standing} ({self._ailment})") if self._ailment else super().standing

    def cause_without_pods(self) -> Cause | None:
        # One failure may be that of a pod which someone deleted. One that came again after a reset is the test's.
        if self._ailment in _OF_A_FAILED_TEST and self.owner.status.resetting_count:
            return Cause.ERROR
        return _CAUSE_BY_REASON.get(self._ailment or "")
