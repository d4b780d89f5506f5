"""`gitgen start`."""

from gitgen.assess.assess import Assessment, assess
from gitgen.checks import copyable
from gitgen.core.errors import Unavailable
from gitgen.core.judge import compact
from gitgen.core.records import StartRecord
from gitgen.manifests.refusal import refusal
from gitgen.manifests.rendering import Renderer
from gitgen.publish.publisher import Publisher
from gitgen.publish.races import again_after_a_lost_race
from gitgen.publish.result import Result, Via
from gitgen.retry.change import Change, NothingToDo
from gitgen.runs import run_records
from gitgen.runs.ended import check_run_ended
from gitgen.runs.next_run import check_fresh
from gitgen.runs.promote import Promotion, promoted
from gitgen.runs.run_number import raise_run
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def start(
    scope: Scope, *, via: Via = Via.COMMIT, dry_run: bool = False, render: bool = True, promote: bool = False
) -> Result:
    """Commit a fresh run of a release that has ended, and close its open retry pull requests."""
    workspace = Workspace(scope)

    return _pipeline(Publisher(workspace, workspace.one_target(), via, dry_run, render=render), promote)


@again_after_a_lost_race
def _pipeline(publisher: Publisher, promote: bool) -> Result:
    assessment = assess(publisher.workspace, publisher.target, publisher.catch_up())
    result = publisher.publish(assessment, _change(publisher.workspace, assessment, publisher.render, promote))
    publisher.close_retries("A fresh run replaces the one that it was for.")
    return result


def _change(workspace: Workspace, assessment: Assessment, render: bool, promote: bool) -> Change | NothingToDo:
    release, judgement = assessment.release, assessment.judgement
    if judgement.restarting:
        return NothingToDo(f"Nothing to start: the next run of {release.name} is committed, and not yet applied.")
    assessment.check_in_step()
    check_run_ended(assessment)
    assessment.check_cluster_knows_it()
    if promote and (findings := list(copyable.findings(release))):
        raise refusal(f"--promote would quote the values of {release.name}.", findings)
    promotion = promoted(assessment) if promote else Promotion(release)
    number, edits, after = raise_run(promotion.release, may_add=render)
    if render:
        try:
            with Renderer() as renderer:
                check_fresh(release, after, renderer)
        except Unavailable as error:
            raise Unavailable(f"{error}\n  --no-render goes on without that check.") from None
    record = StartRecord(
        **assessment.record_fields,
        after_attempt=assessment.records.last_attempt,
        number=number,
        verdicts=compact(judgement.verdicts),
    )
    lines = [f"Raise {release.config.run_path} to {number}, which replaces every job of run {record.run}"]
    lines += [
        *(f"Promote {line}" for line in promotion.promoted),
        *(f"Not promoted: {line}" for line in promotion.left),
    ]
    nothing = promote and not (promotion.promoted or promotion.left)
    return run_records.change_of(
        workspace,
        assessment,
        f"{release.name}-start{number}",
        {f"start{number}": record},
        f"Start run {number} of {release.name}",
        lines,
        edits={**promotion.files, **edits},
        advice=("Nothing to promote: no retry passed with changed values.",) * nothing,
        restarts_base=True,
    )
