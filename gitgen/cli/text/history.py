"""The history as text: a block for each run, with a grid of its attempts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from gitgen.cli.output import safe
from gitgen.cli.tables import table
from gitgen.core.history import History, PastEvent, PastRetry, PastScenario
from gitgen.core.model import UNKNOWN
from gitgen.core.text import one_line, plural, printable

_MOST_COLUMNS = 12


class _Run(NamedTuple):
    environment: str
    release: str
    id: str


def history_text(history: History) -> str:
    entries: list[PastRetry | PastEvent] = [*history.retries, *history.events]
    by_run: dict[_Run, list[PastRetry | PastEvent]] = defaultdict(list)
    for entry in entries:
        by_run[_Run(entry.environment, entry.release, entry.run)].append(entry)

    blocks = [_block(run, by_run[run]) for run in sorted(by_run)]
    if any(_has_unknown_outcome(retry) for retry in history.retries):
        blocks.append("An outcome is unknown until a later record holds it; `gitgen status` asks the cluster.\n")
    return "\n".join(blocks) or "No retries so far.\n"


def _has_unknown_outcome(retry: PastRetry) -> bool:
    return any(scenario.outcome == UNKNOWN for scenario in retry.scenarios)


def _block(run: _Run, entries: Sequence[PastRetry | PastEvent]) -> str:
    retries = [entry for entry in entries if isinstance(entry, PastRetry)]
    lines = [f"{run.release} in {run.environment}, run {run.id}: {plural(len(retries), 'retry')}"]
    for entry in sorted(entries, key=_position):
        lines += _retry(entry) if isinstance(entry, PastRetry) else _event(entry)
    text = safe(printable("\n".join(lines))) + "\n"
    if retries:
        text += "\n" + _grid(retries)
    return text


def _position(entry: PastRetry | PastEvent) -> float:
    """Where an entry stands in its run. An event lies between the retry before it and the next."""
    return entry.attempt if isinstance(entry, PastRetry) else entry.after_attempt + 0.5


def _commit(entry: PastRetry | PastEvent) -> str:
    if entry.commit is None:
        return "(commit unknown in this shallow clone)"
    when = f"{datetime.fromisoformat(entry.date).astimezone(UTC):%Y-%m-%d %H:%M} UTC" if entry.date else ""
    return f"{entry.commit[:7]}  {when}  {entry.author}"


def _event(event: PastEvent) -> list[str]:
    subject = ", ".join(event.scenarios) or event.release
    return [f"{event.type}  {_commit(event)}", f"  {subject}: {one_line(event.detail)}"]


def _retry(retry: PastRetry) -> list[str]:
    heading = [retry.name, _commit(retry)]
    if retry.pull_request:
        heading.append(f"pull request {retry.pull_request}")
    if retry.base_revision:
        heading.append(f"base revision {retry.base_revision}")
    if retry.chart:
        heading.append(f"chart {retry.chart}")
    if retry.edited:
        heading.append("edited afterwards")
    if retry.removed_in:
        heading.append(f"removed in {retry.removed_in[:7]}")
    return [
        "  ".join(heading),
        *map(_scenario, retry.scenarios),
        *(f"  all: {change}" for change in retry.changes),
        *(f"  differs: {difference.describe(len(retry.scenarios))}" for difference in retry.differences),
    ]


def _scenario(scenario: PastScenario) -> str:
    after = scenario.cause or f"attempt {scenario.follows}"
    line = f"  {scenario.name}: after {after} ({scenario.reason})"
    line += "".join(f"; {change}" for change in scenario.changes)
    return f"{line} ({scenario.rule})" if scenario.rule else line


def _grid(retries: Sequence[PastRetry]) -> str:
    """How each attempt at each retried scenario ended."""
    cells: dict[str, dict[int, str]] = defaultdict(dict)  # by scenario and attempt
    for retry in retries:
        for scenario in retry.scenarios:
            row = cells[scenario.name]
            row.setdefault(scenario.follows, f"failed ({scenario.cause})" if scenario.cause else "rerun")
            cause = f" ({scenario.outcome_cause})" if scenario.outcome_cause else ""
            row[retry.attempt] = scenario.outcome + cause

    attempts = [0, *(retry.attempt for retry in retries)]
    rows = []
    if len(attempts) > _MOST_COLUMNS:
        # That is too wide for a grid, so each scenario lists its own attempts.
        for name, row in cells.items():
            rows.append([name, ", ".join(f"{attempt}: {cell}" for attempt, cell in row.items())])
    else:
        rows.append(["SCENARIO", "BASE", *(f"RETRY{retry.attempt}" for retry in retries)])
        for name, row in cells.items():
            rows.append([name, *(row.get(attempt, "-") for attempt in attempts)])
    return table(rows, indent="  ")
