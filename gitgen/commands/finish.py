"""`gitgen finish`: close a run."""

from gitgen.assess.assess import Depth, assess
from gitgen.publish.merged_pulls import with_merged_pull_requests
from gitgen.publish.registry import publisher_for
from gitgen.publish.result import Action, Result, Via
from gitgen.publish.result_comments import ResultComments
from gitgen.publish.upstream import Upstream
from gitgen.runs.finish import finish_change
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def finish(scope: Scope, *, via: Via = Via.COMMIT, dry_run: bool = False, delete_volumes: bool = False) -> Result:
    """Commit the run's outcome and summary, and remove its ended retry releases.

    Their PersistentVolumeClaims are kept, unless `delete_volumes` is set.
    """
    workspace = Workspace(scope)
    target = workspace.one_target()
    publisher = publisher_for(workspace, target, via, dry_run=dry_run)

    def steps() -> Result:
        commit = publisher.catch_up()
        assessment = assess(workspace, target, commit, Depth.FINISH)
        assessment.check_every_namespace_was_read()
        assessment = with_merged_pull_requests(workspace, assessment)
        change = finish_change(workspace, assessment, delete_volumes=delete_volumes)
        result = publisher.publish(assessment, change)
        if not dry_run:
            ResultComments(Upstream(workspace, target)).after_a_finish(assessment)
        if result.action is Action.PUSHED:
            publisher.close_retries("The run is finished.")
        return result

    return publisher.run(steps)
