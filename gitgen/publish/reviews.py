"""What the forge knows about a release's retries: which wait for review, and which were declined."""

import logging
import os

from gitgen.core.errors import GitgenError
from gitgen.core.failure_keys import failure_keys
from gitgen.core.model import State
from gitgen.core.reviews import OpenRetry, Reviews
from gitgen.core.verdicts import Judgement, Verdict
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
    """Ask the forge if something has failed. One that cannot be reached gives a warning, and no error."""
    has_failures = any(verdict.outcome.cause for verdict in judgement.verdicts)
    if judgement.finished or not has_failures or not may_have_a_forge(upstream.target):
        return Reviews()
    try:
        return reviews_from(upstream.pull_requests, judgement)
    except GitgenError as error:
        log.warning("cannot tell whether a retry's pull request is open: %s", error)
        return Reviews()


def reviews_from(pull_requests: PullRequests | None, judgement: Judgement) -> Reviews:
    """Match the pull requests with the run's failures. The forge is not asked if there is nothing to retry."""
    failed = [verdict for verdict in judgement.verdicts if _may_be_in_a_retry(verdict)]
    if pull_requests is None or judgement.finished or not failed:
        return Reviews()
    keys = {verdict.name: failure_keys(verdict, judgement.run.id) for verdict in failed}

    # The open ones come first, so that one that is closed in between is not missed.
    waiting = []
    for pull in pull_requests.open_retries():
        scenarios = tuple(name for name in keys if pull.may_hold(keys[name]))
        waiting.append(OpenRetry(pull.url, scenarios))

    began = min((workload.created for workload in judgement.workloads.get(0, ())), default=None)
    declines = pull_requests.declines(since=began)
    declined: dict[str, str] = {}
    for verdict in failed:
        ended = verdict.workload.times.ended if verdict.workload else None
        if url := declines.of(keys[verdict.name], ended):
            declined.update(dict.fromkeys(keys[verdict.name], url))
    return Reviews(tuple(waiting), declined)


def _may_be_in_a_retry(verdict: Verdict) -> bool:
    return verdict.outcome.cause is not None or verdict.outcome.state is State.MISSING


def may_have_a_forge(target: Target) -> bool:
    if target.environment.config.forge:
        return True
    return any(os.environ.get(name) for name in TOKEN_VARIABLES)
