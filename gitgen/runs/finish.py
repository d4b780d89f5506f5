"""The Change that records how a run ended, and removes its retries."""

import logging
from collections.abc import Sequence

from gitgen.assess.assessment import Assessment
from gitgen.assess.past import PastCommits
from gitgen.assess.quarantines import held_for_the_run
from gitgen.assess.reading import ClusterReading
from gitgen.assess.summaries import summary_of
from gitgen.core.causes import SOMEONE
from gitgen.core.costs import costs_of
from gitgen.core.differences import Origin
from gitgen.core.history import PastRetry
from gitgen.core.model import State, tally, verdict_text
from gitgen.core.records import FinishRecord, Retried
from gitgen.core.runs import RunOutcome, run_outcome
from gitgen.core.text import plural
from gitgen.core.verdicts import Judgement, Verdict, compact
from gitgen.core.volumes import RetryVolumes
from gitgen.retry.change import Change, NothingToDo
from gitgen.runs import emptying, overdue, volume_lines
from gitgen.runs.ended import check_retries_have_ended
from gitgen.runs.ended_trials import spent_copies, with_ended_trials
from gitgen.runs.removals import Removal, Remover
from gitgen.runs.run_commit import RunCommit, change_of
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def finish_change(workspace: Workspace, assessment: Assessment, *, delete_volumes: bool) -> Change | NothingToDo:
    """Record the run's outcome and summary, and take its retries and any ended trials out of the build."""
    assessment.check_in_step()
    assessment = _run_to_finish(assessment)
    remover = Remover(workspace=workspace, assessment=assessment, delete_volumes=delete_volumes)
    commit = with_ended_trials(_finish_the_run(workspace, assessment, remover), remover)
    if isinstance(commit, NothingToDo):
        return commit
    return change_of(workspace, assessment, commit)


def _finish_the_run(workspace: Workspace, assessment: Assessment, remover: Remover) -> RunCommit | NothingToDo:
    release = assessment.release
    judgement = assessment.judgement
    deployed = [attempt for attempt in assessment.records.attempts if attempt.deployed]
    check_retries_have_ended(release.name, judgement, deployed)
    if assessment.run is None:
        return NothingToDo(f"Nothing to finish: {release.name} has no run in this cluster.")
    assessment.check_cluster_knows_it()

    outcome = run_outcome([verdict.state_of_work for verdict in judgement.verdicts])
    earlier_volumes = _earlier_volumes(judgement)
    if not deployed and _adds_nothing(outcome, judgement):
        details = volume_lines.kept_earlier(earlier_volumes) if remover.delete_volumes else []
        return NothingToDo(f"Nothing to finish: run {assessment.run} of {release.name} is finished.", details)
    _warn_if_unfinished(release.name, len(judgement.verdicts), remover.under_way_count)

    removal = remover.of([attempt.record for attempt in deployed])
    spent = [*_spent_retries(assessment, earlier_volumes), *spent_copies(assessment)]
    summary = summary_of(assessment)
    record = FinishRecord(
        **assessment.record_fields,
        after_attempt=assessment.records.last_attempt,
        outcome=outcome.value,
        endings=_endings(assessment.cluster, judgement.verdicts),
        verdicts=compact(judgement.verdicts),
        edited_by=_editors(workspace, assessment),
        costs=costs_of(judgement.run.records, summary.attempts),
        volumes=(*earlier_volumes, *removal.volumes),
        quarantined=held_for_the_run(assessment),
    )
    states = tally(verdict.outcome.state for verdict in judgement.verdicts)
    set_aside = dict.fromkeys(f"{one.scenario} is quarantined {one.terms}" for one in record.quarantined)
    return RunCommit(
        name=f"{release.name}-finish-{record.run}",
        records={"finish": record, "summary": summary},
        subject=f"Finish run {record.run} of {release.name}: {states}",
        lines=[*_lines(removal, spent, judgement.verdicts), *set_aside],
        edits=emptying.without_emptied(release, removal.edits(release, {}), spent),
    )


