"""What people read on standard output."""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gitgen.cli.output import safe, say
from gitgen.core.history import History, PastEvent, PastRetry
from gitgen.core.model import State, tally, verdict_text
from gitgen.core.text import one_line, plural, printable, some

if TYPE_CHECKING:
    from gitgen.assess.reporting.describe import ReleaseStatus, ScenarioStatus
    from gitgen.publish.result import Result

FOLD_ABOVE = 40
_HEALTHY = (State.PASSED, State.RUNNING, State.WAITING)
_COLOURS = {
    "failed": 31,
    "problem": 31,
    "passed": 32,
    "ok": 32,
    "stuck": 33,
    "missing": 33,
    "note": 33,
    "not": 33,
    "running": 36,
}


def _colour(cell: str) -> str:
    code = _COLOURS.get(cell.partition(" ")[0])
    plain = not code or not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return cell if plain else f"\x1b[{code}m{cell}\x1b[0m"


def table(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Columns that never wrap or cut, so that each row stays one line for grep."""
    rows = [[safe(printable(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(len(row[index]) for row in rows) for index in range(len(rows[0]))]
    lines = (
        "  ".join(_colour(cell) + " " * (width - len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    return "".join(f"{indent}{line}".rstrip() + "\n" for line in lines)


def verdict(scenario: "ScenarioStatus") -> str:
    return verdict_text(scenario.state, scenario.cause)


def status(release: "ReleaseStatus", *, fold_above: float = FOLD_ABOVE) -> str:
    scenarios = release.scenarios
    folded = [s for s in scenarios if s.state in _HEALTHY and not s.retry] if len(scenarios) > fold_above else []
    rows = [("SCENARIO", "STATE", "ATTEMPT", "RETRY", "REASON")]
    for s in (s for s in scenarios if not folded or s.state not in _HEALTHY or s.retry):
        attempt = f"{s.attempt} (after {', '.join(s.earlier)})" if s.earlier else str(s.attempt)
        rewrite = (
            f"; {s.rule}" + (f" sets {', '.join(map(str, s.changes))}" if s.changes else "")
            if s.rule and s.retry
            else ""
        )
        rows.append(
            (s.name, verdict(s), attempt, "yes" if s.retry else "", "" if s.reason == s.state else s.reason + rewrite)
        )
    title = (
        f"{release.name} in {release.environment} (namespace {release.namespace}, run {release.run or 'not started'})"
    )
    wanted = 0 if release.pull_requests else sum(s.retry for s in scenarios)
    notes = dict.fromkeys(note for s in scenarios for note in s.notes)
    lines = [
        *([f"Not listed: {tally(s.state for s in folded)}. --all lists them."] if folded else []),
        f"{tally(s.state for s in scenarios)}." + (f" `gitgen retry` would run {wanted:,} again." if wanted else ""),
        *(f"A retry's pull request is already open: {url}" for url in release.pull_requests),
        *([f"`gitgen why {release.name}` shows the evidence."] if any(s.cause for s in scenarios) else []),
        *(f"Note on {some([s.name for s in scenarios if note in s.notes], 3)}: {note}." for note in notes),
    ]
    return printable(title) + "\n" + (table(rows) if len(rows) > 1 else "") + safe(printable("\n".join(lines))) + "\n"


def result(done: "Result") -> None:
    if done.action == "nothing":
        say(done.message)
        return
    message = done.message.partition("\nGitgen-")[0].strip()
    short = (done.commit or "")[:7]
    headline = {
        "dry-run": "Would commit:",
        "committed": f"Committed {short}. Push it to have it applied.",
        "pushed": f"Pushed {short}.",
        "opened": f"Opened {done.pull_request}",
        "updated": f"Updated {done.pull_request}",
        "unchanged": f"Already open: {done.pull_request}",
    }[done.action]
    shown = [f"  {line}".rstrip() for line in message.splitlines()] if done.action != "unchanged" else []
    shown += [f"Not checked: {each}" for each in done.not_checked if done.action != "unchanged"]
    say("\n".join([headline, *shown, *(["", done.diff] if done.diff else []), *done.advice]))


def _by(entry: PastRetry | PastEvent) -> str:
    if entry.commit is None:
        return "(commit unknown in this shallow clone)"
    when = f"{datetime.fromisoformat(entry.date).astimezone(UTC):%Y-%m-%d %H:%M} UTC" if entry.date else ""
    return f"{entry.commit[:7]}  {when}  {entry.author}"


def _retry(past: PastRetry) -> str:
    facts = {
        f"pull request {past.pull_request}": past.pull_request,
        f"base revision {past.base_revision}": past.base_revision,
        f"chart {past.chart}": past.chart,
        "edited afterwards": past.edited,
        f"removed in {(past.removed_in or '')[:7]}": past.removed_in,
    }
    lines = ["  ".join([f"{past.name}  {_by(past)}", *(text for text, known in facts.items() if known)])]
    for s in past.scenarios:
        changes = "".join(f"; {change}" for change in s.changes) + (f" ({s.rule})" if s.rule else "")
        lines.append(f"  {s.name}: after {s.cause or 'attempt ' + str(s.follows)} ({s.reason}){changes}")
    lines += [f"  all: {change}" for change in past.changes]
    return "\n".join([*lines, *(f"  differs: {each.describe(len(past.scenarios))}" for each in past.differences)])


def _grid(retries: Sequence[PastRetry]) -> str:
    cells: dict[str, dict[int, str]] = defaultdict(dict)
    for past in retries:
        for s in past.scenarios:
            cells[s.name].setdefault(s.follows, f"failed ({s.cause})" if s.cause else "rerun")
            cells[s.name][past.attempt] = f"{s.outcome} ({s.outcome_cause})" if s.outcome_cause else s.outcome
    columns = [0, *(past.attempt for past in retries)]
    if len(columns) > 12:  # too wide for a grid, so each scenario lists its own attempts
        return table(
            [(name, ", ".join(f"{n}: {cell}" for n, cell in row.items())) for name, row in cells.items()], "  "
        )
    head = ["SCENARIO", *(f"RETRY{n}" if n else "BASE" for n in columns)]
    return table([head, *([name, *(row.get(n, "-") for n in columns)] for name, row in cells.items())], "  ")


def history(past_runs: History) -> str:
    runs: dict[tuple[str, str, str], list[PastRetry | PastEvent]] = defaultdict(list)
    entries: list[PastRetry | PastEvent] = [*past_runs.retries, *past_runs.events]
    for entry in entries:
        runs[entry.environment, entry.release, entry.run].append(entry)
    blocks = []
    for (environment, release, run), entries in sorted(runs.items()):
        retries = [entry for entry in entries if isinstance(entry, PastRetry)]
        lines = [f"{release} in {environment}, run {run}: {plural(len(retries), 'retry')}"]
        for entry in sorted(entries, key=lambda e: e.attempt if isinstance(e, PastRetry) else e.after_attempt + 0.5):
            if isinstance(entry, PastRetry):
                lines.append(_retry(entry))
            else:
                lines.append(
                    f"{entry.type}  {_by(entry)}\n  {', '.join(entry.scenarios) or release}: {one_line(entry.detail)}"
                )
        blocks.append(safe(printable("\n".join(lines))) + "\n" + ("\n" + _grid(retries) if retries else ""))
    if any(s.outcome == "unknown" for past in past_runs.retries for s in past.scenarios):
        blocks.append("An outcome is unknown until a later record holds it; `gitgen status` asks the cluster.\n")
    return "\n".join(blocks) or "No retries so far.\n"
