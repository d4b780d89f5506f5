"""The branches that a caller pushed, and then opened no pull request for."""

import logging
from collections.abc import Iterator

from gitgen.assess.assessment import Assessment
from gitgen.core.records import CancelRecord, FinishRecord, StartRecord
from gitgen.core.retry_names import change_name
from gitgen.publish.branches import Branch
from gitgen.publish.open_pulls import OpenPulls, reason_to_keep
from gitgen.publish.own_pulls import OwnPull
from gitgen.publish.staleness import is_stale

log = logging.getLogger(__name__)


def left_branches(open_pulls: OpenPulls, assessment: Assessment) -> Iterator[Branch]:
    """Those of this run that still apply, and that no plan would make again."""
    pull_requests = open_pulls.pull_requests
    under_review = {pull.name for pull in open_pulls.pulls}
    candidates = [
        branch
        for name, branch in open_pulls.branches.items()
        if pull_requests.is_own_branch(name) and change_name(name) not in under_review
    ]
    # A forge may keep the branches of years, so one call of git passes over those of other runs.
    run_trailer = f"Gitgen-Run: {assessment.judgement.run.id}"
    of_this_run = open_pulls.remote.repo.with_text([branch.head for branch in candidates], run_trailer)
    for branch in candidates:
        if branch.head not in of_this_run or not _still_applies(branch, assessment):
            continue
        if any(_was_for(pull, branch) for pull in pull_requests.closed_on(branch.name, since=branch.committed)):
            continue
        if command := _command_that_ends_the_run(branch):
            # Its caller was told that it had failed, and may since have chosen to go on with this run.
            again = f"gitgen {command} {assessment.release.name} --pr"
            log.warning("%s has no pull request. If it is still wanted, run `%s` again.", branch.name, again)
        else:
            yield branch


def _still_applies(branch: Branch, assessment: Assessment) -> bool:
    if not branch.commits or assessment.release.name not in branch.trailers("Release"):
        return False
    if any(map(assessment.store.tree.has, branch.records)):
        return False
    if is_stale(branch, assessment):
        return False
    if branch.retries:
        return reason_to_keep(branch, assessment.judgement) is not None
    cancels = [record for record in branch.records.values() if isinstance(record, CancelRecord)]
    return all(cancel.after_attempt == assessment.records.last_attempt for cancel in cancels)


def _command_that_ends_the_run(branch: Branch) -> str | None:
    for record in branch.records.values():
        if isinstance(record, StartRecord | FinishRecord):
            return "start" if isinstance(record, StartRecord) else "finish"
    return None


def _was_for(closed: OwnPull, branch: Branch) -> bool:
    """Whether a pull request was closed on what the branch now holds."""
    if closed.request.number <= branch.follows:
        return False
    # A forge has no lease, so gitgen may have closed it just after someone's push.
    marker = closed.marker
    return not (marker and marker.withdrawn and marker.head and marker.head != branch.head)
