"""The report as one self-contained page."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from cachetools import LRUCache, cached
from jinja2 import Environment, FunctionLoader, StrictUndefined

from gitgen.core.failure_groups import count_of
from gitgen.core.model import Cause, State, beyond_state, verdict_text
from gitgen.core.regressions import amount, signed
from gitgen.core.stages import stage_seconds
from gitgen.core.text import plural, some
from gitgen.views import figures, gate, trials, wording
from gitgen.views.report import plots, timing
from gitgen.views.report.figure_plots import MOST_PLOTS, figure_plot
from gitgen.views.report.metrics import measurements_of
from gitgen.views.report.page import Page, run_name, worst_first
from gitgen.views.report.rows import Cell
from gitgen.views.report.standings import RunResult, results_in
from gitgen.views.why import Explanation

_MOST_EXPLANATIONS_KEPT = 20_000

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


def run_time(attempt: Cell) -> str:
    """How long an attempt ran, or nothing where that is not known."""
    if attempt.seconds is None:
        return ""
    length = wording.seconds(attempt.seconds)
    return f"{length} so far" if attempt.state is State.RUNNING else length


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
    run_time,
    signed,
    some,
    trials.details,
    trials.headline,
    verdict_text,
    wording.mebibytes,
    wording.moment,
    wording.number,
    wording.percent,
    wording.seconds,
    wording.verdict,
)


def render(pages: Sequence[Page], *, stale_after: float | None = None) -> str:
    """The page. With `stale_after` it is for a server: it updates itself, and warns of data that is older."""
    template = _environment().get_template("page.html")
    return template.render(
        pages=worst_first(pages),
        stale_after=stale_after,
        style=_asset("page.css"),
        script=_asset("page.js") + (_asset("live.js") if stale_after else ""),
        chip=_chip,
        result_words=_RESULT_WORDS,
        results_in=results_in,
        stages=timing.STAGE_TITLES,
        stage_seconds=stage_seconds,
        measurements_of=measurements_of,
        activity=plots.activity,
        distribution=plots.distribution,
        most_plots=MOST_PLOTS,
        figures_head=figures.HEAD,
    )


@cache
def _chip(state: State | None, cause: Cause | None) -> Any:
    return _parts().chip(state, cause)


@cached(LRUCache(_MOST_EXPLANATIONS_KEPT), key=repr)  # it holds maps, so it cannot be a key itself
def _evidence(explanation: Explanation) -> Any:
    """A scenario's evidence as markup. It is most of a large page, and little of it changes between two rounds."""
    return _parts().evidence(explanation)


@cache
def _parts() -> Any:
    return _environment().get_template("parts.html").module


@cache
def _environment() -> Environment:
    """Set up Jinja for gitgen's own templates. They need no sandbox, which would double a large page's time."""
    environment = Environment(
        loader=FunctionLoader(_asset), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update({function.__name__: function for function in _FILTERS})
    environment.globals.update(
        signs=_STATE_SIGNS, results=_RESULT_SIGNS, figure_plot=figure_plot, kept_evidence=_evidence
    )
    return environment


def _asset(name: str) -> str:
    return files("gitgen.views.report").joinpath(name).read_text("utf-8")
