"""Reading back the retry that an open pull request holds."""

from collections.abc import Sequence
from typing import Any

from gitgen.checks.not_stopped import stopped_by
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.records import RetryRecord, RunRecord
from gitgen.core.request import UnderReview
from gitgen.core.runs import Run
from gitgen.core.scenarios import without_scenarios
from gitgen.ledger.record_files import decode_record
from gitgen.picking.release import Release
from gitgen.system.tree import Tree
from gitgen.workspace.last_values import retry_values


def retry_under_review(tree: Tree, release: Release, run: Run, next_attempt: int) -> UnderReview | None:
    """The retry in a pull request's tree. None unless it is the next retry of this very run."""
    # A retry that was split has several records.
    records = _new_records(tree, release)
    if not records:
        return None
    first = min(records, key=lambda record: record.attempt)
    if first.run != run.id or first.attempt != next_attempt or first.base.digest != release.digest:
        return None
    root, _ = retry_values(release, records[0], tree)
    entries: dict[str, Any] = {}
    for record in records:
        _, entries_of_part = retry_values(release, record, tree)
        entries.update(entries_of_part)
    forced: set[str] = set()
    if first.overrides is not None:
        forced = entries.keys() - _stopped_since(records, run.records.events)
    return UnderReview(entries, without_scenarios(release.spec, root), first.chart, frozenset(forced))


def _new_records(tree: Tree, release: Release) -> list[RetryRecord]:
    """The records of the release's retries that the tree has, and the applied branch does not."""
    records = []
    for path in tree.under(release.config.folder):
        if path.endswith(f"/{RECORD_NAME}") and not release.built.tree.has(path):
            record = decode_record(tree.read(path), path)
            if isinstance(record, RetryRecord) and record.release == release.name:
                records.append(record)
    return records


def _stopped_since(records: Sequence[RetryRecord], stops: Sequence[RunRecord]) -> set[str]:
    stopped: set[str] = set()
    for stop in stops:
        for record in records:
            stopped.update(stopped_by(stop, record, is_new=True))
    return stopped
