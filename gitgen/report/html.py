"""One self-contained page."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from gitgen.core.text import plural, some
from gitgen.report import metrics, page, plots

# Each state has a sign as well as a colour.
_SIGNS = {"passed": "✓", "failed": "✕", "running": "▶", "waiting": "…", "stuck": "!", "cancelled": "⊘", "missing": "?"}


def render(pages: Sequence[page.Page]) -> str:
    assets = {
        name: files("gitgen.report").joinpath(f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")
    }
    environment = SandboxedEnvironment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(
        {f.__name__: f for f in (page.percent, page.seconds, page.number, page.mebibytes, page.verdict, plural, some)}
    )
    return environment.from_string(assets["html"]).render(
        pages=pages,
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
