"""Kubernetes quantities and JVM sizes."""

import math
import re
from fractions import Fraction

from gitgen.core.errors import UsageError

_BINARY = {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {unit: Fraction(1000) ** power for power, unit in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_UNITS = {**_BINARY, **_DECIMAL}
_JVM = {unit: Fraction(1024) ** power for power, unit in enumerate(["", *"kmgt"])}
_QUANTITY = re.compile(r"\+?([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2}|[KMGTPE]i|[numkMGTPE]?)")


def parse_quantity(value: object) -> Fraction:
    """The exact amount of a quantity such as 512Mi, 500m or 1e3."""
    match = _QUANTITY.fullmatch(str(value))
    if not match:
        raise UsageError(f'"{value}" is not a quantity; write it like 512Mi, 2Gi, 500m or 3600')
    number, unit = match.groups()
    if unit in _UNITS:
        return Fraction(number) * _UNITS[unit]
    exponent = int(unit.lstrip("eE"))
    return Fraction(number) * Fraction(10) ** exponent


def _largest_unit(amount: Fraction, units: dict[str, Fraction]) -> str | None:
    """The amount in the largest of the units that gives a whole number, if any does."""
    for unit, size in reversed(units.items()):
        if amount % size == 0:
            return f"{amount // size}{unit}"
    return None


def round_up(amount: Fraction, like: object) -> Fraction:
    """Round to a step that a person would write, given how the old value was written."""
    step = _step_for(amount, str(like))
    return math.ceil(amount / step) * step


def _step_for(amount: Fraction, like: str) -> Fraction:
    if like.endswith("i"):
        return _BINARY["Mi"] if amount >= _BINARY["Mi"] else _BINARY["Ki"]
    if like[-1] in "kMGTPE":
        return _DECIMAL["M"] if amount >= _DECIMAL["M"] else _DECIMAL["k"]
    return Fraction(1) if like.isdecimal() else _DECIMAL["m"]


def format_quantity(amount: Fraction, like: object) -> str | int | float:
    """The exact amount, in the type and family of units of the old value."""
    number = int(amount) if amount.denominator == 1 else float(amount)
    if isinstance(like, int | float):
        return number
    old_text = str(like)
    if not old_text[-1].isalpha():
        return str(number)
    binary = _largest_unit(amount, _BINARY)
    if binary and old_text.endswith("i"):
        return binary
    decimal = _largest_unit(amount, _DECIMAL)
    spellings = [spelling for spelling in (decimal, binary) if spelling]
    return min(spellings, key=len, default=str(number))


def parse_jvm_size(text: str) -> Fraction:
    """The bytes of a size as the JVM's flags have it, such as 512m."""
    digits = text.rstrip("kKmMgGtT")
    unit = text.removeprefix(digits).lower()
    return int(digits) * _JVM[unit]


def format_jvm_size(amount: Fraction, like: str) -> str:
    """Write a size for the JVM, with its unit in the same case as the old value's."""
    text = _largest_unit(amount, _JVM) or str(int(amount))
    return text.upper() if like[-1].isupper() else text
