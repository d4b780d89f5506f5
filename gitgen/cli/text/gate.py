"""The gate's answer for a terminal."""

from gitgen.cli.tables import table
from gitgen.core.gate import Gate
from gitgen.views.gate import answer, remarks

_HEAD = ("SCENARIO", "FINDING", "DETAIL")
_WHOLE_RUN = "(the run)"


def gate_text(gate: Gate) -> str:
    """The answer, a row for each finding, and what was tested."""
    run = f", run {gate.run}" if gate.run else ""
    text = f"Gate of {gate.release} in {gate.environment}{run}: {answer(gate)}\n"
    rows = [(finding.scenario or _WHOLE_RUN, str(finding.kind), finding.detail) for finding in gate.findings]
    rows += [(finding.scenario or _WHOLE_RUN, f"waived: {finding.kind}", finding.detail) for finding in gate.waived]
    if rows:
        text += table([_HEAD, *rows])
    return text + "\n".join(remarks(gate))
