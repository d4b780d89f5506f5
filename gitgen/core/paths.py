"""Paths into a values tree: `resources.limits.memory`, `args[0]`, `nodeSelector.kubernetes\\.io/os`."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gitgen.core.errors import UsageError

Path = tuple[str | int, ...]
_SEGMENT = re.compile(r"((?:[^.\[\]\\]|\\.)+)((?:\[[0-9]{1,4}\])*)(\.|\Z)", re.DOTALL)
_MOST_SEGMENTS = 50


def parse_path(text: str) -> Path:
    parts: list[str | int] = []
    at = 0
    while (match := _SEGMENT.match(text, at)) and len(parts) < _MOST_SEGMENTS:
        parts.append(re.sub(r"\\(.)", r"\1", match[1], flags=re.DOTALL))
        parts.extend(int(index) for index in re.findall(r"[0-9]+", match[2]))
        at = match.end()
        if not match[3]:
            return tuple(parts)
    raise UsageError(f'"{text}" is not a value path; write it like resources.limits.memory or args[0]')


def format_path(path: Path) -> str:
    pieces = (f"[{part}]" if isinstance(part, int) else "." + re.sub(r"([.\[\]\\])", r"\\\1", part) for part in path)
    return "".join(pieces).removeprefix(".")


def _step(tree: Any, part: str | int) -> str | int:
    """Let `args.0` mean `args[0]` where there is a list."""
    return int(part) if isinstance(tree, list) and isinstance(part, str) and part.isdecimal() else part


def get_path(tree: Any, path: Path) -> Any:
    """The value at the path, or None."""
    for part in path:
        if isinstance(tree, dict):
            tree = tree.get(part)
        elif isinstance(tree, list) and isinstance(index := _step(tree, part), int) and index < len(tree):
            tree = tree[index]
        else:
            return None
    return tree


def dig(tree: Any, *path: str | int) -> Any:
    return get_path(tree, path)


def children(tree: Any) -> Iterable[tuple[str | int, Any]]:
    """The keys and values of a map, the indexes and items of a list, and nothing for a scalar."""
    return tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()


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
        if tree is not None and not isinstance(tree, dict):
            raise UsageError(f'cannot set "{part}" inside a value that is not a map; set the whole value instead')
        return {**(tree or {}), part: set_path((tree or {}).get(part), path[1:], value)}
    if tree is not None and not isinstance(tree, list):
        raise UsageError(f"cannot set [{part}] inside a value that is not a list; set the whole value instead")
    items = list(tree or [])
    items += [None] * (part + 1 - len(items))
    items[part] = set_path(items[part], path[1:], value)
    return items


def restore_path(tree: Any, original: Any, path: Path) -> Any:
    """A copy of the tree with that path as the original has it."""
    value = get_path(original, path)
    return drop_path(tree, path) if value is None else set_path(tree, path, value)


def drop_path(tree: Any, path: Path) -> Any:
    """A copy of the tree without that key of a map."""
    holder = get_path(tree, path[:-1])
    if not isinstance(holder, dict) or path[-1] not in holder:
        return tree
    return set_path(tree, path[:-1], {key: value for key, value in holder.items() if key != path[-1]})
