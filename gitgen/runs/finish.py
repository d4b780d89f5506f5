"""The Change that records how a run ended, and removes its retries."""

import logging
from collections.abc import Sequence

from gitgen.assess.assessment import Assessment
from gitgen.assess.reading import ClusterReading
from gitgen.assess.summaries import summary_of
from gitgen.core.costs import costs_of
from gitgen.core.model import UNDER_WAY, State, tally
from gitgen.core.records import Attempt, FinishRecord, Retried
from gitgen.core.runs import RunOutcome, run_outcome
from gitgen.core.text import plural
from gitgen.core.verdicts import Judgement, Verdict, compact
from gitgen.core.volumes import RetryVolumes
from gitgen.manifests import kustomize
from gitgen.picking.release import Release
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.removal import removal
from gitgen.runs import delete_hooks, emptying, leftovers, overdue, volume_lines
from gitgen.runs.ended import check_retries_have_ended
from gitgen.runs.run_commit import RunCommit, change_of
from gitgen.runs.volumes import Disposal, Disposer
from gitgen.system.tree import Files
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def finish_change(workspace: Workspace, assessment: Assessment, *, delete_volumes: bool) -> Change | NothingToDo:
    """Record the run's outcome and summary, and take its retries out of the build."""
    release = assessment.release
    assessment.check_in_step()
    assessment = _run_to_finish(assessment)
    judgement = assessment.judgement
    deployed = [attempt for attempt in assessment.records.attempts if attempt.deployed]
    check_retries_have_ended(release.name, judgement, deployed)
    if assessment.run is None:
        return NothingToDo(f"Nothing to finish: {release.name} has no run in this cluster.")
    assessment.check_cluster_knows_it()

    states = [verdict.outcome.state for verdict in judgement.verdicts]
    states_of_work = [verdict.state_of_work for verdict in judgement.verdicts]
    outcome = run_outcome(states_of_work)
    earlier_volumes = _earlier_volumes(judgement)
    if not deployed and _adds_nothing(outcome, judgement):
        details = volume_lines.kept_earlier(earlier_volumes) if delete_volumes else []
        return NothingToDo(f"Nothing to finish: run {assessment.run} of {release.name} is finished.", details)
    under_way_count = sum(state in UNDER_WAY for state in states_of_work)
    _warn_if_unfinished(release.name, len(states), under_way_count)

    # Retries show only in a real build.
    run_kustomize = bool(deployed and kustomize.tool())
    with_retries = workspace.releases.get(assessment.target, assessment.commit, run_kustomize=run_kustomize)
    disposer = Disposer(workspace, assessment, with_retries)
    disposals = [disposer.dispose(attempt.record, delete=delete_volumes) for attempt in deployed]
    spent = _spent_retries(assessment, earlier_volumes)

    summary = summary_of(assessment)
    record = FinishRecord(
        **assessment.record_fields,
        after_attempt=assessment.records.last_attempt,
        outcome=outcome.value,
        endings=_endings(assessment.cluster, judgement.verdicts),
        verdicts=compact(judgement.verdicts),
        costs=costs_of(judgement.run.records, summary.attempts),
        volumes=(*earlier_volumes, *filter(None, (disposal.to_record for disposal in disposals))),
    )

    lines = _announce_removal(assessment, with_retries, disposals)
    lines += _announce_hooks(with_retries, deployed, under_way_count)
    lines += _announce_volumes(disposals, delete=delete_volumes)
    lines += [f"Remove what was left of {name} in order to delete its claims" for name in spent]
    lines += [_describe(verdict) for verdict in judgement.verdicts if verdict.outcome.state is not State.PASSED]
    commit = RunCommit(
        name=f"{release.name}-finish-{record.run}",
        records={"finish": record, "summary": summary},
        subject=f"Finish run {record.run} of {release.name}: {tally(states)}",
        lines=lines,
        edits=_edits(release, disposals, spent),
    )
    return change_of(workspace, assessment, commit)


def _run_to_finish(assessment: Assessment) -> Assessment:
    """The assessment as it is, or that of the run before one that is committed and overdue."""
    if not assessment.judgement.restarting:
        return assessment
    earlier = overdue.as_before_the_start(assessment)
    name = assessment.release.name
    overdue.check_no_part_has_begun(name, earlier.judgement)
    log.warning("the next run of %s is committed and has not begun, so this is about the one before", name)
    return earlier


def _adds_nothing(outcome: RunOutcome, judgement: Judgement) -> bool:
    """Whether the run's record stands. Only an unfinished one is replaced, and only once the run has ended."""
    for event in judgement.run.records.events:
        if isinstance(event, FinishRecord):
            return event.outcome != RunOutcome.UNFINISHED or outcome is RunOutcome.UNFINISHED
    return False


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


def _announce_removal(assessment: Assessment, release: Release, disposals: Sequence[Disposal]) -> list[str]:
    """Warn of each retry that will stay in the cluster, and give the commit's lines on all of them."""
    lines = []
    for disposal in disposals:
        record = disposal.inventory.record
        # One that is emptied loses its workloads whether or not it is pruned.
        warning = None if disposal.emptied else leftovers.warning(assessment, release, record)
        if warning:
            log.warning("%s", warning)
            lines += [f"Take {record.name} out of git, and keep its record", warning]
        else:
            lines.append(f"Remove {record.name}, and keep its record")
    return lines


def _announce_hooks(release: Release, retries: Sequence[Attempt], under_way_count: int) -> list[str]:
    """Warn of the hooks that removing the retries sets off, and give the commit's lines on them."""
    lines = []
    for warning in delete_hooks.warnings(release, retries, under_way_count):
        log.warning("%s", warning)
        lines.append(warning)
    return lines


def _announce_volumes(disposals: Sequence[Disposal], *, delete: bool) -> list[str]:
    """Warn where a claim's fate is not the one that was asked for, and give the commit's lines on all of them."""
    lines = []
    for disposal in disposals:
        for warning in volume_lines.warnings(disposal, delete=delete):
            log.warning("%s", warning)
        lines += volume_lines.describe(disposal, delete=delete)
    return lines


def _earlier_volumes(judgement: Judgement) -> tuple[RetryVolumes, ...]:
    """What an earlier finish of this run did with claims. A new record takes the place of that one's."""
    for event in judgement.run.records.events:
        if isinstance(event, FinishRecord):
            return event.volumes
    return ()


def _spent_retries(assessment: Assessment, of_this_run: Sequence[RetryVolumes]) -> list[str]:
    """The retries that an earlier run's finish emptied. A later run shows that the engine has applied that commit."""
    too_recent = {volumes.retry for volumes in of_this_run}
    names = [attempt.record.name for attempt in assessment.records.attempts if not attempt.deployed]
    return emptying.left_emptied(assessment.release, [name for name in names if name not in too_recent])


def _edits(release: Release, disposals: Sequence[Disposal], spent: Sequence[str]) -> Files:
    edits = removal(release, [disposal.inventory.record for disposal in disposals])
    for disposal in disposals:
        if disposal.emptied:
            edits = emptying.with_emptied(release, edits, disposal.emptied)
    return emptying.without_emptied(release, edits, spent)


def _describe(verdict: Verdict) -> str:
    """A scenario's state, and its reason if that adds anything."""
    outcome = verdict.outcome
    if outcome.reason == outcome.state.value:
        return f"{verdict.name}: {outcome.state}"
    return f"{verdict.name}: {outcome.state} ({outcome.reason})"
