"""The gate's answer for a terminal."""

from collections.abc import Sequence

from gitgen.cli.tables import table
from gitgen.core.figures import Comparison
from gitgen.core.gate import Gate
from gitgen.views import figures
from gitgen.views.gate import answer, remarks

_HEAD = ("SCENARIO", "FINDING", "DETAIL")
_MOST_FIGURES = 20
_WHOLE_RUN = "(the run)"


def gate_text(gate: Gate) -> str:
    """The answer, a row for each finding, and what was tested."""
    run = f", run {gate.run}" if gate.run else ""
    text = f"Gate of {gate.release} in {gate.environment}{run}: {answer(gate)}\n"
    rows = [(finding.scenario or _WHOLE_RUN, str(finding.kind), finding.detail) for finding in gate.findings]
    rows += [(finding.scenario or _WHOLE_RUN, f"waived: {finding.kind}", finding.detail) for finding in gate.waived]
    if rows:
        text += table([_HEAD, *rows])
    tested = [f"Tested {image}" for image in gate.images]
    return text + _figures(gate.figures) + "\n".join([*remarks(gate), *tested])


def _figures(comparisons: Sequence[Comparison]) -> str:
    """A table of the worst comparisons, which shows a slow decline though that is no finding."""
    if not comparisons:
        return ""
    rows = [figures.cells(comparison) for comparison in comparisons[:_MOST_FIGURES]]
    text = "\n" + table([[title.upper() for title in figures.HEAD], *rows])
    if rest := comparisons[_MOST_FIGURES:]:
        text += f"And {figures.tally_of_results(rest)}; -o json lists them.\n"
    return text + "\n"
