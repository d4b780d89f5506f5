"""The history as text: a block for each run, with a grid of its attempts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from gitgen.cli.output import safe
from gitgen.cli.tables import table
from gitgen.core.causes import CausedChange
from gitgen.core.durations import format_duration
from gitgen.core.history import History, PastEvent, PastRetry, PastScenario, PastTrial
from gitgen.core.model import UNKNOWN
from gitgen.core.text import one_line, plural, printable
from gitgen.views.history import approvers, editors, outcome_of, result_of
from gitgen.views.trials import beginning
from gitgen.views.wording import copies

_MOST_COLUMNS = 12
_Entry = PastRetry | PastEvent | PastTrial


class _Run(NamedTuple):
    environment: str
    release: str
    id: str


def history_text(history: History, *, is_of_a_period: bool = False) -> str:
    entries: list[_Entry] = [*history.retries, *history.events, *history.trials]
    by_run: dict[_Run, list[_Entry]] = defaultdict(list)
    for entry in entries:
        by_run[_Run(entry.environment, entry.release, entry.run)].append(entry)

    blocks = [_block(run, by_run[run]) for run in sorted(by_run)]
    if any(map(_has_unknown_outcome, history.retries)) or any(map(_awaits_its_result, history.trials)):
        blocks.append("An outcome is unknown until a later record holds it; `gitgen status` asks the cluster.\n")
    return "\n".join(blocks) or ("No retries in this period.\n" if is_of_a_period else "No retries so far.\n")


def _has_unknown_outcome(retry: PastRetry) -> bool:
    return any(scenario.outcome == UNKNOWN for scenario in retry.scenarios)


def _awaits_its_result(trial: PastTrial) -> bool:
    return not trial.removed_in and any(variant.passed is None for variant in trial.variants)


def _block(run: _Run, entries: Sequence[_Entry]) -> str:
    retries = [entry for entry in entries if isinstance(entry, PastRetry)]
    lines = [f"{run.release} in {run.environment}, run {run.id}: {plural(len(retries), 'retry')}"]
    for entry in sorted((entry for entry in entries if not isinstance(entry, PastTrial)), key=_position):
        lines += _retry(entry) if isinstance(entry, PastRetry) else _event(entry)
    for trial in entries:
        if isinstance(trial, PastTrial):
            lines += _trial(trial)
    text = safe(printable("\n".join(lines))) + "\n"
    if retries:
        text += "\n" + _grid(retries)
    return text


def _position(entry: PastRetry | PastEvent) -> float:
    """Where an entry stands in its run. An event lies between the retry before it and the next."""
    return entry.attempt if isinstance(entry, PastRetry) else entry.after_attempt + 0.5


def _commit(entry: _Entry) -> str:
    if entry.commit is None:
        return "(commit unknown in this shallow clone)"
    when = f"{datetime.fromisoformat(entry.date).astimezone(UTC):%Y-%m-%d %H:%M} UTC" if entry.date else ""
    return f"{entry.commit[:7]}  {when}  {entry.author}"


def _event(event: PastEvent) -> list[str]:
    subject = ", ".join(event.scenarios) or event.release
    people = [_people(event)] if event.scenarios else []
    return [f"{event.type}  {_commit(event)}", *people, f"  {subject}: {one_line(event.detail)}"]


def _trial(trial: PastTrial) -> list[str]:
    lines = [_heading(trial), _people(trial)]
    for variant in trial.variants:
        values = ", ".join(map(str, variant.changes)) or "the base's values"
        lines.append(f"  {', '.join(trial.scenarios)}, {copies(variant.copies)} with {values}: {result_of(variant)}")
    return [*lines, f"  {beginning(trial.first_failing)}"] if trial.first_failing else lines


def _people(entry: _Entry) -> str:
    people = entry.people
    parts = [f"asked by {people.asked_by or UNKNOWN}"]
    if isinstance(entry, PastRetry) and entry.edited:
        parts.append(f"edited by {editors(entry)}")
    if entry.pull_request:
        parts += [f"approved by {approvers(people)}", f"merged by {people.merged_by or UNKNOWN}"]
    else:
        parts.append("git knows of no pull request")
    return f"  {'; '.join(parts)}"


def _cost(retry: PastRetry) -> str:
    cost = UNKNOWN if retry.cost_seconds is None else f"{format_duration(retry.cost_seconds)} of run time"
    if not retry.spared:
        return f"  cost {cost}; spared no scenario"
    saved = "an unknown time" if retry.saved_seconds is None else f"at least {format_duration(retry.saved_seconds)}"
    return f"  cost {cost}; saved {saved} by sparing {plural(retry.spared, 'scenario')}"


def _heading(entry: PastRetry | PastTrial) -> str:
    heading = [entry.name, _commit(entry)]
    if entry.pull_request:
        heading.append(f"pull request {entry.pull_request}")
    if isinstance(entry, PastRetry) and entry.base_revision:
        heading.append(f"base revision {entry.base_revision}")
    if entry.chart:
        heading.append(f"chart {entry.chart}")
    if entry.edited:
        heading.append("edited afterwards")
    if entry.removed_in:
        heading.append(f"removed in {entry.removed_in[:7]}")
    return "  ".join(heading)


def _retry(retry: PastRetry) -> list[str]:
    return [
        _heading(retry),
        _people(retry),
        _cost(retry),
        *(_scenario(scenario, retry.caused) for scenario in retry.scenarios),
        *(f"  all: {change}" for change in retry.caused),
        *(f"  differs: {difference.describe(len(retry.scenarios))}" for difference in retry.differences),
    ]


def _scenario(scenario: PastScenario, for_all: Sequence[CausedChange]) -> str:
    after = scenario.cause or f"attempt {scenario.follows}"
    line = f"  {scenario.name}: after {after} ({scenario.reason})"
    line += "".join(f"; {change}" for change in scenario.caused if change not in for_all)
    return f"{line}; met {scenario.rule}" if scenario.rule else line


def _grid(retries: Sequence[PastRetry]) -> str:
    """How each attempt at each retried scenario ended."""
    cells: dict[str, dict[int, str]] = defaultdict(dict)  # by scenario and attempt
    for retry in retries:
        for scenario in retry.scenarios:
            row = cells[scenario.name]
            row.setdefault(scenario.follows, f"failed ({scenario.cause})" if scenario.cause else "rerun")
            row[retry.attempt] = outcome_of(scenario)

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
