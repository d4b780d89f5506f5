"""The history as a table for an auditor, and that table as CSV."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import astuple, replace

from gitgen.core.history import History, PastEvent, PastRetry, PastTrial
from gitgen.core.model import UNKNOWN, Output
from gitgen.core.patterns import SIGNATURE_PREFIX
from gitgen.core.text import printable
from gitgen.views.history import approvers, editors, outcome_of, result_of
from gitgen.views.wording import copies

_FORMULA = r"[=+\-@\uff1d\uff0b\uff0d\uff20].*"  # with the full-width signs, which some locales take for the same
_NUMBER = r"[$(]?[\d.,]+(e[+-]?\d+)?[%)]?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = rf"\d{{1,4}}([-/:.]\d{{1,4}}){{1,2}}|{_MONTH}[-/ ]?\d{{1,4}}|\d{{1,4}}[-/ ]?{_MONTH}"
_NOT_TAKEN_FOR_TEXT = re.compile(rf"\s*({_FORMULA}|{_NUMBER}|{_DATE}|true|false)\s*", re.IGNORECASE | re.DOTALL)


class HistoryRow(Output, frozen=True, kw_only=True):
    """One scenario of one retry or event, or one variant of a trial. A cell that does not apply is empty."""

    type: str
    date: str
    environment: str
    release: str
    run: str
    retry: str = ""
    scenario: str = ""
    cause: str = ""
    reason: str = ""
    signature: str = ""
    changes: str = ""
    outcome: str = ""
    until: str = ""
    asked_by: str
    edited_by: str = ""
    approved_by: str
    merged_by: str
    merged: str
    pull_request: str
    commit: str
    removed_in: str = ""
    cost_seconds: float | str = ""
    # These two are a whole retry's, and only on its first row, so that a column can be summed.
    spared: int | str = ""
    saved_seconds: float | str = ""


def history_rows(history: History) -> list[HistoryRow]:
    """The rows of a history, oldest first. Another kind of row needs a function like those below, and a line here."""
    rows = [
        *(row for retry in history.retries for row in _retry_rows(retry)),
        *(row for event in history.events for row in _event_rows(event)),
        *(row for trial in history.trials for row in _trial_rows(trial)),
    ]
    return sorted(rows, key=lambda row: "" if row.date == UNKNOWN else row.date)


def history_csv(history: History) -> str:
    """The rows under their names, in such a way that a spreadsheet takes no text for a formula, a number or a date."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(HistoryRow.__struct_fields__)
    writer.writerows(map(_cell, astuple(row)) for row in history_rows(history))
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value)
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if _NOT_TAKEN_FOR_TEXT.fullmatch(text) else text


def _retry_rows(retry: PastRetry) -> Iterator[HistoryRow]:
    shared = replace(
        _row_of_commit("retry", retry), retry=retry.name, edited_by=editors(retry), removed_in=retry.removed_in or ""
    )
    for scenario in retry.scenarios:
        row = replace(
            shared,
            scenario=scenario.name,
            cause=str(scenario.cause or ""),
            reason=scenario.reason,
            signature=SIGNATURE_PREFIX + scenario.signature if scenario.signature else "",
            changes="; ".join(map(str, scenario.caused)),
            outcome=outcome_of(scenario),
            cost_seconds=_or_unknown(scenario.cost_seconds),
        )
        if scenario is retry.scenarios[0]:
            row = replace(row, spared=retry.spared, saved_seconds=_or_unknown(retry.saved_seconds))
        yield row


def _event_rows(event: PastEvent) -> Iterator[HistoryRow]:
    """A row for each scenario that the event is about, so a finish or a start has none."""
    shared = replace(
        _row_of_commit(event.type, event),
        reason=event.detail,
        signature=SIGNATURE_PREFIX + event.signature if event.signature else "",
        until=f"{event.until}T23:59:59Z" if event.until else "",
    )
    return (replace(shared, scenario=name) for name in event.scenarios)


def _trial_rows(trial: PastTrial) -> Iterator[HistoryRow]:
    """A row for each variant. It names all the scenarios, since a copy has passed only if they all have."""
    shared = replace(
        _row_of_commit("trial", trial),
        retry=trial.name,
        scenario=", ".join(trial.scenarios),
        edited_by=UNKNOWN if trial.edited else "",
        removed_in=trial.removed_in or "",
    )
    chart = [f"chart {trial.chart}"] if trial.chart else []
    for variant in trial.variants:
        yield replace(
            shared,
            reason=" with ".join(filter(None, (copies(variant.copies), variant.setting))),
            changes="; ".join([*map(str, variant.changes), *chart]),
            outcome=result_of(variant),
        )


def _row_of_commit(kind: str, entry: PastRetry | PastEvent | PastTrial) -> HistoryRow:
    """The cells that every kind of row has."""
    people = entry.people
    return HistoryRow(
        type=str(kind),
        date=_in_utc(datetime.fromisoformat(entry.date) if entry.date else None),
        environment=entry.environment,
        release=entry.release,
        run=entry.run,
        asked_by=people.asked_by or UNKNOWN,
        approved_by=approvers(people),
        merged_by=people.merged_by or UNKNOWN,
        merged=_in_utc(people.merged),
        pull_request=entry.pull_request or UNKNOWN,
        commit=entry.commit or UNKNOWN,
    )


def _in_utc(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else UNKNOWN


def _or_unknown(seconds: float | None) -> float | str:
    return UNKNOWN if seconds is None else seconds
