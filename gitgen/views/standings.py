"""How each scenario has done across runs: flaky, broken, fixed, or in need of a change."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile

from gitgen.core.history import PastRetry
from gitgen.core.model import Cause, Output, State
from gitgen.views.rows import Cell, Row

KINDS = ("broken", "needs-change", "flaky", "unproven", "fixed", "passing")  # worst first
_TELLING = ("passed", "flaky", "changed", "failed")


class Standing(Output, frozen=True):
    name: str
    kind: str
    since: str | None  # the run in which it broke, or was fixed
    # For each run: passed, flaky, changed (passed once it was changed), failed, another state, unknown, or None.
    results: tuple[str | None, ...]
    failures: int
    passes: int


def _is_its_own_failure(cell: Cell) -> bool:
    """A disruption says nothing about the scenario."""
    return cell.state is State.FAILED and cell.cause not in (Cause.DISRUPTED, Cause.POD_GONE)


def _changed(retries: Sequence[PastRetry]) -> set[tuple[str, str, int]]:
    """By run, scenario and attempt, those that ran differently from the attempt before."""
    found, charts = set(), dict[str, str | None]()
    for past in retries:
        for_all = past.changes or past.chart != charts.get(past.run)
        charts[past.run] = past.chart
        differing = {name for difference in past.differences for name in difference.scenarios}
        found |= {
            (past.run, s.name, past.attempt) for s in past.scenarios if for_all or s.changes or s.name in differing
        }
    return found


def _result(run: str, row: Row, changed: set[tuple[str, str, int]]) -> str:
    failed = [cell.attempt for cell in row.attempts if _is_its_own_failure(cell)]
    if row.last.state is not State.PASSED:
        if row.last.state is State.FAILED:
            return "failed" if failed else "disrupted"
        return str(row.last.state or "unknown")
    if not failed:
        return "passed"
    later = (cell.attempt for cell in row.attempts if cell.attempt > failed[-1])
    return "changed" if any((run, row.name, attempt) in changed for attempt in later) else "flaky"


def _kind(results: Sequence[tuple[str, str]]) -> tuple[str, str | None]:
    """From the runs that tell something, oldest first."""
    if not results:
        return "unproven", None
    bad = ("failed", "changed")
    last = results[-1][1]
    streak = list(takewhile(lambda each: (each[1] in bad) == (last in bad), reversed(results)))
    if last == "changed":
        return "needs-change", None
    if last == "failed":
        return "broken", list(takewhile(lambda each: each[1] == "failed", streak))[-1][0]
    # To recover once is to be fixed. To do so again and again is not.
    recoveries = sum(before == "failed" and after not in bad for (_, before), (_, after) in pairwise(results))
    if recoveries > 1 or any(result == "flaky" for _, result in streak):
        return "flaky", None
    return ("fixed", streak[-1][0]) if len(streak) < len(results) else ("passing", None)


def standings(tables: Mapping[str, Sequence[Row]], retries: Sequence[PastRetry]) -> tuple[Standing, ...]:
    """For the scenarios of the last run, worst first. `tables` are by run, oldest first."""
    changed, by_name = _changed(retries), {run: {row.name: row for row in table} for run, table in tables.items()}
    found = []
    for name in next(reversed(by_name.values()), ()):
        rows = {run: table.get(name) for run, table in by_name.items()}
        results = {run: _result(run, row, changed) if row else None for run, row in rows.items()}
        cells = [cell for row in rows.values() if row for cell in row.attempts]
        told = [(run, "failed" if result == "stuck" else result or "") for run, result in results.items()]
        kind, since = _kind([(run, result) for run, result in told if result in _TELLING])
        if told[-1][1] == "missing" and kind in ("passing", "fixed"):
            kind, since = "unproven", None
        counts = sum(map(_is_its_own_failure, cells)), sum(cell.state is State.PASSED for cell in cells)
        found.append(Standing(name, kind, since, tuple(results.values()), *counts))
    return tuple(sorted(found, key=lambda each: (KINDS.index(each.kind), -each.failures, each.name)))
