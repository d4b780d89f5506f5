"""Kueue's pod groups, and bare Pods, which are groups of one."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from gitgen.cluster import kueue, stops
from gitgen.cluster.facts import Facts
from gitgen.cluster.metadata import GROUP_NAME, GROUP_SIZE, RETRIABLE_IN_GROUP, VANISHED, Annotations, Metadata
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Pod
from gitgen.cluster.pods import first_failure
from gitgen.core.model import GROUP_LABEL, Cause, Outcome, State, Times, Workload


def read(index: NamespaceIndex) -> Iterator[Facts]:
    groups: dict[tuple[str, str], list[Pod]] = defaultdict(list)
    for pod in index.pods.get("", ()):
        group = pod.metadata.label(GROUP_LABEL) or pod.metadata.annotation(GROUP_NAME)
        groups[("PodGroup", group) if group else ("Pod", pod.metadata.uid)].append(pod)
    for (kind, name), pods in groups.items():
        pods.sort(key=lambda pod: (str(pod.metadata.creation_timestamp), pod.metadata.name))
        # A replacement pod that someone made by hand has no release's marks.
        if first := next((pod for pod in pods if index.contents.engines.marks_of(pod.metadata)), None):
            yield GroupFacts(kind, name if kind == "PodGroup" else first.metadata.name, first.metadata, pods, index)


def vanished(index: NamespaceIndex, present: set[str]) -> Iterator[Workload]:
    """Kueue deletes an evicted group's pods and then its Workload, which leaves only events."""
    for name, group in index.from_chart.groups.items():
        events = index.events.named("Workload", name)
        of_pods = [newest[0] for pod in group.pods if (newest := index.events.named("Pod", pod))]
        stopped = (event for pod in group.pods for event in index.events.named("Pod", pod) if event.reason == "Stopped")
        told = (stops.by_kueue(None, event.message, event.first_seen) for event in stopped)
        stop = next((each for each in told if each.cause is None), None) or kueue.eviction(None, events)
        if name in present or stop is None:
            continue
        yield Workload(
            kind="PodGroup",
            name=name,
            namespace=index.namespace,
            uids=tuple(event.involved_object.uid for event in of_pods or events[:1]),
            labels=group.labels,
            marks=group.marks,
            outcome=stop.outcome,
            times=Times(ended=stop.at),
            created=min(filter(None, (event.first_seen for event in (*events, *of_pods))), default=index.now),
            leaving=True,
            inferred=True,
        )


class GroupFacts(Facts):
    """No controller replaces its pods, or says that it is over."""

    final, limits_restarts = True, False

    def __init__(self, kind: str, name: str, first: Metadata, pods: list[Pod], index: NamespaceIndex) -> None:
        keys = [*(pod.metadata.uid for pod in pods), *([name] if kind == "PodGroup" else [])]
        # One pod's deletion is not the group's.
        notes = Annotations({key: value for key, value in (first.annotations or {}).items() if key != VANISHED})
        metadata = replace(first, deletion_timestamp=None, annotations=notes)
        super().__init__(index, metadata, index.facts_of(pods), next(filter(None, map(index.queued.get, keys)), None))
        self.kind, self.group, count = kind, name, first.annotation(GROUP_SIZE) or ""
        self._size = int(count) if kind == "PodGroup" and count.isdecimal() else len(pods)
        self._passed = sum(pod.passed for pod in self.pods)
        self.started = min(filter(None, (pod.status.start_time for pod in pods)), default=None)

    @property
    def name(self) -> str:
        return self.group

    @property
    def size(self) -> int:
        return self._size

    @property
    def leaving(self) -> bool:
        return not any(pod.present for pod in self.pods)

    @property
    def uids(self) -> tuple[str, ...]:
        return tuple(pod.pod.metadata.uid for pod in self.pods)

    @property
    def last_activity(self) -> datetime | None:
        admitted = self.queued.status.condition("Admitted") if self.queued else None
        return max(
            filter(None, (super().last_activity, admitted.last_transition_time if admitted else None)), default=None
        )

    @property
    def _stop_arguments(self) -> list[str]:
        """Kueue's finalizer holds a deleted pod for as long as the Workload is there."""
        if self.queued or (self.queue and self.kind == "PodGroup" and not self.index.knows_queues):
            return [f"delete {kueue.RESOURCE} {self.queued.metadata.name if self.queued else self.group}"]
        names = " ".join(pod.name for pod in self.live or self.pods)
        release = f"""patch pod {names} --type=merge -p '{{"metadata":{{"finalizers":null}}}}'"""
        return [*([release] if self.queue else []), f"delete pod {names}"]

    def has_passed(self) -> bool:
        return self._passed >= self._size

    def ending(self) -> Outcome | None:
        pods, left = self.pods, len([pod for pod in self.live if not pod.passed]) + self._passed
        ends_group = any(
            pod.pod.metadata.annotation(RETRIABLE_IN_GROUP) == "false"
            and pod.pod.status.phase == "Failed"
            and not pod.passed
            for pod in pods
        )
        if left >= self._size and not ends_group:
            return None  # any that failed have been replaced
        found = first_failure(pods)
        if found and (
            found.cause in (None, Cause.DISRUPTED) or any(p.pod.status.condition("TerminationTarget") for p in pods)
        ):
            return found
        evicted = kueue.eviction(self.queued, self.index.events.named("Workload", self.group))
        if self.leaving and not evicted:
            gone = all(pod.pod.metadata.vanished for pod in pods)
            return Outcome(State.MISSING if gone else State.CANCELLED, "its pods are being deleted")
        if found and len(pods) >= self._size and found.cause is not Cause.POD_GONE:
            return found
        if evicted:
            return evicted.outcome
        if len(self.live) == len(pods) and not self.index.is_overdue(pods[0].created):
            return Outcome(State.WAITING, f"{len(pods)} of its {self._size} pods exist so far")
        return Outcome(State.FAILED, f"only {left} of its {self._size} pods are left", Cause.POD_GONE)
