"""Telling which records belong to a release's last few runs, so that the others need not be parsed."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from gitgen.core.record_paths import RUN_ID, RUN_RECORD, RUN_TIME
from gitgen.ledger.record_headings import Heading


class NamesInCluster(NamedTuple):
    """What a retry is called in the cluster."""

    name: str
    release_name: str


class RecentRuns:
    """The last few runs of each release in a folder.

    File names tell which those are. A run's id starts with its time, and the files of a cancel, a finish or a start
    are named after it.
    """

    def __init__(self, paths: Iterable[str], most: int | None, read_headings: Callable[[], dict[str, Heading]]) -> None:
        """`read_headings` gives the heading of each retry's record, by path. It is called only if a run is old."""
        self._read_headings = read_headings
        # By release, oldest first, and only where some runs are left out.
        self._kept: dict[str, list[str]] = {}
        for release, runs in _runs_by_release(paths).items():
            if most and len(runs) > most:
                self._kept[release] = sorted(runs)[-most:]

    def complete_since(self, release: str) -> datetime | None:
        """The time since which every run has all its records kept, as has the run before it. None if all are kept."""
        if release not in self._kept:
            return None
        second_oldest = self._kept[release][1]
        began, _, _ = second_oldest.rpartition("-")
        return datetime.strptime(began, RUN_TIME).replace(tzinfo=UTC)

    def leaves_out(self, run_file: str) -> bool:
        """Whether this cancel, finish or start belongs to an old run."""
        match = RUN_RECORD.fullmatch(run_file)
        return match is not None and self._is_old(match["release"], match["run"])

    @cached_property
    def old_retries(self) -> dict[str, NamesInCluster]:
        """The retries of old runs, by their record's path. A release's last is never old: it numbers the next."""
        if not self._kept:
            return {}
        headings = self._read_headings()
        last_attempts: dict[str, int] = defaultdict(int)
        for heading in headings.values():
            last_attempts[heading.release] = max(last_attempts[heading.release], heading.attempt)
        return {
            path: NamesInCluster(heading.deployed_as.name, heading.deployed_as.release_name)
            for path, heading in headings.items()
            if self._is_old(heading.release, heading.run) and heading.attempt < last_attempts[heading.release]
        }

    def _is_old(self, release: str, run: str) -> bool:
        if release not in self._kept or not RUN_ID.fullmatch(run):
            return False
        return run < min(self._kept[release])


def _runs_by_release(paths: Iterable[str]) -> dict[str, set[str]]:
    runs = defaultdict(set)
    for path in paths:
        if match := RUN_RECORD.fullmatch(path):
            runs[match["release"]].add(match["run"])
    return runs
