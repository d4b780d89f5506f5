"""Telling which records the history of a period needs, so that no others are read."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from gitgen.core.record_paths import RUN_RECORD
from gitgen.ledger.record_headings import Heading


class _Run(NamedTuple):
    release: str
    id: str


def records_needed(
    positions: Mapping[str, int | None],
    in_period: Collection[str],
    read_headings: Callable[[Collection[str]], Mapping[str, Heading]],
) -> set[str]:
    """The records that were committed in the period, and the others of their runs, which say what became of those.

    `positions` has every record, with the place in the log of the commit that added it. The newest comes first.
    """
    named_runs = _runs_in_names(positions)
    retry_files = positions.keys() - named_runs.keys()
    runs = named_runs | _runs_in(read_headings(retry_files.intersection(in_period)))
    wanted = {runs[path] for path in in_period if path in runs}

    # Only its content says which run a retry is of, but it was committed between that run's neighbours.
    positions_by_run = _positions_by_run(named_runs, positions)
    unread = retry_files - runs.keys()
    nearby: set[str] = set()
    for release in {run.release for run in wanted}:
        stretch = _between_neighbours(wanted, release, positions_by_run)
        nearby.update(path for path in unread if stretch.holds(positions[path]))
    runs |= _runs_in(read_headings(nearby))

    of_no_known_run = nearby.union(in_period) - runs.keys()
    return of_no_known_run | {path for path, run in runs.items() if run in wanted}


def _runs_in_names(paths: Iterable[str]) -> dict[str, _Run]:
    return {path: _Run(named["release"], named["run"]) for path in paths if (named := RUN_RECORD.fullmatch(path))}


def _runs_in(headings: Mapping[str, Heading]) -> dict[str, _Run]:
    return {path: _Run(heading.release, heading.run) for path, heading in headings.items()}


def _positions_by_run(runs: Mapping[str, _Run], positions: Mapping[str, int | None]) -> dict[_Run, list[int]]:
    by_run = defaultdict(list)
    for path, run in runs.items():
        position = positions[path]
        if position is not None:
            by_run[run].append(position)
    return by_run


class _Stretch(NamedTuple):
    """A part of the log."""

    newest: float
    oldest: float

    def holds(self, position: int | None) -> bool:
        """A commit that a shallow clone lacks may lie anywhere."""
        return position is None or self.newest <= position <= self.oldest


def _between_neighbours(wanted: Collection[_Run], release: str, positions: Mapping[_Run, list[int]]) -> _Stretch:
    """The log from the first record of the run before a release's wanted ones, to the last of the run after them."""
    own_ids = [run.id for run in wanted if run.release == release]
    first_id = min(own_ids)
    last_id = max(own_ids)
    before = max((run for run in positions if run.release == release and run.id < first_id), default=None)
    after = min((run for run in positions if run.release == release and run.id > last_id), default=None)
    return _Stretch(
        newest=min(positions[after]) if after else 0,
        oldest=max(positions[before]) if before else math.inf,
    )
