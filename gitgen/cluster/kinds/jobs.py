"""batch/v1 Jobs."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from gitgen.cluster import kueue
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.kinds.job_failures import LEAST_BACKOFF, why_it_failed
from gitgen.cluster.kinds.job_pods import JobPods
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Job
from gitgen.cluster.pod_failures import root_failure
from gitgen.cluster.stops import Stop, with_colons
from gitgen.cluster.times import latest
from gitgen.core.model import Outcome, State
from gitgen.core.text import one_line

_LONGEST_BACKOFF = timedelta(minutes=10)
_MOST_DOUBLINGS = 6  # these take it past the longest


def facts_in(index: NamespaceIndex) -> list[Facts]:
    """The facts of each Job that has no owner."""
    return [JobFacts(job, index) for job in index.jobs if job.metadata.controller is None]


class JobFacts(Facts):
    """A Job, whether it stands alone or is part of another workload."""

    kind = "Job"

    def __init__(self, job: Job, index: NamespaceIndex) -> None:
        uid = job.metadata.uid
        pods = index.facts_of(index.pods_of(uid), job.spec.template.spec.container_names)
        super().__init__(index, job.metadata, pods, index.queued.get(uid))
        self.job = job
        self.template = job.spec.template.spec
        self.success = job.status.success
        self.end_condition = job.status.end
        self.started = job.status.start_time
        self.suspended = job.spec.suspend
        self.managed_by = job.spec.managed_by
        self.ttl_seconds = job.spec.ttl_seconds_after_finished
        self.replaces_failed_pods = job.status.failed < job.spec.backoff_limit
        if job.status.failed:
            doublings = min(job.status.failed - 1, _MOST_DOUBLINGS)
            self.backoff = min(LEAST_BACKOFF * 2**doublings, _LONGEST_BACKOFF)
        if job.status.failed and not job.status.failed_indexes:
            self.remark = f"{job.status.failed} failed so far, within its own backoffLimit"

    def _all_pods(self) -> JobPods:
        return JobPods(self.job, self.pods, self.index.events)

    def _passed_workers(self) -> int:
        return len({pod.worker for pod in self.pods if pod.passed})

    @property
    def size(self) -> int:
        return min(self.job.spec.parallelism, self.job.spec.passes_needed)

    @property
    def last_activity(self) -> datetime | None:
        return latest([super().last_activity, self._all_pods().last_heard_of()])

    def own_objects(self) -> object:
        events = self.index.events
        listed = [(pod.pod, pod.events) for pod in self.pods]
        heard_of = [(name, since, events.named("Pod", name)) for name, since in events.pods_of(self.job).items()]
        return self.job, self.events, self.queued, listed, heard_of

    def stop_arguments(self) -> list[str]:
        if self.queued:
            return [kueue.deactivation_arguments(self.queued)]
        if self.queue:
            return [f"delete job {self.name}"]
        # Suspending keeps the Job as evidence.
        patch = '{"spec":{"suspend":true}}'
        return [f"patch job {self.name} -p '{patch}'"]

    def without_pods(self) -> Outcome | None:
        status = self.job.status
        # A pod is active while it is pending too.
        if self.runs_elsewhere and status.active and status.ready != 0:
            return Outcome(State.RUNNING, "running")
        return super().without_pods()

    def has_passed(self) -> bool:
        if self.success:
            return self.false_pass() is None
        passed = self._passed_workers()
        if not passed:
            return False
        # Pods that the controller counted may have been cleaned up since.
        still_there = sum(pod.phase == "Succeeded" for pod in self.pods)
        cleaned_up = max(0, self.job.status.succeeded - still_there)
        return passed + cleaned_up >= self.job.spec.passes_needed

    def false_pass(self) -> Stop | None:
        """What stopped a test that then exited with 0, which the Job controller takes for success."""
        if not self.success:
            return None
        if self.success.reason == "SuccessPolicy":
            return None  # under a success policy, the controller itself stops the other workers
        if self._passed_workers() >= self.job.spec.passes_needed:
            return None
        pods = self._all_pods()
        for name in pods.last_of_each_worker():
            pod = pods.named(name)
            if pod and pod.phase == "Failed":
                continue
            stop = pod.interruption if pod else pods.stop_of_gone(name)
            if stop:
                return stop
        return None

    def _has_yet_to_count_its_last_pods(self) -> bool:
        """Whether all its pods have exited with 0, and it will make no more, however its controller counts them."""
        status = self.job.status
        if self.replaces_failed_pods or status.active != len(self.pods) or status.active < self.job.spec.passes_needed:
            return False
        for pod in self.pods:
            if pod.phase != "Succeeded":
                return False
            is_from_before_a_suspension = pod.stop and pod.stop.surely_came_before(self.started)
            if is_from_before_a_suspension:
                return False
        return True

    def ending(self) -> Outcome | None:
        if stop := self.false_pass():
            return stop.outcome_after_exit_0
        if self.end_condition:
            outcome = why_it_failed(self.job, self.end_condition, self._all_pods(), self.queued)
            if self.runs_elsewhere and outcome.state is State.FAILED:
                said = with_colons("its Job has failed", self.end_condition.reason, self.end_condition.message)
                return replace(outcome, reason=one_line(said))
            return outcome
        if self._has_yet_to_count_its_last_pods():
            return root_failure(self.pods)
        if self.job.spec.parallelism == 0:
            return Outcome(State.CANCELLED, "someone set its Job's parallelism to 0")
        return None
