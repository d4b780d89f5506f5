"""A cluster that `watch` follows: a store of each namespace, and a memory of whatever has been deleted."""

import dataclasses
import math
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from cachetools import TTLCache

from gitgen.cluster import api_paths
from gitgen.cluster.container_logs import LogName
from gitgen.cluster.engine import EngineObject, LiveRelease, Unread
from gitgen.cluster.kept_logs import KeptLogs
from gitgen.cluster.live import LiveCluster
from gitgen.cluster.memory import Memory, with_expired_stops
from gitgen.cluster.metadata import Object
from gitgen.cluster.objects import Event, Pod
from gitgen.cluster.source import ClusterObjects, Query, QuietFor
from gitgen.cluster.store import Store
from gitgen.cluster.streams import News, Watching
from gitgen.cluster.whole_objects import Manifest, ObjectName, Wanted, labels_and_spec, specs_by_name
from gitgen.core.model import Identity

_MOST_SPECS = 10_000
_LONGEST_WATCH_SECONDS = 10
_REPORTS_EVENTS_KEPT_SECONDS = 60


class _Applied(NamedTuple):
    """What an engine says that it has applied of one release."""

    name: str
    revision: str | None
    so_far: frozenset[str] | None


class WatchedCluster:
    """A live cluster as a Source that lists its workloads seldom, and also gives what has been deleted."""

    def __init__(
        self,
        live: LiveCluster,
        changed: threading.Event,
        earlier: ClusterObjects | None = None,
        interval: float = _LONGEST_WATCH_SECONDS,
    ) -> None:
        """`changed` is set whenever there may be news. `earlier` is what a previous `watch` recorded."""
        self.live = live
        seconds = math.ceil(min(interval, _LONGEST_WATCH_SECONDS))
        self._watching = Watching(live=live, seconds=seconds, changed=changed, on_news=self._remember)
        self._closed = threading.Event()
        self._logs = KeptLogs(live.log, self._closed)
        self._earlier = earlier or ClusterObjects(datetime.now(UTC))
        self._stores: dict[str, Store] = {}  # by namespace
        self._read_in_this_round: set[str] = set()  # namespaces
        self._is_fresh = True  # this round's objects are listed
        self._applied: dict[Identity, set[_Applied]] = {}  # by base
        self._memories: dict[str, Memory] = {}  # by path
        self._events: dict[str, list[Event]] = {}  # by namespace
        self._events_for_reports: TTLCache[str, list[Event]] = TTLCache(math.inf, _REPORTS_EVENTS_KEPT_SECONDS)
        self._deleted_specs = specs_by_name(self._earlier.objects.get("Spec", ()))  # of the workloads that have gone

    def close(self) -> None:
        """End the watches."""
        self._closed.set()
        for store in self._stores.values():
            store.close()

    def close_unread(self) -> None:
        """End the watches of each namespace that this round has not read."""
        for namespace in self._stores.keys() - self._read_in_this_round:
            self._stores.pop(namespace).close()

    def next_round(self) -> None:
        """Have the next read take in what the watches have brought."""
        self._read_in_this_round.clear()
        self._forget(afresh=False)

    def refresh(self) -> None:
        self._forget(afresh=True)
        self._logs.try_again()
        self._events_for_reports.clear()

    def _forget(self, *, afresh: bool) -> None:
        self._is_fresh = afresh
        self.live.refresh()
        for store in self._stores.values():
            store.next_round(afresh=afresh)

    def engine_object(self, name: ObjectName) -> EngineObject | Unread:
        return self.live.engine_object(name)

    def generated_release(self, namespace: str, name: str) -> Manifest | None:
        return self.live.generated_release(namespace, name)

    def made_by(self, namespace: str, generator: str) -> list[str]:
        return self.live.made_by(namespace, generator)

    def priorities(self, namespace: str) -> ClusterObjects:
        return self.live.priorities(namespace)

    def log(self, name: LogName) -> str | None:
        return self._logs.get(name)

    def is_quiet(self, question: QuietFor) -> bool | None:
        return self.live.is_quiet(question)

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, Manifest]:
        remembered = {}
        for item in wanted:
            spec = self._deleted_specs.get(item.object_name)
            if spec and item.is_met_by(spec):
                remembered[item] = spec
        # Without a uid, a later object of the same name may be the one that is wanted.
        to_fetch = [item for item in wanted if not (item.uid and item in remembered)]
        return remembered | self.live.specs(query, to_fetch)

    def read(self, query: Query) -> ClusterObjects:
        paths = api_paths.of_workloads(query.namespace, query.kinds)
        self._logs.follow(paths)
        for kind, path in paths.items():
            if path not in self._memories:
                self._memories[path] = Memory(self._earlier.of(kind, Object, query.namespace))
        if self._memories[paths["Pod"]].has_vanished_ones:
            query = dataclasses.replace(query, events=True)
        present = self._read_with_events(query)
        for pod in present.objects["Pod"]:
            self._logs.note(pod)
        objects = dict(present.objects)
        for kind, path in paths.items():
            # Of a kind that may not be listed, nothing is known to have gone.
            if kind not in present.forbidden_kinds:
                objects[kind] = self._memories[path].merge(present.objects[kind], present.now)
        objects["Event"] = self._accumulated_events(query.namespace, objects)
        return dataclasses.replace(present, objects=objects, signatures=self._earlier.signatures)

    def _read_with_events(self, query: Query) -> ClusterObjects:
        """Read a namespace. Its events are listed each time only if a verdict needs them, and not just a report."""
        recent = self._events_for_reports.get(query.namespace) if query.everything else None
        present = self._read_what_is_there(query if recent is None else dataclasses.replace(query, everything=False))
        if "Event" in present.objects:
            self._events_for_reports[query.namespace] = present.objects["Event"]
        elif recent is not None:
            present.objects["Event"] = recent
        return present

    def _read_what_is_there(self, query: Query) -> ClusterObjects:
        if query.namespace not in self._stores:
            self._stores[query.namespace] = Store(self._watching)
        store = self._stores[query.namespace]
        self._read_in_this_round.add(query.namespace)
        present = self.live.read_with(query, store.read)
        if self._note_what_is_applied(query, present) and not self._is_fresh:
            # A workload that a stream has yet to bring would count as missing.
            self.refresh()
            present = self.live.read_with(query, store.read)
        return dataclasses.replace(present, current_at=store.current_at)

    def _note_what_is_applied(self, query: Query, present: ClusterObjects) -> bool:
        """Say whether the engine has applied something since the last read."""
        applied = set()
        for release in present.of(query.engine.kind, LiveRelease, query.base.namespace):
            sync = release.sync()
            if sync.applied or sync.applied_so_far:
                applied.add(_Applied(release.metadata.name, sync.revision, sync.applied_so_far))
        before = self._applied.get(query.base, applied)
        self._applied[query.base] = applied
        return not applied <= before

    def _accumulated_events(self, namespace: str, objects: dict[str, list[Any]]) -> list[Event]:
        earlier = self._events.get(namespace, self._earlier.of("Event", Event, namespace))
        known_uids = {item.metadata.uid for item in objects["Job"] + objects["Pod"]}
        self._events[namespace] = with_expired_stops(objects.get("Event", []), earlier, known_uids)
        return self._events[namespace]

    def _remember(self, path: str, news: News, whole: msgspec.Raw) -> None:
        """Keep what the store does not: what has been deleted, and in which order a pod's changes came."""
        item = news.item
        if news.has_gone or isinstance(item, Pod) or item.metadata.deletion_timestamp:
            self._memories[path].note(item, has_gone=news.has_gone)
        if news.has_gone:
            self._keep_spec(news.kind, msgspec.json.decode(whole))
        elif isinstance(item, Pod):
            self._logs.note(item)

    def _keep_spec(self, kind: str, manifest: Manifest) -> None:
        """Remember the spec of a deleted object, if it was a workload and not a part of one."""
        metadata = manifest["metadata"]
        if any(owner.get("controller") for owner in metadata.get("ownerReferences", ())):
            return
        self._deleted_specs[ObjectName(kind, metadata["namespace"], metadata["name"])] = labels_and_spec(kind, manifest)
        if len(self._deleted_specs) > _MOST_SPECS:
            oldest = next(iter(self._deleted_specs))
            del self._deleted_specs[oldest]
