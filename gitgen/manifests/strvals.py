"""Helm's `--set` syntax, which Argo CD's parameters and Flux's targetPath use."""

import re
from typing import Any

_WORDS = {"true": True, "false": False, "null": None}
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,18}|[-+][0-9]{1,19}")
_UNESCAPED_COMMA = re.compile(r"(?<!\\),")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def parse_value(text: str, *, as_text: bool) -> Any:
    """The value, or the list in braces, that Helm makes of the text. `as_text` is Helm's `--set-string`."""
    if text.startswith("{") and text.endswith("}"):
        return [_scalar(item, as_text) for item in _UNESCAPED_COMMA.split(text[1:-1])]
    return _scalar(text, as_text)


def _scalar(escaped: str, as_text: bool) -> Any:
    word = _ESCAPE.sub(r"\1", escaped)
    if as_text:
        return word
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if _WHOLE_NUMBER.fullmatch(word) and abs(int(word)) < 2**63:
        return int(word)
    return word
