"""The formats of a report, by name."""

from collections.abc import Callable, Sequence

import msgspec

from gitgen.core.records import SCHEMA
from gitgen.views import html, junit, markdown, prometheus
from gitgen.views.page import Page


def _json(pages: Sequence[Page]) -> str:
    data = {"schema": SCHEMA, "releases": [page.report for page in pages]}
    return msgspec.json.format(msgspec.json.encode(data)).decode() + "\n"


FORMATS: dict[str, Callable[[Sequence[Page]], str]] = {
    "markdown": markdown.render,
    "json": _json,
    "junit": junit.render,
    "prometheus": prometheus.render,
    "html": html.render,
}
