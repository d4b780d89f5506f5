"""Telling which records the history of a period needs, so that no others are read."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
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
    runs = {path: _Run(named["release"], named["run"]) for path in positions if (named := RUN_RECORD.fullmatch(path))}
    retry_files = positions.keys() - runs.keys()
    positions_by_run: dict[_Run, list[int]] = defaultdict(list)
    for path, run in runs.items():
        if (position := positions[path]) is not None:
            positions_by_run[run].append(position)

    def learn_runs_of(paths: Collection[str]) -> None:
        runs.update((path, _Run(heading.release, heading.run)) for path, heading in read_headings(paths).items())

    learn_runs_of(retry_files & set(in_period))
    wanted = {runs[path] for path in in_period if path in runs}

    # Only its content says which run a retry is of, but it was committed between that run's neighbours.
    stretches = {_between_neighbours(wanted, release, positions_by_run) for release in {run.release for run in wanted}}
    nearby = [path for path in retry_files - runs.keys() if any(one.holds(positions[path]) for one in stretches)]
    learn_runs_of(nearby)
    of_no_known_run = [path for path in (*in_period, *nearby) if path not in runs]
    return {*of_no_known_run, *(path for path, run in runs.items() if run in wanted)}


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
