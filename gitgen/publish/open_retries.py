"""Which retries of a release wait in a pull request, for the commands that only look."""

import logging
import os

from gitgen.core.errors import GitgenError
from gitgen.system.process import TOKEN_VARIABLES
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def open_retries(workspace: Workspace, target: Target) -> tuple[str, ...]:  # FORWARD
    """Their URLs. Without a forge there are none, and nothing is imported for it."""
    if not (target.environment.config.forge or any(map(os.environ.get, TOKEN_VARIABLES))):
        return ()
    from gitgen.publish.publisher import Publisher
    from gitgen.publish.result import Via

    try:
        return Publisher(workspace, target, Via.COMMIT).open_retries()
    except GitgenError as error:
        log.warning("cannot tell whether a retry's pull request is open: %s", error)
        return ()
