"""Timelines as `history` gives them: every retry, trial, cancel, finish and start."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.errors import UsageError
from gitgen.core.history import History, PastEvent, PastRetry, PastScenario, PastTrial, PastVariant, People
from gitgen.core.model import UNKNOWN
from gitgen.core.patterns import Signatures, is_pattern, matching
from gitgen.core.periods import Period
from gitgen.core.timeline import Timeline
from gitgen.core.trials import Counts
from gitgen.views.trials import meaning

_NOBODY = "nobody"


def history_of(
    timelines: Sequence[Timeline],
    trials: Sequence[PastTrial],
    *,
    scenario: str | None,
    period: Period | None,
    is_shallow: bool,
) -> History:
    """The history of these runs, or the part of it that lies in a period, or that is about some scenarios."""
    retries: list[PastRetry] = []
    events: list[PastEvent] = []
    for timeline in timelines:
        retries += [retry for retry in timeline.retries if period is None or period.holds(retry.date)]
        events += [event for event in timeline.events if period is None or period.holds(event.date)]
    history = History(tuple(_oldest_first(retries)), tuple(events), is_shallow, tuple(trials))
    if not scenario:
        return history
    narrowed = _about(scenario, history)
    if is_pattern(scenario) and not (narrowed.retries or narrowed.events or narrowed.trials):
        raise UsageError(f'nothing in this history matches "{scenario}"; leave out --scenario to see all of it')
    return narrowed


def approvers(people: People) -> str:
    """Who approved, in words."""
    if people.approved_by is None:
        return UNKNOWN
    return ", ".join(people.approved_by) or _NOBODY


def editors(retry: PastRetry) -> str:
    """Who edited a retry, in words."""
    return ", ".join(retry.edited_by) or (UNKNOWN if retry.edited else _NOBODY)


def outcome_of(scenario: PastScenario) -> str:
    return f"{scenario.outcome} ({scenario.outcome_cause})" if scenario.outcome_cause else scenario.outcome


def result_of(variant: PastVariant) -> str:
    """What the counts of a trial's variant mean."""
    if variant.passed is None or variant.failed is None:
        return UNKNOWN
    counts = Counts(variant.passed, variant.failed)
    not_counted = variant.copies - counts.decided
    return f"{meaning(counts)} ({not_counted} not counted)" if not_counted else meaning(counts)


def _about(word: str, history: History) -> History:
    """The history without what concerns only other scenarios. A signature picks the retries that followed its error."""
    names = _scenarios_in(history)

    def wanted(scenarios: Signatures) -> frozenset[str]:
        return frozenset([word]) if word in names else matching([word], scenarios)

    retries = []
    for retry in history.retries:
        signatures = {scenario.name: scenario.signature for scenario in retry.scenarios}
        retries.append(_narrowed(retry, wanted(signatures)))
    events = []
    for event in history.events:
        own = wanted(dict.fromkeys(event.scenarios, event.signature))
        events.append(replace(event, scenarios=tuple(name for name in event.scenarios if name in own)))
    return replace(
        history,
        retries=tuple(retry for retry in retries if retry.scenarios),
        events=tuple(event for event in events if event.scenarios),
        trials=tuple(trial for trial in history.trials if wanted(dict.fromkeys(trial.scenarios)) & {*trial.scenarios}),
    )


def _scenarios_in(history: History) -> set[str]:
    names = {scenario.name for retry in history.retries for scenario in retry.scenarios}
    names.update(*(event.scenarios for event in history.events))
    names.update(*(trial.scenarios for trial in history.trials))
    return names


def _narrowed(retry: PastRetry, names: frozenset[str]) -> PastRetry:
    """A retry, without what concerns only its other scenarios."""
    scenarios = [scenario for scenario in retry.scenarios if scenario.name in names]
    differences = []
    for difference in retry.differences:
        if own := tuple(name for name in difference.scenarios if name in names):
            differences.append(replace(difference, scenarios=own))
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
