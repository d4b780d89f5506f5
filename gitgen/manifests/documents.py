"""Finding and reading Kubernetes manifests in a tree."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, dig
from gitgen.core.quarantines import QUARANTINE_FILE
from gitgen.core.record_paths import RUN_RECORD, is_side_record
from gitgen.manifests.model import Document, Finding
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import line_of, load_all

YAML_ENDINGS = (".yaml", ".yml")
_IN_A_NUMBERED_FOLDER = re.compile(r"(?P<overlay>.*/|)[^/]*[0-9][^/]*/[^/]+")

# Each entry lasts as long as its tree does.
_parsed: WeakKeyDictionary[Tree, dict[str, list[Document]]] = WeakKeyDictionary()
_searched: WeakKeyDictionary[Tree, dict[tuple[str, str, str], list[tuple[str, Document]]]] = WeakKeyDictionary()
_yaml_files: WeakKeyDictionary[Tree, list[str]] = WeakKeyDictionary()


def name_of(document: Any) -> str:
    name = dig(document, "metadata", "name")
    return "" if name is None else str(name)


def namespace_of(document: Any) -> str | None:
    namespace = dig(document, "metadata", "namespace")
    return str(namespace) if namespace else None


def is_named(document: Any, name: str, namespace: str) -> bool:
    """Whether it has this name, and either this namespace or none."""
    return name_of(document) == name and namespace_of(document) in (namespace, None)


def is_kind(document: Any, kind: str, group: str) -> bool:
    return bool(dig(document, "kind") == kind and str(dig(document, "apiVersion")).startswith(group))


def mapping(document: Any, *path: str) -> dict[str, Any]:
    """The map at the path, or an empty one if something else is there."""
    value = dig(document, *path)
    return value if isinstance(value, dict) else {}


def items(document: Any, *path: str) -> list[Any]:
    """The list at the path, or an empty one if something else is there."""
    value = dig(document, *path)
    return value if isinstance(value, list) else []


def without(data: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key not in keys}


def flatten(documents: Iterable[Any]) -> list[Document]:
    """The documents that are maps, with the items of each `List` in its place."""
    flat = []
    for document in documents:
        if dig(document, "kind") == "List":
            flat += items(document, "items")
        else:
            flat.append(document)
    return [document for document in flat if isinstance(document, dict)]


def documents_in(tree: Tree, path: str) -> list[Document]:
    """The documents of one file, which is parsed only once."""
    cache = _parsed.setdefault(tree, {})
    if path not in cache:
        cache[path] = flatten(load_all(tree.text(path), path))
    return cache[path]


def yaml_files(tree: Tree) -> list[str]:
    """The files that may hold a manifest or values, fetched in one call to git.

    Records are left out, since a year of nightly runs leaves tens of megabytes of them.
    """
    if tree not in _yaml_files:
        paths = [path for path in tree.paths if path.endswith(YAML_ENDINGS)]
        records = _records_among(paths)
        _yaml_files[tree] = [path for path in paths if path not in records]
        tree.prefetch(_yaml_files[tree])
    return _yaml_files[tree]


def _records_among(paths: list[str]) -> set[str]:
    """The records of runs, and those of the retries in the same overlays."""
    records = set()
    overlays = set()
    for path in paths:
        if run := RUN_RECORD.fullmatch(path):
            records.add(path)
            overlays.add(run["overlay"])
        elif QUARANTINE_FILE.fullmatch(path):
            records.add(path)
    for path in paths:
        retry = _IN_A_NUMBERED_FOLDER.fullmatch(path)
        if retry and is_side_record(path) and retry["overlay"] in overlays:
            records.add(path)
    return records


def search(tree: Tree, kind: str, group: str, holding: str = "") -> list[tuple[str, Document]]:
    """Every manifest of one kind in the repository, each with its file.

    Only files with the text `holding` are read. Those that are not YAML, such as templates, are passed over.
    """
    cache = _searched.setdefault(tree, {})
    query = (kind, group, holding)
    if query not in cache:
        cache[query] = list(_search(tree, kind, group, holding))
    return cache[query]


def _search(tree: Tree, kind: str, group: str, holding: str) -> Iterator[tuple[str, Document]]:
    for path in yaml_files(tree):
        with suppress(UsageError):
            # A file without these words cannot hold such a manifest, and parsing is slow.
            text = tree.text(path)
            if kind not in text or group not in text or holding not in text:
                continue
            for document in documents_in(tree, path):
                if is_kind(document, kind, group):
                    yield path, document


def finding_at(tree: Tree, file: str, path: Path, problem: str, remedy: str, name: str | None = None) -> Finding:
    """A finding at the line of a path, in the file's document of that name if it has one."""
    text = tree.text(file) if tree.has(file) else ""
    line = line_of(text, path, name) or line_of(text, path)
    return Finding(problem, remedy, file, line)
