"""Reading a live cluster, with as few requests and permissions as the release needs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gitgen.cluster.client import Client, Denied
from gitgen.cluster.objects import EngineObject, Job, Metadata, Object, Pod, PodMetrics
from gitgen.cluster.source import ClusterObjects, Query, Wanted, generated, labels_and_spec, owned_by, type_of
from gitgen.config.schema import Kind
from gitgen.core.errors import Unreachable
from gitgen.core.model import NO_NAMESPACE, QUEUE_LABEL, RETRY_OF_LABEL
from gitgen.system.cache import DailyCache

LOG_LINES, LOG_BYTES = 500, 64 * 1024
_KUEUE = ("kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1")
_ENGINES_OWN = re.compile(r"^/apis/.*/(helmreleases|applications)$")
_MOST_BY_NAME = 20
_ROUTINE_EVENTS = ("Scheduled", "Pulling", "Pulled", "Created", "Started", "Completed")


def _path(version: str, namespace: str, *names: str) -> str:
    group = "api" if version == "v1" else "apis"
    return "/".join(["", group, version, "namespaces", *(quote(name, safe="") for name in (namespace, *names))])


def workload_paths(namespace: str, kinds: tuple[Kind, ...]) -> dict[str, str]:
    paths = {"Job": _path("batch/v1", namespace, "jobs"), "Pod": _path("v1", namespace, "pods")}
    return paths | {k.kind: _path(k.api_version, namespace, k.resource) for k in kinds}


def _needs_events(jobs: list[Job], pods: list[Pod]) -> bool:
    """Events say only why a pod is absent, or has not started."""
    counts = Counter(owner.uid for pod in pods for owner in pod.metadata.owner_references)
    return any(pod.status.phase == "Pending" or pod.metadata.leaving for pod in pods) or any(
        counts[job.metadata.uid] < max(1, job.status.active + job.status.succeeded + job.status.failed) for job in jobs
    )


def _selectors(wanted: Sequence[Wanted]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Lists, since gitgen may not be allowed to get. One asks for a name, a hundred values of a label, or all."""
    values: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    by_name = Counter(each.kind for each in wanted if not each.label)
    whole = [kind for kind, count in by_name.items() if count > _MOST_BY_NAME]
    yield from ((kind, {}) for kind in whole)
    for each in (each for each in wanted if each.kind not in whole):
        if each.label:
            values[each.kind, each.label[0]][each.label[1]] = None
        else:
            yield each.kind, {"fieldSelector": f"metadata.name={each.name}"}
    for (kind, label), found in values.items():
        for start in range(0, len(found), 100):
            yield kind, {"labelSelector": f"{label} in ({','.join(list(found)[start : start + 100])})"}


