"""The gate's answer in words, which `gate`, the report and the notification share."""

from collections import Counter
from collections.abc import Sequence

from gitgen.core.figures import FigureState
from gitgen.core.findings import Finding
from gitgen.core.gate import Gate
from gitgen.core.quarantines import ListedQuarantine
from gitgen.core.text import some

_MOST_FINDINGS = 5


def answer(gate: Gate) -> str:
    """Yes or no, with a count of each kind of finding, and of all that a yes leaves out."""
    parts = [_counted(gate.findings)] if gate.findings else []
    if gate.waived:
        parts.append(f"waived {_counted(gate.waived)}")
    if gate.quarantined:
        parts.append(f"{len(gate.quarantined):,} quarantined")
    if gate.passed and gate.not_checked:
        parts.append("not all was checked")
    word = "yes" if gate.passed else "no"
    return f"{word} ({'; '.join(parts)})" if parts else word


def reasons(gate: Gate) -> list[str]:
    """A line for each of the first few findings."""
    lines = []
    for finding in gate.findings[:_MOST_FINDINGS]:
        lines.append(f"{finding.scenario or 'The run'}: {finding.kind}; {finding.detail}")
    if len(gate.findings) > _MOST_FINDINGS:
        lines.append(f"And {len(gate.findings) - _MOST_FINDINGS:,} more.")
    return lines


def remarks(gate: Gate) -> list[str]:
    """The sentences that go with the answer, apart from its findings and its images."""
    lines = _quarantined(gate.quarantined)
    declining = [f"{each.figure} of {each.scenario}" for each in gate.figures if each.state is FigureState.DECLINING]
    if declining:
        lines.append(f"Worse than in the oldest run by more than the tolerance: {some(declining)}.")
    lines += [f"Not checked: {unchecked.detail}." for unchecked in gate.not_checked]
    return lines


def _quarantined(quarantines: Sequence[ListedQuarantine]) -> list[str]:
    """A line for each set of terms, with the scenarios that failed under it."""
    names: dict[str, list[str]] = {}
    for quarantine in quarantines:
        names.setdefault(quarantine.detail, []).append(quarantine.scenario)
    return [f"Quarantined {some(own, 10)}: {terms}" for terms, own in names.items()]


def _counted(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.kind for finding in findings)
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
