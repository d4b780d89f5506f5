"""Why a Job failed, from whatever evidence is left: its condition, its pods, events, and Kueue's Workload."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from gitgen.cluster import stops
from gitgen.cluster.kinds.job_pods import JobPods
from gitgen.cluster.objects import Condition, Job, Owner, PodSpec
from gitgen.cluster.pod_failures import SIGNAL_EXITS, failed_by, failure_of, root_failure
from gitgen.cluster.pods import ContainerEnd, PodFacts
from gitgen.cluster.times import LONG_AGO, latest
from gitgen.core.model import Cause, Outcome, State

LEAST_BACKOFF = timedelta(seconds=10)  # the Job controller makes no new pod sooner than this after a failure
_POLICY_EXIT = re.compile(r"Container (?P<container>\S+) for pod \S+?/(?P<pod>\S+) failed with exit code (?P<code>\d+)")
_POLICY_CONDITION = re.compile(r"Pod \S+?/(?P<pod>\S+) has condition (?P<condition>\S+)")
_CRASHED = re.compile(r"Back-off restarting failed container ?(?P<container>\S*)")
_INDEX_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def why_it_failed(job: Job, failed: Condition, pods: JobPods, queued: Owner | None) -> Outcome:
    """The outcome of a Job whose controller has given up, as the condition `failed` says."""
    if failed.reason == "DeadlineExceeded":
        return Outcome(State.FAILED, "its Job ran past its deadline", Cause.DEADLINE)
    direct = _by_policy(job, failed.message or "", pods) or _by_pods(job, failed, pods.listed)
    if direct and direct.cause is not Cause.POD_GONE:
        return direct
    indirect = _by_events(pods) or _by_requeue(failed, queued) or _by_restarts(job, failed, pods)
    return indirect or direct or _without_evidence(pods.listed)


def _without_evidence(pods: Sequence[PodFacts]) -> Outcome:
    """The outcome where no container's end explains why a Job failed."""
    remaining = [pod for pod in pods if not pod.pod.metadata.vanished]
    if any(not pod.present and not pod.pod.status.has_ended for pod in remaining):
        reason = "its pod was deleted, and has not stopped yet"
    elif remaining:
        reason = "the pod that failed left no exit code"
    else:
        reason = "its pod is gone, and left no exit code"
    return Outcome(State.FAILED, reason, Cause.POD_GONE)


def _by_policy(job: Job, message: str, pods: JobPods) -> Outcome | None:
    """Read the message of a podFailurePolicy, which names the pod and the reason, and outlives the pod."""
    on_exit = _POLICY_EXIT.search(message)
    on_condition = _POLICY_CONDITION.search(message)
    match = on_exit or on_condition
    if match is None:
        return None
    pod = pods.named(match["pod"])
    failure = failure_of(pod) if pod else None
    if failure:
        return failure
    if on_condition and on_condition["condition"] == "DisruptionTarget":
        return Outcome(State.FAILED, "its pod was preempted, drained or lost with its node", Cause.DISRUPTED)
    if on_exit is None:
        return None
    if stop := pods.stop_of_gone(on_exit["pod"]):
        return stop.outcome
    return _by_exit_code(job.spec.template.spec, on_exit["container"], int(on_exit["code"]))


def _by_exit_code(template: PodSpec, container: str, code: int) -> Outcome:
    """The outcome where one container's exit code is all that is left of a pod."""
    if template.container_names and container not in template.container_names:
        reason = f"the added container {container} exited with {code}, and its pod is gone with the test's result"
        return Outcome(State.FAILED, reason, Cause.POD_GONE)
    cause = Cause.POD_GONE if code in SIGNAL_EXITS else _cause_of_a_crash(template, container)
    reason = f"{container} exited with {code}, and its pod is gone"
    return Outcome(State.FAILED, reason, cause, exit_code=code, container=container)


def _cause_of_a_crash(template: PodSpec, container: str | None) -> Cause:
    is_init_step = any(step.name == container for step in template.init_containers)
    return Cause.INIT if is_init_step else Cause.ERROR


