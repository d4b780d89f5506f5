"""Making text from clusters, logs and values safe to show and to commit."""

import re
from typing import Any

from gitgen.core.paths import Path, dig, get_path
from gitgen.core.redaction import HIDDEN, names_a_secret, without_credentials

# Each matches up to the place where an invisible space keeps a forge from acting on it.
_MENTION = re.compile(r"@(?=\w)|[#!](?=\d)|\bGH-(?=\d)|/(?:issues|pulls?)(?=/\d)")
_SKIPS_CI = re.compile(
    r"\[(?=\s*(?:skip[ _-]+(?:ci|actions)|(?:ci|actions)[ _-]+skip|no[ _-]+ci|skip \w+|\w+ skip)\s*\])"
    r"|\*\*\*(?=NO_CI)|skip-(?=checks:)",
    re.IGNORECASE,
)
# Colours and other terminal codes, control characters, marks that turn text around, and halves of a UTF-16 pair.
_CONTROL = re.compile(
    "\x1b\\[[0-9;:?]*[A-Za-z]|\x1b\\][^\x07\x1b\n]*(?:\x07|\x1b\\\\)|\x1b[()][A-Z0-9]"
    "|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    return _CONTROL.sub("", text)


def redact(text: str) -> str:
    """Hide what looks like a credential. Colour codes go first, since one could split it or hide its start."""
    return without_credentials(printable(text))


def as_on_a_terminal(text: str) -> str:
    """A progress bar writes one line over and over, and only the last stays."""
    lines = (next(filter(str.strip, map(printable, line.split("\r")[::-1])), "") for line in text.split("\n"))
    return "\n".join(lines)


def one_line(text: str, most: int = 300) -> str:
    line = " ".join(redact(text[: most * 20]).split())
    return line if len(line) <= most else line[: most - 3] + "..."


def inert(text: str) -> str:
    """Break what forges act on even in a commit message: mentions, references to issues, and orders to skip CI."""
    for pattern in (_MENTION, _SKIPS_CI):
        text = pattern.sub("\\g<0>\u200b", text)
    return text


def conceal(tree: Any, path: Path, value: Any) -> Any:
    """The value at that path, with secrets hidden by key, by a `name` or flag beside it, or by their look."""
    holder, last = get_path(tree, path[:-1]), path[-1] if path else None
    name = dig(holder, "name") if last == "value" else None
    if isinstance(last, int) and last and str(flag := dig(holder, last - 1)).startswith("-"):
        name = flag
    if value is not None and any(names_a_secret(str(key)) for key in (*path[-1:], name)):
        return HIDDEN
    if isinstance(value, dict):
        return {key: conceal(value, (key,), item) for key, item in value.items()}
    if isinstance(value, list):
        return [conceal(value, (index,), item) for index, item in enumerate(value)]
    return redact(value) if isinstance(value, str) else value


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun[:-1] + 'ies' if noun.endswith('ry') else noun + 's'}"


def some(names: list[str] | tuple[str, ...], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def markdown(text: str) -> str:
    """One line that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", inert(one_line(text.replace(" -> ", " → "))))
