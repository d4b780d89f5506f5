"""From what was read to an Observation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from gitgen.cluster import kinds
from gitgen.cluster.engine import LiveRelease
from gitgen.cluster.from_chart import FromChart
from gitgen.cluster.kinds import vanished_groups
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.kinds.pod_groups import POD_GROUP
from gitgen.cluster.metadata import Object
from gitgen.cluster.namespace_index import NamespaceIndex, Settings
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.cluster.unchanged import KeptWorkloads
from gitgen.config.schema import ReleaseConfig
from gitgen.core.durations import parse_duration
from gitgen.core.model import RETRY_OF_LABEL, Observation, Sync, Workload
from gitgen.core.naming import label_value


@dataclass(frozen=True)
class _Inputs:
    """What a namespace's workloads are judged from, besides the chart."""

    now: datetime
    settings: Settings
    objects: dict[str, list[Object]]


@dataclass(frozen=True)
class _Judged:
    """A namespace's workloads, and what the chart said if it had to be asked."""

    workloads: tuple[Workload, ...]
    from_chart: FromChart | None

    def holds_for(self, from_chart: Callable[[], FromChart]) -> bool:
        """Whether another release's chart would make no difference."""
        return self.from_chart is None or self.from_chart == from_chart()


class Observer:
    """Judges workloads. Releases that share a namespace share that work, and so do the rounds of `watch`."""

    def __init__(self) -> None:
        self._last_inputs: _Inputs | None = None
        self._last_judged = _Judged((), None)
        self._kept: dict[str, KeptWorkloads] = defaultdict(KeptWorkloads)  # by namespace

    def observe(
        self,
        cluster_objects: ClusterObjects,
        query: Query,
        config: ReleaseConfig,
        from_chart: Callable[[], FromChart],
    ) -> Observation:
        """Judge every workload in a release's namespace, and read what its engine says.

        `from_chart` may cost a render, so it is called only where the cluster alone cannot tell.
        """
        settings = _settings_of(query, config)
        objects = {kind: list(items) for kind, items in cluster_objects.objects.items() if kind != query.engine.kind}
        inputs = _Inputs(cluster_objects.now, settings, objects)
        if inputs != self._last_inputs or not self._last_judged.holds_for(from_chart):
            self._last_judged = _judge(cluster_objects, settings, from_chart, self._kept[query.namespace])
            self._last_inputs = inputs
        return Observation(
            now=cluster_objects.now,
            workloads=self._last_judged.workloads,
            syncs=_syncs(cluster_objects, query),
            cluster=_namespace_uid(cluster_objects, query.namespace),
        )


def _settings_of(query: Query, config: ReleaseConfig) -> Settings:
    return Settings(
        namespace=query.namespace,
        kinds=tuple(config.known_kinds.values()),
        test_containers=config.scenarios.containers,
        stuck_after=parse_duration(config.policy.stuck_after),
        context=query.context,
        with_details=query.everything,
    )


def _judge(
    cluster_objects: ClusterObjects, settings: Settings, from_chart: Callable[[], FromChart], kept: KeptWorkloads
) -> _Judged:
    chart = None
    index = NamespaceIndex(cluster_objects, settings)
    all_facts = kinds.facts_in(index)
    if _need_the_chart(all_facts, index):
        chart = from_chart()
        index = NamespaceIndex(cluster_objects, settings, chart)
        all_facts = kinds.facts_in(index)
    workloads = kept.judge(all_facts, index)

    present_groups = {workload.name for workload in workloads if workload.kind == POD_GROUP}
    if vanished_groups.are_hinted_at(index, present_groups):
        chart = chart or from_chart()
        workloads += vanished_groups.among(chart.groups, present_groups, index)

    workloads.sort(key=lambda workload: (workload.name, workload.uids))
    return _Judged(tuple(workloads), chart)


def _need_the_chart(all_facts: list[Facts], index: NamespaceIndex) -> bool:
    """Whether a verdict, or the images that a report names, depend on which containers are the chart's own."""
    for facts in all_facts:
        for pod in facts.pods:
            if index.settings.with_details and facts.template is None and len(pod.own_containers) > 1:
                return True
            is_long_in_a_step = pod.phase == "Pending" and pod.working and index.is_overdue(pod.created)
            if is_long_in_a_step or pod.needs_chart:
                return True
    # A podFailurePolicy names the container that failed a pod, even when that has gone.
    failed = [job for job in index.jobs if job.status.end and job.status.end.reason == "PodFailurePolicy"]
    return any(len(job.spec.template.spec.containers) > 1 for job in failed)


def _syncs(cluster_objects: ClusterObjects, query: Query) -> dict[str, Sync]:
    """What the base and each of its retries say of themselves, by name."""
    retry_label = label_value(query.release)
    syncs = {}
    for release in cluster_objects.of(query.engine.kind, LiveRelease, query.base.namespace):
        metadata = release.metadata
        if metadata.name == query.base.name or metadata.label(RETRY_OF_LABEL) == retry_label:
            syncs[metadata.name] = replace(release.sync(), created=metadata.creation_timestamp)
    return syncs


def _namespace_uid(cluster_objects: ClusterObjects, name: str) -> str | None:
    for namespace in cluster_objects.of("Namespace", Object, ""):
        if namespace.metadata.name == name:
            return namespace.metadata.uid or None
    return None
