"""Reading a live cluster, with as few requests and permissions as the release needs."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from http import HTTPStatus
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from cachetools import TTLCache

from gitgen.cluster import api_paths, quiet_nodes
from gitgen.cluster.client import Client, Denied, Page
from gitgen.cluster.container_logs import LogName, log_or_none
from gitgen.cluster.decoding import Decoder
from gitgen.cluster.engine import EngineObject, EngineResource, Engines, Unread
from gitgen.cluster.kills import kills_in
from gitgen.cluster.listings import Listing, listings_for
from gitgen.cluster.metadata import Metadata, Object
from gitgen.cluster.objects import MULTIKUEUE, Event, Job, Node, Pod, PodMetrics
from gitgen.cluster.quiet_logs import QuietLogs
from gitgen.cluster.source import ClusterObjects, Query, QuietFor, names_owned_by
from gitgen.cluster.whole_objects import Manifest, ObjectName, Wanted, as_in_git, labels_and_spec
from gitgen.core.errors import Unreachable
from gitgen.core.model import NO_NAMESPACE, QUEUE_LABEL, RETRY_OF_LABEL

log = logging.getLogger(__name__)
LOG_LINES = 500
LOG_BYTES = 64 * 1024
# The server cuts the tail at its end, where the error is, so ask for more than is kept.
_LOG_BYTES_ASKED = 2**20
_MOST_NODES_BY_NAME = 10  # for more, one list of all is quicker
_SPEC_KEPT_SECONDS = 24 * 60 * 60
_LONGEST_LIFE_OF_AN_EVENT = timedelta(days=1)  # it is an hour, unless the API server is told otherwise
_ROUTINE_EVENTS = ("Scheduled", "Pulling", "Pulled", "Created", "Started", "Completed")
# Given paths by kind, it gives the objects of each kind, or why they cannot be listed.
WorkloadsAt = Callable[[Mapping[str, str]], Mapping[str, list[Any] | Denied]]


class LiveCluster:
    """A cluster as a Source. Each list is read once, until `refresh`, so releases in one namespace share it."""

    def __init__(
        self,
        kubeconfig: Path | None,
        context: str | None,
        engine_context: str | None = None,
        *,
        engines: Sequence[EngineResource],
    ) -> None:
        """`engine_context` names the hub: another cluster, which holds the releases of the one that runs the jobs."""
        self._engines = Engines(tuple(engines))
        self.decoder = Decoder(self._engines)
        self.client = Client(kubeconfig, context, self.decoder.keep_annotations)
        self._hub = self.client
        if engine_context:
            self._hub = Client(kubeconfig, engine_context, self.decoder.keep_annotations)
        self._lists: dict[str, list[Any]] = {}  # by path and selectors
        self._listed_at: dict[str, datetime] = {}  # by namespace
        # Only of objects with a uid, whose templates cannot change.
        self._specs: TTLCache[Wanted, Manifest] = TTLCache(maxsize=math.inf, ttl=_SPEC_KEPT_SECONDS)
        self._specs_lock = threading.Lock()
        self._quiet_logs = QuietLogs(self.client)
        self._warnings: set[str] = set()

    def refresh(self) -> None:
        self._lists = {}
        self._listed_at = {}

    def read(self, query: Query) -> ClusterObjects:
        return self.read_with(query, self._list_each)

    def read_with(self, query: Query, workloads_at: WorkloadsAt) -> ClusterObjects:
        """Read all but the workloads and pods, which the given function has."""
        with ThreadPoolExecutor(2) as pool:
            namespace = pool.submit(self._namespace, query.namespace)
            # The engine first: if it says "applied", the lists that follow hold its workloads.
            releases = self._releases(query, pool)
            listed = workloads_at(api_paths.of_workloads(query.namespace, query.kinds))
        workloads = {kind: _unless_denied(query, kind, items) for kind, items in listed.items()}
        objects = dict(workloads)
        # Events last: then they tell of every pod that the lists lack.
        needs_events = query.everything or query.events or _needs_events(workloads["Job"], workloads["Pod"])
        if needs_events or self._has_killed_one(query.namespace, workloads["Pod"]):
            objects["Event"] = self._events(query.namespace)
        if any(item.metadata.label(QUEUE_LABEL) for item in chain.from_iterable(workloads.values())):
            queued = self._list_if_allowed("Workload", api_paths.of_kueue_workloads(query.namespace))
            if queued is not None:
                objects["Workload"] = queued
        objects[query.engine.kind] = releases
        objects["Namespace"] = namespace.result()
        now = self._listed_at.setdefault(query.namespace, datetime.now(UTC))
        if in_doubt := quiet_nodes.in_doubt(workloads["Pod"], now - query.stuck_after):
            objects["Node"] = self._nodes(in_doubt)
        return ClusterObjects(now, objects, engines=self._engines, forbidden_kinds=_forbidden_in(listed))

    def _releases(self, query: Query, pool: ThreadPoolExecutor) -> list[Object]:
        """The base, and every retry beside it. Releases share the lists of workloads, so they share that one too."""
        kind = query.engine.kind
        paths = api_paths.of_engine_kind(query.engine, query.base.namespace)
        base = pool.submit(self._list_if_allowed, kind, paths, fieldSelector=f"metadata.name={query.base.name}")
        retries = self._list_if_allowed(kind, paths, labelSelector=RETRY_OF_LABEL)
        return (base.result() or []) + (retries or [])

    def _list_each(self, paths: Mapping[str, str]) -> dict[str, list[Any] | Denied]:
        def list_one(kind: str) -> list[Any] | Denied:
            try:
                return self._list(kind, paths[kind])
            except Denied as denial:
                return denial

        with ThreadPoolExecutor(4) as pool:
            return dict(zip(paths, pool.map(list_one, paths), strict=True))

    def _events(self, namespace: str) -> list[Event]:
        selector = ",".join(f"reason!={reason}" for reason in _ROUTINE_EVENTS)
        return self._selected_events(namespace, selector)

    def _has_killed_one(self, namespace: str, pods: Sequence[Pod]) -> bool:
        """Whether the kubelet stopped a container that has ended. A pod's status may hold no sign of that."""
        ends = _recent_ends(pods)
        if not ends:
            return False
        kills = kills_in(self._selected_events(namespace, "reason=Killing"))
        return any((kill.event.involved_object.name, kill.container) in ends for kill in kills)

    def _selected_events(self, namespace: str, selector: str) -> list[Event]:
        events = self._list_if_allowed("Event", [api_paths.of_events(namespace)], fieldSelector=selector)
        if events is None:
            warning = f"cannot list the events in {namespace}, so a test that was told to stop may show as passed"
            self.warn_once(warning)
        return events or []

    def _nodes(self, names: Collection[str]) -> list[Node]:
        """These nodes, or none if they may not be read."""
        selectors = [f"metadata.name={name}" for name in sorted(names)] if len(names) <= _MOST_NODES_BY_NAME else [""]
        nodes = []
        for selector in selectors:
            listed = self._list_if_allowed("Node", [api_paths.NODES], fieldSelector=selector)
            if listed is None:
                self.warn_once("cannot list the nodes, so a pod in an init step on a dead node may show as running")
                return []
            nodes += [node for node in listed if node.metadata.name in names]
        return nodes

    def warn_once(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            log.warning("%s", warning)

    def _namespace(self, name: str) -> list[Object]:
        """The namespace, with only its uid. The list is empty if it may not be read."""
        path = api_paths.in_namespace("v1", name)
        if path not in self._lists:
            uid = self._namespace_uid(path)
            self._lists[path] = [] if uid is None else [Object(Metadata(name, uid=uid))]
        return self._lists[path]

    def _namespace_uid(self, path: str) -> str | None:
        try:
            return self.client.get(path, Object).metadata.uid
        except Denied as denial:
            return NO_NAMESPACE if denial.status == HTTPStatus.NOT_FOUND else None

    def _client_for(self, kind: str) -> Client:
        return self._hub if kind in self._engines.kinds else self.client

    def _list(self, kind: str, path: str, **selectors: str) -> list[Any]:
        key = f"{path}{selectors}"
        if key not in self._lists:
            self._lists[key] = self._client_for(kind).list(path, self.decoder.shape_of(kind), **selectors)
        return self._lists[key]

    def _list_if_allowed(self, kind: str, paths: Sequence[str], **selectors: str) -> list[Any] | None:
        """List from the first API version that is served. Empty if none is, and None if it is forbidden."""
        for path in paths:
            try:
                return self._list(kind, path, **selectors)
            except Denied as denial:
                if denial.status == HTTPStatus.FORBIDDEN:
                    return None
        return []

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, Manifest]:
        with self._specs_lock:
            cached = {item: self._specs.get(item) for item in wanted}
        fetched = self._fetch_specs(query, [item for item in wanted if not cached[item]])
        specs = {}
        for item in wanted:
            spec = cached[item] or fetched.get((item.kind, item.name))
            if spec and item.is_met_by(spec):
                specs[item] = spec
        with self._specs_lock:
            # Storing a spec again renews it, so one that is still asked for outlives its object.
            self._specs.update({item: spec for item, spec in specs.items() if item.uid})
        return specs

    def _fetch_specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[tuple[str, str], Manifest]:
        """The specs of these objects and perhaps of more, by kind and name."""
        paths = {kind: [path] for kind, path in api_paths.of_workloads(query.namespace, query.kinds).items()}
        paths[query.engine.kind] = api_paths.of_engine_kind(query.engine, query.base.namespace)
        with ThreadPoolExecutor(8) as pool:
            lists = pool.map(partial(self._list_specs, paths), listings_for(wanted))
            return {(spec["kind"], spec["metadata"]["name"]): spec for spec in chain.from_iterable(lists)}

    def _list_specs(self, paths: dict[str, list[str]], listing: Listing) -> list[Manifest]:
        client = self._client_for(listing.kind)
        for path in paths.get(listing.kind, ()):
            with suppress(Denied):
                manifests = client.list(
                    path, dict, fieldSelector=listing.field_selector, labelSelector=listing.label_selector
                )
                return [labels_and_spec(listing.kind, manifest) for manifest in manifests]
        return []

    def priorities(self, namespace: str) -> ClusterObjects:
        objects = {}
        for kind, paths in api_paths.of_priorities(namespace).items():
            objects[kind] = self._list_if_allowed(kind, paths) or []
        return ClusterObjects(datetime.now(UTC), objects, engines=self._engines)

    def engine_object(self, name: ObjectName) -> EngineObject | Unread:
        kind = self._engines.kinds.get(name.kind)
        if kind is None:
            return Unread.ABSENT
        paths = api_paths.of_engine_kind(kind, name.namespace)
        listed = self._list_if_allowed(name.kind, paths, fieldSelector=f"metadata.name={name.name}")
        if listed is None:
            return Unread.FORBIDDEN
        return listed[0] if listed else Unread.ABSENT

    def generated_release(self, namespace: str, name: str) -> Manifest | None:
        for engine in self._engines.with_generators:
            path = api_paths.in_namespace(engine.api_versions[0], namespace, engine.plural, name)
            try:
                return as_in_git(engine.kind, self._hub.get(path, dict))
            except Denied as denial:
                if denial.status == HTTPStatus.FORBIDDEN:
                    raise
        return None

    def made_by(self, namespace: str, generator: str) -> list[str]:
        releases = []
        for engine in self._engines.with_generators:
            releases += self._list_if_allowed(engine.kind, api_paths.of_engine_kind(engine, namespace)) or []
        return names_owned_by(releases, generator)

    def log(self, name: LogName) -> str | None:
        path = api_paths.in_namespace("v1", name.namespace, "pods", name.pod, "log")
        which = {"container": name.container, "previous": "true" if name.is_previous else ""}
        try:
            text = self.client.get(path, bytes, tries=1, tailLines=LOG_LINES, limitBytes=_LOG_BYTES_ASKED, **which)
        except Unreachable:
            return None
        # Whole lines only: part of one may be a secret without the name that would give it away.
        excess = max(len(text) - LOG_BYTES, 0)
        start = text.rfind(b"\n", 0, excess) + 1
        return log_or_none(text[start:].decode(errors="replace"))

    def is_quiet(self, question: QuietFor) -> bool | None:
        return self._quiet_logs.is_quiet(question)

    def metrics(self, namespace: str, selector: str = "") -> list[PodMetrics]:
        """What the pods use now, or nothing if the metrics API cannot be read."""
        path = api_paths.in_namespace("metrics.k8s.io/v1beta1", namespace, "pods")
        try:
            return self.client.list(path, PodMetrics, labelSelector=selector, tries=1)
        except Unreachable:
            return []

    def access(self, query: Query) -> dict[str, bool]:
        """Whether each thing that gitgen can do without is readable."""
        newest_path, *_ = api_paths.of_engine_kind(query.engine, query.base.namespace)
        return {
            "events": _can_list(self.client, api_paths.of_events(query.namespace)),
            query.engine.plural: _can_list(self._hub, newest_path),
        }


