"""The edits that turn the value which a node holds into another, and leave every other value as it is."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import yaml

from gitgen.core.values import differences
from gitgen.system.yaml_edit import entries
from gitgen.system.yaml_edit.aliases import MERGE_KEY, Alias, value_of
from gitgen.system.yaml_edit.nodes import (
    Edit,
    Node,
    Pair,
    end_of,
    is_block,
    nodes_within,
    pair_for,
    start_of,
)
from gitgen.system.yaml_write import dump

_ANCHOR = re.compile(r"&\S+\s+")
_UNSAFE_WITHIN_BRACKETS = frozenset("\n,[]{}?")


def changes(text: str, node: Node, new: Any, *, within: Node) -> list[Edit]:
    """The edits that give a node a new value. Each alias `within` its document keeps the value that it had."""
    editor = _Editor(text)
    editor.change(node, new)
    editor.detach_aliases(within)
    return editor.edits


def changes_with_aliases(text: str, node: Node, new: Any, key: Node = None) -> list[Edit]:
    """The edits that give a node, and so each alias of it, a new value. `key` is its key in a map."""
    editor = _Editor(text)
    editor.change(node, new, key)
    anchor = _ANCHOR.match(text, start_of(node))
    if anchor and isinstance(node, yaml.ScalarNode):
        return [Edit(anchor.end(), edit.end, edit.written) for edit in editor.edits]
    return editor.edits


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


class _Editor:
    """Gathers the edits of one text, and remembers which nodes they reach."""

    def __init__(self, text: str) -> None:
        self.edits: list[Edit] = []
        self._text = text
        self._edited: set[Node] = set()  # changed in place
        self._gone: set[Node] = set()  # removed, or written anew

    def change(self, node: Node, new: Any, key: Node = None) -> None:
        """Change as little of the node as will do. `key` is its key, if it is a value of a map."""
        old = value_of(node)
        if is_same(old, new):
            return
        self._edited.add(node)
        if not _can_be_edited_in_place(node, old, new):
            self._write_anew(node, new, key)
        elif isinstance(new, dict):
            self._change_map(node, old, new)
        else:
            self._change_list(node, old, new)

    def detach_aliases(self, root: Node) -> None:
        """Move the anchor of each node that has changed, with the old value, to the first alias that remains."""
        moved = set()
        for alias in nodes_within(root):
            if not isinstance(alias, Alias) or alias in self._gone or alias.target in moved:
                continue
            target = alias.target
            if target not in self._edited and target not in self._gone:
                continue
            moved.add(target)
            written = f"&{alias.value} {inline(value_of(target))}"
            self.edits.append(Edit(start_of(alias), end_of(self._text, alias), written))
            if target not in self._gone:
                self._remove_anchor(target, alias.value)

    def _remove_anchor(self, node: Node, name: str) -> None:
        anchor = re.compile(rf" ?&{re.escape(name)}").search(self._text, start_of(node) - 1)
        assert anchor, "a node starts with its anchor, or with its tag and then that"
        self.edits.append(Edit(anchor.start(), anchor.end()))

    def _write_anew(self, node: Node, new: Any, key: Node) -> None:
        self._gone.update(nodes_within(node))
        written = _in_the_style_of(node, new)
        start = start_of(node)
        end = end_of(self._text, node)
        if key is not None and (is_block(node) or start == end):
            self.edits.append(Edit(end_of(self._text, key), end, f": {written}"))
        else:
            self.edits.append(Edit(start, end, f" {written}" if start == end else written))

    def _change_map(self, node: Node, old: dict[str, Any], new: dict[str, Any]) -> None:
        if pair_for(node, MERGE_KEY):
            # Only a null hides a key that is merged in.
            new = {**dict.fromkeys(old), **new}
        added = {}
        for key in {**old, **new}:
            pair = pair_for(node, key)
            if pair and key in new:
                self.change(pair.value, new[key], pair.key)
            elif pair:
                self._remove_pair(pair)
            elif key in new and not (key in old and is_same(old[key], new[key])):
                added[key] = new[key]
        if added:
            self._append(node, added)

    def _remove_pair(self, pair: Pair) -> None:
        self._gone.update(nodes_within(pair.value))
        self.edits.append(entries.remove_pair(self._text, pair))

    def _change_list(self, node: Node, old: list[Any], new: list[Any]) -> None:
        if len(new) == len(old) or (len(new) > len(old) and not is_block(node)):
            self._change_items(node, range(len(old)), new)
            return
        # Items that stay keep their lines and their comments, wherever others come or go.
        for indexes, items in _unlike_spans(old, new):
            self._change_items(node, indexes, items)

    def _change_items(self, node: Node, indexes: range, items: Sequence[Any]) -> None:
        """Put the items in the place of those at the indexes, which may be more or fewer."""
        for index, item in zip(indexes, items, strict=False):
            self.change(node.value[index], item)
        remove = entries.remove_from_block if is_block(node) else entries.remove_from_flow
        for index in indexes[len(items) :]:
            self._gone.update(nodes_within(node.value[index]))
            self.edits += remove(self._text, node, index)
        added = list(items[len(indexes) :])
        if added and indexes.stop < len(node.value):
            self.edits.append(entries.insert_in_block(self._text, node, indexes.stop, dump(added).splitlines()))
        elif added:
            self._append(node, added)

    def _append(self, node: Node, added: dict[str, Any] | list[Any]) -> None:
        if is_block(node):
            self.edits.append(entries.add_to_block(self._text, node, dump(added).splitlines()))
        else:
            without_brackets = inline(added)[1:-1]
            self.edits += entries.add_to_flow(self._text, node, without_brackets)


def is_same(old: Any, new: Any) -> bool:
    """Whether two values are equal throughout. Python alone would take `true` for 1."""
    return bool(old == new) and not any(differences(old, new))


def _can_be_edited_in_place(node: Node, old: Any, new: Any) -> bool:
    """Whether the node is a map or a list that stays one. Within brackets, its commas limit what can be taken out."""
    if not isinstance(node, yaml.CollectionNode) or type(old) is not type(new) or not new:
        return False
    if is_block(node):
        return True
    if isinstance(new, dict):
        return set(old) <= set(new)
    if len(new) >= len(old):
        return True
    return len(new) == len(old) - 1 and len(_unlike_spans(old, new)) == 1


def _unlike_spans(old: list[Any], new: list[Any]) -> list[tuple[range, list[Any]]]:
    """The indexes of each stretch of the old list that the new one lacks, with the items that take its place."""
    matcher = SequenceMatcher(a=[repr(item) for item in old], b=[repr(item) for item in new], autojunk=False)
    return [
        (range(old_start, old_end), new[new_start:new_end])
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def _in_the_style_of(node: Node, new: Any) -> str:
    """The value on one line, within the node's quotes if both are text."""
    style = node.style if isinstance(node, yaml.ScalarNode) and isinstance(new, str) else None
    if style == '"':
        return json.dumps(new, ensure_ascii=False)
    if style == "'" and new.isprintable():
        return "'{}'".format(new.replace("'", "''"))
    return inline(new)
