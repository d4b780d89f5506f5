"""Snapshots, and the dumps that kubectl writes."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from gitgen.cluster.objects import GeneratedApplication, Metadata, Object, Part, Spec, Time
from gitgen.cluster.source import ClusterObjects, Query, Wanted, generated, key_of, labels_and_spec, owned_by, type_of
from gitgen.core import digests
from gitgen.core.errors import UsageError
from gitgen.core.model import Usage
from gitgen.core.paths import children, dig
from gitgen.core.records import SCHEMA
from gitgen.core.text import redact
from gitgen.system.files import decode, read_bytes
from gitgen.system.yaml_read import MOST_DEPTH, load_all

MOST_DUMP_BYTES = 2**30
_REMEDY = "Make it again with `gitgen snapshot` or `kubectl get jobs,pods,events -o json`."


class Header(Part, frozen=True):
    schema: int = SCHEMA
    taken_at: Time | None = None
    environment: str | None = None
    logs: dict[str, str] | None = None
    usage: tuple[Usage, ...] = ()
    signatures: dict[str, str] | None = None


def _documents(text: str, where: str) -> list[Any]:
    if not text.lstrip().startswith(("{", "[")):
        return load_all(text, where)
    documents, decoder, rest = [], json.JSONDecoder(), text.strip()
    try:
        return [msgspec.json.decode(rest)]
    except (msgspec.DecodeError, RecursionError):
        at = 0
    try:
        while at < len(rest):
            document, at = decoder.raw_decode(rest, at)
            documents.append(document)
            while at < len(rest) and rest[at].isspace():
                at += 1
    except json.JSONDecodeError as error:
        raise UsageError(f"{where}:{error.lineno}: the dump is cut off, or is not JSON. {_REMEDY}") from None
    except ValueError:
        raise UsageError(f"{where} holds a number that is too long. {_REMEDY}") from None
    return documents


def _items(documents: list[Any], where: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not documents:
        raise UsageError(f"{where} is empty. {_REMEDY}")
    for document in documents:
        kind = str(dig(document, "kind") or "")
        is_list = isinstance(document, list) or kind.endswith("List")
        # kubectl writes a List's kind after its items, so a YAML dump that was cut off has none.
        if not is_list and not kind:
            raise UsageError(f"{where} is cut off, or is not a dump of Kubernetes objects. {_REMEDY}")
        if dig(document, "metadata", "continue"):
            raise UsageError(f"{where} holds only one page of a list. {_REMEDY}")
        items = document if isinstance(document, list) else document.get("items") or [] if is_list else [document]
        if not isinstance(items, list):
            raise UsageError(f"{where} holds an item that is not a Kubernetes object. {_REMEDY}")
        for item in items:
            if not isinstance(item, dict) or not (item.get("kind") or kind.removesuffix("List")):
                raise UsageError(f"{where} holds an item that is not a Kubernetes object. {_REMEDY}")
            yield str(item.get("kind") or kind.removesuffix("List")), item


def _compact(data: Any) -> Any:
    """Other tools write null where kubectl leaves a field out."""
    if isinstance(data, dict):
        return {key: _compact(value) for key, value in data.items() if value is not None}
    return [_compact(item) for item in data] if isinstance(data, list) else data


def _is_deeper_than(most: int, data: Any) -> bool:
    return most < 0 or any(_is_deeper_than(most - 1, child) for _, child in children(data))


def _convert(kind: str, item: dict[str, Any], where: str) -> Any:
    try:
        return msgspec.convert(item, type_of(kind))
    except msgspec.ValidationError:
        try:
            return msgspec.convert(_compact(item), type_of(kind))
        except msgspec.ValidationError as error:
            name = dig(item, "metadata", "name")
            raise UsageError(f"{where}: cannot read the {kind} {name}: {error}. {_REMEDY}") from None


class Snapshot:
    def __init__(self, path: Path) -> None:
        where = str(path)
        try:
            self._read(_documents(decode(read_bytes(path, MOST_DUMP_BYTES), where), where), where)
        except RecursionError:
            raise UsageError(f"{where} is nested too deeply to be a dump. {_REMEDY}") from None

    def _read(self, documents: list[Any], where: str) -> None:
        found: dict[str, dict[object, Any]] = {}
        whole_items: dict[tuple[str, str, str], dict[str, Any]] = {}
        for kind, item in _items(documents, where):
            if kind in ("Job", "Pod") and not (dig(item, "metadata", "uid") and isinstance(item.get("status"), dict)):
                raise UsageError(
                    f"{where} is cut off, or not from a cluster: a {kind} lacks its uid or status. {_REMEDY}"
                )
            converted = _convert(kind, item, where)
            found.setdefault(kind, {})[key_of(converted), item.get("of")] = converted
            whole_items[kind, converted.metadata.namespace, converted.metadata.name] = item
            if kind == "Application" and "spec" in item:
                whole = GeneratedApplication(converted.metadata, generated(item))
                found.setdefault("GeneratedApplication", {})[key_of(whole)] = whole
        try:
            header = msgspec.convert(documents[0] if isinstance(documents[0], dict) else {}, Header)
        except msgspec.ValidationError as error:
            raise UsageError(f"{where}: cannot read the snapshot: {error}. {_REMEDY}") from None
        if header.schema > SCHEMA:
            raise UsageError(f"{where} has schema {header.schema}, from a newer gitgen; upgrade gitgen to read it")
        self.environment = header.environment
        objects = {kind: list(items.values()) for kind, items in found.items()}
        taken_at = header.taken_at or datetime.now(UTC)
        self.contents = ClusterObjects(taken_at, objects, header.logs or {}, header.usage, header.signatures or {})
        # A dump holds whole objects. A snapshot's are cut down, so it keeps the specs that matter apart.
        self._specs = whole_items | kept_specs(self.contents)

    def read(self, query: Query) -> ClusterObjects:
        return self.contents

    def application(self, namespace: str, name: str) -> dict[str, Any] | None:
        found = self.contents.of("GeneratedApplication", GeneratedApplication, namespace)
        return next((item.manifest for item in found if item.metadata.name == name), None)

    def made_by(self, namespace: str, generator: str) -> list[str]:
        return owned_by(self.contents.of("Application", Object, namespace), generator)

    def specs(self, query: Query, wanted: Sequence[Wanted]) -> dict[Wanted, dict[str, Any]]:
        found = {each: self._specs.get((each.kind, each.namespace, each.name)) for each in wanted}
        for each in (each for each, item in found.items() if _is_deeper_than(MOST_DEPTH, item)):
            raise UsageError(
                f"the dump's {each.kind} {each.name} is nested more than {MOST_DEPTH} levels deep. {_REMEDY}"
            )
        return {
            each: labels_and_spec(each.kind, item)
            for each, item in found.items()
            if item and each.uid in (None, item["metadata"].get("uid"))
        }

    def priorities(self, namespace: str) -> ClusterObjects:
        return self.contents

    def log(self, namespace: str, pod: str, container: str) -> str | None:
        return self.contents.logs.get(f"{namespace}/{pod}/{container}")

    def refresh(self) -> None:
        """A file does not change."""


def kept_specs(contents: ClusterObjects) -> dict[tuple[str, str, str], dict[str, Any]]:
    return {
        (each.of, each.metadata.namespace, each.metadata.name): labels_and_spec(each.of, msgspec.to_builtins(each))
        for each in contents.objects.get("Spec", ())
    }


def keep_specs(contents: ClusterObjects, specs: Iterable[dict[str, Any]], states: Collection[str] = ()) -> None:
    """Add the labels and specs of these objects, with digests for the values that may not leave."""
    kept = []
    for each in specs:
        metadata = msgspec.convert(each["metadata"], Metadata)
        hidden = digests.hide({"labels": metadata.labels, "spec": each["spec"]}, metadata.uid, states)
        kept.append(Spec(msgspec.structs.replace(metadata, labels=hidden["labels"]), each["kind"], hidden["spec"]))
    contents.add(ClusterObjects(contents.now, {"Spec": kept}))


def keep_application(contents: ClusterObjects, manifest: dict[str, Any]) -> None:
    metadata = Metadata(manifest["metadata"]["name"], manifest["metadata"].get("namespace", ""))
    contents.add(ClusterObjects(contents.now, {"GeneratedApplication": [GeneratedApplication(metadata, manifest)]}))


def encode(contents: ClusterObjects, environment: str) -> bytes:
    """A Kubernetes List with a few more keys, one object a line."""
    logs = {key: redact(text) for key, text in sorted(contents.logs.items())}
    header = Header(SCHEMA, contents.now, environment, logs or None, contents.usage, contents.signatures or None)
    head = {"schema": SCHEMA, "apiVersion": "v1", "kind": "List", **msgspec.to_builtins(header)}
    lines = [
        msgspec.json.encode({"kind": kind, "metadata": {}, "status": {}, **msgspec.to_builtins(item)})
        for kind, items in sorted(contents.objects.items())
        for item in sorted(items, key=key_of)
    ]
    return msgspec.json.encode(head)[:-1] + b',"items":[\n' + b",\n".join(lines) + b"\n]}\n"
