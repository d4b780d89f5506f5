"""Trials as text."""

from collections.abc import Iterable

from gitgen.views.trials import TrialStatus, details, headline


def trial_lines(trials: Iterable[TrialStatus]) -> list[str]:
    """For each trial a title, a line on each variant with its errors below it, and the conclusion."""
    lines = []
    for trial in trials:
        lines.append(f"{trial.title}:")
        for variant in trial.variants:
            lines.append(f"  {headline(variant)}")
            lines += [f"    {line}" for line in details(variant)]
        if trial.conclusion:
            lines.append(f"  {trial.conclusion}")
    return lines
