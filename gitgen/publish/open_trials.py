"""The trials whose pull requests are open. Their numbers are taken, though the applied branch does not show it."""

from gitgen.core.copy_records import CopyRecord
from gitgen.publish.open_pulls import OpenPulls
from gitgen.publish.upstream import Upstream


def open_trials(upstream: Upstream) -> list[CopyRecord]:
    """The first copy of each trial that waits for review. There are none where no forge is set up."""
    if upstream.pull_requests is None:
        return []
    tip = upstream.fetch_to_plan_on(upstream.applied_branch, retrying=False)
    waiting = OpenPulls(upstream.remote, upstream.pull_requests, tip)
    branches = filter(None, (waiting.branches.get(pull.branch) for pull in waiting.pulls if not pull.is_retry))
    return [branch.copies[0] for branch in branches if branch.copies]
