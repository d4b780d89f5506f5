"""The formats of a report, by name.

A format is given a `Page` for each release: its Timeline, with the figures and the advice that all formats share.
The help of `-o` in `cli/report.py` lists the formats too, and a test holds the two equal.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import msgspec

from gitgen.core.errors import UsageError
from gitgen.core.records import SCHEMA
from gitgen.views.report import html, junit, markdown, prometheus
from gitgen.views.report.page import Page


@dataclass(frozen=True)
class Format:
    """One way to write a report."""

    render: Callable[[Sequence[Page]], str]  # it is given one Page for each release
    suffix: str  # a file with this ending gets this format, unless -o says otherwise


def _json(pages: Sequence[Page]) -> str:
    data = {"schema": SCHEMA, "releases": [page.report for page in pages]}
    return msgspec.json.format(msgspec.json.encode(data)).decode() + "\n"


FORMATS = {
    "markdown": Format(markdown.render, ".md"),
    "json": Format(_json, ".json"),
    "junit": Format(junit.render, ".xml"),
    "prometheus": Format(prometheus.render, ".prom"),
    "html": Format(html.render, ".html"),
}


def choose_format(name: str | None, file: PurePath | None) -> Format:
    """The format of this name, or else the one for the file's ending, or else Markdown."""
    if not name:
        suffix = file.suffix if file else ""
        name_of_suffix = {form.suffix: known for known, form in FORMATS.items()}
        name = name_of_suffix.get(suffix, suffix) or "markdown"
    if name not in FORMATS:
        raise UsageError(f'no format "{name}"; give -o one of {", ".join(FORMATS)}')
    return FORMATS[name]
