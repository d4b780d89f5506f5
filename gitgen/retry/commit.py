"""The last step of a retry: from a finished draft to the Change that is published."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gitgen.assess.plan import Plan
from gitgen.core.differences import Origin
from gitgen.core.failure_keys import recorded_key
from gitgen.core.model import Cause
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import is_side_record
from gitgen.core.records import RetryRecord
from gitgen.core.release_records import Attempt
from gitgen.core.request import Request
from gitgen.core.text import plural, some
from gitgen.core.timeline import Subject
from gitgen.core.verdicts import Verdict, stop_commands
from gitgen.retry.change import Change
from gitgen.retry.draft import Draft
from gitgen.retry.messages import proposed_retry, retry_messages
from gitgen.system.tree import Files, blob_id

log = logging.getLogger(__name__)


def change_of(draft: Draft, planned: Plan, request: Request, subject: Subject, repo_root: Path) -> Change:
    """Give the draft its messages, and warn of all that its records note."""
    retry = proposed_retry(subject, draft.committed_records, draft.records)
    record = retry.record
    _warn_of_differences(record)
    warn_of_notes(record)
    failures = tuple(recorded_key(retried, record.run) for retried in record.scenarios)
    # A pull request that a quarantine has overtaken must get a new record once a person overrides that.
    overridden = [retried.name for retried in record.scenarios if retried.despite_quarantine]
    plan_hash = plan_hash_of((*failures, *overridden), draft.files, record.base.digest)
    messages = retry_messages(repo_root, draft.target.environment, retry)

    verdicts = [decision.verdict for decision in planned.chosen]
    advice = list(_how_to_stop_duplicates(verdicts, draft.committed_records.attempts))
    if request.under_review:
        advice.append(_moves(list(request.under_review.entries), [verdict.name for verdict in verdicts]))
    return Change(
        name=draft.records[0].name,
        files=draft.files,
        message=messages.commit(plan_hash),
        plan_hash=plan_hash,
        scenarios=tuple(retried.name for retried in record.scenarios),
        by_hand=record.by_hand,
        advice=tuple(advice),
        differences=record.differences,
        checks=record.checks,
        not_checked=record.not_checked,
        pin=record.pin,
        proved=tuple(part.name for part in draft.records),
    )


def _warn_of_differences(record: RetryRecord) -> None:
    for difference in record.differences:
        if difference.source is Origin.UNEXPLAINED:
            log.warning("%s will not run what failed: %s", record.name, difference.describe(len(record.scenarios)))


def warn_of_notes(record: RetryRecord) -> None:
    """Warn of each note of a record, and once of a note that several scenarios have."""
    for note in record.notes:
        log.warning("%s", note)
    scenarios_by_note: dict[str, list[str]] = {}
    for retried in record.scenarios:
        for note in retried.notes:
            scenarios_by_note.setdefault(note, []).append(retried.name)
    for note, scenarios in scenarios_by_note.items():
        log.warning("%s: %s", some(list(dict.fromkeys(scenarios))), note)


def plan_hash_of(failures: tuple[str, ...], files: Files, base_digest: str) -> str:
    """A hash of what a reviewer approves. Records are left out, since they change whenever another scenario ends."""
    blobs = {path: blob_id(content or b"") for path, content in files.items() if not is_side_record(path)}
    return short_hash(json.dumps([failures, blobs, base_digest], sort_keys=True), 12)


def _how_to_stop_duplicates(verdicts: Sequence[Verdict], attempts: Iterable[Attempt]) -> Iterator[str]:
    """Say what else may run these scenarios beside the retry, and how to stop it."""
    commands = stop_commands(verdicts)
    if commands:
        yield f"This supersedes {plural(len(commands), 'workload')} that may still run. To stop:"
        yield from (f"  {command}" for command in commands)
    not_applied = {verdict.attempt for verdict in verdicts if verdict.outcome.cause is Cause.NOT_APPLIED}
    for attempt in attempts:
        if attempt.record.attempt in not_applied:
            yield f"{attempt.record.name} may yet be applied, and would run them too. Revert its commit to stop it."


def _moves(before: list[str], after: list[str]) -> str:
    """Say how the scenarios differ from those of the retry that was under review."""
    old_names = set(before)
    new_names = set(after)
    groups = {
        "Added": [name for name in after if name not in old_names],
        "Kept": [name for name in after if name in old_names],
        "Took out": [name for name in before if name not in new_names],
    }
    return " ".join(f"{verb} {some(names, 10)}." for verb, names in groups.items() if names)
