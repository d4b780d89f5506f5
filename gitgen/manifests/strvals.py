"""Helm's `--set` syntax, which Argo CD's parameters and Flux's targetPath use."""

import re
from collections.abc import Iterable
from typing import Any

from gitgen.core.paths import Path, format_path, get_path, leaves
from gitgen.core.values import Values

# From a file, Helm reads a whole number as a float, and prints one this large as 1e+06.
_LARGE_NUMBER = 1_000_000
_WORDS = {"true": True, "false": False, "null": None}
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,18}|[-+][0-9]{1,19}")
_UNESCAPED_COMMA = re.compile(r"(?<!\\),")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def parse_value(text: str, *, as_text: bool) -> Any:
    """The value, or the list in braces, that Helm makes of the text. `as_text` is Helm's `--set-string`."""
    if text.startswith("{") and text.endswith("}"):
        return [_scalar(item, as_text) for item in _UNESCAPED_COMMA.split(text[1:-1])]
    return _scalar(text, as_text)


def is_large_number(value: Any) -> bool:
    """Whether a chart prints the value in one way if it comes from `--set`, and in another if from a file."""
    return isinstance(value, int) and abs(value) >= _LARGE_NUMBER


def large_numbers(values: Values, paths: Iterable[Path]) -> dict[Path, int]:
    """By path, each large whole number at or below one of these paths."""
    numbers = {}
    for path in paths:
        numbers.update(
            {place: value for place, value in leaves(get_path(values, path), path) if is_large_number(value)}
        )
    return numbers


def flags_for(values: Values, paths: Iterable[Path]) -> list[str]:
    """The `--set` flags for those values at these paths that a file cannot stand in for."""
    return [f"--set={format_path(path)}={number}" for path, number in large_numbers(values, paths).items()]


def _scalar(escaped: str, as_text: bool) -> Any:
    word = _ESCAPE.sub(r"\1", escaped)
    if as_text:
        return word
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if _WHOLE_NUMBER.fullmatch(word) and abs(int(word)) < 2**63:
        return int(word)
    return word
