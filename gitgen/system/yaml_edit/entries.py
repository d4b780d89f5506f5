"""The edits that add to a map or a list, or take an item out, and keep every other comment where it is."""

from collections.abc import Iterable

import yaml

from gitgen.system.yaml_edit.nodes import (
    Edit,
    Node,
    Pair,
    children,
    end_of,
    indent_to,
    line_start,
    newline_of,
    next_line_start,
    pairs,
    rest_of_line,
    sign_between,
    start_of,
)


def lines_after(text: str, at: int, lines: Iterable[str]) -> Edit:
    """Put new lines below the line that holds this place."""
    newline = newline_of(text)
    if is_on_unended_line(text, at):
        return Edit.insertion(len(text), "".join(newline + line for line in lines))
    return Edit.insertion(next_line_start(text, at), "".join(line + newline for line in lines))


def is_on_unended_line(text: str, at: int) -> bool:
    """Whether this place is on a last line that has no line break."""
    return at + len(rest_of_line(text, at)) == len(text)


def add_to_block(text: str, collection: Node, lines: Iterable[str]) -> Edit:
    """Put lines, which come without indent, at the end of a map or a list that has no brackets."""
    indent = indent_to(text, entry_start(text, collection, -1))
    return lines_after(text, end_of(text, collection), [indent + line for line in lines])


def insert_in_block(text: str, items: Node, index: int, lines: Iterable[str]) -> Edit:
    """Put lines, which come without indent, above an item of a list of dashes."""
    dash = entry_start(text, items, index)
    line_break = newline_of(text) + indent_to(text, dash)
    return Edit.insertion(dash, "".join(line + line_break for line in lines))


def add_to_flow(text: str, collection: Node, written: str) -> list[Edit]:
    """Put text at the end of a map or a list within brackets."""
    closing = end_of(text, collection) - 1
    if not collection.value:
        return [Edit.insertion(closing, written)]
    last_end = end_of(text, children(collection)[-1])
    if not _is_followed_by_comment(text, last_end):
        return [Edit.insertion(last_end, f", {written}")]

    # On the same line, the new entry would come between the last one and its comment.
    line = indent_to(text, entry_start(text, collection, -1)) + written
    comma = sign_between(text, ",", last_end, closing)
    if comma is None:
        return [Edit.insertion(last_end, ","), lines_after(text, last_end, [line])]
    return [lines_after(text, comma, [f"{line},"])]


def remove_from_block(text: str, items: Node, index: int) -> list[Edit]:
    """Take an item out of a list of dashes. A comment on the item's own line goes with it."""
    item = items.value[index]
    dash = entry_start(text, items, index)
    item_line = line_start(text, start_of(item))
    if dash >= item_line:
        return [_without_lines(text, dash, end_of(text, item))]
    return [_without(text, dash, dash + 1), _without_lines(text, start_of(item), end_of(text, item))]


def remove_pair(text: str, pair: Pair) -> Edit:
    """Take a key and its value out of a map that has no braces. A comment on its last line goes with it."""
    return _without_lines(text, start_of(pair.key), end_of(text, pair.value))


def remove_from_flow(text: str, items: Node, index: int) -> list[Edit]:
    """Take an item out of a list within brackets. A comment goes only if it is on a line of the item's own."""
    start = start_of(items.value[index])
    end = end_of(text, items.value[index])
    comma_before = _comma_after(text, items, index - 1) if index else None
    comma_after = _comma_after(text, items, index)

    if _has_own_line(text, start, end):
        next_line = next_line_start(text, end)
        removal = Edit(line_start(text, start), next_line)
        comma = comma_before if comma_after is None else comma_after
        if comma is None or removal.start <= comma < next_line:
            return [removal]
        return [removal, Edit(comma, comma + 1)]

    if comma_before is not None and not text[comma_before + 1 : start].strip():
        return [_without(text, comma_before, end)]
    if comma_after is not None and not text[end:comma_after].strip():
        after_comma = rest_of_line(text, comma_after + 1)
        spaces = 0 if _is_followed_by_comment(text, end) else len(after_comma) - len(after_comma.lstrip())
        return [Edit(start, comma_after + 1 + spaces)]
    comma = comma_before if comma_after is None else comma_after
    if comma is None:
        return [Edit(start, end)]
    return [Edit(start, end), Edit(comma, comma + 1)]


def entry_start(text: str, collection: Node, index: int) -> int:
    """Where an entry of a map or a list starts: at its key, at its dash, or within brackets at the item itself."""
    if isinstance(collection, yaml.MappingNode):
        return start_of(pairs(collection)[index].key)
    start = start_of(collection.value[index])
    earlier = collection.value[:index]
    gap_start = end_of(text, earlier[-1]) if earlier else start_of(collection)
    dash = sign_between(text, "-", gap_start, start)
    return start if dash is None else dash


def _comma_after(text: str, items: Node, index: int) -> int | None:
    later = items.value[index + 1 :]
    gap_end = start_of(later[0]) if later else end_of(text, items)
    return sign_between(text, ",", end_of(text, items.value[index]), gap_end)


def _is_followed_by_comment(text: str, at: int) -> bool:
    return rest_of_line(text, at).lstrip(" \t,").startswith("#")


def _has_own_line(text: str, start: int, end: int) -> bool:
    """Whether only space stands before this part of a line, and only a comma or a comment after it."""
    before = text[line_start(text, start) : start]
    after = rest_of_line(text, end).lstrip(" \t,")
    return not before.strip() and (not after or after.startswith("#"))


def _without_lines(text: str, start: int, end: int) -> Edit:
    """Remove a part of the text and the rest of its last line. A dash before it stays, alone on its line."""
    return _without(text, start, end + len(rest_of_line(text, end)))


def _without(text: str, start: int, end: int) -> Edit:
    """Remove a part of the text, and its line too if nothing else is on it."""
    own_line = line_start(text, start)
    if text[own_line:start].strip() or rest_of_line(text, end).strip():
        return Edit(start, end)
    return Edit(own_line, next_line_start(text, end))