class LiveCluster:
    def __init__(self, kubeconfig: Path | None, context: str | None, engine_context: str | None = None) -> None:
        self.client = Client(kubeconfig, context)
        self._engine = Client(kubeconfig, engine_context) if engine_context else self.client
        self._lists: dict[str, list[Any]] = {}
        self._listed_at: dict[str, datetime] = {}  # by namespace
        self._specs = DailyCache[Wanted, dict[str, Any]]()  # of those with a uid, whose templates cannot change

    def refresh(self) -> None:
        self._lists, self._listed_at = {}, {}

    def _client_for(self, path: str) -> Client:
        """A hub may hold the HelmReleases or Applications of the cluster that runs the jobs."""
        return self._engine if _ENGINES_OWN.search(path) else self.client

    def _list(self, kind: str, path: str, **query: str) -> list[Any]:
        key = f"{path}{query}"
        if key not in self._lists:
            self._lists[key] = self._client_for(path).list(path, type_of(kind), **query)
        return self._lists[key]

    def _optional(self, kind: str, paths: list[str], **query: str) -> list[Any] | None:
        """From the first API version that is served. Empty if none is, and None if it is forbidden."""
        for path in paths:
            try:
                return self._list(kind, path, **query)
            except Denied as denial:
                if denial.status == 403:
                    return None
        return []

    def _namespace(self, name: str) -> list[Object]:
        if (path := _path("v1", name)) not in self._lists:
            try:
                self._lists[path] = [Object(Metadata(name, uid=self.client.get(path, Object).metadata.uid))]
            except Denied as denial:
                self._lists[path] = [Object(Metadata(name, uid=NO_NAMESPACE))] if denial.status == 404 else []
        return self._lists[path]

    def read(self, query: Query) -> ClusterObjects:
        kind, plural, versions = query.engine.kind, query.engine.plural, query.engine.api_versions
        homes = [_path(version, query.base.namespace, plural) for version in versions]
        paths = workload_paths(query.namespace, query.kinds)
        with ThreadPoolExecutor(4) as pool:
            namespace = pool.submit(self._namespace, query.namespace)
            # The engine first: if it says "applied", the lists that follow hold its workloads.
            # Releases share those lists, so they share the one of retries too.
            base = pool.submit(self._optional, kind, homes, fieldSelector=f"metadata.name={query.base.name}")
            retries = self._optional(kind, homes, labelSelector=RETRY_OF_LABEL)
            releases: list[EngineObject] = [*(base.result() or ()), *(retries or ())]
            found = dict(zip(paths, pool.map(self._list, paths, paths.values()), strict=True))
        if query.everything or query.events or _needs_events(found["Job"], found["Pod"]):
            selector = ",".join(f"reason!={reason}" for reason in _ROUTINE_EVENTS)
            events = self._optional("Event", [_path("v1", query.namespace, "events")], fieldSelector=selector)
            found["Event"] = events or []
        if any(item.metadata.label(QUEUE_LABEL) for name in paths for item in found[name]):
            workloads = self._optional("Workload", [_path(v, query.namespace, "workloads") for v in _KUEUE])
            found |= {} if workloads is None else {"Workload": workloads}
        now = self._listed_at.setdefault(query.namespace, datetime.now(UTC))
        return ClusterObjects(now, {**found, kind: releases, "Namespace": namespace.result()})

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, dict[str, Any]]:
        paths = {kind: [path] for kind, path in workload_paths(query.namespace, query.kinds).items()}
        paths[query.engine.kind] = [
            _path(v, query.base.namespace, query.engine.plural) for v in query.engine.api_versions
        ]

        def fetch(kind: str, selector: dict[str, Any]) -> list[dict[str, Any]]:
            for path in paths.get(kind, ()):
                with suppress(Denied):
                    return [labels_and_spec(kind, item) for item in self._client_for(path).list(path, dict, **selector)]
            return []

        requests = list(_selectors([each for each in wanted if not self._specs.get(each)]))
        with ThreadPoolExecutor(8) as pool:
            items = [item for page in pool.map(lambda request: fetch(*request), requests) for item in page]
        by_name = {(item["kind"], item["metadata"]["name"]): item for item in items}
        found = {each: self._specs.get(each) or by_name.get((each.kind, each.name)) for each in wanted}
        same = {each: item for each, item in found.items() if item and each.uid in (None, item["metadata"]["uid"])}
        for each in (each for each in same if each.uid):
            self._specs.put(each, same[each])
        return same

    def priorities(self, namespace: str) -> ClusterObjects:
        paths = {
            "PriorityClass": ["/apis/scheduling.k8s.io/v1/priorityclasses"],
            "WorkloadPriorityClass": [f"/apis/{version}/workloadpriorityclasses" for version in _KUEUE],
            "ClusterQueue": [f"/apis/{version}/clusterqueues" for version in _KUEUE],
            "LocalQueue": [_path(version, namespace, "localqueues") for version in _KUEUE],
        }
        return ClusterObjects(
            datetime.now(UTC), {kind: self._optional(kind, each) or [] for kind, each in paths.items()}
        )

    def application(self, namespace: str, name: str) -> dict[str, Any] | None:
        try:
            return generated(self._engine.get(_path("argoproj.io/v1alpha1", namespace, "applications", name), dict))
        except Denied as denial:
            if denial.status == 403:
                raise
            return None

    def made_by(self, namespace: str, generator: str) -> list[str]:
        found = self._optional("Application", [_path("argoproj.io/v1alpha1", namespace, "applications")])
        return owned_by(found or [], generator)

    def log(self, namespace: str, pod: str, container: str) -> str | None:
        path = _path("v1", namespace, "pods", pod, "log")
        try:
            # The server cuts the tail at its end, where the error is, so ask for more than is kept.
            text = self.client.get(path, bytes, tries=1, container=container, tailLines=LOG_LINES, limitBytes=2**20)
        except Unreachable:
            return None
        # Whole lines only: part of one may be a secret without the name that would give it away.
        start = text.rfind(b"\n", 0, max(len(text) - LOG_BYTES, 0)) + 1
        return text[start:].decode(errors="replace")

    def metrics(self, namespace: str, selector: str = "") -> list[PodMetrics]:
        path = _path("metrics.k8s.io/v1beta1", namespace, "pods")
        try:
            return self.client.list(path, PodMetrics, labelSelector=selector, tries=1)
        except Unreachable:
            return []

    def access(self, query: Query) -> dict[str, bool]:
        """Whether each thing that gitgen can do without is readable."""
        plural, versions = query.engine.plural, query.engine.api_versions
        paths = {
            "events": _path("v1", query.namespace, "events"),
            plural: _path(versions[0], query.base.namespace, plural),
        }
        readable = dict.fromkeys(paths, True)
        for name, path in paths.items():
            try:
                self._client_for(path).version_of(path)
            except Denied:
                readable[name] = False
        return readable
