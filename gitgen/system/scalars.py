"""What a bare YAML scalar means to Helm, whose parser differs from PyYAML's."""

import math
import re
from functools import lru_cache
from typing import Any

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_INTEGER = re.compile(
    r"(?P<sign>[-+]?)"
    r"(?:0[xX](?P<hex>[0-9a-fA-F]+)|0[bB](?P<binary>[01]+)|0[oO]?(?P<octal>[0-7]+)|(?P<decimal>0|[1-9][0-9]{0,30}))"
)
_BASES = {"hex": 16, "binary": 2, "octal": 8, "decimal": 10}
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_DOT_FLOAT = re.compile(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?")


class Quoted(str):
    """A quoted string that holds a Flux variable. Its quotes decide its type once the variable is filled in."""


@lru_cache(maxsize=4096)
def resolve(text: str) -> Any:
    """The value of a scalar that has no quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if not _may_be_number(text):
        return text
    digits = text.replace("_", "")
    integer = _integer(digits)
    if integer is not None:
        return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def _may_be_number(text: str) -> bool:
    if text.startswith("."):
        return bool(_DOT_FLOAT.fullmatch(text))
    return text[0] in "0123456789+-"


def _integer(digits: str) -> int | None:
    """The whole number, if Go can hold it in 64 bits."""
    match = _INTEGER.fullmatch(digits)
    if not match or not match.lastgroup:
        return None
    form = match.lastgroup
    number = int(match["sign"] + match[form], _BASES[form])
    limit = 2**63 if match["sign"] else 2**64
    return number if -(2**63) <= number < limit else None


def key_text(key: Any) -> str:
    """The string that Helm makes of a key, as it does of every key."""
    if isinstance(key, bool):
        return str(key).lower()
    return f"{key:g}" if isinstance(key, float) else str(key)


def needs_quotes(text: str) -> bool:
    """Whether Helm could take the text for something else if it were written bare."""
    # Helm reads more as binary than `resolve` does, such as 0b-1.
    may_be_binary = text.startswith(("0b", "0B"))
    return isinstance(text, Quoted) or may_be_binary or not isinstance(resolve(text), str)
