"""Kubernetes quantities and JVM sizes."""

import math
import re
from fractions import Fraction

from gitgen.core.errors import UsageError

_BINARY = {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {unit: Fraction(1000) ** power for power, unit in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_JVM = {unit: Fraction(1024) ** power for power, unit in enumerate(["", *"kmgt"])}
_QUANTITY = re.compile(r"\+?([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2}|[KMGTPE]i|[numkMGTPE]?)")


def parse_quantity(value: object) -> Fraction:
    match = _QUANTITY.fullmatch(str(value))
    if not match:
        raise UsageError(f'"{value}" is not a quantity; write it like 512Mi, 2Gi, 500m or 3600')
    number, unit = match.groups()
    return Fraction(number) * ({**_BINARY, **_DECIMAL}.get(unit) or Fraction(10) ** int(unit[1:]))


def _largest_unit(amount: Fraction, units: dict[str, Fraction]) -> str | None:
    for unit, size in reversed(units.items()):
        if amount % size == 0:
            return f"{amount // size}{unit}"
    return None


def round_up(amount: Fraction, like: object) -> Fraction:
    """Round to a step that a person would write, given how the old value was written."""
    text = str(like)
    if text.endswith("i"):
        step = _BINARY["Mi"] if amount >= _BINARY["Mi"] else _BINARY["Ki"]
    elif text[-1] in "kMGTPE":
        step = _DECIMAL["M"] if amount >= _DECIMAL["M"] else _DECIMAL["k"]
    else:
        step = Fraction(1) if text.isdecimal() else _DECIMAL["m"]
    return math.ceil(amount / step) * step


def format_quantity(amount: Fraction, like: object) -> str | int | float:
    """The exact amount, in the type and family of units of the old value."""
    whole = amount.denominator == 1
    if isinstance(like, int | float):
        return int(amount) if whole else float(amount)
    text = str(like)
    if not text[-1].isalpha():
        return str(amount if whole else float(amount))
    binary, decimal = _largest_unit(amount, _BINARY), _largest_unit(amount, _DECIMAL)
    if text.endswith("i") and binary:
        return binary
    return min(filter(None, (decimal, binary)), key=len, default=str(float(amount)))


def parse_jvm_size(text: str) -> Fraction:
    digits = text.rstrip("kKmMgGtT")
    return int(digits) * _JVM[text[len(digits) :].lower()]


def format_jvm_size(amount: Fraction, like: str) -> str:
    text = _largest_unit(amount, _JVM) or str(int(amount))
    return text.upper() if like[-1].isupper() else text
