"""Tables for standard output."""

import os
import sys
from collections.abc import Sequence

from gitgen.cli.output import safe
from gitgen.core.text import printable

_RED = 31
_GREEN = 32
_YELLOW = 33
_CYAN = 36
# By a cell's first word, which may be a scenario's state or one of doctor's levels.
_COLOURS = {
    "failed": _RED,
    "problem": _RED,
    "passed": _GREEN,
    "ok": _GREEN,
    "stuck": _YELLOW,
    "missing": _YELLOW,
    "note": _YELLOW,
    "not": _YELLOW,
    "running": _CYAN,
}


def table(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Lay rows out in columns that never wrap or cut, so that each row stays one line for grep."""
    clean_rows = [list(map(_on_one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*clean_rows, strict=True)]
    text = ""
    for row in clean_rows:
        cells = [_coloured(cell) + " " * (width - len(cell)) for cell, width in zip(row, widths, strict=True)]
        text += f"{indent}{'  '.join(cells)}".rstrip() + "\n"
    return text


def _on_one_line(cell: str) -> str:
    return safe(printable(cell)).replace("\n", " ")


def _coloured(cell: str) -> str:
    first_word, _, _ = cell.partition(" ")
    if first_word in _COLOURS and _may_colour():
        return f"\x1b[{_COLOURS[first_word]}m{cell}\x1b[0m"
    return cell


def _may_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
