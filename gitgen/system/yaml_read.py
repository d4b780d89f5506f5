"""Reading YAML as Helm does, within limits.

Values are built straight from the parser's events. That is several times faster than PyYAML's
constructors, and lets nesting and alias expansion be counted before they cost anything.
"""

import base64
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, children
from gitgen.core.values import Values
from gitgen.system.scalars import Quoted, key_text, resolve

log = logging.getLogger(__name__)
MOST_DEPTH = 100
MOST_ALIASED_NODES = 2_000_000
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_ADVICE_FOR_PASTED_TEXT = {
    "\xa0": "Replace its no-break spaces with plain ones.",
    "```": "Take out the Markdown fence.",
}
_CHARACTERS_COUNTED_AS_A_NODE = 32


@dataclass(frozen=True)
class _Anchored:
    """The value that an anchor names, and how many nodes an alias of it stands for."""

    value: Any
    size: int


class _Reader:
    """Builds the values of one text from its parser's events."""

    def __init__(self, text: str, where: str, unique_keys: bool) -> None:
        self._next_event = _Loader(text).get_event
        self._where = where
        self._unique_keys = unique_keys
        self._anchors: dict[str, _Anchored] = {}
        self._aliased_nodes = 0

    def documents(self) -> Iterator[Any]:
        """The documents that are not empty."""
        event = self._next_event()
        while not isinstance(event, yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                document = self._value(self._next_event(), 0)
                if document is not None:
                    yield document
            event = self._next_event()

    def _value(self, event: Any, depth: int) -> Any:
        """Read the value that starts with this event."""
        kind = type(event)
        if kind is yaml.ScalarEvent:
            is_bare = not event.style and event.tag is None
            value = resolve(event.value) if is_bare else self._quoted_or_tagged(event)
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth >= MOST_DEPTH:
            raise self._too_deep(event)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._size(value, event, 0))
        return value

    def _quoted_or_tagged(self, event: Any) -> Any:
        if event.tag in _TYPED_TAGS:
            return resolve(event.value)
        if event.tag == "tag:yaml.org,2002:binary":
            try:
                return base64.b64decode(event.value).decode(errors="replace")
            except ValueError:
                raise self._error(event, "this !!binary value is not base64; mend or quote it") from None
        if "${" in event.value and event.style in ("'", '"'):
            return Quoted(event.value)
        return event.value

    def _alias(self, event: Any) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise self._error(event, f"*{event.anchor} has no anchor before it; define one, or quote the text")
        self._aliased_nodes += anchored.size
        if self._aliased_nodes > MOST_ALIASED_NODES:
            raise self._error(event, f"aliases expand to more than {MOST_ALIASED_NODES:,} values; use fewer")
        return anchored.value

    def _size(self, value: Any, event: Any, depth: int) -> int:
        """Count the value's nodes. A long text counts as several."""
        if depth > MOST_DEPTH:
            raise self._too_deep(event)
        if isinstance(value, str):
            return 1 + len(value) // _CHARACTERS_COUNTED_AS_A_NODE
        return 1 + sum(self._size(child, event, depth + 1) for _, child in children(value))

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        event = self._next_event()
        while type(event) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth))
            event = self._next_event()
        return items

    def _mapping(self, depth: int) -> Values:
        result: Values = {}
        own_keys = set()
        while True:
            event = self._next_event()
            if type(event) is yaml.MappingEndEvent:
                return result
            key = self._value(event, depth)
            value = self._value(self._next_event(), depth)
            if type(key) is not str:
                key = self._as_key(key, event)
            elif key == "<<" and type(event) is yaml.ScalarEvent and not event.style:
                # Helm lets a merge overwrite the keys above it.
                result.update(self._merged(value, event))
                continue
            if self._unique_keys:
                if key in own_keys:
                    raise self._error(event, f'duplicate key "{key}"; keep one of the two')
                own_keys.add(key)
            result[key] = value

    def _as_key(self, key: Any, event: Any) -> str:
        if key is None or isinstance(key, dict | list):
            raise self._error(event, "a key must be plain text; quote it, or the {{ template }} around it")
        return key_text(key)

    def _merged(self, value: Any, event: Any) -> Values:
        """The keys that `<<` brings in. Of several maps, the first wins."""
        layers = value if isinstance(value, list) else [value]
        merged = {}
        for layer in reversed(layers):
            if not isinstance(layer, dict):
                raise self._error(event, "<< merges only maps; give it a map, or a list of maps")
            merged.update(layer)
        return merged

    def _too_deep(self, event: Any) -> UsageError:
        return self._error(event, f"nested more than {MOST_DEPTH} levels deep; flatten it")

    def _error(self, event: Any, problem: str) -> UsageError:
        return UsageError(f"{self._where}:{event.start_mark.line + 1}: {problem}")


