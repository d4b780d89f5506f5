"""Kinds that are known by their conditions, such as JobSet and Kubeflow's, judged at the top owner."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from gitgen.cluster import jobs, kueue
from gitgen.cluster import pods as pod_facts
from gitgen.cluster.objects import Condition, Job, Object, Owner, Pod
from gitgen.cluster.scene import Scene, expired
from gitgen.config.schema import Kind
from gitgen.core.model import Cause, Outcome, State, Times, Workload
from gitgen.core.text import one_line


def read(scene: Scene, kinds: Mapping[str, Kind]) -> Iterator[Workload]:
    owners = [(kind, item) for kind in kinds.values() for item in scene.contents.of(kind.kind, Owner, scene.namespace)]
    if not owners:
        return
    children: dict[str, list[Object]] = defaultdict(list)
    for child in (*(item for _, item in owners), *scene.contents.of("Job", Job, scene.namespace)):
        if parent := child.metadata.controller:
            children[parent.uid].append(child)
    for kind, item in owners:
        if item.metadata.controller:
            continue
        family: list[Object] = [item]
        for member in family:
            family += children.pop(member.metadata.uid, [])
        pods = [pod for member in family for pod in scene.pods.get(member.metadata.uid, ())]
        if outcome := _verdict(kind, item, [member for member in family if isinstance(member, Job)], pods, scene):
            end = item.status.condition(kind.passed, kind.failed)
            born = min(filter(None, (pod.metadata.creation_timestamp for pod in pods)), default=None)
            times = Times(admitted=item.status.start_time or born, ended=end.last_transition_time if end else None)
            stop = f"delete {kind.kind.lower()} {item.metadata.name}"
            yield scene.workload(kind.kind, item.metadata, outcome, pods, times, len(pods), stop)


def _verdict(kind: Kind, item: Owner, children: list[Job], pods: list[Pod], scene: Scene) -> Outcome | None:
    metadata, spec, queued = item.metadata, item.spec, scene.queued.get(item.metadata.uid)
    if item.status.condition(kind.passed):
        return Outcome(State.PASSED, "passed")
    failed = item.status.condition(kind.failed)
    ttl = (
        spec.run_policy.ttl_seconds_after_finished
        if spec.ttl_seconds_after_finished is None
        else spec.ttl_seconds_after_finished
    )
    if metadata.leaving and not (failed and expired(metadata, failed.last_transition_time, ttl)):
        return None if metadata.annotations.vanished else Outcome(State.CANCELLED, f"its {kind.kind} is being deleted")
    if outcome := kueue.deactivated(queued):
        return outcome
    if failed:
        return _failure(failed, children, pods, scene)
    if spec.suspend or spec.run_policy.suspend:
        return kueue.in_queue(metadata, queued) or Outcome(State.CANCELLED, f"someone suspended its {kind.kind}")
    outcome = scene.progress([pod for pod in pods if pod_facts.alive(pod)], final=False)
    # Only the owner says when it is over: it may restart what has failed.
    return Outcome(State.RUNNING, "running") if outcome.state is State.FAILED else outcome


def _failure(failed: Condition, children: list[Job], pods: list[Pod], scene: Scene) -> Outcome:
    said = one_line(failed.message or failed.reason or "failed")
    if "Deadline" in (failed.reason or "") or "longer than specified deadline" in said:
        return Outcome(State.FAILED, said, Cause.DEADLINE)
    culprits = [job for job in children if job.status.condition("Failed", "FailureTarget")]
    for job in sorted(culprits, key=lambda job: (job.metadata.name not in said, job.metadata.name)):
        if (outcome := jobs.verdict(job, scene)) and outcome.state is State.FAILED:
            return outcome
    gone = Outcome(State.FAILED, f"{said}; its pods left no exit code", Cause.POD_GONE)
    return pod_facts.worst_failure(pods, scene.container) or gone
