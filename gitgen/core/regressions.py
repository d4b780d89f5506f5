"""What the gate says of the figures that the policy names."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

from gitgen.core.baselines import FEWEST_RUNS
from gitgen.core.figures import HELD_AGAINST, TIMES, Comparison, Figures, FigureState
from gitgen.core.findings import Finding, FindingKind, NotChecked
from gitgen.core.model import State
from gitgen.core.text import plural, some
from gitgen.core.timeline import Timeline


def regressions(timeline: Timeline) -> Iterator[Finding]:
    """A finding for each figure that has regressed or is lacking, and for each that nothing has ever reported."""
    figures = timeline.figures
    if figures is None:
        return
    for comparison in figures.comparisons:
        if comparison.state in HELD_AGAINST:
            yield Finding(comparison.scenario, FindingKind.REGRESSED, describe(comparison))
    if _has_a_pass(timeline):
        for figure in figures.unreported:
            yield Finding(None, FindingKind.REGRESSED, _never_reported(figure, figures))


def figures_not_checked(timeline: Timeline) -> Iterator[NotChecked]:
    """The named figures that could not be compared, with one entry for all the scenarios that have too few runs."""
    if timeline.figures is None or not _has_a_pass(timeline):
        cause = "no earlier run was read" if timeline.figures is None else "no scenario has passed"
        for figure in timeline.subject.figures:
            yield NotChecked(None, f"{figure}, since {cause}")
        return
    too_new = defaultdict(list)
    for comparison in timeline.figures.comparisons:
        if comparison.state is FigureState.TOO_FEW_RUNS:
            too_new[comparison.figure].append(comparison.scenario)
    for figure, names in too_new.items():
        cause = f"a baseline needs {FEWEST_RUNS} earlier passes that `gitgen finish` has recorded"
        yield NotChecked(None, f"{figure} of {some(names)}, since {cause}")


def describe(comparison: Comparison) -> str:
    """A figure's value against its baseline and its oldest value, in a sentence."""
    figure = comparison.figure
    earlier = plural(comparison.earlier_runs, "earlier run")
    if comparison.state is FigureState.POD_GONE:
        return f"{figure} is unknown, since a pod was gone before it was read; {earlier} had it"
    if comparison.value is None:
        return f"{figure} was not reported; {earlier} had it"
    text = f"{figure} is {amount(figure, comparison.value)}"
    if comparison.baseline is not None:
        median = amount(figure, comparison.baseline)
        against = f"{signed(comparison.change)} against {median}".strip()
        text += f", {against}, the median of {earlier} (tolerance {comparison.tolerance * 100:g}%)"
    if comparison.oldest is not None:
        text += f"; it was {amount(figure, comparison.oldest)} in run {comparison.oldest_run}"
    if comparison.change_since_oldest is not None:
        text += f" ({signed(comparison.change_since_oldest)} since)"
    return text


def amount(figure: str, value: float) -> str:
    """A figure's value, with enough digits to show a small tolerance."""
    digits = f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.5g}"
    return f"{digits}s" if figure in TIMES else digits


def signed(change: float | None) -> str:
    """A change such as "-12.5%", or nothing where there is none to give."""
    return "" if change is None else f"{change:+,.1%}"


def _has_a_pass(timeline: Timeline) -> bool:
    return any(scenario.state is State.PASSED for scenario in timeline.scenarios)


def _never_reported(figure: str, figures: Figures) -> str:
    problem = f'policy.figures names "{figure}", which no scenario has reported'
    if nearest := get_close_matches(figure, [*figures.reported, *sorted(TIMES - {figure})], 1):
        return f'{problem}; did you mean "{nearest[0]}"?'
    if figures.reported:
        return f"{problem}; the tests report {some(figures.reported)}"
    return f"{problem}; have a test write it to its termination message, and keep its pod until `gitgen finish`"
