"""No person has stopped what a retry would run. A stop is a cancel, a finish, a start or a quarantine."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from gitgen.core.known_errors import is_same_error
from gitgen.core.model import State
from gitgen.core.quarantines import Quarantine
from gitgen.core.records import CancelRecord, RetryRecord, RunRecord, stop_key
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.core.runs import start_of
from gitgen.core.text import some
from gitgen.manifests.model import Finding

REDO = "Close or drop it, and run `gitgen retry` again."


def stopped_by(stop: RunRecord, retry: RetryRecord, *, is_new: bool) -> list[str]:
    """Name the scenarios of the retry that a cancel, finish or start of its run stops.

    One that came after the retry counts only while the retry is new, that is, not yet on the applied branch.
    """
    if stop_key(stop) in (retry.overrides or ()):
        return []
    came_before_the_retry = stop.after_attempt < retry.attempt
    if not (came_before_the_retry or is_new):
        return []
    if not isinstance(stop, CancelRecord):
        return [scenario.name for scenario in retry.scenarios]
    cancelled = [scenario for scenario in retry.scenarios if scenario.name in stop.scenarios]
    if retry.overrides is None and came_before_the_retry:
        # In a record without `overrides`, a scenario that was cancelled implies --force.
        return [scenario.name for scenario in cancelled if scenario.state is not State.CANCELLED]
    return [scenario.name for scenario in cancelled]


def findings(
    retry: RetryRecord, stops: Mapping[str, RunRecord], other_retries: Sequence[RetryRecord], *, is_new: bool
) -> Iterator[Finding]:
    """Find the stops, which are given by path, that forbid a part of the retry.

    A run that was begun without `start` leaves no stop in the one before, so any stop of a later run forbids a new
    retry too. The release's other retries say in what order its runs came.
    """
    stops_of_release = {path: stop for path, stop in stops.items() if stop.release == retry.release}
    stops_of_run = _stops_of_run(retry, stops_of_release.values(), other_retries)
    for path, stop in stops_of_release.items():
        if stop in stops_of_run:
            if names := stopped_by(stop, retry, is_new=is_new):
                yield Finding(f"this has stopped what {retry.name} would run: {some(names)}.", REDO, path)
        elif is_new and _began_after(stop.run, retry.run):
            yield Finding(f"this is of a later run than the one that {retry.name} would retry.", REDO, path)


def quarantined(retry: RetryRecord, quarantines: Mapping[str, Quarantine]) -> Iterator[Finding]:
    """Find the quarantines, which are given by path, that have set an error aside since its retry was planned."""
    unaware = {retried.name: retried for retried in retry.scenarios if not retried.despite_quarantine}
    for path, quarantine in quarantines.items():
        if quarantine.scenario in unaware and is_same_error(quarantine, unaware[quarantine.scenario]):
            yield Finding(f"this has set aside what {retry.name} would retry: {quarantine.scenario}.", REDO, path)


def _began_after(run: str, other_run: str) -> bool:
    start = start_of(run)
    other_start = start_of(other_run)
    return start is not None and other_start is not None and start > other_start


def _stops_of_run(
    retry: RetryRecord, stops: Collection[RunRecord], other_retries: Sequence[RetryRecord]
) -> Collection[RunRecord]:
    """The stops that belong to the retry's run."""
    attempts = tuple(Attempt(record, "", frozenset(), deployed=True) for record in (*other_retries, retry))
    records = ReleaseRecords(attempts, tuple(stops))
    return records.of_runs(retry.run).events
