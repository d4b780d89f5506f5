"""A cluster with a memory: watches keep the last state of whatever is deleted.

Verdicts always rest on a fresh list. The watches only say when to list again and what has
vanished since, so a broken watch can cost evidence but never gives a stale verdict.
"""

import dataclasses
import logging
import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from gitgen.cluster.client import Expired, ListMeta
from gitgen.cluster.live import LiveCluster, workload_paths
from gitgen.cluster.objects import Object
from gitgen.cluster.snapshots import kept_specs
from gitgen.cluster.source import ClusterObjects, Query, Wanted, labels_and_spec, type_of
from gitgen.core.errors import GitgenError

log = logging.getLogger(__name__)
_LONGEST_MEMORY = timedelta(days=30)
_MOST_REMEMBERED = 100_000
_MOST_SPECS = 10_000


class _Notice(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Versioned(msgspec.Struct):
    metadata: ListMeta


def _vanished(item: Object) -> Object:
    if item.metadata.annotations.vanished:
        return item
    notes = replace(item.metadata.annotations, vanished=datetime.now(UTC))
    return replace(item, metadata=replace(item.metadata, annotations=notes))


class WatchedCluster:
    def __init__(self, live: LiveCluster, changed: threading.Event, earlier: ClusterObjects | None = None) -> None:
        self.live, self._changed = live, changed
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._seen: dict[str, dict[str, Object]] = {}  # by path, then uid
        self._earlier = earlier
        # Of the workloads that have gone, by kind, namespace and name.
        self._deleted_specs = kept_specs(earlier) if earlier else {}

    def close(self) -> None:
        self._closed.set()

    def refresh(self) -> None:
        self.live.refresh()

    def application(self, namespace: str, name: str) -> dict[str, Any] | None:
        return self.live.application(namespace, name)

    def made_by(self, namespace: str, generator: str) -> list[str]:
        return self.live.made_by(namespace, generator)

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, dict[str, Any]]:
        kept = {each: self._deleted_specs.get((each.kind, each.namespace, each.name)) for each in wanted}
        gone = {each: spec for each, spec in kept.items() if spec and each.uid in (None, spec["metadata"]["uid"])}
        return gone | self.live.specs(query, [each for each in wanted if not (each.uid and each in gone)])

    def priorities(self, namespace: str) -> ClusterObjects:
        return self.live.priorities(namespace)

    def log(self, namespace: str, pod: str, container: str) -> str | None:
        return self.live.log(namespace, pod, container)

    def read(self, query: Query) -> ClusterObjects:
        paths = workload_paths(query.namespace, query.kinds)
        for kind, path in paths.items():
            if path not in self._seen:
                version = self.live.client.version_of(path)
                known = self._earlier.of(kind, Object, query.namespace) if self._earlier else []
                self._seen[path] = {item.metadata.uid: item for item in known}
                threading.Thread(target=self._follow, args=(kind, path, version), daemon=True).start()
        contents = self.live.read(query)
        remembered = {kind: self._remember(path, contents.objects[kind], contents.now) for kind, path in paths.items()}
        signatures = self._earlier.signatures if self._earlier else {}
        return dataclasses.replace(contents, objects={**contents.objects, **remembered}, signatures=signatures)

    def _remember(self, path: str, listed: list[Object], now: datetime) -> list[Object]:
        with self._lock:
            seen = self._seen[path]
            current = {item.metadata.uid: item for item in listed}
            gone = {
                uid: _vanished(item)
                for uid, item in seen.items()
                # The watch may have seen a deletion that the list is too old for.
                if (uid not in current or item.metadata.annotations.vanished)
                and now - (item.metadata.annotations.vanished or now) < _LONGEST_MEMORY
            }
            self._seen[path] = {**current, **dict(list(gone.items())[-_MOST_REMEMBERED:])}
            return list(self._seen[path].values())

    def _keep_spec(self, kind: str, item: dict[str, Any]) -> None:
        metadata = item["metadata"]
        if not any(owner.get("controller") for owner in metadata.get("ownerReferences", ())):
            self._deleted_specs[kind, metadata["namespace"], metadata["name"]] = labels_and_spec(kind, item)
            if len(self._deleted_specs) > _MOST_SPECS:
                del self._deleted_specs[next(iter(self._deleted_specs))]

    def _note(self, path: str, item: Object, deleted: bool) -> None:
        with self._lock:
            known = self._seen[path].get(item.metadata.uid)
            if known and known.metadata.deletion_grace_period_seconds:
                # The last deletion overwrites when the first was asked for, which says whether the test had ended.
                first = known.metadata
                metadata = replace(
                    item.metadata,
                    deletion_timestamp=first.deletion_timestamp,
                    deletion_grace_period_seconds=first.deletion_grace_period_seconds,
                )
                item = replace(item, metadata=metadata)
            self._seen[path][item.metadata.uid] = _vanished(item) if deleted else item

    def _follow(self, kind: str, path: str, version: str) -> None:
        pause = 0.5
        while not self._closed.is_set():
            try:
                version = version or self.live.client.version_of(path)
                for line in self.live.client.watch(path, version):
                    notice = msgspec.json.decode(line, type=_Notice)
                    if notice.type == "ERROR" or self._closed.is_set():
                        raise Expired("the server ended the watch")
                    version, pause = msgspec.json.decode(notice.object, type=_Versioned).metadata.resource_version, 0.5
                    if notice.type == "DELETED" or b'"deletionTimestamp"' in line:
                        self._note(
                            path, msgspec.json.decode(notice.object, type=type_of(kind)), notice.type == "DELETED"
                        )
                    if notice.type == "DELETED":
                        self._keep_spec(kind, msgspec.json.decode(notice.object))
                    if notice.type != "BOOKMARK":
                        self._changed.set()
            except (GitgenError, msgspec.DecodeError) as error:
                log.debug("watching %s again: %s", path, error)
                version = "" if isinstance(error, Expired) else version
                self._changed.set()
            self._closed.wait(pause)
            pause = min(pause * 2, 30)
