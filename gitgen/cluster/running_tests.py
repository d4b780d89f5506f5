"""The containers of a workload that are at work, and since when."""

from collections.abc import Sequence
from datetime import datetime

from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.times import latest
from gitgen.core.model import RunningTest


def running_tests(live_pods: Sequence[PodFacts], index: NamespaceIndex) -> tuple[RunningTest, ...]:
    """Each test that runs in these pods, or the init step that runs before it."""
    tests = []
    for pod in live_pods:
        condition = pod.pod.status.condition("PodScheduled")
        scheduled = latest([pod.created, condition.last_transition_time if condition else None]) or index.now
        for status in pod.at_work:
            started = status.state.running.started_at if status.state.running else None
            started = _not_too_early(started or index.now, pod, scheduled)
            tests.append(RunningTest(pod.name, status.name, scheduled, started))
    return tuple(tests)


def _not_too_early(started: datetime, pod: PodFacts, scheduled: datetime) -> datetime:
    """A container's start, moved on by as much as its node's clock is behind the control plane's."""
    # The kubelet takes a pod on after it is scheduled, so an earlier time for that shows a clock that is behind.
    taken_on = pod.pod.status.start_time or started
    if taken_on < scheduled:
        return started + (scheduled - taken_on)
    return started
