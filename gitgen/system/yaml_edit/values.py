"""The edits that turn the value which a node holds into another."""

import json
from collections.abc import Iterator
from typing import Any

import yaml

from gitgen.core.tree_diff import TreeChange
from gitgen.system.yaml_edit import entries
from gitgen.system.yaml_edit.nodes import Edit, Node, child, end_of, is_block, start_of
from gitgen.system.yaml_write import dump

_UNSAFE_WITHIN_BRACKETS = frozenset("\n,[]{}?")


def changes(text: str, node: Node, old: Any, new: Any) -> Iterator[Edit]:
    """The edits that turn `old`, which the node holds all or part of, into `new`.

    There are none for a block that would have to shrink or to change its type.
    """
    if isinstance(node, yaml.MappingNode) and isinstance(old, dict) and isinstance(new, dict):
        yield from _map_changes(text, node, old, new)
    elif isinstance(node, yaml.SequenceNode) and _can_grow(node, old, new):
        yield from _list_changes(text, node, old, new)
    elif not is_block(node):
        yield _replacement(text, node, new)


def inline(value: Any) -> str:
    """The value on one line, written so that it is safe within brackets too."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item) for item in value) + "]"
    written = dump([value]).removeprefix("- ").strip()
    if isinstance(value, str) and not _UNSAFE_WITHIN_BRACKETS.isdisjoint(written):
        return json.dumps(value, ensure_ascii=False)
    return written


def _can_grow(node: Node, old: Any, new: Any) -> bool:
    """Whether the node holds the whole of a list that keeps its length or gains items."""
    if not isinstance(old, list) or not isinstance(new, list):
        return False
    return 0 < len(old) <= len(new) and len(node.value) == len(old)


def _changed_keys(old: dict[str, Any], new: dict[str, Any]) -> dict[Any, TreeChange]:
    parts = TreeChange((), old, new).by_key()
    return {part.path[-1]: part for part in parts if part.old != part.new}


def _map_changes(text: str, node: Node, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Edit]:
    added = {}
    for key, change in _changed_keys(old, new).items():
        value_node = child(node, key)
        if value_node is None:
            added[key] = _changed_part(change)
        else:
            yield from changes(text, value_node, change.old, change.new)
    if added:
        yield from _additions(text, node, added)


def _changed_part(change: TreeChange) -> Any:
    """The new value, without the keys that stay as another layer of values has them."""
    if not isinstance(change.old, dict) or not isinstance(change.new, dict):
        return change.new
    return {key: _changed_part(part) for key, part in _changed_keys(change.old, change.new).items()}


def _list_changes(text: str, node: Node, old: list[Any], new: list[Any]) -> Iterator[Edit]:
    for item_node, old_item, new_item in zip(node.value, old, new, strict=False):
        if old_item != new_item:
            yield from changes(text, item_node, old_item, new_item)
    if added := new[len(old) :]:
        yield from _additions(text, node, added)


def _additions(text: str, node: Node, added: dict[str, Any] | list[Any]) -> list[Edit]:
    if is_block(node):
        return [entries.add_to_block(text, node, dump(added).splitlines())]
    without_brackets = inline(added)[1:-1]
    return entries.add_to_flow(text, node, without_brackets)


def _replacement(text: str, node: Node, new: Any) -> Edit:
    keeps_quotes = isinstance(node, yaml.ScalarNode) and node.style == '"' and isinstance(new, str)
    written = json.dumps(new, ensure_ascii=False) if keeps_quotes else inline(new)
    start = start_of(node)
    end = end_of(text, node)
    if start == end:  # nothing stands after the colon
        return Edit.insertion(start, f" {written}")
    return Edit(start, end, written)
