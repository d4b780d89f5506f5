"""Asking the forge who opened, approved and merged a run's retries and cancels, so that the next record keeps it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from gitgen.assess.assessment import Assessment
from gitgen.core.errors import GitgenError
from gitgen.core.merges import Approval, MergedPullRequest, change_names
from gitgen.core.records import CancelRecord
from gitgen.core.runs import start_of
from gitgen.forges.model import Forge
from gitgen.ledger.authorship import CONTENT_TRAILER
from gitgen.publish.reviews import may_have_a_forge
from gitgen.publish.upstream import Upstream
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def with_merged_pull_requests(workspace: Workspace, assessment: Assessment) -> Assessment:
    """Add what the forge says, where no record holds it yet. One that cannot be reached gives only a warning."""
    if not may_have_a_forge(assessment.target):
        return assessment
    change_of = _unrecorded(assessment)
    if not change_of:
        return assessment
    try:
        merged = tuple(_read(Upstream(workspace, assessment.target), change_of, start_of(assessment.judgement.run.id)))
    except GitgenError as error:
        log.warning("this record will not say who approved and merged the pull requests before it: %s", error)
        return assessment
    return replace(assessment, merged_pull_requests=merged)


def _unrecorded(assessment: Assessment) -> dict[str, str]:
    """The retries and cancels whose pull request no record holds, each with the name of its change."""
    records = assessment.judgement.run.records
    added = {stored.record.name: stored.added for stored in assessment.store.retries}
    commits = {}
    for attempt in records.attempts:
        commit = added.get(attempt.record.name)
        commits[attempt.record.name] = commit.id if commit else None
    change_of = change_names(commits)
    change_of.update({event.name: event.name for event in records.events if isinstance(event, CancelRecord)})
    recorded = records.pull_requests()
    return {name: change for name, change in change_of.items() if name not in recorded}


def _read(upstream: Upstream, change_of: dict[str, str], since: datetime | None) -> Iterator[MergedPullRequest]:
    pull_requests = upstream.pull_requests
    if pull_requests is None:
        return
    found = pull_requests.merged(set(change_of.values()), since)
    for name, change in change_of.items():
        if change in found:
            yield _as_recorded(pull_requests.forge, found[change].number, name)


def _as_recorded(forge: Forge, number: int, name: str) -> MergedPullRequest:
    pull = forge.pull_request(number)
    # GitLab can leave a message out, and then nothing tells whose kind of commit it is.
    commits = [commit for commit in forge.commits(pull) if commit.author and commit.message and not commit.is_merge]
    gitgens = [commit for commit in commits if f"\n{CONTENT_TRAILER}: " in commit.message]
    return MergedPullRequest(
        name=name,
        url=pull.url,
        opened_by=pull.opened_by,
        opened=_in_utc(pull.opened),
        approvals=tuple(Approval(given.by, _in_utc(given.at), given.commit) for given in forge.approvals(pull)),
        merged_by=pull.merged_by,
        merged=_in_utc(pull.merged),
        head=pull.head,
        asked_by=tuple(sorted({commit.author for commit in gitgens})),
        edited_by=tuple(sorted({commit.author for commit in commits if commit not in gitgens})),
    )


def _in_utc(time: datetime | None) -> datetime | None:
    """A time as records hold them. Gitea gives its own zone, and GitLab fractions of a second."""
    return time.astimezone(UTC).replace(microsecond=0) if time else None
