"""`gitgen start`: begin the next run."""

from gitgen.assess.assess import assess
from gitgen.publish.publisher import Publisher
from gitgen.publish.races import again_after_a_lost_race
from gitgen.publish.result import Result, Via
from gitgen.runs.start import start_change
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def start(
    scope: Scope, *, via: Via = Via.COMMIT, dry_run: bool = False, render: bool = True, promote: bool = False
) -> Result:
    """Commit a fresh run of a release that has ended, and close its open retry pull requests."""
    workspace = Workspace(scope)
    return _start(Publisher(workspace, workspace.one_target(), via, dry_run, render=render), promote=promote)


@again_after_a_lost_race
def _start(publisher: Publisher, *, promote: bool) -> Result:
    commit = publisher.catch_up()
    assessment = assess(publisher.workspace, publisher.target, commit)
    change = start_change(publisher.workspace, assessment, render=publisher.render, promote=promote)
    result = publisher.publish(assessment, change)
    publisher.close_retries("A fresh run replaces the one that it was for.")
    return result