def _unless_denied(query: Query, kind: str, items: list[Any] | Denied) -> list[Any]:
    """The objects of a kind. That they cannot be listed is an error, unless the query can do without them."""
    if not isinstance(items, Denied):
        return items
    if query.can_do_without(kind):
        return []
    raise items.with_traceback(None)


def _forbidden_in(listed: Mapping[str, list[Any] | Denied]) -> frozenset[str]:
    denials = {kind: items for kind, items in listed.items() if isinstance(items, Denied)}
    return frozenset(kind for kind, denial in denials.items() if denial.status == HTTPStatus.FORBIDDEN)


def _can_list(client: Client, path: str) -> bool:
    try:
        client.get(path, Page[msgspec.Raw], limit=1)
    except Denied:
        return False
    return True


def _recent_ends(pods: Sequence[Pod]) -> set[tuple[str, str]]:
    """The pod and the name of each container that ended so recently that its events may still be there."""
    since = datetime.now(UTC) - _LONGEST_LIFE_OF_AN_EVENT
    ends = set()
    for pod in pods:
        for status in pod.status.container_statuses:
            end = status.ending
            # Running out of memory needs no other explanation.
            if end and end.reason != "OOMKilled" and (end.finished_at or since) >= since:
                ends.add((pod.metadata.name, status.name))
    return ends


def _needs_events(jobs: Sequence[Job], pods: Sequence[Pod]) -> bool:
    """Whether a pod is absent, leaving or not started, which only events can explain."""
    if any(pod.status.phase == "Pending" or pod.metadata.leaving for pod in pods):
        return True
    pods_by_owner = Counter(owner.uid for pod in pods for owner in pod.metadata.owner_references)
    for job in jobs:
        if job.spec.managed_by == MULTIKUEUE:
            continue  # its pods are on another cluster
        counted = job.status.active + job.status.succeeded + job.status.failed
        if pods_by_owner[job.metadata.uid] < max(1, counted):
            return True
    return False
