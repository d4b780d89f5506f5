"""Reading and writing records, and telling them from other people's files."""

import re
from typing import Any

import msgspec

from gitgen.core.copy_records import CopyRecord
from gitgen.core.errors import UsageError
from gitgen.core.model import Cause, State
from gitgen.core.quarantines import QUARANTINE_FILE, Quarantine
from gitgen.core.record_paths import RUN_ID
from gitgen.core.records import SCHEMA, RetryRecord, RunRecord, SummaryRecord
from gitgen.core.runs import NO_RUN
from gitgen.core.trials import TrialRecord
from gitgen.system.files import decode
from gitgen.system.yaml_read import load_map
from gitgen.system.yaml_write import Flow, Row, dump

AnyRecord = RetryRecord | CopyRecord | TrialRecord | RunRecord | SummaryRecord | Quarantine

_FIRST_KEYS = ("type", "name", "release", "environment", "attempt", "scenario", "run", "trial")
_BLOB_KEYS = ("valuesBlob", "manifestBlobs", "otherBlobs")
_RUN_KEYS = ("lastActivity", "cluster", "baseWorkloads")
_LAST_KEYS = ("others", "verdicts", "replaced", "replacedAt", "workloads", *_BLOB_KEYS, *_RUN_KEYS)
_VERDICT_KEYS = ("others", "verdicts")
_TABLE_KEYS = (
    "changes",
    "differences",
    "declined",
    "held",
    "tries",
    "operators",
)  # one line for each item

_RUN_FILE = re.compile(
    rf"-runs/({RUN_ID.pattern}|{NO_RUN})-(cancel-[0-9a-f]+|finish|start[0-9]+|try[0-9]+|summary)\.yaml$"
)
_KEYS_OF_RECORDS_ALONE = ("baseWorkloads", "deployedAs")
# Summaries in git may hold half of a UTF-16 pair, from a job's figures, which YAML readers refuse.
_HALF_A_PAIR = re.compile(r"(\\\\)|\\uD[89A-F][0-9A-F]{2}")


def encode(record: AnyRecord, *comments: str) -> bytes:
    """Write a record as YAML, with what a person looks for first and the long lists last."""
    fields = _with_lists(msgspec.to_builtins(record))
    _make_compact(fields)
    middle_keys = [key for key in fields if key not in _FIRST_KEYS and key not in _LAST_KEYS]
    ordered = {key: fields[key] for key in (*_FIRST_KEYS, *middle_keys, *_LAST_KEYS) if key in fields}
    width = 100_000 if isinstance(record, SummaryRecord) else 110
    return dump({"schema": SCHEMA, **ordered}, *comments, width=width).encode()


def _with_lists(data: Any) -> Any:
    """Copy the data, with a list in place of each tuple."""
    if isinstance(data, dict):
        return {key: _with_lists(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_with_lists(item) for item in data]
    return data


def _make_compact(fields: dict[str, Any]) -> None:
    """Mark the lists of names and the tables, so that they do not take a line for each value."""
    for key in _VERDICT_KEYS:
        if key in fields:
            fields[key] = {verdict: Flow(names) for verdict, names in fields[key].items()}
    if "baseWorkloads" in fields:
        fields["baseWorkloads"] = Flow(fields["baseWorkloads"])
    _mark_tables(fields)
    for scenario in fields.get("scenarios", ()):
        if isinstance(scenario, dict):
            _mark_tables(scenario)


def _mark_tables(fields: dict[str, Any]) -> None:
    for key in _TABLE_KEYS:
        if key in fields:
            fields[key] = [Row(item) for item in fields[key]]


def is_named_after_a_run(path: str) -> bool:
    """Whether the path is one that gitgen gives to a cancel, a finish, a start or a summary."""
    return bool(_RUN_FILE.search(path))


def _is_named_as_a_record(path: str) -> bool:
    return is_named_after_a_run(path) or bool(QUARANTINE_FILE.fullmatch(path))


def is_record(data: bytes, path: str) -> bool:
    """Whether a file is one of gitgen's records, going by its name or by a key that only those have.

    The file is not parsed for this. A damaged record is still a record, and someone else's file need not be YAML.
    """
    if _is_named_as_a_record(path):
        return True
    try:
        text = decode(data, path)
    except UsageError:
        text = data.decode(errors="replace")
    return any(key in text for key in _KEYS_OF_RECORDS_ALONE)


def decode_record(data: bytes, path: str) -> AnyRecord | None:
    """Read a record. Someone else's file gives None, and a damaged record is an error."""
    if not is_record(data, path):
        return None
    text = _HALF_A_PAIR.sub(r"\1", decode(data, path))
    fields = load_map(text, path)
    if "schema" not in fields:
        if _is_named_as_a_record(path) or "baseWorkloads" in fields:
            raise _invalid(path, "it has no schema")
        return None
    if fields["schema"] != SCHEMA:
        raise UsageError(f"{path} has schema {fields['schema']}, and this gitgen reads {SCHEMA}; upgrade gitgen")
    try:
        record: AnyRecord = msgspec.convert(fields, AnyRecord)
        for verdict in fields.get("others") or fields.get("verdicts") or ():
            _check_verdict(verdict)
    except (msgspec.ValidationError, ValueError) as error:
        raise _invalid(path, str(error)) from None
    return record


def _check_verdict(verdict: str) -> None:
    """Raise ValueError unless this is a known state, with a known cause if it has one."""
    state, _, cause = verdict.partition("/")
    State(state)
    if cause:
        Cause(cause)


def _invalid(path: str, problem: str) -> UsageError:
    return UsageError(f"{path} is not a valid record: {problem}. Mend it, or restore it from git.")
