"""Making and applying JSON patches (RFC 6902)."""

import json
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from jsonpatch import JsonPatch, JsonPatchException, JsonPointer, JsonPointerException

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, dig
from gitgen.core.tree_diff import TreeChange, walk
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document

Operation = dict[str, Any]
_ABSENT = object()
_END_OF_LIST = "-"


def pointer(path: Path) -> str:
    """The path as a patch spells it."""
    return str(JsonPointer.from_parts([str(step) for step in path]).path)


def operations(old: Any, new: Any) -> Iterator[Operation]:
    """The least that turns one into the other, so that what follows the release's name stays as it is rendered.

    The library's own diff is not used, since it moves items about and keeps no fixed order.
    """
    for change in walk(old, new, _split, _is_same_json):
        path = pointer(change.path)
        if change.old is _ABSENT:
            yield {"op": "add", "path": path, "value": change.new}
        elif change.new is _ABSENT or change.new is None:
            yield {"op": "remove", "path": path}
        else:
            yield {"op": "replace", "path": path, "value": change.new}


def _split(place: TreeChange) -> Iterable[TreeChange] | None:
    if isinstance(place.old, dict) and isinstance(place.new, dict):
        return _keys(place)
    if isinstance(place.old, list) and isinstance(place.new, list):
        return _items(place)
    return None


def _keys(place: TreeChange) -> Iterator[TreeChange]:
    """Pair the values of two maps. A key that is null counts as absent."""
    for part in place.by_key():
        if part.old is not None:
            yield part
        elif part.new is not None:
            yield TreeChange(part.path, _ABSENT, part.new)


def _items(place: TreeChange) -> Iterator[TreeChange]:
    """Pair the items of two lists, and then give those that only one has."""
    yield from place.by_position()
    # The last goes first, so that no removal changes the index of the next.
    for index in reversed(range(len(place.new), len(place.old))):
        yield place.below(index, place.old[index], _ABSENT)
    for item in place.new[len(place.old) :]:
        yield place.below(_END_OF_LIST, _ABSENT, item)


def _is_same_json(old: Any, new: Any) -> bool:
    if old is _ABSENT or new is _ABSENT:
        return False
    return json.dumps(old) == json.dumps(new)


def applied(item: Document, steps: Iterable[Operation]) -> Document:
    """A copy of the object with the operations applied."""
    patched = deepcopy(item)
    for step in steps:
        try:
            _apply(patched, deepcopy(step))
        except (JsonPatchException, JsonPointerException, LookupError, TypeError, ValueError):
            raise UsageError(
                f'the patch of "{dig(step, "path")}" does not fit {name_of(patched)}; '
                "use add, replace or remove, on a path that it has"
            ) from None
    return patched


def _apply(item: Document, step: Operation) -> None:
    if step["op"] not in ("add", "replace", "remove") or not step["path"]:
        raise ValueError(step["op"])
    holder, _ = JsonPointer(step["path"]).to_last(item)
    if step["op"] == "replace" and isinstance(holder, dict):
        # Unlike the standard, kustomize lets `replace` set a key that is not there.
        step = {**step, "op": "add"}
    JsonPatch([step]).apply(item, in_place=True)
