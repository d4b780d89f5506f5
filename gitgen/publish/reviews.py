"""What the forge knows about a release's retries: which wait for review, and which were declined."""

import logging
import os
from dataclasses import replace

from gitgen.core.errors import GitgenError
from gitgen.core.failure_keys import failure_keys, recorded_key
from gitgen.core.model import State
from gitgen.core.reviews import OpenRetry, Reviews
from gitgen.core.unticks import unticks_in
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.publish.open_pulls import OpenPulls
from gitgen.publish.own_pulls import Declines, OwnPull
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.upstream import Upstream
from gitgen.system.process import TOKEN_VARIABLES
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def read_reviews(workspace: Workspace, target: Target, judgement: Judgement) -> Reviews:
    """Ask the forge on behalf of a command that only looks."""
    return reviews_if_reachable(Upstream(workspace, target), judgement)


def reviews_if_reachable(upstream: Upstream, judgement: Judgement) -> Reviews:
    """Ask the forge if something has failed or is being retried. One that cannot be reached gives only a warning."""
    has_failures = any(verdict.outcome.cause for verdict in judgement.verdicts)
    has_a_reason = has_failures or _has_a_retry_under_way(judgement)
    if judgement.finished or not has_a_reason or not may_have_a_forge(upstream.target):
        return Reviews()
    try:
        return reviews_from(upstream.pull_requests, judgement)
    except GitgenError as error:
        log.warning("cannot tell whether a retry's pull request is open: %s", error)
        return Reviews()


def reviews_from(pull_requests: PullRequests | None, judgement: Judgement) -> Reviews:
    """Match the pull requests with the run's failures. The forge is not asked if no retry is due or under way."""
    failed = [verdict for verdict in judgement.verdicts if _may_be_in_a_retry(verdict)]
    if pull_requests is None or judgement.finished or not (failed or _has_a_retry_under_way(judgement)):
        return Reviews()
    keys = {verdict.name: failure_keys(verdict, judgement.run.id) for verdict in failed}

    # The open ones come first, so that one that is closed in between is not missed.
    open_pulls = pull_requests.open_retries() if failed else []
    waiting = [_open_retry(pull, keys) for pull in open_pulls]

    began = min((workload.created for workload in judgement.workloads.get(0, ())), default=None)
    declines = pull_requests.declines(since=began, open_pulls=open_pulls)
    declined: dict[str, str] = {}
    for verdict in failed:
        ended = verdict.workload.times.ended if verdict.workload else None
        if url := declines.of(keys[verdict.name], ended):
            declined.update(dict.fromkeys(keys[verdict.name], url))
    return Reviews(tuple(waiting), declined, declines.unticked, _unticked_too_late(judgement, declines))


def _open_retry(pull: OwnPull, keys: dict[str, set[str]]) -> OpenRetry:
    """What an open pull request holds of the failures, whose keys are given by scenario."""
    scenarios = tuple(name for name in keys if pull.may_hold(keys[name]))
    unticked = tuple(name for name in scenarios if keys[name] & pull.unticked)
    return OpenRetry(pull.url, scenarios, unticked)


def with_unticks_on_branches(reviews: Reviews, open_pulls: OpenPulls) -> Reviews:
    """Add what the open branches have on record, which a description that a person has rewritten no longer says."""
    branches = [open_pulls.branches[pull.branch] for pull in open_pulls.retries if pull.branch in open_pulls.branches]
    recorded = unticks_in(part for branch in branches for part in branch.retries)
    return replace(reviews, declined={**reviews.declined, **recorded}, unticked={**reviews.unticked, **recorded})


def _unticked_too_late(judgement: Judgement, declines: Declines) -> dict[str, str]:
    """By scenario, the merged pull request that started its present attempt although its box was unticked."""
    if not declines.too_late:
        return {}
    attempts = {verdict.name: verdict.attempt for verdict in judgement.verdicts}
    too_late = {}
    for attempt in judgement.run.records.attempts:
        record = attempt.record
        for retried in record.scenarios:
            url = declines.too_late.get(recorded_key(retried, record.run))
            if url and attempts.get(retried.name) == record.attempt:
                too_late[retried.name] = url
    return too_late


def _has_a_retry_under_way(judgement: Judgement) -> bool:
    """Whether something runs that a reviewer may have unticked too late, and would want to stop."""
    return any(verdict.attempt > 0 and verdict.under_way for verdict in judgement.verdicts)


def _may_be_in_a_retry(verdict: Verdict) -> bool:
    return verdict.outcome.cause is not None or verdict.outcome.state is State.MISSING


def may_have_a_forge(target: Target) -> bool:
    if target.environment.config.forge:
        return True
    return any(os.environ.get(name) for name in TOKEN_VARIABLES)
