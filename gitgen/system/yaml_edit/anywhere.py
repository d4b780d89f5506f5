"""Edits whose place in the file is not known. Each gives one text for each place that may be right, to try in turn.

They look at any depth, in every document, and inside text that is itself YAML, as in a ConfigMap.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, dig, get_path, set_path
from gitgen.core.values import merge
from gitgen.system.scalars import resolve
from gitgen.system.yaml_edit import entries, values
from gitgen.system.yaml_edit.aliases import Alias, behind, value_of
from gitgen.system.yaml_edit.nodes import (
    Edit,
    Node,
    applied,
    child,
    documents,
    end_of,
    indent_to,
    is_block,
    newline_of,
    next_line_start,
    nodes_within,
    pair_for,
    pairs,
    start_of,
)
from gitgen.system.yaml_write import dump

# Given a text, a document of it and a node of that, it yields the edits for each way to make the change there.
_Finder = Callable[[str, Node, Node], Iterator[Sequence[Edit]]]
_DUMPED_INDENT = "  "


def with_scalar_replaced(text: str, key: str, old: str, new: str) -> Iterator[str]:
    """Replace `old`, however a number is spelled, wherever it may be what the key is set to.

    The scalar keeps its quotes and its anchor, so an alias of it gets the new value too.
    """
    assignment = re.compile(rf"\b{re.escape(key)}=[\"']?{re.escape(old)}[\"']?\Z")

    def replacements(text: str, _root: Node, node: Node) -> Iterator[Sequence[Edit]]:
        for scalar in _scalars_for(node, key):
            if spelled := _spelling(behind(scalar), old):
                yield from _respelled(text, scalar, spelled, new)
        if _is_scalar(node) and assignment.search(node.value):
            yield from _respelled(text, node, old, new)
        if _is_scalar(node, "'", '"'):
            for (edit,) in _ways(node.value, [key], replacements):
                yield from _within_quotes(text, node, edit)

    return _texts(text, [key], replacements)


def with_key_added(text: str, key: str, value: Any, *, beside: Collection[str]) -> Iterator[str]:
    """Add the key to a map that lacks it and has one of the keys `beside`, before the first of them."""

    def insertions(text: str, _root: Node, node: Node) -> Iterator[Sequence[Edit]]:
        siblings = [pair.key for pair in pairs(node) if _is_scalar(pair.key) and pair.key.value in beside]
        if siblings and not pair_for(node, key):
            start = start_of(siblings[0])
            separator = newline_of(text) + indent_to(text, start) if is_block(node) else ", "
            yield [Edit.insertion(start, f"{values.inline(key)}: {values.inline(value)}{separator}")]

    return _texts(text, beside, insertions)


def with_value_set(text: str, path: Path, value: Any, *, beside: Collection[str] = ()) -> Iterator[str]:
    """Set the path in each map that has a value there, or with `beside` in each that has one of those keys.

    An alias of what changes gets the new value too.
    """

    def settings(text: str, _root: Node, node: Node) -> Iterator[Sequence[Edit]]:
        if not any(pair_for(node, key) for key in words):
            return
        key, node, rest = _deepest(node, path)
        old = value_of(node)
        if beside or get_path(old, rest) is not None:
            with suppress(UsageError):  # the path leads through a scalar, so this is not the place
                yield values.changes_with_aliases(text, node, set_path(old, rest, value), key)

    words = beside or [str(path[0])]
    return _texts(text, words, settings)


def _deepest(node: Node, path: Path) -> tuple[Node, Node, Path]:
    """Follow the path as far as the text has it. Return the last node's key, that node, and the rest of the path."""
    key = None
    for length, step in enumerate(path):
        if pair := pair_for(node, step):
            key = pair.key
            node = pair.value
        elif isinstance(node, yaml.SequenceNode) and (item := get_path(node.value, (step,))):
            key = None
            node = item
        else:
            return key, node, path[length:]
    return key, node, ()


