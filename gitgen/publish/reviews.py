"""What the forge knows about a release's retries, for commands that only look."""

import logging
import os

from gitgen.core.errors import GitgenError
from gitgen.core.judge import Judgement
from gitgen.core.reviews import Reviews
from gitgen.system.process import TOKEN_VARIABLES
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def read_reviews(workspace: Workspace, target: Target, judgement: Judgement) -> Reviews:
    """Ask the forge which retries wait for review, and which failures were declined.

    The forge is asked only if something has failed. One that cannot be reached gives a warning, and no error.
    """
    has_failures = any(verdict.outcome.cause for verdict in judgement.verdicts)
    if not has_failures or not _may_have_a_forge(target):
        return Reviews()
    # Imported late, so that a command without a forge does not pay for it.
    from gitgen.publish.publisher import Publisher
    from gitgen.publish.result import Via

    try:
        pull_requests = Publisher(workspace, target, Via.COMMIT).connect_if_possible()
        if pull_requests is None:
            return Reviews()
        return pull_requests.reviews(judgement)
    except GitgenError as error:
        log.warning("cannot tell whether a retry's pull request is open: %s", error)
        return Reviews()


def _may_have_a_forge(target: Target) -> bool:
    if target.environment.config.forge:
        return True
    return any(os.environ.get(name) for name in TOKEN_VARIABLES)
