"""A release's status as a table."""

from collections import defaultdict

from gitgen.cli.output import safe
from gitgen.cli.tables import table
from gitgen.cli.text.strays import stray_lines
from gitgen.cli.text.trials import trial_lines
from gitgen.cli.text.troubles import trouble_lines, without_messages
from gitgen.core.durations import format_duration
from gitgen.core.model import UNDER_WAY, State, beyond_state, tally
from gitgen.core.text import printable, some
from gitgen.core.timeline import Step
from gitgen.views.quarantines import reminders
from gitgen.views.status import ReleaseStatus, ScenarioStatus
from gitgen.views.wording import verdict

FOLD_ABOVE = 40  # a larger suite's healthy scenarios are counted, and not listed
_HEAD = ("SCENARIO", "STATE", "ATTEMPT", "AGE", "RETRY", "REASON")


def status_text(release: ReleaseStatus, *, list_all: bool = False) -> str:
    """A title, a row for each scenario, and what follows from them."""
    folds = not list_all and len(release.scenarios) > FOLD_ABOVE
    listed = []
    folded = []
    for scenario in release.scenarios:
        is_healthy = scenario.state in (State.PASSED, *UNDER_WAY) and not scenario.retry
        if folds and is_healthy:
            folded.append(scenario)
        else:
            listed.append(scenario)

    run = release.run or "not started"
    text = printable(f"{release.name} in {release.environment} (namespace {release.namespace}, run {run})") + "\n"
    if listed:
        text += table([_HEAD, *(_row(scenario, release) for scenario in listed)])
    if folded:
        text += f"Not listed: {tally(scenario.state for scenario in folded)}. --all lists them.\n"
    return text + safe(printable("\n".join(_conclusions(release)))) + "\n"


def _row(scenario: ScenarioStatus, release: ReleaseStatus) -> tuple[str, ...]:
    attempt = str(scenario.attempt)
    if scenario.earlier:
        attempt += f" (after {', '.join(scenario.earlier)})"
    reason = without_messages(_reason(scenario), release.troubles)
    return scenario.name, verdict(scenario), attempt, _age(scenario, release), "yes" if scenario.retry else "", reason


def _age(scenario: ScenarioStatus, release: ReleaseStatus) -> str:
    if scenario.created is None or release.read_at is None:
        return ""
    return format_duration((release.read_at - scenario.created).total_seconds())


def _reason(scenario: ScenarioStatus) -> str:
    parts = [beyond_state(scenario.state, scenario.reason)]
    if scenario.rule and scenario.retry:
        changes = ", ".join(map(str, scenario.changes))
        parts.append(f"{changes} ({scenario.rule})" if changes else scenario.rule)
    return "; ".join(filter(None, [*parts, scenario.fate]))


def _conclusions(release: ReleaseStatus) -> list[str]:
    """The lines under the table."""
    scenarios = release.scenarios
    summary = f"{tally(scenario.state for scenario in scenarios)}."
    if to_retry := sum(scenario.step is Step.RETRY for scenario in scenarios):
        summary += f" `gitgen retry` picks {to_retry:,} to run again, if its checks pass."
    lines = [summary, *(failure.sentence for failure in release.failures_to_act)]
    lines += [f"A retry's pull request is already open: {url}" for url in release.pull_requests]
    if any(scenario.cause for scenario in scenarios):
        lines.append(f"`gitgen why {release.name}` shows the evidence.")

    names_by_note = defaultdict(list)
    for scenario in scenarios:
        for note in dict.fromkeys(scenario.notes):
            names_by_note[note].append(scenario.name)
    lines += [f"Note on {some(names, 3)}: {note}." for note, names in names_by_note.items()]
    lines += reminders(release.name, release.quarantines)
    return lines + trouble_lines(release.troubles) + stray_lines(release.strays) + trial_lines(release.trials)
