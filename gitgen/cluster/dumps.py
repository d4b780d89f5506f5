"""Taking the text of a dump apart into objects, and saying what is wrong with one that is not whole."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from gitgen.cluster.whole_objects import Manifest
from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.system.yaml_read import load_all


def bad_dump(problem: str) -> UsageError:
    """The error for a dump that cannot be used."""
    return UsageError(f"{problem}. Make it again with `gitgen snapshot` or `kubectl get jobs,pods,events -o json`.")


def documents_in(text: str, where: str) -> list[Any]:
    """The YAML or JSON documents of a dump, of which there is at least one."""
    is_json = text.lstrip().startswith(("{", "["))
    documents = _json_documents(text.strip(), where) if is_json else load_all(text, where)
    if not documents:
        raise bad_dump(f"{where} is empty")
    return documents


def _json_documents(text: str, where: str) -> list[Any]:
    # msgspec is the faster, but reads only one document, and does not say in which line a fault is.
    try:
        return [msgspec.json.decode(text)]
    except (msgspec.DecodeError, RecursionError):
        pass
    try:
        return list(_one_after_another(text))
    except json.JSONDecodeError as error:
        raise bad_dump(f"{where}:{error.lineno}: the dump is cut off, or is not JSON") from None
    except ValueError:
        raise bad_dump(f"{where} holds a number that is too long") from None


def _one_after_another(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    position = 0
    while position < len(text):
        document, position = decoder.raw_decode(text, position)
        yield document
        while position < len(text) and text[position].isspace():
            position += 1


def objects_in(document: Any, where: str, kind_of: Callable[[str, str], str]) -> Iterator[tuple[str, Manifest]]:
    """Each object in one document, with the name that `kind_of` gives to its API version and kind."""
    document_kind = str(dig(document, "kind") or "")
    # The API server names the kind only once, as in JobList.
    default_kind = document_kind.removesuffix("List")
    for item in _items_of(document, document_kind, where):
        if not isinstance(item, dict) or not (item.get("kind") or default_kind):
            raise _not_an_object(where)
        typed = item if item.get("kind") else document
        kind = kind_of(str(typed.get("apiVersion", "")), str(item.get("kind") or default_kind))
        if kind in ("Job", "Pod") and not _is_from_a_cluster(item):
            raise bad_dump(f"{where} is cut off, or not from a cluster: a {kind} lacks its uid or status")
        yield kind, item


def _items_of(document: Any, kind: str, where: str) -> list[Any]:
    if isinstance(document, list):
        return document
    # kubectl writes a List's kind after its items, so a YAML dump that was cut off has none.
    if not kind:
        raise bad_dump(f"{where} is cut off, or is not a dump of Kubernetes objects")
    if dig(document, "metadata", "continue"):
        raise bad_dump(f"{where} holds only one page of a list")
    if not kind.endswith("List"):
        return [document]
    items = document.get("items") or []
    if not isinstance(items, list):
        raise _not_an_object(where)
    return items


def _is_from_a_cluster(item: Manifest) -> bool:
    metadata = item.get("metadata")
    has_uid = isinstance(metadata, dict) and bool(metadata.get("uid"))
    return has_uid and isinstance(item.get("status"), dict)


def _not_an_object(where: str) -> UsageError:
    return bad_dump(f"{where} holds an item that is not a Kubernetes object")
