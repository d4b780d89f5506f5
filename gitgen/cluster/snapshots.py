"""Reading snapshots and the dumps that kubectl writes, and writing snapshots."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gitgen.cluster import dumps
from gitgen.cluster.container_logs import LogName, log_or_none
from gitgen.cluster.decoding import Decoder
from gitgen.cluster.dumps import bad_dump
from gitgen.cluster.engine import EngineObject, EngineResource, Engines, Unread
from gitgen.cluster.metadata import Metadata, Object, Part, Time
from gitgen.cluster.source import ClusterObjects, Query, QuietFor, key_of, names_owned_by, without_repeats
from gitgen.cluster.whole_objects import (
    GeneratedRelease,
    Manifest,
    ObjectName,
    Spec,
    Wanted,
    as_in_git,
    generated_kind,
    labels_and_spec,
    specs_by_name,
)
from gitgen.core import digests
from gitgen.core.errors import UsageError
from gitgen.core.kinds import bare_kind
from gitgen.core.model import Usage
from gitgen.core.paths import children, dig
from gitgen.core.records import SCHEMA
from gitgen.core.text import redact
from gitgen.system.files import decode, read_bytes
from gitgen.system.yaml_read import MOST_DEPTH

MOST_DUMP_BYTES = 2**30


class Header(Part, frozen=True):
    """The keys that a snapshot has beside those of a Kubernetes List."""

    schema: int = SCHEMA
    taken_at: Time | None = None
    environment: str | None = None
    logs: dict[str, str] | None = None
    usage: tuple[Usage, ...] = ()
    signatures: dict[str, str] | None = None
    quiet: dict[str, bool] | None = None
    forbidden_kinds: tuple[str, ...] = ()


class Snapshot:
    """A snapshot or a dump as a Source."""

    def __init__(self, path: Path, *, engines: Sequence[EngineResource]) -> None:
        self._engines = Engines(tuple(engines))
        self._manifests: dict[ObjectName, Manifest] = {}
        where = str(path)
        try:
            documents = dumps.documents_in(decode(read_bytes(path, MOST_DUMP_BYTES), where), where)
            objects = self._take_in(documents, where)
            header = _header_of(documents[0], where)
            # A dump holds whole objects. A snapshot's are cut down, so it keeps the specs that matter apart.
            self._manifests |= specs_by_name(objects.get("Spec", ()))
        except RecursionError:
            raise bad_dump(f"{where} is nested too deeply to be a dump") from None
        self.environment = header.environment
        self.cluster_objects = ClusterObjects(
            now=header.taken_at or datetime.now(UTC),
            objects=objects,
            logs=header.logs or {},
            usage=header.usage,
            signatures=header.signatures or {},
            quiet=header.quiet or {},
            engines=self._engines,
            forbidden_kinds=frozenset(header.forbidden_kinds),
        )

    def _take_in(self, documents: Iterable[Any], where: str) -> dict[str, list[Any]]:
        """Keep the manifest of every object, and return the objects decoded, by kind."""
        decoder = Decoder(self._engines)
        may_be_generated = {engine.kind for engine in self._engines.with_generators}
        objects: dict[str, list[Object]] = defaultdict(list)
        for document in documents:
            for kind, manifest in dumps.objects_in(document, where, decoder.kind_of):
                item = _decoded(decoder, kind, manifest, where)
                objects[kind].append(item)
                self._manifests[ObjectName(kind, item.metadata.namespace, item.metadata.name)] = manifest
                # A snapshot's own objects have no apiVersion, and only a part of their spec.
                if kind in may_be_generated and "spec" in manifest and "apiVersion" in manifest:
                    objects[generated_kind(kind)].append(GeneratedRelease(item.metadata, as_in_git(kind, manifest)))
        return {kind: without_repeats(items) for kind, items in objects.items()}

    def read(self, query: Query) -> ClusterObjects:
        return self.cluster_objects

    def engine_object(self, name: ObjectName) -> EngineObject | Unread:
        for item in self.cluster_objects.of(name.kind, EngineObject, name.namespace):
            if isinstance(item, EngineObject) and item.metadata.name == name.name:
                return item
        return Unread.NOT_IN_DUMP

    def generated_release(self, namespace: str, name: str) -> Manifest | None:
        for engine in self._engines.with_generators:
            for release in self.cluster_objects.of(generated_kind(engine.kind), GeneratedRelease, namespace):
                if release.metadata.name == name:
                    return release.manifest
        return None

    def made_by(self, namespace: str, generator: str) -> list[str]:
        releases = []
        for engine in self._engines.with_generators:
            releases += self.cluster_objects.of(engine.kind, Object, namespace)
        return names_owned_by(releases, generator)

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, Manifest]:
        specs = {}
        for item in wanted:
            # An older snapshot names a custom kind without its group.
            older_name = replace(item.object_name, kind=bare_kind(item.kind))
            manifest = self._manifests.get(item.object_name) or self._manifests.get(older_name)
            if _is_deeper_than(MOST_DEPTH, manifest):
                raise bad_dump(f"the dump's {item.kind} {item.name} is nested more than {MOST_DEPTH} levels deep")
            if manifest and item.is_met_by(manifest):
                specs[item] = labels_and_spec(item.kind, manifest)
        return specs

    def priorities(self, namespace: str) -> ClusterObjects:
        return self.cluster_objects

    def log(self, name: LogName) -> str | None:
        # An older snapshot may hold the kubelet's word that there was no log.
        return log_or_none(self.cluster_objects.log_of(name))

    def is_quiet(self, question: QuietFor) -> bool | None:
        return self.cluster_objects.quiet.get(question.key)

    def refresh(self) -> None:
        """Do nothing, since a file does not change."""


def _header_of(document: Any, where: str) -> Header:
    try:
        header = msgspec.convert(document if isinstance(document, dict) else {}, Header)
    except msgspec.ValidationError as error:
        raise bad_dump(f"{where}: cannot read the snapshot: {error}") from None
    if header.schema > SCHEMA:
        raise UsageError(f"{where} has schema {header.schema}, from a newer gitgen; upgrade gitgen to read it")
    return header


def _decoded(decoder: Decoder, kind: str, manifest: Manifest, where: str) -> Object:
    try:
        return decoder.from_manifest(kind, manifest)
    except msgspec.ValidationError:
        pass  # Other tools write null where kubectl leaves a field out.
    try:
        return decoder.from_manifest(kind, _without_nulls(manifest))
    except msgspec.ValidationError as error:
        name = dig(manifest, "metadata", "name")
        raise bad_dump(f"{where}: cannot read the {kind} {name}: {error}") from None


def _without_nulls(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_nulls(value) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return [_without_nulls(item) for item in data]
    return data


def _is_deeper_than(most: int, data: Any) -> bool:
    return most < 0 or any(_is_deeper_than(most - 1, child) for _, child in children(data))


def keep_specs(cluster_objects: ClusterObjects, specs: Iterable[Manifest], states: Collection[str] = ()) -> None:
    """Add the labels and specs of these objects, with digests for the values that may not leave."""
    kept = []
    for manifest in specs:
        metadata = msgspec.convert(manifest["metadata"], Metadata)
        hidden = digests.hide({"labels": metadata.labels, "spec": manifest["spec"]}, metadata.uid, states)
        kept.append(Spec(replace(metadata, labels=hidden["labels"]), manifest["kind"], hidden["spec"]))
    cluster_objects.add(ClusterObjects(cluster_objects.now, {"Spec": kept}))


def keep_generated_release(cluster_objects: ClusterObjects, manifest: Manifest) -> None:
    """Add a release that git does not hold. The caller has taken out the values that may not leave."""
    metadata = Metadata(manifest["metadata"]["name"], manifest["metadata"].get("namespace", ""))
    release = GeneratedRelease(metadata, manifest)
    cluster_objects.add(ClusterObjects(cluster_objects.now, {generated_kind(manifest["kind"]): [release]}))


def encode(cluster_objects: ClusterObjects, environment: str) -> bytes:
    """The text of a snapshot: a Kubernetes List with a few more keys, one object a line."""
    logs = {key: redact(text) for key, text in sorted(cluster_objects.logs.items())}
    header = Header(
        taken_at=cluster_objects.now,
        environment=environment,
        logs=logs or None,
        usage=cluster_objects.usage,
        signatures=cluster_objects.signatures or None,
        quiet=cluster_objects.quiet or None,
        forbidden_kinds=tuple(sorted(cluster_objects.forbidden_kinds)),
    )
    head = msgspec.json.encode({"schema": SCHEMA, "apiVersion": "v1", "kind": "List", **msgspec.to_builtins(header)})
    lines = []
    for kind, items in sorted(cluster_objects.objects.items()):
        for item in sorted(items, key=key_of):
            lines.append(msgspec.json.encode({"kind": kind, "metadata": {}, "status": {}, **msgspec.to_builtins(item)}))
    return head.removesuffix(b"}") + b',"items":[\n' + b",\n".join(lines) + b"\n]}\n"
