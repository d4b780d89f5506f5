"""What a trial's counts show of how often a test fails."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from gitgen.core.trials import Counts, Trial

_Z = NormalDist().inv_cdf(0.975)  # for a confidence of 95%


class Interval(NamedTuple):
    """The failure rates that fit the counts, as shares of 1."""

    low: float
    high: float


def failure_rate(counts: Counts) -> Interval | None:
    """The 95% Wilson interval. None while copies are under way, since failures tend to end first, or if none counts."""
    total = counts.decided
    if counts.under_way or not total:
        return None
    share = counts.failed / total
    weight = _Z**2 / total
    centre = (share + weight / 2) / (1 + weight)
    spread = _Z * math.sqrt(share * (1 - share) / total + weight / (4 * total)) / (1 + weight)
    return Interval(max(centre - spread, 0), min(centre + spread, 1))


def first_failing(variants: Sequence[Counts]) -> int | None:
    """The position of the variant at which the failures begin, if the counts support one.

    They do if no variant before it failed, and if its interval lies wholly above the interval of each of those.
    """
    highest_before: float | None = None
    for position, counts in enumerate(variants):
        rate = failure_rate(counts)
        if rate is None:
            return None
        if counts.failed:
            is_clear = highest_before is not None and rate.low > highest_before
            return position if is_clear else None
        highest_before = max(rate.high, highest_before or 0)
    return None


def first_failing_setting(trial: Trial) -> str | None:
    """The value of --each at which the failures begin."""
    position = first_failing(_comparable_counts(trial))
    return None if position is None else trial.variants[position].setting


def mending_setting(trial: Trial) -> str | None:
    """The value of --each from which on nothing failed, if the counts set it clearly apart from the one before."""
    passing_count = first_failing(_comparable_counts(trial)[::-1])
    return None if passing_count is None else trial.variants[-passing_count].setting


def _comparable_counts(trial: Trial) -> list[Counts]:
    """The counts of each variant, or none after an edit by hand, since the copies may then have had other values."""
    if any(copy.edited for copy in trial.copies):
        return []
    return [variant.counts for variant in trial.variants]
