"""The Change that asks for a fresh run of a release."""

from gitgen.assess.assessment import Assessment
from gitgen.core.records import StartRecord
from gitgen.core.verdicts import compact
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.no_render import suggesting_no_render
from gitgen.runs.ended import check_run_has_ended
from gitgen.runs.next_run import check_fresh
from gitgen.runs.promote import Promotion, promote_passing_values
from gitgen.runs.run_commit import RunCommit, change_of
from gitgen.runs.run_number import raise_run_number
from gitgen.workspace.workspace import Workspace


def start_change(workspace: Workspace, assessment: Assessment, *, render: bool, promote: bool) -> Change | NothingToDo:
    """Raise the base's run number, and record that the run before it is over."""
    release = assessment.release
    judgement = assessment.judgement
    if judgement.restarting:
        return NothingToDo(f"Nothing to start: the next run of {release.name} is committed, and not yet applied.")
    assessment.check_in_step()
    check_run_has_ended(release.name, judgement)
    assessment.check_cluster_knows_it()

    promotion = Promotion(release=release, files={})
    advice: tuple[str, ...] = ()
    if promote:
        promotion = promote_passing_values(release, judgement, assessment.store)
        if not (promotion.promoted or promotion.not_promoted):
            advice = ("Nothing to promote: no retry passed with changed values.",)

    # Only a render can show that a number which the values lack gives a fresh run.
    next_run = raise_run_number(promotion.release, may_add=render)
    if render:
        with suggesting_no_render("--no-render goes on without that check.", render=render):
            check_fresh(release, next_run.release)

    record = StartRecord(
        **assessment.record_fields,
        after_attempt=assessment.records.last_attempt,
        number=next_run.number,
        verdicts=compact(judgement.verdicts),
    )
    commit = RunCommit(
        name=f"{release.name}-start{record.number}",
        records={f"start{record.number}": record},
        subject=f"Start run {record.number} of {release.name}",
        lines=[
            f"Raise {release.config.run_path} to {record.number}, which replaces every job of run {record.run}",
            *(f"Promote {line}" for line in promotion.promoted),
            *(f"Not promoted: {line}" for line in promotion.not_promoted),
        ],
        edits={**promotion.files, **next_run.files},
        advice=advice,
        restarts_base=True,
    )
    return change_of(workspace, assessment, commit)
