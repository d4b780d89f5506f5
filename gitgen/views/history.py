"""Timelines as `history` gives them: every retry, cancel, finish and start."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.history import History, PastEvent, PastRetry
from gitgen.core.timeline import Timeline


def history_of(timelines: Sequence[Timeline], *, scenario: str | None, is_shallow: bool) -> History:
    """The history of these runs, or of one scenario in them."""
    retries: list[PastRetry] = []
    events: list[PastEvent] = []
    for timeline in timelines:
        retries += timeline.retries
        events += timeline.events
    if scenario:
        narrowed = [_about(scenario, retry) for retry in retries]
        retries = [retry for retry in narrowed if retry.scenarios]
        events = [event for event in events if scenario in event.scenarios]
    return History(tuple(_oldest_first(retries)), tuple(events), is_shallow)


def _about(name: str, retry: PastRetry) -> PastRetry:
    """A retry, without what concerns only its other scenarios."""
    scenarios = [scenario for scenario in retry.scenarios if scenario.name == name]
    differences = [
        replace(difference, scenarios=(name,)) for difference in retry.differences if name in difference.scenarios
    ]
    return replace(retry, scenarios=tuple(scenarios), differences=tuple(differences))


def _oldest_first(retries: Sequence[PastRetry]) -> list[PastRetry]:
    """Sort by date across releases, and never out of order within one, whatever clocks and rebases did."""
    by_release: dict[tuple[str, str], list[PastRetry]] = defaultdict(list)
    for retry in retries:
        by_release[retry.environment, retry.release].append(retry)

    in_release_order = []
    sorting_time: dict[int, float] = {}
    for own_retries in by_release.values():
        latest = 0.0
        for retry in sorted(own_retries, key=lambda retry: retry.attempt):
            if retry.date:
                latest = max(latest, datetime.fromisoformat(retry.date).timestamp())
            sorting_time[id(retry)] = latest
            in_release_order.append(retry)
    return sorted(in_release_order, key=lambda retry: sorting_time[id(retry)])