def _run_to_finish(assessment: Assessment) -> Assessment:
    """The assessment as it is, or that of the run before one that is committed and overdue."""
    if not assessment.judgement.restarting:
        return assessment
    earlier = overdue.as_before_the_start(assessment)
    name = assessment.release.name
    overdue.check_no_part_has_begun(name, earlier.judgement)
    log.warning("the next run of %s is committed and has not begun, so this is about the one before", name)
    return earlier


def _editors(workspace: Workspace, assessment: Assessment) -> dict[str, tuple[str, ...]] | None:
    """The people who edited each retry, as far as git names them. None if no retry was edited."""
    commits = PastCommits(workspace.releases, assessment.target.environment, assessment.store)
    retries = commits.retries(assessment.judgement.run.records, assessment.judgement.run.id)
    return {retry.name: retry.edited_by or (SOMEONE,) for retry in retries if _runs_an_edit(retry)} or None


def _runs_an_edit(retry: PastRetry) -> bool:
    changes = [*retry.caused, *(change for scenario in retry.scenarios for change in scenario.caused)]
    return any(change.source is Origin.EDIT for change in changes)


def _adds_nothing(outcome: RunOutcome, judgement: Judgement) -> bool:
    """Whether the run's record stands. Only an unfinished one is replaced, and only once the run has ended."""
    earlier = judgement.run.records.last_finish
    if earlier is None:
        return False
    return earlier.outcome != RunOutcome.UNFINISHED or outcome is RunOutcome.UNFINISHED


def _warn_if_unfinished(release_name: str, scenario_count: int, under_way_count: int) -> None:
    if not scenario_count:
        log.warning("%s has no scenarios, so nothing shows how its run ended; the record says unfinished", release_name)
    if under_way_count:
        log.warning(
            "%s of the base still under way; the record says so, and they will not be retried",
            plural(under_way_count, "scenario"),
        )


def _endings(cluster: ClusterReading, verdicts: Sequence[Verdict]) -> tuple[Retried, ...]:
    """How each last attempt ended that failed or was stuck."""
    with_a_cause = [verdict for verdict in verdicts if verdict.outcome.cause]
    return tuple(cluster.endings_to_publish(with_a_cause).values())


def _lines(removal: Removal, spent: Sequence[str], verdicts: Sequence[Verdict]) -> list[str]:
    """What the commit says: of each retry, of its hooks and claims, and of each scenario that has not passed."""
    lines = []
    for disposal in removal.disposals:
        name = disposal.inventory.record.name
        if name in removal.staying:
            lines += [f"Take {name} out of git, and keep its record", removal.staying[name]]
        else:
            lines.append(f"Remove {name}, and keep its record")
    lines += removal.lines
    lines += [f"Remove what was left of {name} in order to delete its claims" for name in spent]
    return lines + [_describe(verdict) for verdict in verdicts if verdict.outcome.state is not State.PASSED]


def _earlier_volumes(judgement: Judgement) -> tuple[RetryVolumes, ...]:
    """What an earlier finish of this run did with claims. A new record takes the place of that one's."""
    earlier = judgement.run.records.last_finish
    return earlier.volumes if earlier else ()


def _spent_retries(assessment: Assessment, of_this_run: Sequence[RetryVolumes]) -> list[str]:
    """The retries that an earlier run's finish emptied. A later run shows that the engine has applied that commit."""
    too_recent = {volumes.retry for volumes in of_this_run}
    names = [attempt.record.name for attempt in assessment.records.attempts if not attempt.deployed]
    return emptying.left_emptied(assessment.release, [name for name in names if name not in too_recent])


def _describe(verdict: Verdict) -> str:
    outcome = verdict.outcome
    return f"{verdict.name}: {verdict_text(outcome.state, outcome.cause, outcome.reason)}"
