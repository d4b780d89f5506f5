"""Where the parts of a YAML text stand in it, and how an edit is made there."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from gitgen.system.yaml_edit.aliases import Composer

Node = Any  # one of PyYAML's, whose marks say where it starts and ends

_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LINE_WITH_BREAK = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)?")
_COMMENT_OR_SIGN = re.compile(r"#[^\r\n]*|[,:]|-(?=\s)")
_ACTION = r"\{\{(?:(?!\}\}).)*\}\}"
# Helm's actions that stand for no scalar: those that fill a line, and those that trim the space before them.
_STRUCTURAL_ACTIONS = re.compile(rf"^(?: *{_ACTION})+ *\r?$|(?=\{{\{{-){_ACTION}", re.MULTILINE | re.DOTALL)
_ANY_ACTION = re.compile(_ACTION, re.DOTALL)


@dataclass(frozen=True)
class Edit:
    """Replace the text from `start` to `end` with `written`."""

    start: int
    end: int
    written: str = ""

    @staticmethod
    def insertion(at: int, written: str) -> "Edit":
        return Edit(at, at, written)


def applied(text: str, edits: Iterable[Edit]) -> str:
    """The text with the edits made. Two at one place end up in the order in which they are given."""
    pieces = []
    done = 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [text[done : edit.start], edit.written]
        done = max(done, edit.end)
    return "".join(pieces) + text[done:]


def documents(text: str) -> list[Node]:
    """The root node of each document, even in a Helm template. Text that is not YAML has none."""
    # Unlike kustomize, PyYAML takes no tab between words.
    text = text.replace("\t", " ")
    return _composed(text) or _composed(_without_actions(text))


def _composed(text: str) -> list[Node]:
    try:
        return list(yaml.compose_all(text, Composer))
    except (yaml.YAMLError, RecursionError):
        return []


def _without_actions(template: str) -> str:
    """The template with filler for each `{{ action }}`, so that all else stays in its place."""
    blanked = _STRUCTURAL_ACTIONS.sub(lambda action: re.sub(r"\S", " ", action[0]), template)
    return _ANY_ACTION.sub(lambda action: "x" * len(action[0]), blanked)


def nodes_within(root: Node) -> Iterator[Node]:
    """The node and each one below it but the keys, in the order of the text."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(children(node))


@dataclass(frozen=True)
class Pair:
    """A key of a map, and its value."""

    key: Node
    value: Node


def pairs(node: Node) -> list[Pair]:
    """The pairs of a map, and none for any other node."""
    if not isinstance(node, yaml.MappingNode):
        return []
    return [Pair(key, value) for key, value in node.value]


def pair_for(node: Node, key: str | int) -> Pair | None:
    return next((pair for pair in pairs(node) if pair.key.value == key), None)


def child(node: Node, key: str | int) -> Node | None:
    """The value of a map's key."""
    pair = pair_for(node, key)
    return pair.value if pair else None


def children(node: Node) -> list[Node]:
    """The items of a list, or the values of a map."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    return [pair.value for pair in pairs(node)]


def is_block(node: Node) -> bool:
    """Whether it is a map or a list that is written without brackets."""
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def start_of(node: Node) -> int:
    return int(node.start_mark.index)


def end_of(text: str, node: Node) -> int:
    """Where the node's own text ends. The mark of a block lies past the comments and empty lines that follow it."""
    while is_block(node):
        node = children(node)[-1]
    start = start_of(node)
    return start + len(text[start : node.end_mark.index].rstrip())


def sign_between(text: str, sign: str, start: int, end: int) -> int | None:
    """Where a comma, a colon or a dash first stands in the gap between two nodes, outside of comments."""
    for match in _COMMENT_OR_SIGN.finditer(text, start, end):
        if match[0] == sign:
            return match.start()
    return None


def line_start(text: str, at: int) -> int:
    return max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1


def rest_of_line(text: str, at: int) -> str:
    """The text from here to the end of the line, without the line break."""
    return _matched(_REST_OF_LINE, text, at)


def next_line_start(text: str, at: int) -> int:
    """Where the next line starts, or the end of the text if there is none."""
    return at + len(_matched(_LINE_WITH_BREAK, text, at))


def _matched(pattern: re.Pattern[str], text: str, at: int) -> str:
    match = pattern.match(text, at)
    return match[0] if match else ""


def indent_to(text: str, at: int) -> str:
    """The spaces that bring a new line to the same column as this place."""
    return " " * (at - line_start(text, at))


def newline_of(text: str) -> str:
    """The line break that the text uses."""
    return next((newline for newline in ("\r\n", "\n", "\r") if newline in text), "\n")
