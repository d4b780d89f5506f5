"""The report as one self-contained page."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from gitgen.core.failure_groups import count_of
from gitgen.core.model import State, beyond_state
from gitgen.core.regressions import amount, signed
from gitgen.core.stages import stage_seconds
from gitgen.core.text import plural, some
from gitgen.views import figures, gate, trials, wording
from gitgen.views.report import plots, timing
from gitgen.views.report.figure_plots import MOST_PLOTS, figure_plot
from gitgen.views.report.metrics import measurements_of
from gitgen.views.report.page import Page, run_name, worst_first
from gitgen.views.report.standings import RunResult, results_in

# Each state and result has a sign as well as a colour.
_STATE_SIGNS: dict[str, str] = {
    State.PASSED: "✓",
    State.FAILED: "✕",
    State.RUNNING: "▶",
    State.WAITING: "…",
    State.STUCK: "!",
    State.CANCELLED: "⊘",
    State.MISSING: "?",
}
_RESULT_SIGNS = {
    **_STATE_SIGNS,
    RunResult.FLAKY: "~",
    RunResult.CHANGED: "+",
    RunResult.DISRUPTED: "↯",
    RunResult.UNKNOWN: "?",
}
_RESULT_WORDS: dict[RunResult | None, str] = {
    **{result: str(result) for result in RunResult},
    RunResult.FLAKY: "failed, and then passed unchanged",
    RunResult.CHANGED: "passed once it was changed",
    None: "not in this run",
}

_FILTERS = (
    amount,
    beyond_state,
    count_of,
    figures.cells,
    figures.result,
    figures.tally_of_results,
    gate.answer,
    gate.reasons,
    gate.remarks,
    plural,
    run_name,
    signed,
    some,
    trials.details,
    trials.headline,
    wording.mebibytes,
    wording.moment,
    wording.number,
    wording.percent,
    wording.seconds,
    wording.verdict,
)


def render(pages: Sequence[Page], *, stale_after: float | None = None) -> str:
    """The page. With `stale_after` it is for a server: it updates itself, and warns of data that is older."""
    return _template().render(
        pages=worst_first(pages),
        stale_after=stale_after,
        style=_asset("page.css"),
        script=_asset("page.js") + (_asset("live.js") if stale_after else ""),
        signs=_STATE_SIGNS,
        results=_RESULT_SIGNS,
        result_words=_RESULT_WORDS,
        results_in=results_in,
        stages=timing.STAGE_TITLES,
        stage_seconds=stage_seconds,
        measurements_of=measurements_of,
        activity=plots.activity,
        distribution=plots.distribution,
        figure_plot=figure_plot,
        most_plots=MOST_PLOTS,
        figures_head=figures.HEAD,
    )


@cache
def _template() -> Template:
    """It is gitgen's own, so it needs no sandbox, which would double the time that a large page takes."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update({function.__name__: function for function in _FILTERS})
    return environment.from_string(_asset("page.html"))


def _asset(name: str) -> str:
    return files("gitgen.views.report").joinpath(name).read_text("utf-8")
