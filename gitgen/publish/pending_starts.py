"""A start that is on its way to the applied branch: committed in this clone, or in an open pull request."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from gitgen.assess.assessment import Assessment
from gitgen.core.errors import GitgenError
from gitgen.core.record_paths import runs_folder
from gitgen.core.records import StartRecord
from gitgen.core.timeline import Timeline
from gitgen.ledger import journal
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.repository import Repository
from gitgen.publish.reviews import may_have_a_forge
from gitgen.publish.upstream import Upstream

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proposed:
    """A commit that may hold a start."""

    commit: str
    pull_request: str | None = None


def proposed_commits(upstream: Upstream) -> list[Proposed]:
    """The applied branch as this clone has it, and each open pull request of gitgen's that is no retry."""
    repo = upstream.repo
    if not repo.remote_urls:
        return []
    proposed = [Proposed(repo.head())] if repo.branch() == upstream.applied_branch else []
    return proposed + (_under_review(upstream) or [])


def with_start_under_review(timeline: Timeline, upstream: Upstream, assessment: Assessment) -> Timeline:
    """Add the open pull request that would end the assessed run, or that the forge could not be asked."""
    proposed = _under_review(upstream) if may_have_a_forge(upstream.target) else []
    if proposed is None:
        return replace(timeline, may_have_a_start_under_review=True)
    start = pending_start(upstream.repo, assessment, proposed)
    return replace(timeline, start_under_review=start.pull_request) if start else timeline


def _under_review(upstream: Upstream) -> list[Proposed] | None:
    """Each open pull request of gitgen's that is no retry. None, and a warning, if the forge cannot be reached."""
    try:
        return _in_pull_requests(upstream)
    except GitgenError as error:
        log.warning("cannot tell whether a start's pull request is open: %s", error)
        return None


def _in_pull_requests(upstream: Upstream) -> list[Proposed]:
    if upstream.pull_requests is None:
        return []
    proposed = []
    for pull in upstream.pull_requests.open():
        if pull.is_retry:
            continue
        with journal.locked(upstream.repo):
            head = upstream.remote.fetch(pull.branch)
        if head:
            proposed.append(Proposed(head, pull.url))
    return proposed


def pending_start(repo: Repository, assessment: Assessment, proposed: Iterable[Proposed]) -> Proposed | None:
    """The commit that would end the assessed run as it stands, if there is one."""
    return next((one for one in proposed if _starts_the_next_run(repo, assessment, one.commit)), None)


def _starts_the_next_run(repo: Repository, assessment: Assessment, commit: str) -> bool:
    if commit == assessment.commit:
        return False
    folder = runs_folder(assessment.target.config.folder, assessment.release.name)
    for path in repo.written_between(assessment.commit, commit, folder):
        tree = repo.tree(commit)
        record = decode_record(tree.read(path), path) if tree.has(path) else None
        if isinstance(record, StartRecord) and assessment.is_this_run(record.run):
            return record.after_attempt == assessment.records.last_attempt
    return False
