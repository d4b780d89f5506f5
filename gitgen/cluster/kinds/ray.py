"""KubeRay's RayJob. It has the operator's status and Ray's own, which can disagree."""

from datetime import datetime
from typing import ClassVar

from gitgen.cluster.kinds.owners import Family
from gitgen.cluster.kinds.phases import PhaseFacts, Stage
from gitgen.cluster.metadata import Time
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition, Owner, OwnerStatus
from gitgen.cluster.stops import Stop
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line

# What the operator's phase means, where Ray's own status changes that.
_STAGE_BY_BOTH = {
    ("Complete", "SUCCEEDED"): Stage.PASSED,
    ("Complete", "FAILED"): Stage.FAILED,  # older operators have no phase Failed
    ("Complete", "STOPPED"): Stage.STOPPED,
    ("Failed", "SUCCEEDED"): Stage.UNKNOWN,
    ("Failed", "STOPPED"): Stage.STOPPED,
    ("Running", "SUCCEEDED"): Stage.UNDECIDED,
    ("Running", "FAILED"): Stage.UNDECIDED,
    ("Running", "STOPPED"): Stage.STOPPED,
}
_CAUSE_BY_REASON = {
    "DeadlineExceeded": Cause.DEADLINE,
    "PreRunningDeadlineExceeded": Cause.DEADLINE,
    "ValidationFailed": Cause.CONFIG,
    "JobStatusCheckTimeoutExceeded": Cause.UNKNOWN,  # the operator lost sight of a job that may still run
}


class RayStatus(OwnerStatus, frozen=True):
    """A RayJob's `status`."""

    job_deployment_status: str = ""  # the operator's
    job_status: str = ""  # Ray's, as the operator last heard it
    reason: str = ""
    end_time: Time | None = None


class RayJob(Owner, frozen=True):
    """A RayJob."""

    status: RayStatus = RayStatus()


class RayFacts(PhaseFacts):
    """A RayJob, the Job that submits it, and the pods of its RayCluster."""

    reads = "RayJob.ray.io"
    shape = RayJob
    owner: RayJob
    stages: ClassVar = {
        "": Stage.STARTING,
        "Initializing": Stage.STARTING,
        "Waiting": Stage.UNDECIDED,  # for a person to submit the job
        "Running": Stage.RUNNING,
        "Retrying": Stage.UNDECIDED,
        "Suspending": Stage.UNDECIDED,
        "Suspended": Stage.UNDECIDED,  # it resumes, unless `spec.suspend` is still set
        "Complete": Stage.UNKNOWN,  # without Ray's word on how
        "Failed": Stage.FAILED,
        "ValidationFailed": Stage.FAILED,
    }

    def __init__(self, family: Family, index: NamespaceIndex) -> None:
        super().__init__(family, index)
        self.ttl_seconds = None  # that of a RayJob deletes its cluster

    @property
    def phase(self) -> str:
        return self.owner.status.job_deployment_status

    @property
    def ended_at(self) -> datetime | None:
        return self.owner.status.end_time

    @property
    def stage(self) -> Stage:
        return _STAGE_BY_BOTH.get((self.phase, self.owner.status.job_status), super().stage)

    @property
    def standing(self) -> str:
        status = self.owner.status
        reason = f" ({status.reason})" if status.reason else ""
        own_word = f" and Ray's job {status.job_status}" if status.job_status else ""
        return one_line(f"{super().standing}{reason}{own_word}")

    def is_at_work(self) -> bool:
        # A cluster's pods go on running after its job has ended.
        return self.owner.status.job_status in ("PENDING", "RUNNING") and super().is_at_work()

    def false_pass(self) -> Stop | None:
        return None  # Ray's word is about the job itself, which can outlive any worker

    def why_it_failed(self, failure: Condition) -> Outcome:
        status = self.owner.status
        if cause := _CAUSE_BY_REASON.get(status.reason or self.phase):
            return Outcome(State.FAILED, self.standing, cause)
        return super().why_it_failed(failure)

    def cause_without_pods(self) -> Cause | None:
        status = self.owner.status
        # Where the submitter ends first, the operator writes FAILED itself, and gives another reason.
        is_rays_word = status.job_status == "FAILED" and status.reason in ("AppFailed", "")
        return Cause.ERROR if is_rays_word else None
