"""`gitgen start`: begin the next run."""

from collections.abc import Iterable

from gitgen.assess.assess import Depth, assess
from gitgen.publish.merged_pulls import with_merged_pull_requests
from gitgen.publish.registry import publisher_for
from gitgen.publish.result import Result, Via
from gitgen.retry.request import parse_setting
from gitgen.runs.start import start_change
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def start(
    scope: Scope,
    *,
    via: Via = Via.COMMIT,
    dry_run: bool = False,
    render: bool = True,
    promote: bool = False,
    again: bool = False,
    settings: Iterable[str] = (),
) -> Result:
    """Commit a fresh run of a release that has ended, and close its open retry pull requests.

    With `again`, do so although a run is committed already, if that has not begun within `stuckAfter`.
    Each of `settings` is a PATH=VALUE that changes the base's values in the same commit.
    """
    parsed = [parse_setting(setting) for setting in settings]
    workspace = Workspace(scope)
    target = workspace.one_target()
    publisher = publisher_for(workspace, target, via, dry_run=dry_run, render=render)

    def steps() -> Result:
        commit = publisher.catch_up()
        assessment = assess(workspace, target, commit, Depth.START if render else Depth.VERDICTS)
        assessment.check_every_namespace_was_read()
        assessment = with_merged_pull_requests(workspace, assessment)
        change = start_change(workspace, assessment, render=render, promote=promote, again=again, settings=parsed)
        result = publisher.publish(assessment, change)
        publisher.close_retries("A fresh run replaces the one that it was for.")
        return result

    return publisher.run(steps)
