"""Which retries of a release wait in a pull request."""  # FORWARD

import logging

from gitgen.core.errors import GitgenError
from gitgen.publish.reviews import _may_have_a_forge
from gitgen.publish.upstream import Upstream
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def open_retries(workspace: Workspace, target: Target) -> tuple[str, ...]:
    try:
        pull_requests = Upstream(workspace, target).pull_requests if _may_have_a_forge(target) else None
        return tuple(pull.url for pull in pull_requests.open_retries()) if pull_requests else ()
    except GitgenError as error:
        log.warning("cannot tell whether a retry's pull request is open: %s", error)
        return ()
