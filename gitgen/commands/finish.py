"""`gitgen finish`: close a run."""

from gitgen.assess.assess import assess
from gitgen.publish.publisher import Publisher
from gitgen.publish.races import again_after_a_lost_race
from gitgen.publish.result import Result, Via
from gitgen.runs.finish import finish_change
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def finish(scope: Scope, *, via: Via = Via.COMMIT, dry_run: bool = False) -> Result:
    """Commit the run's outcome and summary, and remove its ended retry releases."""
    workspace = Workspace(scope)
    return _finish(Publisher(workspace, workspace.one_target(), via, dry_run))


@again_after_a_lost_race
def _finish(publisher: Publisher) -> Result:
    commit = publisher.catch_up()
    assessment = assess(publisher.workspace, publisher.target, commit, everything=True)
    change = finish_change(publisher.workspace, assessment)
    result = publisher.publish(assessment, change)
    if result.action == "pushed":
        publisher.close_retries("The run is finished.")
    return result
