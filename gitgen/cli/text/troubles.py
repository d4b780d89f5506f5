"""What the engine says is not ready, as text."""

from collections.abc import Iterable, Sequence

from gitgen.views.troubles import TroubleStatus


def trouble_lines(troubles: Iterable[TroubleStatus]) -> list[str]:
    """What is wrong with each object, and under that what to do."""
    lines = []
    for trouble in troubles:
        lines.append(trouble.sentence)
        if trouble.remedy:
            lines.append(f"  {trouble.remedy}")
    return lines


def without_messages(reason: str, troubles: Sequence[TroubleStatus]) -> str:
    """A scenario's reason without the engine's own words, which are long, and which `trouble_lines` gives once."""
    for trouble in troubles:
        reason = reason.replace(f"{trouble.summary}: {trouble.message}", trouble.summary)
    return reason
