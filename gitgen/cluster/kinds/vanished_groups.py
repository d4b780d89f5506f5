"""Pod groups of which only events are left. Kueue deletes an evicted group's pods, and then its Workload."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from gitgen.cluster import kueue, stops
from gitgen.cluster.events import Events
from gitgen.cluster.from_chart import ExpectedGroup
from gitgen.cluster.kinds.pod_groups import POD_GROUP, group_name_of
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Owner
from gitgen.cluster.stops import Stop
from gitgen.cluster.times import earliest
from gitgen.core.model import Times, Workload


def are_hinted_at(index: NamespaceIndex, present: Collection[str]) -> bool:
    """Whether events tell of a stop by Kueue that is of nothing still there, and so may be a vanished group's.

    `present` names the groups that are there.
    """
    present_pods = {pod.metadata.name for pod in index.bare_pods if group_name_of(pod) in present}
    for name, events in index.events.by_name("Pod").items():
        if name not in present_pods and any(event.reason == "Stopped" for event in events):
            return True
    for name, events in index.events.by_name("Workload").items():
        is_explained = name in present or _stands_for_another_kind(index.queued.get(name))
        if not is_explained and kueue.eviction_in_events(events):
            return True
    return False


def _stands_for_another_kind(queued: Owner | None) -> bool:
    """Whether a Workload is that of a Job or a custom resource. A group's is owned by its pods."""
    return queued is not None and any(owner.kind != "Pod" for owner in queued.metadata.owner_references)


def among(expected: Mapping[str, ExpectedGroup], present: Collection[str], index: NamespaceIndex) -> Iterator[Workload]:
    """A workload for each group of the chart that is not there, and whose stop events tell of."""
    for name, group in expected.items():
        if name in present:
            continue
        events = index.events.named("Workload", name)
        stop = _stop_by_a_person(group.pods, index.events) or kueue.eviction_in_events(events)
        if stop:
            yield _inferred(name, group, stop, index)


def _stop_by_a_person(pod_names: Sequence[str], events: Events) -> Stop | None:
    for name in pod_names:
        for event in events.named("Pod", name):
            if event.reason != "Stopped":
                continue
            stop = stops.by_kueue(None, event.message, event.first_seen)
            if stop.is_by_a_person:
                return stop
    return None


def _inferred(name: str, group: ExpectedGroup, stop: Stop, index: NamespaceIndex) -> Workload:
    of_workload = index.events.named("Workload", name)
    of_pods = [index.events.named("Pod", pod) for pod in group.pods]
    newest_of_each_pod = [events[0] for events in of_pods if events]
    identifying = newest_of_each_pod or of_workload[:1]
    first_heard_of = earliest(event.first_seen for event in (*of_workload, *newest_of_each_pod))
    return Workload(
        kind=POD_GROUP,
        name=name,
        namespace=index.settings.namespace,
        uids=tuple(event.involved_object.uid for event in identifying),
        labels=group.labels,
        marks=group.marks,
        outcome=stop.outcome,
        times=Times(ended=stop.at),
        created=first_heard_of or index.now,
        leaving=True,
        inferred=True,
    )
