"""Reading back the retry that an open pull request holds."""

from collections.abc import Sequence
from typing import Any

from gitgen.assess.assessment import Assessment
from gitgen.checks.not_stopped import stopped_by
from gitgen.core.records import RetryRecord, RunRecord
from gitgen.core.request import UnderReview
from gitgen.core.scenarios import without_scenarios
from gitgen.publish.branches import Branch
from gitgen.workspace.last_values import retry_values


def retry_under_review(branch: Branch, assessment: Assessment) -> UnderReview | None:
    """The retry on a branch. None unless it is the next retry of this very run."""
    # A retry that was split has several records.
    records = branch.retries
    if not records or not is_next_retry(records[0], assessment):
        return None
    release = assessment.release
    first = records[0]
    root, _ = retry_values(release, first, branch.tree)
    entries: dict[str, Any] = {}
    for record in records:
        _, entries_of_part = retry_values(release, record, branch.tree)
        entries.update(entries_of_part)
    forced: set[str] = set()
    if first.overrides is not None:
        forced = entries.keys() - stopped_since(records, assessment.judgement.run.records.events)
    return UnderReview(entries, without_scenarios(release.spec, root), first.chart, frozenset(forced), tuple(records))


def is_next_retry(record: RetryRecord, assessment: Assessment) -> bool:
    """Whether a retry was planned on the run, the base and the retries that the applied branch has now."""
    if record.run != assessment.judgement.run.id or record.base.digest != assessment.release.digest:
        return False
    return record.attempt == assessment.records.last_attempt + 1


def stopped_since(records: Sequence[RetryRecord], stops: Sequence[RunRecord]) -> set[str]:
    """The scenarios of a retry that a cancel, a finish or a start has stopped since it was made."""
    stopped: set[str] = set()
    for stop in stops:
        for record in records:
            stopped.update(stopped_by(stop, record, is_new=True))
    return stopped