def _by_pods(job: Job, failed: Condition, pods: Sequence[PodFacts]) -> Outcome | None:
    """Read the pods that are still there, unless the one that decided is not among them."""
    status = job.status
    # The Job counts a pod as failed once it is terminating, and the kubelet may yet make that pod Succeeded.
    unsuccessful = [pod for pod in pods if pod.phase != "Succeeded" or pod.interruption]
    if status.failed_indexes:
        of_failed_indexes = [pod for pod in unsuccessful if _is_among(pod.worker, status.failed_indexes)]
        return root_failure(_newest_of_each_worker(of_failed_indexes))
    if not unsuccessful or _a_later_pod_has_gone(job, failed, unsuccessful):
        return None
    if job.spec.parallelism > 1:
        unrecovered = [pod for pod in unsuccessful if not _is_among(pod.worker, status.completed_indexes)]
        return root_failure(unrecovered)
    return failure_of(max(unsuccessful, key=_age))


def _a_later_pod_has_gone(job: Job, failed: Condition, unsuccessful: Sequence[PodFacts]) -> bool:
    """Whether more pods failed than are there, and the Job went on for long enough after these to make another."""
    if job.status.failed <= len(unsuccessful):
        return False
    last_end = latest(pod.ended for pod in unsuccessful)
    given_up = failed.last_transition_time
    return last_end is not None and given_up is not None and given_up - last_end >= LEAST_BACKOFF


def _by_events(pods: JobPods) -> Outcome | None:
    """Look for what stopped a worker's last pod, if that has gone."""
    for name in pods.last_of_each_worker():
        stop = None if pods.named(name) else pods.stop_of_gone(name)
        if stop:
            return stop.outcome
    return None


def _by_requeue(failed: Condition, queued: Owner | None) -> Outcome | None:
    """Blame Kueue if the Job failed as it resumed: a policy on exit codes can fire on the pod that was evicted."""
    if queued is None or failed.reason != "PodFailurePolicy":
        return None
    past_eviction = queued.status.condition("Evicted", status="False")
    if past_eviction is None:
        return None
    readmitted = past_eviction.last_transition_time
    given_up = failed.last_transition_time
    if readmitted and given_up and timedelta() <= given_up - readmitted < LEAST_BACKOFF:
        return stops.by_kueue("Kueue stopped it", past_eviction.message, None).outcome
    return None


def _by_restarts(job: Job, failed: Condition, pods: JobPods) -> Outcome | None:
    """Look for crashes under OnFailure, where the test restarts in a pod that the controller deletes as it gives up."""
    template = job.spec.template.spec
    if template.restart_policy != "OnFailure" or failed.reason != "BackoffLimitExceeded":
        return None
    if crash := _crash_in_statuses(pods.listed):
        return crash
    crash_event = _crash_in_events(pods)
    if not (crash_event or _restarts_used_up_the_limit(job, pods)):
        return None
    container = None
    if crash_event:
        container = crash_event["container"] or None
    reason = f"{container or 'it'} crashed until its backoffLimit ran out"
    return Outcome(State.FAILED, reason, _cause_of_a_crash(template, container), container=container)


def _crash_in_statuses(pods: Sequence[PodFacts]) -> Outcome | None:
    for pod in pods:
        for test in pod.tests:
            crash = test.last_state.terminated
            if crash and crash.exit_code:
                end = ContainerEnd(test.name, crash)
                cause = Cause.OOM if end.ran_out_of_memory else Cause.ERROR
                return replace(failed_by(end, cause, end.description, pod.name), before_restart=True)
    return None


def _crash_in_events(pods: JobPods) -> re.Match[str] | None:
    for name in pods.last_of_each_worker():
        for event in pods.events_of(name):
            if match := _CRASHED.match(event.message):
                return match
    return None


def _restarts_used_up_the_limit(job: Job, pods: JobPods) -> bool:
    # With no more failed pods than the limit allows, only restarts can have used it up.
    if job.status.failed <= job.spec.backoff_limit:
        return True
    deleted_by_controller = any(event.reason == "SuccessfulDelete" for event in pods.jobs_events)
    return job.spec.parallelism == 1 and deleted_by_controller


def _is_among(index: str, ranges: str | None) -> bool:
    """Whether an index is in ranges such as 1,3-5."""
    if not index.isdecimal():
        return False
    return any(int(low) <= int(index) <= int(high or low) for low, high in _INDEX_RANGE.findall(ranges or ""))


def _newest_of_each_worker(pods: Sequence[PodFacts]) -> list[PodFacts]:
    return list({pod.worker: pod for pod in sorted(pods, key=_age)}.values())


def _age(pod: PodFacts) -> tuple[datetime, datetime]:
    return pod.created or LONG_AGO, pod.ended or LONG_AGO
