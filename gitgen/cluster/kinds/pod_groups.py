"""Kueue's pod groups, and bare Pods, which are groups of one."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from gitgen.cluster import kueue
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.metadata import GROUP_NAME, GROUP_SIZE, RETRIABLE_IN_GROUP, Metadata
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Owner, Pod
from gitgen.cluster.pod_failures import root_failure
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.stops import Stop
from gitgen.cluster.times import FAR_AHEAD, earliest, latest
from gitgen.core.model import GROUP_LABEL, Cause, Outcome, State

POD_GROUP = "PodGroup"


class _GroupKey(NamedTuple):
    """What the pods of one workload share: a group's name, or the uid of a pod that stands alone."""

    group_name: str | None = None
    uid: str | None = None


def group_name_of(pod: Pod) -> str | None:
    return pod.metadata.label(GROUP_LABEL) or pod.metadata.annotation(GROUP_NAME)


def facts_in(index: NamespaceIndex) -> Iterator[Facts]:
    """The facts of each pod group, and each pod on its own, that a release has made."""
    groups: dict[_GroupKey, list[Pod]] = defaultdict(list)
    for pod in index.bare_pods:
        name = group_name_of(pod)
        key = _GroupKey(group_name=name) if name else _GroupKey(uid=pod.metadata.uid)
        groups[key].append(pod)
    for key, pods in groups.items():
        pods.sort(key=lambda pod: (pod.metadata.creation_timestamp or FAR_AHEAD, pod.metadata.name))
        # A replacement pod that someone made by hand has no release's marks.
        first = next((pod for pod in pods if index.engines.marks_of(pod.metadata)), None)
        if first:
            yield GroupFacts(key.group_name, first.metadata, pods, index)


class GroupFacts(Facts):
    """Pods that belong together. No controller replaces them, or says that they are done."""

    replaces_failed_pods = False
    limits_restarts = False

    def __init__(self, group_name: str | None, first: Metadata, pods: list[Pod], index: NamespaceIndex) -> None:
        """`first` is of the oldest pod that has a release's marks. A pod on its own has no `group_name`."""
        super().__init__(index, first, index.facts_of(pods), _queued_for(group_name, pods, index))
        self.kind = POD_GROUP if group_name else "Pod"
        self.started = earliest(pod.status.start_time for pod in pods)
        self._group_name = group_name
        self._passed_count = sum(pod.passed for pod in self.pods)

    @property
    def name(self) -> str:
        return self._group_name or self.metadata.name

    @property
    def uids(self) -> tuple[str, ...]:
        return tuple(pod.pod.metadata.uid for pod in self.pods)

    @property
    def size(self) -> int:
        declared = self.metadata.annotation(GROUP_SIZE) or ""
        return int(declared) if self._group_name and declared.isdecimal() else len(self.pods)

    @property
    def deleted_at(self) -> None:
        """Never, since one pod's deletion is not the group's."""
        return None

    @property
    def leaving(self) -> bool:
        return not any(pod.present for pod in self.pods)

    @property
    def last_activity(self) -> datetime | None:
        times = [super().last_activity]
        admitted = self.queued.status.condition("Admitted") if self.queued else None
        if admitted:
            times.append(admitted.last_transition_time)
        return latest(times)

    def stop_arguments(self) -> list[str]:
        # Kueue's finalizer holds a deleted pod for as long as the Workload is there.
        if self.queued:
            return [f"delete {kueue.RESOURCE} {self.queued.metadata.name}"]
        if self.queue and self._group_name and not self.index.knows_queues:
            return [f"delete {kueue.RESOURCE} {self._group_name}"]
        names = " ".join(pod.name for pod in self.live_pods or self.pods)
        deletion = f"delete pod {names}"
        if self.queue:
            patch = '{"metadata":{"finalizers":null}}'
            return [f"patch pod {names} --type=merge -p '{patch}'", deletion]
        return [deletion]

    def has_passed(self) -> bool:
        return self._passed_count >= self.size

    def ending(self) -> Outcome | None:
        pods_left = self._passed_count + sum(not pod.passed for pod in self.live_pods)
        if pods_left >= self.size and not any(map(_ends_its_group, self.pods)):
            return None  # any that failed have been replaced
        failure = root_failure(self.pods)
        if failure and self._was_stopped(failure):
            return failure
        eviction = self._eviction()
        if self.leaving and not eviction:
            all_gone = all(pod.pod.metadata.vanished for pod in self.pods)
            return Outcome(State.MISSING if all_gone else State.CANCELLED, "its pods are being deleted")
        # Where a pod is absent, the others may have failed only for the lack of it.
        if failure and len(self.pods) >= self.size and failure.cause is not Cause.POD_GONE:
            return failure
        if eviction:
            return eviction.outcome
        return self._too_few_pods(pods_left)

    def _was_stopped(self, failure: Outcome) -> bool:
        """Whether its pods themselves show that a person, a disruption or Kueue ended it."""
        if failure.cause in (None, Cause.DISRUPTED):
            return True
        return any(pod.pod.status.condition("TerminationTarget") for pod in self.pods)

    def _eviction(self) -> Stop | None:
        if self.queued:
            return kueue.eviction_in_status(self.queued)
        return kueue.eviction_in_events(self.index.events.named("Workload", self.name))

    def _too_few_pods(self, pods_left: int) -> Outcome:
        all_alive = len(self.live_pods) == len(self.pods)
        if all_alive and not self.index.is_overdue(self.pods[0].created):
            return Outcome(State.WAITING, f"it has {len(self.pods)} of its {self.size} pods so far")
        return Outcome(State.FAILED, f"it has only {pods_left} of its {self.size} pods left", Cause.POD_GONE)


def _queued_for(group_name: str | None, pods: list[Pod], index: NamespaceIndex) -> Owner | None:
    """The Workload that stands for any of these pods, or else the one that is named after their group."""
    for pod in pods:
        if queued := index.queued.get(pod.metadata.uid):
            return queued
    return index.queued.get(group_name) if group_name else None


def _ends_its_group(pod: PodFacts) -> bool:
    """Whether a pod has failed that says that its group takes no replacements."""
    return pod.pod.metadata.annotation(RETRIABLE_IN_GROUP) == "false" and pod.phase == "Failed" and not pod.passed
