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
_MARKDOWN_SIGN = re.compile(r"([\\`*_\[\]<>|~&$])")


def printable(text: str) -> str:
    """The text without what a terminal would act on."""
    return _CONTROL.sub("", text)


def redact(text: str) -> str:
    """Hide what looks like a credential. Colour codes go first, since one could split it or hide its start."""
    return without_credentials(printable(text))


def as_on_a_terminal(text: str) -> str:
    """The text as it is left on a screen. A progress bar writes one line over and over, and only the last stays."""
    return "\n".join(_last_written(line) for line in text.split("\n"))


def _last_written(line: str) -> str:
    for version in reversed(line.split("\r")):
        visible = printable(version)
        if visible.strip():
            return visible
    return ""


def one_line(text: str, most: int = 300) -> str:
    """The text, redacted, on one line of at most that many characters."""
    # Far more is redacted than is shown, so that the cut does not hide what makes a secret recognisable.
    start = redact(text[: most * 20])
    line = " ".join(start.split())
    return line if len(line) <= most else line[: most - 3] + "..."


def inert(text: str) -> str:
    """Break what forges act on even in a commit message: mentions, references to issues, and orders to skip CI."""
    for pattern in (_MENTION, _SKIPS_CI):
        text = pattern.sub("\\g<0>\u200b", text)
    return text


def conceal(tree: Any, path: Path, value: Any) -> Any:
    """The value at that path, with secrets hidden by key, by a `name` or flag beside it, or by their look."""
    if value is not None and any(names_a_secret(str(name)) for name in _names_of(tree, path)):
        return HIDDEN
    if isinstance(value, dict):
        return {key: conceal(value, (key,), item) for key, item in value.items()}
    if isinstance(value, list):
        return [conceal(value, (index,), item) for index, item in enumerate(value)]
    return redact(value) if isinstance(value, str) else value


def _names_of(tree: Any, path: Path) -> list[Any]:
    """What the value at the path is called: its key, and the `name` beside it or the flag before it."""
    if not path:
        return []
    holder = get_path(tree, path[:-1])
    key = path[-1]
    if key == "value":
        return [key, dig(holder, "name")]
    if isinstance(key, int) and key > 0:
        previous = str(dig(holder, key - 1))
        if previous.startswith("-"):
            return [previous]
    return [key]


def plural(count: int, noun: str) -> str:
    """The count with its noun, as in "1 retry" and "2 retries"."""
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("ry"):
        return f"{count:,} {noun.removesuffix('y')}ies"
    return f"{count:,} {noun}s"


def some(names: list[str] | tuple[str, ...], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = ", ".join(names[:most])
    if len(names) <= most:
        return listed
    return f"{listed} and {len(names) - most:,} more"


def markdown(text: str) -> str:
    """One line that Markdown shows as it is."""
    line = inert(one_line(text.replace(" -> ", " → ")))
    return _MARKDOWN_SIGN.sub(r"\\\1", line)
