"""The branches that a caller pushed, and then opened no pull request for."""

from collections.abc import Iterator

from gitgen.assess.assessment import Assessment
from gitgen.core.records import RunRecord
from gitgen.core.retry_names import change_name
from gitgen.publish.branches import Branch
from gitgen.publish.open_pulls import OpenPulls, reason_to_keep
from gitgen.publish.own_pulls import OwnPull
from gitgen.publish.under_review import is_next_retry, stopped_since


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
        if branch.head in of_this_run and _still_applies(branch, assessment):
            closed = pull_requests.closed_on(branch.name, since=branch.committed)
            if not any(_was_for(pull, branch) for pull in closed):
                yield branch


def _still_applies(branch: Branch, assessment: Assessment) -> bool:
    judgement = assessment.judgement
    if not branch.commits or assessment.release.name not in branch.trailers("Release"):
        return False
    if any(map(assessment.store.tree.has, branch.records)):
        return False
    if not branch.retries:
        stops = [record for record in branch.records.values() if isinstance(record, RunRecord)]
        return all(stop.after_attempt == assessment.records.last_attempt for stop in stops)
    if not is_next_retry(branch.retries[0], assessment) or stopped_since(branch.retries, judgement.run.records.events):
        return False
    return reason_to_keep(branch, judgement) is not None


def _was_for(closed: OwnPull, branch: Branch) -> bool:
    """Whether a pull request was closed on what the branch now holds."""
    if closed.request.number <= branch.follows:
        return False
    # A forge has no lease, so gitgen may have closed it just after someone's push.
    marker = closed.marker
    return not (marker and marker.withdrawn and marker.head and marker.head != branch.head)
