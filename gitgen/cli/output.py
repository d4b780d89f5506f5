"""Data to standard output; progress and warnings to standard error. No token or password reaches either.

Imports of anything large are within the functions, so that a command pays only for what it uses.
"""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gitgen.cli.options import Format
from gitgen.core.redaction import HIDDEN
from gitgen.core.text import printable
from gitgen.system.process import hide_tokens

# What stands before the @ in an HTTP URL, or in any other URL if it holds a password.
_CREDENTIALS_IN_URL = re.compile(r"(https?://|://(?=[^/\s@\"]{0,200}:))[^/\s\"]{1,2000}(?=@)")
_SECONDS_BETWEEN_REPEATS = 600


def safe(text: str) -> str:
    """The text without gitgen's own tokens, and without the credentials in any URL."""
    return _CREDENTIALS_IN_URL.sub(rf"\1{HIDDEN}", hide_tokens(text))


def say(text: str) -> None:
    """Write a command's answer to standard output."""
    sys.stdout.write(safe(printable(text)).rstrip("\n") + "\n")
    sys.stdout.flush()


def tell(text: str) -> None:
    """Write a line that is no part of the answer to standard error."""
    sys.stderr.write(safe(printable(text)) + "\n")


def data(output: Format, **fields: Any) -> None:
    """Write a command's answer for programs, as JSON or YAML."""
    import msgspec

    from gitgen.core.records import SCHEMA
    from gitgen.system.yaml_write import dump

    encoded = msgspec.json.encode({"schema": SCHEMA, **fields})
    text = msgspec.json.format(encoded).decode() if output is Format.JSON else dump(msgspec.json.decode(encoded))
    sys.stdout.write(safe(text).rstrip("\n") + "\n")


def write(data: bytes, file: Path | None) -> None:
    """Write a whole document to a file, or else to standard output."""
    from gitgen.system.files import write_atomically

    data = hide_tokens(data.decode()).encode()
    if file is None or str(file) == "-":
        sys.stdout.buffer.write(data)
    else:
        write_atomically(file, data)
        tell(f"Wrote {file}.")


@contextmanager
def progress(what: str) -> Iterator[None]:
    """On a terminal, show a spinner with these words, or a bar while a step reports how far it is."""
    if not sys.stderr.isatty():
        yield
        return

    from rich.console import Console
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    from gitgen.system.progress import listener

    def show(step: str, done: int, total: int) -> None:
        row = Table.grid(padding=(0, 1))
        row.add_row(step, ProgressBar(total, done, width=30), f"{done:,} of {total:,}")
        status.update(row if done < total else what)

    # Warnings go through this console meanwhile. Its own wrapping would cut paths and commands in two.
    with Console(stderr=True, soft_wrap=True).status(what) as status:
        before = listener.set(show)
        try:
            yield
        finally:
            listener.reset(before)


class Notices(logging.Handler):
    """Writes log records to standard error. It seldom repeats a warning, since `watch` meets it in every round."""

    def __init__(self) -> None:
        super().__init__()
        self._last_said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno == logging.WARNING:
            if record.created - self._last_said.get(text, 0) < _SECONDS_BETWEEN_REPEATS:
                return
            self._last_said[text] = record.created
        tell(text if record.levelno == logging.INFO else f"{record.levelname.lower()}: {text}")
