"""One reading of a cluster, and the few further things that can be fetched about it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from gitgen.assess.endings import Endings, JobText
from gitgen.cluster.engine import EngineObject, LiveRelease, Unread
from gitgen.cluster.source import ClusterObjects, Query, Source
from gitgen.cluster.whole_objects import ObjectName, Wanted
from gitgen.config.schema import ReleaseConfig
from gitgen.core.model import Workload
from gitgen.core.paths import children
from gitgen.core.records import Retried
from gitgen.core.verdicts import Judgement, Verdict, decisive_attempts
from gitgen.manifests.model import Document
from gitgen.workspace.logs import Logs

_WHAT_RUNS = ("image", "script", "entrypoint", "workflowTemplateRef")  # an operator may choose the image


@dataclass(frozen=True)
class ClusterReading:
    """What was listed for one release. No verdict needs logs or whole specs, so those are fetched on request."""

    source: Source
    query: Query
    objects: ClusterObjects
    log_cache: Logs
    config: ReleaseConfig
    release_names: Sequence[str]  # of the base's HelmRelease or Application and its retries', as far as they were seen

    def logs(self, verdicts: Sequence[Verdict]) -> dict[str, str]:
        """By scenario, the log of the container that decided each verdict, not yet redacted."""
        return self.log_cache.of(self.source, verdicts) if verdicts else {}

    @property
    def endings(self) -> Endings:
        return Endings(self.query.namespace, self.logs, self.config.policy.log_lines, self.objects.signatures)

    def endings_to_publish(self, verdicts: Sequence[Verdict]) -> dict[str, Retried]:
        """By scenario, how each attempt ended, as a record may hold it."""
        return self.endings.of(verdicts, JobText.PUBLISHED)

    def priorities(self) -> ClusterObjects:
        """The priority classes and Kueue's queues, as far as they can be read."""
        return self.source.priorities(self.query.namespace)

    def failed_specs(self, verdicts: Iterable[Verdict], *, with_failed_pods: bool = False) -> dict[str, list[Document]]:
        """By scenario, the whole specs of its workloads. One that is gone, or known only in part, is left out."""
        wanted_of: dict[str, list[Wanted]] = {}
        all_wanted = []
        for verdict in verdicts:
            wanted = []
            for workload in verdict.workloads:
                wanted += self._objects_of(workload)
            if with_failed_pods and verdict.workload and verdict.outcome.pod:
                wanted.append(Wanted("Pod", verdict.workload.namespace, verdict.outcome.pod))
            wanted_of[verdict.name] = wanted
            all_wanted += wanted

        whole = self._whole_specs(all_wanted)
        specs = {}
        for name, wanted in wanted_of.items():
            if own_specs := [whole[item] for item in wanted if item in whole]:
                specs[name] = own_specs
        return specs

    def base_specs(self, judgement: Judgement, scenarios: Collection[str]) -> dict[str, list[Document]]:
        """As `failed_specs`, for the base's own workloads of these scenarios, whatever has become of them."""
        wanted = set(scenarios)
        attempts = decisive_attempts(judgement) if wanted else []
        return self.failed_specs(attempt for attempt in attempts if attempt.attempt == 0 and attempt.name in wanted)

    def live_releases(self) -> dict[str, Document]:
        """By name, the base's HelmRelease or Application and those of its retries, where they can be read."""
        wanted = [Wanted(self.query.engine.kind, self.query.base.namespace, name) for name in self.release_names]
        fetched = self.source.specs(self.query, wanted)
        return {item.name: manifest for item, manifest in fetched.items() if manifest["spec"]}

    def engine_object(self, name: ObjectName) -> EngineObject | Unread:
        """One of the engine's objects. A release is as it was listed, so that it agrees with the workloads."""
        for item in self.objects.of(name.kind, LiveRelease, name.namespace):
            if isinstance(item, LiveRelease) and item.metadata.name == name.name:
                return item
        return self.source.engine_object(name)

    def engine_objects(self, *also: ObjectName) -> dict[ObjectName, EngineObject | Unread]:
        """The base, its retries and these objects, with all of the engine's objects on which they depend."""
        found: dict[ObjectName, EngineObject | Unread] = {}
        pending = [ObjectName(self.query.engine.kind, self.query.base.namespace, name) for name in self.release_names]
        pending += also
        while pending:
            name = pending.pop()
            if name not in found:
                item = found[name] = self.engine_object(name)
                pending += item.links if isinstance(item, EngineObject) else ()
        return found

    def _whole_specs(self, all_wanted: Sequence[Wanted]) -> dict[Wanted, Document]:
        fetched = {}
        for namespace in {wanted.namespace for wanted in all_wanted}:
            in_namespace = [wanted for wanted in all_wanted if wanted.namespace == namespace]
            fetched.update(self.source.specs(replace(self.query, namespace=namespace), in_namespace))
        # An older snapshot holds a spec only in part, and then without its images.
        return {wanted: spec for wanted, spec in fetched.items() if _names_what_runs(spec)}

    def _objects_of(self, workload: Workload) -> list[Wanted]:
        """The objects that a workload consists of, with its scenario's label so that many can be listed at once."""
        label = self.config.scenarios.naming_label
        selector = (label, workload.labels[label]) if label and label in workload.labels else None
        if workload.kind == "PodGroup":
            return [Wanted("Pod", workload.namespace, pod, label=selector) for pod in workload.pods]
        kind = workload.full_kind or workload.kind
        return [Wanted(kind, workload.namespace, workload.name, workload.uids[0], selector)]


def _names_what_runs(tree: object) -> bool:
    return any(key in _WHAT_RUNS or _names_what_runs(child) for key, child in children(tree))