def with_path_added(text: str, under: str, path: Path, value: Any) -> Iterator[str]:
    """Set a path that has no value yet, under a top-level key. A new key goes first, indented by the file's step."""
    for root in documents(text):
        pair = pair_for(root, under)
        if pair is None or not is_block(pair.value):
            continue
        if pair_for(pair.value, path[0]):
            old = value_of(pair.value)
            if get_path(old, path) is None:
                added = merge(old, set_path({}, path, value))
                yield applied(text, values.changes(text, pair.value, added, within=root))
            continue
        step = indent_to(text, entries.entry_start(text, pair.value, 0))
        lines = []
        for line in dump(set_path({}, path, value)).splitlines():
            content = line.lstrip()
            depth = (len(line) - len(content)) // len(_DUMPED_INDENT)
            lines.append(step * (depth + 1) + content)
        yield applied(text, [entries.lines_after(text, start_of(pair.key), lines)])


def with_document_changed(text: str, new: Any) -> str:
    """Change as little of the first document as makes it hold the new value."""
    edits = [edit for root in documents(text)[:1] for edit in values.changes(text, root, new, within=root)]
    return applied(text, edits)


def with_entries_changed(
    text: str, path: Path, name_key: str, old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[str]:
    """Change each entry that `new` names, from what `old` has, in a collection whose place ends in the path.

    The collection is a map of entries, or a list of entries that have their names at `name_key`. Each place that may
    hold it gives one text, and the caller takes the one that has the right effect.
    """

    def changed(name: str, entry: Any) -> Any:
        # The place may hold only a part of the entry, and another layer of values the rest.
        return _with_changes(entry, old[name], new[name]) if name in new else entry

    def entry_changes(text: str, root: Node, node: Node) -> Iterator[Sequence[Edit]]:
        for key in path:
            node = child(node, key)
        collection = None if node is None else value_of(node)
        if isinstance(collection, dict):
            collection = {name: changed(name, entry) for name, entry in collection.items()}
        elif isinstance(collection, list):
            collection = [changed(str(dig(entry, name_key)), entry) for entry in collection]
        else:
            return
        if edits := values.changes(text, node, collection, within=root):
            yield edits

    return _texts(text, [str(path[-1])], entry_changes)


def _with_changes(part: Any, old: Any, new: Any) -> Any:
    """A part of `old`, with each change that leads to `new`."""
    if not (isinstance(part, dict | None) and isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: value for key, value in (part or {}).items() if key in new or key not in old}
    for key, value in new.items():
        if key not in old or not values.is_same(old[key], value):
            changed[key] = _with_changes(changed.get(key), old.get(key), value)
    return changed


def _texts(text: str, words: Collection[str], find: _Finder) -> Iterator[str]:
    for edits in _ways(text, words, find):
        yield applied(text, edits)


def _ways(text: str, words: Collection[str], find: _Finder) -> Iterator[Sequence[Edit]]:
    """All that `find` yields for the text's nodes. Text with none of the words is not even parsed, which is slow."""
    if not any(word in text for word in words):
        return
    for root in documents(text):
        for node in nodes_within(root):
            yield from find(text, root, node)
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
    return [setter for setter in setters if _is_scalar(behind(setter))]


def _spelling(scalar: Node, value: str) -> str | None:
    """How the scalar spells the value, if it holds it: 1 may be `01`. Flux takes quotes off a ConfigMap's text."""
    spelled = str(scalar.value).strip().strip("'\"")
    is_same_number = not isinstance(value_of(scalar), str | bool) and value_of(scalar) == resolve(value)
    return spelled if spelled == value or is_same_number else None


def _respelled(text: str, scalar: Node, spelled: str, new: str) -> Iterator[Sequence[Edit]]:
    """Replace a part of a scalar. An alias gives way to a scalar of its own, since its anchor is another value."""
    end = end_of(text, scalar)
    if isinstance(scalar, Alias):
        is_text = isinstance(value_of(scalar), str)
        quote = "'" if scalar.target.style == "'" else '"'
        yield [Edit(start_of(scalar), end, f"{quote}{new}{quote}" if is_text else new)]
    elif (start := text.rfind(spelled, start_of(scalar), end)) >= 0:
        yield [Edit(start, start + len(spelled), new)]


def _is_scalar(node: Node, *styles: str) -> bool:
    """Whether it is a scalar, and in one of these styles if any are given."""
    return isinstance(node, yaml.ScalarNode) and (not styles or node.style in styles)
