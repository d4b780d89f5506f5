"""The ways to publish, by the option that chooses each."""

from collections.abc import Callable

from gitgen.publish.protocol import Publisher, Way
from gitgen.publish.result import Via
from gitgen.publish.upstream import Upstream
from gitgen.publish.ways.dry_run import DryRun
from gitgen.publish.ways.local_commit import LocalCommit
from gitgen.publish.ways.pull_request import ViaPullRequest
from gitgen.publish.ways.push import Push
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

WAYS: dict[Via, Callable[[Upstream], Way]] = {
    Via.COMMIT: LocalCommit,
    Via.PUSH: Push,
    Via.PULL_REQUEST: ViaPullRequest,
}


def publisher_for(
    workspace: Workspace, target: Target, via: Via, *, dry_run: bool = False, render: bool = True
) -> Publisher:
    """The publisher for one release. Without `render`, earlier commits that a push carries are not rendered either."""
    way = WAYS[via](Upstream(workspace, target, render=render))
    return DryRun(way) if dry_run else way
