"""The questions that a run's retries have left open, and what a trial needs in order to answer one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from gitgen.core.causes import CausedChange
from gitgen.core.differences import Origin
from gitgen.core.history import PastRetry, PastScenario
from gitgen.core.model import Frozen
from gitgen.core.retried_passes import passed_unchanged
from gitgen.core.timeline import Timeline


class Doubt(StrEnum):
    """What a retry's end leaves open."""

    FLAKY = "flaky"  # it passed unchanged
    BROKEN = "broken"  # it failed again with the same error


class OpenQuestion(Frozen, frozen=True):
    """A doubt about one scenario."""

    scenario: str
    doubt: Doubt
    # What its last attempt ran with, and a trial would lack, since that starts from the base.
    changes: tuple[CausedChange, ...]
    chart: str | None
    edited_files: tuple[str, ...]


class _Rerun(NamedTuple):
    retry: PastRetry
    scenario: PastScenario


def open_questions(timeline: Timeline) -> Iterator[OpenQuestion]:
    """One for each scenario that has passed unchanged, or has failed twice with one error."""
    flaky = passed_unchanged(timeline)
    reruns = defaultdict(list)
    for retry in timeline.retries:
        for past in retry.scenarios:
            reruns[past.name].append(_Rerun(retry, past))
    for scenario in timeline.scenarios:
        if scenario.name in flaky or scenario.fails_again:
            own = [rerun for rerun in reruns[scenario.name] if rerun.retry.attempt <= scenario.attempt]
            yield _question(scenario.name, Doubt.BROKEN if scenario.fails_again else Doubt.FLAKY, own)


def _question(name: str, doubt: Doubt, reruns: Sequence[_Rerun]) -> OpenQuestion:
    last_by_path: dict[str, CausedChange] = {}
    chart = None
    edited_files = []
    for retry, past in reruns:
        paths_of_values = {change.path for change in (*past.changes, *retry.changes)}
        for change in past.caused:
            if change.path in paths_of_values:
                last_by_path.pop(change.path, None)  # so that it comes after the changes that it overrides
                last_by_path[change.path] = change
            elif change.source is Origin.CHART:
                chart = retry.chart
            else:
                edited_files.append(change.path)
    # A trial gets retryValues by itself.
    changes = [change for change in last_by_path.values() if change.source is not Origin.RETRY_VALUES]
    return OpenQuestion(name, doubt, tuple(changes), chart, tuple(dict.fromkeys(edited_files)))
