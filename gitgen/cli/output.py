"""Data to standard output; progress and warnings to standard error. No token or password reaches either."""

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


def safe(text: str) -> str:
    return re.sub(r"(https?://|://(?=[^/\s@\"]{0,200}:))[^/\s\"]{1,2000}(?=@)", rf"\1{HIDDEN}", hide_tokens(text))


def say(text: str) -> None:
    sys.stdout.write(safe(printable(text)).rstrip("\n") + "\n")
    sys.stdout.flush()


def tell(text: str) -> None:
    sys.stderr.write(safe(printable(text)) + "\n")


def data(output: Format, **fields: Any) -> None:
    import msgspec

    from gitgen.core.records import SCHEMA
    from gitgen.system.yaml_write import dump

    encoded = msgspec.json.encode({"schema": SCHEMA, **fields})
    text = msgspec.json.format(encoded).decode() if output is Format.JSON else dump(msgspec.json.decode(encoded))
    sys.stdout.write(safe(text).rstrip("\n") + "\n")


@contextmanager
def progress(what: str) -> Iterator[None]:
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

    with Console(stderr=True).status(what) as status:
        before = listener.set(show)
        try:
            yield
        finally:
            listener.reset(before)


class Notices(logging.Handler):
    """Says each warning once, since `watch` meets the same ones in every round."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno == logging.WARNING:
            if record.created - self._said.get(text, 0) < 600:
                return
            self._said[text] = record.created
        tell(text if record.levelno == logging.INFO else f"{record.levelname.lower()}: {text}")


def write(data: bytes, file: Path | None) -> None:
    from gitgen.system.files import write_atomically

    data = hide_tokens(data.decode()).encode()
    if file is None or str(file) == "-":
        sys.stdout.buffer.write(data)
    else:
        write_atomically(file, data)
        tell(f"Wrote {file}.")
