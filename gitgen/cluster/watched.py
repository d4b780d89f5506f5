"""A cluster with a memory: watches keep the last state of whatever is deleted.

Verdicts always rest on a fresh list. The watches only say when to list again and what has
happened in between, so a broken watch can cost evidence but never gives a stale verdict.
"""

import dataclasses
import logging
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from gitgen.cluster import api_paths
from gitgen.cluster.client import Denied, Expired, ListMeta
from gitgen.cluster.container_logs import LogName
from gitgen.cluster.engine import EngineObject, Unread
from gitgen.cluster.kept_logs import KeptLogs
from gitgen.cluster.live import LiveCluster
from gitgen.cluster.memory import Memory, with_expired_stops
from gitgen.cluster.metadata import Object
from gitgen.cluster.objects import Event, Pod
from gitgen.cluster.quiet_logs import QuietFor
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.cluster.whole_objects import Manifest, ObjectName, Wanted, labels_and_spec, specs_by_name
from gitgen.core.errors import GitgenError

log = logging.getLogger(__name__)
_MOST_SPECS = 10_000
_SHORTEST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30


class _Notice(msgspec.Struct):
    """One line of a watch."""

    type: str
    object: msgspec.Raw


class _Versioned(msgspec.Struct):
    """Any object, for its resource version."""

    metadata: ListMeta


class WatchedCluster:
    """A live cluster as a Source that also gives what has been deleted."""

    def __init__(self, live: LiveCluster, changed: threading.Event, earlier: ClusterObjects | None = None) -> None:
        """`changed` is set whenever there may be news. `earlier` is what a previous `watch` recorded."""
        self.live = live
        self._changed = changed
        self._closed = threading.Event()
        self._logs = KeptLogs(live.log, self._closed)
        self._earlier = earlier or ClusterObjects(datetime.now(UTC))
        self._memories: dict[str, Memory] = {}  # by path
        self._events: dict[str, list[Event]] = {}  # by namespace
        self._deleted_specs = specs_by_name(self._earlier.objects.get("Spec", ()))  # of the workloads that have gone

    def close(self) -> None:
        """End the watches."""
        self._closed.set()

    def refresh(self) -> None:
        self.live.refresh()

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
                self._start_watch(kind, path, query)
        if self._memories[paths["Pod"]].has_vanished_ones:
            query = dataclasses.replace(query, events=True)
        fresh = self.live.read(query)
        for pod in fresh.objects["Pod"]:
            self._logs.note(pod)
        objects = dict(fresh.objects)
        for kind, path in paths.items():
            if path in self._memories:
                objects[kind] = self._memories[path].merge(fresh.objects[kind], fresh.now)
        objects["Event"] = self._accumulated_events(query.namespace, objects)
        return dataclasses.replace(fresh, objects=objects, signatures=self._earlier.signatures)

    def _accumulated_events(self, namespace: str, objects: dict[str, list[Any]]) -> list[Event]:
        earlier = self._events.get(namespace, self._earlier.of("Event", Event, namespace))
        known_uids = {item.metadata.uid for item in objects["Job"] + objects["Pod"]}
        self._events[namespace] = with_expired_stops(objects.get("Event", []), earlier, known_uids)
        return self._events[namespace]

    def _start_watch(self, kind: str, path: str, query: Query) -> None:
        try:
            version = self.live.client.version_of(path)
        except Denied:
            if query.can_do_without(kind):
                return
            raise
        self._memories[path] = Memory(self._earlier.of(kind, Object, query.namespace))
        threading.Thread(target=self._follow, args=(kind, path, version), daemon=True).start()

    def _follow(self, kind: str, path: str, version: str) -> None:
        """Watch one path until `close`, and start again whenever the watch ends."""
        pause = _SHORTEST_PAUSE_SECONDS
        while not self._closed.is_set():
            try:
                version = version or self.live.client.version_of(path)
                for line in self.live.client.watch(path, version):
                    notice = msgspec.json.decode(line, type=_Notice)
                    if notice.type == "ERROR" or self._closed.is_set():
                        raise Expired("the server ended the watch")
                    version = msgspec.json.decode(notice.object, type=_Versioned).metadata.resource_version
                    pause = _SHORTEST_PAUSE_SECONDS
                    self._take_notice(kind, path, notice, line)
            except (GitgenError, msgspec.DecodeError) as error:
                log.debug("watching %s again: %s", path, error)
                if isinstance(error, Expired):
                    version = ""
                self._changed.set()
            self._closed.wait(pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    def _take_notice(self, kind: str, path: str, notice: _Notice, line: bytes) -> None:
        has_gone = notice.type == "DELETED"
        # The next list brings all else, but not deletions, nor in which order a pod's changes came.
        is_of_a_pod = kind == "Pod" and notice.type != "BOOKMARK"
        if has_gone or is_of_a_pod or b'"deletionTimestamp"' in line:
            item = self.live.decoder.from_json(kind, notice.object)
            self._memories[path].note(item, has_gone=has_gone)
            if isinstance(item, Pod) and not has_gone:
                self._logs.note(item)
        if has_gone:
            self._keep_spec(kind, msgspec.json.decode(notice.object))
        if notice.type != "BOOKMARK":
            self._changed.set()

    def _keep_spec(self, kind: str, manifest: Manifest) -> None:
        """Remember the spec of a deleted object, if it was a workload and not a part of one."""
        metadata = manifest["metadata"]
        if any(owner.get("controller") for owner in metadata.get("ownerReferences", ())):
            return
        self._deleted_specs[ObjectName(kind, metadata["namespace"], metadata["name"])] = labels_and_spec(kind, manifest)
        if len(self._deleted_specs) > _MOST_SPECS:
            oldest = next(iter(self._deleted_specs))
            del self._deleted_specs[oldest]
