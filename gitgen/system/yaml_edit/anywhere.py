"""Edits whose place in the file is not known. Each gives one text for each place that may be right, to try in turn.

They look at any depth, in every document, and inside text that is itself YAML, as in a ConfigMap.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import yaml

from gitgen.core.paths import Path
from gitgen.system.yaml_edit import entries, values
from gitgen.system.yaml_edit.nodes import (
    Edit,
    Node,
    applied,
    child,
    children,
    documents,
    end_of,
    every_node,
    indent_to,
    is_block,
    newline_of,
    next_line_start,
    pair_for,
    pairs,
    start_of,
)
from gitgen.system.yaml_write import dump

# Given a text and one of its nodes, it yields the edits for each way to make the change there.
_Finder = Callable[[str, Node], Iterator[Sequence[Edit]]]
_DUMPED_INDENT = "  "


def with_scalar_replaced(text: str, key: str, old: str, new: str) -> Iterator[str]:
    """Replace `old` where it is the value of the key, or the `value` beside a name or a path that ends in the key."""

    def replacements(text: str, node: Node) -> Iterator[Sequence[Edit]]:
        for scalar in _scalars_for(node, key):
            start = text.rfind(old, start_of(scalar), end_of(text, scalar))
            if scalar.value == old and start >= 0:
                yield [Edit(start, start + len(old), new)]
        if _is_scalar(node, "'", '"'):
            for (edit,) in _ways(node.value, [key], replacements):
                yield from _within_quotes(text, node, edit)

    return _texts(text, [key], replacements)


def with_key_added(text: str, key: str, value: Any, *, beside: Collection[str]) -> Iterator[str]:
    """Add a line to a map that has one of the keys `beside`, above the first of them."""

    def insertions(text: str, node: Node) -> Iterator[Sequence[Edit]]:
        siblings = [pair.key for pair in pairs(node) if _is_scalar(pair.key) and pair.key.value in beside]
        if siblings and is_block(node):
            start = start_of(siblings[0])
            line = f"{values.inline(key)}: {values.inline(value)}"
            yield [Edit.insertion(start, line + newline_of(text) + indent_to(text, start))]

    return _texts(text, beside, insertions)


def with_first_key(text: str, under: str, added: Mapping[str, Any]) -> Iterator[str]:
    """Add keys at the start of the map under a top-level key, indented by the file's own step."""
    for root in documents(text):
        pair = pair_for(root, under)
        if pair is None or not is_block(pair.value):
            continue
        step = indent_to(text, entries.entry_start(text, pair.value, 0))
        lines = []
        for line in dump(dict(added)).splitlines():
            content = line.lstrip()
            depth = (len(line) - len(content)) // len(_DUMPED_INDENT)
            lines.append(step * (depth + 1) + content)
        yield applied(text, [entries.lines_after(text, start_of(pair.key), lines)])


def with_entries_changed(
    text: str, path: Path, name_key: str, old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[str]:
    """Change each entry that `new` names, from what `old` has, in a collection whose place ends in the path.

    The collection is a map of entries, or a list of entries that have their names at `name_key`. Each place that may
    hold it gives one text, and the caller takes the one that has the right effect.
    """

    def entry_changes(text: str, node: Node) -> Iterator[Sequence[Edit]]:
        for key in path:
            node = child(node, key)
        entry_nodes = _entries_by_name(node, name_key)
        edits: list[Edit] = []
        for name, entry in new.items():
            if name in entry_nodes:
                edits += values.changes(text, entry_nodes[name], old[name], entry)
        if edits:
            yield edits

    return _texts(text, [str(path[-1])], entry_changes)


def _texts(text: str, words: Collection[str], find: _Finder) -> Iterator[str]:
    for edits in _ways(text, words, find):
        yield applied(text, edits)


def _ways(text: str, words: Collection[str], find: _Finder) -> Iterator[Sequence[Edit]]:
    """All that `find` yields for the text's nodes. Text with none of the words is not even parsed, which is slow."""
    if not any(word in text for word in words):
        return
    for node in every_node(text):
        yield from find(text, node)
        if _is_scalar(node, "|", ">"):
            start = next_line_start(text, start_of(node))
            for edits in _ways(text[start : node.end_mark.index], words, find):
                yield [Edit(start + edit.start, start + edit.end, edit.written) for edit in edits]


def _within_quotes(text: str, scalar: Node, edit: Edit) -> Iterator[Sequence[Edit]]:
    """Move a replacement from a quoted scalar's value to its spelling, in which escapes shift every position."""
    old = re.compile(re.escape(scalar.value[edit.start : edit.end]))
    earlier_count = len(old.findall(scalar.value, 0, edit.start))
    matches = list(old.finditer(text, start_of(scalar), end_of(text, scalar)))
    if earlier_count < len(matches):
        match = matches[earlier_count]
        yield [Edit(match.start(), match.end(), edit.written)]


def _scalars_for(node: Node, key: str) -> list[Node]:
    """The scalars of a map that may set the key, as in `job.run: 1` or `{name: job.run, value: 1}`."""
    ends_in_key = re.compile(rf"\b{re.escape(key)}\Z")

    def names_key(other: Node) -> bool:
        return _is_scalar(other) and bool(ends_in_key.search(other.value))

    setters = [pair.value for pair in pairs(node) if names_key(pair.key)]
    if any(names_key(pair.value) for pair in pairs(node)):
        setters.append(child(node, "value"))
    return [setter for setter in setters if _is_scalar(setter)]


def _entries_by_name(collection: Node, name_key: str) -> dict[str, Node]:
    if isinstance(collection, yaml.MappingNode):
        return {pair.key.value: pair.value for pair in pairs(collection) if _is_scalar(pair.key)}
    named = {}
    for item in children(collection):
        name = child(item, name_key)
        if name is not None and _is_scalar(name):
            named[name.value] = item
    return named


def _is_scalar(node: Node, *styles: str) -> bool:
    """Whether it is a scalar, and in one of these styles if any are given."""
    return isinstance(node, yaml.ScalarNode) and (not styles or node.style in styles)