def load_all(text: str, where: str, *, unique_keys: bool = False) -> list[Any]:
    """Read the documents that are not empty. `where` names the text in errors."""
    try:
        return list(_Reader(text, where, unique_keys).documents())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{where}:{line}: this is not valid YAML: {error.problem}. {_advice(text)}") from None
    except (yaml.YAMLError, UnicodeError):
        raise UsageError(f"{where}: holds control characters, which YAML forbids; save it as plain text") from None


def _advice(invalid_text: str) -> str:
    for sign, advice in _ADVICE_FOR_PASTED_TEXT.items():
        if sign in invalid_text:
            return advice
    return "Check its quotes, and indent with spaces."


def load_map(text: str, where: str, *, unique_keys: bool = False) -> Values:
    """Read a text that holds one map, or nothing."""
    documents = load_all(text, where, unique_keys=unique_keys)
    if not documents:
        return {}
    if len(documents) > 1:
        raise UsageError(f"{where} holds {len(documents)} YAML documents, which tools read differently; make it one")
    if not isinstance(documents[0], dict):
        raise UsageError(f"{where} must hold a map of keys and values")
    return documents[0]


def load_values(text: str, where: str) -> Values:
    """Read a values file. As Helm does, stop at the first line that is indented less than the first key."""
    with suppress(UsageError):
        return load_map(text, where)
    end = _first_shallower_line(text)
    if end is not None:
        line = text.count("\n", 0, end) + 1
        log.warning("%s: its first key is indented, so Helm ignores line %d and all after it", where, line)
    return load_map(text[:end], where)


def _first_shallower_line(text: str) -> int | None:
    """Where the first line starts that is indented less than the first key."""
    first_indent = None
    for line in re.finditer(r"^(?P<indent> *)[^\s#]", text, re.MULTILINE):
        indent = len(line["indent"])
        if first_indent is None:
            first_indent = indent
        elif indent < first_indent:
            return line.start()
    return None


def line_of(text: str, path: Path, name: str | None = None) -> int | None:
    """The line of the path's deepest part that exists, in the document with that metadata.name if one is given."""
    try:
        roots = list(yaml.compose_all(text, _Loader))
    except yaml.YAMLError:  # a Helm template
        return None
    if name:
        roots = [root for root in roots if _name_in(root) == name]
    deepest = max((_lines_along(root, path) for root in roots), key=len, default=[])
    return deepest[-1] if deepest else None


def _name_in(root: Any) -> Any:
    _, metadata = _entry(root, "metadata")
    _, name = _entry(metadata, "name")
    return getattr(name, "value", None)


def _lines_along(node: Any, path: Path) -> list[int]:
    """The line of each part of the path, for as far as it exists."""
    lines = []
    for part in path:
        start, node = _entry(node, part)
        if start is None:
            break
        lines.append(start.start_mark.line + 1)
    return lines


def _entry(node: Any, part: str | int) -> tuple[Any, Any]:
    """The node at which an entry starts, and that of its value. Of two equal keys, the later counts."""
    if isinstance(node, yaml.MappingNode):
        for key, value in reversed(node.value):
            if key.value == part:
                return key, value
    if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
        return node.value[part], node.value[part]
    return None, None
