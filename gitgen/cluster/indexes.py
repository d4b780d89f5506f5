"""Which indexes of a Job have passed."""

from collections.abc import Sequence

from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.kinds.job_pods import JobPods
from gitgen.cluster.kinds.jobs import JobFacts
from gitgen.cluster.metadata import COMPLETION_INDEX, INDEXES
from gitgen.cluster.pods import PodFacts
from gitgen.core.indexes import parse_indexes
from gitgen.core.model import Indexes, Outcome, State


def indexes_in(facts: Facts, outcome: Outcome) -> Indexes | None:
    """The indexes of an Indexed Job, or of a Job that says that it runs one index. None for any other workload."""
    if not isinstance(facts, JobFacts):
        return None
    if facts.job.spec.is_indexed:
        return _of_an_indexed_job(facts, outcome)
    own = parse_indexes(facts.metadata.annotation(COMPLETION_INDEX))
    if not own:
        return None
    wanted = own | parse_indexes(facts.metadata.annotation(INDEXES))
    if outcome.state is State.PASSED:
        return Indexes(wanted, passed=own)
    if outcome.state is State.FAILED:
        return Indexes(wanted, failed=own)
    return Indexes(wanted, unfinished=own)


def _of_an_indexed_job(facts: JobFacts, outcome: Outcome) -> Indexes:
    status = facts.job.status
    wanted = frozenset(range(facts.job.spec.passes_needed))
    if outcome.state is State.PASSED:
        return Indexes(wanted, passed=wanted)

    passed = set(parse_indexes(status.completed_indexes))
    failed = set(parse_indexes(status.failed_indexes))
    pods = JobPods(facts.job, facts.pods, facts.index.events)
    for name in pods.last_of_each_worker():
        pod = pods.named(name)
        index = _index_of(pod) if pod else _index_in_name(name)
        was_stopped = pod.interruption if pod else pods.stop_of_gone(name)
        if was_stopped and index <= passed:
            # Its test exited with 0 when it was told to stop, which the Job controller takes for success.
            passed -= index
            failed |= index
        elif pod and pod.passed and not index <= failed:
            passed |= index
        elif outcome.state is State.FAILED and _failed_by_itself(pod):
            failed |= index - passed

    return Indexes(
        wanted,
        passed=frozenset(passed),
        failed=frozenset(failed),
        unfinished=wanted - passed - failed,
        failed_on=_nodes_of(failed, facts.pods),
    )


def _failed_by_itself(pod: PodFacts | None) -> bool:
    """Whether it has failed, and not by being deleted, as the pods of a Job that gives up are."""
    return pod is not None and pod.present and (pod.phase == "Failed" or pod.dead_test is not None)


def _nodes_of(indexes: set[int], pods: Sequence[PodFacts]) -> frozenset[str]:
    nodes = [pod.pod.spec.node_name for pod in pods if not indexes.isdisjoint(_index_of(pod))]
    return frozenset(filter(None, nodes))


def _index_of(pod: PodFacts) -> frozenset[int]:
    return parse_indexes(pod.pod.metadata.annotation(COMPLETION_INDEX))


def _index_in_name(pod_name: str) -> frozenset[int]:
    """The index in the name of an Indexed Job's pod, which ends with that and a few random letters."""
    start, _, _ = pod_name.rpartition("-")
    _, _, index = start.rpartition("-")
    return parse_indexes(index)
