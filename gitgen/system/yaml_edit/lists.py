"""Adding an item to the list under a top-level key, and removing one."""

import yaml

from gitgen.system.yaml_edit import entries
from gitgen.system.yaml_edit.nodes import (
    Edit,
    Pair,
    applied,
    documents,
    end_of,
    indent_to,
    line_start,
    newline_of,
    pair_for,
    sign_between,
    start_of,
)


def with_item_added(text: str, key: str, written: str, position: int | None = None) -> str:
    """The text with one more item, which is given as YAML. The key is added too, if need be.

    It goes last, or at `position` in a list of dashes.
    """
    pair = _top_level_pair(text, key)
    if pair is None:
        return f"{_ended(text)}{key}: [{written}]{newline_of(text)}"

    items = pair.value
    end = end_of(text, items)
    is_last_line = entries.is_on_unended_line(text, end)
    if not isinstance(items, yaml.SequenceNode):
        text = _ended(text) if is_last_line else text
        line = f"{indent_to(text, start_of(pair.key))}  - {written}"
        return applied(text, [entries.lines_after(text, end, [line])])
    if items.flow_style:
        return applied(text, entries.add_to_flow(text, items, written))
    if position is not None and position < len(items.value):
        # Going below what comes before leaves the next item its comments.
        above = items.value[position - 1] if position else pair.key
        line = f"{indent_to(text, entries.entry_start(text, items, position))}- {written}"
        return applied(text, [entries.lines_after(text, end_of(text, above), [line])])
    if is_last_line:
        # Going above the last item leaves its line, which has no end, as it is.
        dash = entries.entry_start(text, items, -1)
        line = f"{indent_to(text, dash)}- {written}{newline_of(text)}"
        return applied(text, [Edit.insertion(line_start(text, dash), line)])
    return applied(text, [entries.add_to_block(text, items, [f"- {written}"])])


def with_item_removed(text: str, key: str, index: int) -> str:
    """The text without that item. A list that loses its only item stays a list, and does not become null."""
    pair = _top_level_pair(text, key)
    if pair is None or not isinstance(pair.value, yaml.SequenceNode) or index >= len(pair.value.value):
        return text

    items = pair.value
    if items.flow_style:
        return applied(text, entries.remove_from_flow(text, items, index))
    edits = entries.remove_from_block(text, items, index)
    colon = sign_between(text, ":", end_of(text, pair.key), start_of(items))
    if len(items.value) == 1 and colon is not None:
        edits.append(Edit.insertion(colon + 1, " []"))
    return applied(text, edits)


def _top_level_pair(text: str, key: str) -> Pair | None:
    for root in documents(text):
        if isinstance(root, yaml.MappingNode):
            return pair_for(root, key)
    return None


def _ended(text: str) -> str:
    """The text with a line break at its end."""
    return text if text.endswith(("\n", "\r")) else text + newline_of(text)
