"""The comparisons of figures, as the cells of a table."""

from collections import Counter
from collections.abc import Iterable

from gitgen.core.figures import Comparison, FigureState
from gitgen.core.regressions import amount, signed

HEAD = ("Figure", "Scenario", "Result", "Value", "Baseline", "Change", "Since the oldest run")
_RESULTS = {
    FigureState.REGRESSED: "regressed",
    FigureState.LACKING: "not reported",
    FigureState.POD_GONE: "pod gone",
    FigureState.DECLINING: "declining",
    FigureState.TOO_FEW_RUNS: "too few runs to check",
    FigureState.NOT_PASSED: "not passed",
    FigureState.WITHIN: "within tolerance",
}
_AFTER_A_COUNT = _RESULTS | {
    FigureState.POD_GONE: "whose pod is gone",
    FigureState.TOO_FEW_RUNS: "with too few runs to check",
}


def result(comparison: Comparison) -> str:
    return _RESULTS[comparison.state]


def tally_of_results(comparisons: Iterable[Comparison]) -> str:
    """Count the results in words, such as "1 regressed, 7 within tolerance"."""
    counts = Counter(comparison.state for comparison in comparisons)
    return ", ".join(f"{counts[state]:,} {words}" for state, words in _AFTER_A_COUNT.items() if counts[state])


def cells(comparison: Comparison) -> list[str]:
    """A comparison's row, under `HEAD`."""
    values = [comparison.value, comparison.baseline]
    changes = [comparison.change, comparison.change_since_oldest]
    return [
        comparison.figure,
        comparison.scenario,
        result(comparison),
        *("-" if value is None else amount(comparison.figure, value) for value in values),
        *(signed(change) or "-" for change in changes),
    ]
