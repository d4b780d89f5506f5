"""One self-contained page."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from gitgen.core.failures import count_of
from gitgen.core.text import plural, some
from gitgen.views import metrics, page, plots

# Each state has a sign as well as a colour.
_SIGNS = {"passed": "✓", "failed": "✕", "running": "▶", "waiting": "…", "stuck": "!", "cancelled": "⊘", "missing": "?"}
_RESULTS = {**_SIGNS, "flaky": "~", "changed": "+", "disrupted": "↯", "unknown": "?"}


def render(pages: Sequence[page.Page], *, live: bool = False) -> str:
    assets = {name: files("gitgen.views").joinpath(f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    environment = SandboxedEnvironment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    numbers = (page.percent, page.counted, page.seconds, page.number, page.mebibytes, page.moment)
    words = (page.verdict, page.standing, page.run_name, plural, some, count_of)
    environment.filters.update({each.__name__: each for each in (*numbers, *words)})
    return environment.from_string(assets["html"]).render(
        pages=page.worst_first(pages),
        live=live,
        results=_RESULTS,
        style=assets["css"],
        script=assets["js"],
        signs=_SIGNS,
        stages=metrics.STAGES,
        stage_seconds=metrics.stage_seconds,
        headlines=page.headlines,
        states=page.states,
        timeline=plots.timeline,
        distribution=plots.distribution,
    )
