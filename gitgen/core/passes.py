"""Counting the runs in a row that a scenario has passed."""

from gitgen.core.model import UNDER_WAY, State
from gitgen.core.records import RetryRecord, is_for_next_run
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.verdicts import Judgement


class Passes:
    """Which scenarios passed each run whose records were read, and the run in the cluster."""

    def __init__(self, records: ReleaseRecords, judgement: Judgement) -> None:
        self._by_run: dict[str, set[str]] = {}
        for record in records.in_order():
            if not is_for_next_run(record):
                verdicts = record.others if isinstance(record, RetryRecord) else record.verdicts
                self._by_run[records.name_of(record.run)] = set(verdicts.get(State.PASSED, ()))

        self._current_run = judgement.run.id
        self._under_way: set[str] = set()
        if not judgement.restarting:
            states = {verdict.name: verdict.outcome.state for verdict in judgement.verdicts}
            self._by_run[self._current_run] = {name for name, state in states.items() if state is State.PASSED}
            self._under_way = {name for name, state in states.items() if state in UNDER_WAY}

    def in_a_row(self, scenario: str, *, after: str) -> int:
        """How many of the newest runs after that one the scenario has passed. One that it is still in is left out."""
        count = 0
        for run in sorted(self._by_run, reverse=True):
            if run == self._current_run and scenario in self._under_way:
                continue
            if run <= after or scenario not in self._by_run[run]:
                break
            count += 1
        return count
