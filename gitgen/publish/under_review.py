"""Reading back the retry that an open pull request holds."""

from gitgen.assess.assess import Assessment
from gitgen.checks.not_stopped import stopped_by
from gitgen.core.policy import UnderReview
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.scenarios import without_scenarios
from gitgen.forges.model import PullRequest
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.remotes import Remote
from gitgen.workspace.last_values import retry_values


def open_retry(remote: Remote, assessment: Assessment, pull: PullRequest) -> UnderReview | None:
    """None unless it is the next retry of this very run."""
    release, run = assessment.release, assessment.judgement.run
    head = remote.fetch(pull.branch)
    if head is None:
        return None
    tree, held = remote.repo.tree(head), release.built.tree
    # A retry that was split has several records.
    paths = (
        path for path in tree.under(release.config.folder) if path.endswith(f"/{RECORD_NAME}") and not held.has(path)
    )
    found = (decode_record(tree.read(path), path) for path in paths)
    records = [record for record in found if isinstance(record, RetryRecord) and record.release == release.name]
    first = min(records, key=lambda record: record.attempt, default=None)
    expected = (run.id, assessment.records.last_attempt + 1, release.digest)
    if first is None or (first.run, first.attempt, first.base.digest) != expected:
        return None
    read = [retry_values(release, record, tree) for record in records]
    entries = {name: entry for _, each in read for name, entry in each.items()}
    stopped = {name for stop in run.records.events for each in records for name in stopped_by(stop, each, is_new=True)}
    forced = frozenset(entries.keys() - stopped if first.overrides is not None else ())
    return UnderReview(entries, without_scenarios(release.spec, read[0][0]), first.chart, forced)
