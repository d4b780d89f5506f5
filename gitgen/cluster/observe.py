"""From what was read to an Observation."""

from collections.abc import Callable
from typing import Any

from gitgen.cluster import jobs, owners, pod_groups
from gitgen.cluster.engine import LiveRelease
from gitgen.cluster.events import Events
from gitgen.cluster.evidence import judged
from gitgen.cluster.metadata import Object
from gitgen.cluster.namespace_index import FromChart, NamespaceIndex
from gitgen.cluster.objects import Event
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.config.schema import ReleaseConfig
from gitgen.core.model import RETRY_OF_LABEL, Observation, Workload
from gitgen.core.naming import label_value

READERS = (jobs.read, pod_groups.read, owners.read)


class Observer:
    """Releases that share a namespace share the judging of its workloads. Only the last one is kept."""

    def __init__(self) -> None:
        self._last: tuple[object, tuple[Workload, ...], bool] = None, (), False

    def observe(
        self,
        contents: ClusterObjects,
        query: Query,
        config: ReleaseConfig,
        from_chart: Callable[..., Any],
        known: FromChart | None = None,  # FORWARD
    ) -> Observation:
        if known is not None:
            return self._observe(contents, query, config, known)
        first = self._observe(contents, query, config, FromChart())
        if first.needs_render or Events(contents.of("Event", Event, query.namespace), []).show_a_stop_by_kueue:
            return self._observe(contents, query, config, from_chart())
        return first

    def _observe(
        self, contents: ClusterObjects, query: Query, config: ReleaseConfig, from_chart: FromChart
    ) -> Observation:
        objects = {kind: list(items) for kind, items in contents.objects.items() if kind != query.engine.kind}
        settings = config.known_kinds, config.scenarios.containers, config.policy.stuck_after
        inputs = contents.now, query.namespace, query.everything, query.context, settings, from_chart, objects
        if self._last[0] != inputs:
            index = NamespaceIndex(contents, query, config, from_chart)
            self._last = inputs, _workloads(index), index.needs_render
        base, (_, workloads, needs_render) = query.base, self._last
        syncs = {
            item.metadata.name: item.sync()
            for item in contents.of(query.engine.kind, LiveRelease, base.namespace)
            if item.metadata.name == base.name or item.metadata.label(RETRY_OF_LABEL) == label_value(query.release)
        }
        namespaces = (each for each in contents.of("Namespace", Object, "") if each.metadata.name == query.namespace)
        cluster = next((each.metadata.uid or None for each in namespaces), None)
        return Observation(contents.now, workloads, syncs, cluster, needs_render)


def _workloads(index: NamespaceIndex) -> tuple[Workload, ...]:
    workloads = [workload for read in READERS for facts in read(index) if (workload := judged(facts))]
    workloads += pod_groups.vanished(index, {workload.name for workload in workloads if workload.kind == "PodGroup"})
    return tuple(sorted(workloads, key=lambda workload: (workload.name, workload.uids)))
