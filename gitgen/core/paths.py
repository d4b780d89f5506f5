"""Paths into a values tree: `resources.limits.memory`, `args[0]`, `nodeSelector.kubernetes\\.io/os`."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gitgen.core.errors import UsageError

Path = tuple[str | int, ...]
_SEGMENT = re.compile(
    r"(?P<key>(?:[^.\[\]\\]|\\.)+)(?P<indexes>(?:\[[0-9]{1,4}\])*)(?:(?P<dot>\.)|\Z)",
    re.DOTALL,
)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_NEEDS_ESCAPE = re.compile(r"([.\[\]\\])")
_MOST_SEGMENTS = 50


def parse_path(text: str) -> Path:
    """Read a path as a person writes it."""
    parts: list[str | int] = []
    segment = _SEGMENT.match(text)
    while segment and len(parts) < _MOST_SEGMENTS:
        parts.append(_ESCAPED.sub(r"\1", segment["key"]))
        parts.extend(int(index) for index in re.findall(r"[0-9]+", segment["indexes"]))
        if not segment["dot"]:
            return tuple(parts)
        segment = _SEGMENT.match(text, segment.end())
    raise UsageError(f'"{text}" is not a value path; write it like resources.limits.memory or args[0]')


def format_path(path: Path) -> str:
    """Write a path so that `parse_path` reads it back."""
    text = ""
    for part in path:
        if isinstance(part, int):
            text += f"[{part}]"
        else:
            text += "." + _NEEDS_ESCAPE.sub(r"\\\1", part)
    return text.removeprefix(".")


def is_within(path: Path, outer: Path) -> bool:
    """Whether a path is the outer one, or leads on from it."""
    return path[: len(outer)] == outer


def _step(tree: Any, part: str | int) -> str | int:
    """Let `args.0` mean `args[0]` where there is a list."""
    if isinstance(tree, list) and isinstance(part, str) and part.isdecimal():
        return int(part)
    return part


def get_path(tree: Any, path: Path) -> Any:
    """The value at the path, or None."""
    for part in path:
        if isinstance(tree, dict):
            tree = tree.get(part)
        elif isinstance(tree, list):
            index = _step(tree, part)
            if not isinstance(index, int) or index >= len(tree):
                return None
            tree = tree[index]
        else:
            return None
    return tree


def dig(tree: Any, *path: str | int) -> Any:
    """The value at the path whose parts are the arguments, or None."""
    return get_path(tree, path)


def children(tree: Any) -> Iterable[tuple[str | int, Any]]:
    """The keys and values of a map, the indexes and items of a list, and nothing for a scalar."""
    if isinstance(tree, dict):
        return tree.items()
    if isinstance(tree, list):
        return enumerate(tree)
    return ()


def leaves(tree: Any, at: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value in the tree that is neither a map nor a list, with its path."""
    if not isinstance(tree, dict | list):
        yield at, tree
    for key, child in children(tree):
        yield from leaves(child, (*at, key))


def with_leaves(tree: Any, change: Callable[[Path, Any], Any], at: Path = ()) -> Any:
    """A copy of the tree in which each leaf is what `change` makes of its path and its value."""
    if isinstance(tree, dict):
        return {key: with_leaves(child, change, (*at, key)) for key, child in tree.items()}
    if isinstance(tree, list):
        return [with_leaves(child, change, (*at, index)) for index, child in enumerate(tree)]
    return change(at, tree)


def set_path(tree: Any, path: Path, value: Any) -> Any:
    """A copy of the tree with the value in place. Maps and lists are made as needed."""
    if not path:
        return value
    part = _step(tree, path[0])
    if isinstance(part, str):
        return _set_in_map(tree, part, path[1:], value)
    return _set_in_list(tree, part, path[1:], value)


def _set_in_map(tree: Any, key: str, rest: Path, value: Any) -> dict[str, Any]:
    if tree is not None and not isinstance(tree, dict):
        raise UsageError(f'cannot set "{key}" inside a value that is not a map; set the whole value instead')
    copy = dict(tree or {})
    copy[key] = set_path(copy.get(key), rest, value)
    return copy


def _set_in_list(tree: Any, index: int, rest: Path, value: Any) -> list[Any]:
    if tree is not None and not isinstance(tree, list):
        raise UsageError(f"cannot set [{index}] inside a value that is not a list; set the whole value instead")
    copy = list(tree or [])
    while len(copy) <= index:
        copy.append(None)
    copy[index] = set_path(copy[index], rest, value)
    return copy


def restore_path(tree: Any, original: Any, path: Path) -> Any:
    """A copy of the tree with that path as the original has it, and without the maps that were made only to hold it."""
    value = get_path(original, path)
    if value is not None:
        return set_path(tree, path, value)
    tree = drop_path(tree, path)
    holder = path[:-1]
    if holder and get_path(tree, holder) == {} and get_path(original, holder) is None:
        return restore_path(tree, original, holder)
    return tree


def drop_path(tree: Any, path: Path) -> Any:
    """A copy of the tree without that key of a map."""
    holder = get_path(tree, path[:-1])
    if not isinstance(holder, dict) or path[-1] not in holder:
        return tree
    return set_path(tree, path[:-1], {key: value for key, value in holder.items() if key != path[-1]})
