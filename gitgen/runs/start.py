"""The Change that asks for a fresh run of a release."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gitgen.assess.assessment import Assessment
from gitgen.assess.quarantines import held_for_the_run
from gitgen.core.errors import Refused
from gitgen.core.paths import format_path
from gitgen.core.records import StartRecord, Unchecked
from gitgen.core.refusals import RefusalKind
from gitgen.core.request import Setting
from gitgen.core.text import some
from gitgen.core.verdicts import Judgement, compact
from gitgen.engines.protocol import Risk
from gitgen.manifests import kustomize
from gitgen.manifests.renders import RenderFailed
from gitgen.picking.release import Release
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.no_render import suggesting_no_render
from gitgen.runs import overdue
from gitgen.runs.arrival import check_arrival
from gitgen.runs.base_files import rollout_of
from gitgen.runs.built_chart import Upgrade, upgrade_to
from gitgen.runs.ended import check_run_has_ended
from gitgen.runs.engine_state import check_engine_can_begin, check_engine_is_idle
from gitgen.runs.intended import check_only_intended
from gitgen.runs.new_values import are_set, changed_values, with_settings
from gitgen.runs.next_run import check_fresh, check_settings
from gitgen.runs.promote import Promotion, promote_passing_values
from gitgen.runs.run_commit import RunCommit, change_of
from gitgen.runs.run_number import raise_run_number
from gitgen.system.tree import Files
from gitgen.workspace.workspace import Workspace

_ONLY_INTENDED = "only the intended values change"
_IS_APPLIED = "the engine is ready to apply it"
_VALUES_ARRIVE = "the new values reach the chart's objects"
_RUN_BEGINS = "every scenario runs again"


@dataclass
class _Remarks:
    """What a start says beside its commit message."""

    advice: list[str] = field(default_factory=list)
    not_checked: list[Unchecked] = field(default_factory=list)


def start_change(
    workspace: Workspace,
    assessment: Assessment,
    *,
    render: bool,
    promote: bool,
    again: bool,
    settings: Sequence[Setting],
) -> Change | NothingToDo:
    """Raise the base's run number, give it the `settings`, and record that the run before it is over.

    With `again`, do so although it was raised before, if that run is overdue.
    """
    release = assessment.release
    remarks = _Remarks()
    if assessment.judgement.restarting:
        if not again:
            return _already_committed(release, assessment.judgement, settings)
        assessment = overdue.as_before_the_start(assessment)
        check_engine_is_idle(assessment)
        remarks.advice.append("If the run that was committed before begins after all, this commit replaces its jobs.")
    judgement = assessment.judgement
    assessment.check_in_step()
    check_run_has_ended(release.name, judgement)
    assessment.check_cluster_knows_it()
    check_settings(release)
    remarks.not_checked += [Unchecked(_IS_APPLIED, doubt) for doubt in check_engine_can_begin(assessment)]

    promotion = Promotion(release=release, files={})
    if promote:
        promotion = promote_passing_values(release, judgement, assessment.store)
        if not (promotion.promoted or promotion.not_promoted):
            remarks.advice.append("Nothing to promote: no retry passed with changed values.")

    with_values = with_settings(promotion.release, settings)
    new_values = changed_values(promotion.release, with_values.release)
    if settings and not new_values:
        remarks.advice.append("--set changes nothing: the base has those values already.")

    # Only a render can show that a number which the values lack gives a fresh run.
    next_run = raise_run_number(with_values.release, may_add=render)
    edits = {**promotion.files, **with_values.files, **next_run.files}
    _prove_only_intended(release, edits, next_run.release, remarks)
    remarks.not_checked += _doubts_about_the_sync(release, next_run.release)
    _prove_by_rendering(assessment, next_run.release, settings, remarks, render=render)
    if release.base.paused:
        remarks.advice.append(f"{release.name} has {release.base.paused}, so sync it yourself, with pruning.")

    record = StartRecord(
        **assessment.record_fields,
        after_attempt=assessment.records.last_attempt,
        number=next_run.number,
        changes=new_values,
        verdicts=compact(judgement.verdicts),
        quarantined=held_for_the_run(assessment),
    )
    commit = RunCommit(
        name=f"{release.name}-start{record.number}",
        records={f"start{record.number}": record},
        subject=f"Start run {record.number} of {release.name}",
        lines=[
            f"Raise {release.config.run_path} to {record.number}, which replaces every job of run {record.run}",
            *(f"Raise {path} too, which git writes as the same value" for path in next_run.followers),
            *(f"{change} (--set)" for change in new_values),
            *(f"Promote {line}" for line in promotion.promoted),
            *(f"Not promoted: {line}" for line in promotion.not_promoted),
        ],
        edits=edits,
        advice=tuple(remarks.advice),
        not_checked=tuple(remarks.not_checked),
        restarts_base=True,
    )
    return change_of(workspace, assessment, commit)


def _already_committed(release: Release, judgement: Judgement, settings: Sequence[Setting]) -> NothingToDo:
    """Say that there is nothing to do. Refuse if that would leave a caller believing that its values will be tested."""
    if not are_set(release, settings):
        raise Refused(
            f"the next run of {release.name} is committed already, with other values than --set gives.",
            RefusalKind.NOT_ENDED,
            remedy="Start again once that run has ended. If it never begins, add --again.",
        )
    committed = f"Nothing to start: the next run of {release.name} is committed"
    if overdue.is_overdue(judgement):
        return NothingToDo(f"{committed}, and the cluster shows no sign of it.", overdue.ways_out(release.name))
    return NothingToDo(f"{committed}, and not yet applied.")


def _prove_only_intended(release: Release, edits: Files, edited: Release, remarks: _Remarks) -> None:
    if kustomize.tool():
        check_only_intended(release, edits, edited.base.helm_values)
    else:
        remarks.not_checked.append(Unchecked(_ONLY_INTENDED, "building the overlay needs kustomize or kubectl"))


def _doubts_about_the_sync(release: Release, edited: Release) -> list[Unchecked]:
    """What may keep the engine from noticing an edit of a file. It always notices one of the base's own spec."""
    if release.base.applied_spec != edited.base.applied_spec:
        return []
    return [Unchecked(_IS_APPLIED, f"gitgen cannot see {risk.problem}") for risk in release.risks(Risk.MAY_NEVER_SYNC)]


def _prove_by_rendering(
    assessment: Assessment, edited: Release, settings: Sequence[Setting], remarks: _Remarks, *, render: bool
) -> None:
    """Make the checks that need a render, or say that they were not made."""
    if not render:
        claims = [_RUN_BEGINS, _VALUES_ARRIVE] if settings else [_RUN_BEGINS]
        remarks.not_checked += [Unchecked(claim, "--no-render was given") for claim in claims]
        return
    with suggesting_no_render("--no-render goes on without that check.", render=render):
        upgrade = upgrade_to(edited, assessment)
        _prove_run_begins(assessment.release, upgrade, remarks)
        _prove_values_arrive(assessment.release, upgrade.after, settings, remarks)


def _prove_run_begins(release: Release, upgrade: Upgrade, remarks: _Remarks) -> None:
    """Refuse unless the edited base runs afresh, with the chart that the engine will really use."""
    try:
        check_fresh(upgrade.before, upgrade.after)
    except (Refused, RenderFailed) as error:
        error.remedy = "\n  ".join(filter(None, [error.remedy, upgrade.stale_chart]))
        raise
    if upgrade.stale_chart:
        remarks.advice.append(upgrade.stale_chart)
    if doubt := rollout_of(release, upgrade.after).doubt:
        remarks.not_checked.append(Unchecked(_RUN_BEGINS, doubt))
    if unseen := upgrade.after.base.unseen:
        remarks.not_checked.append(Unchecked(_RUN_BEGINS, f"the render could not see the values in {some(unseen)}"))


def _prove_values_arrive(release: Release, edited: Release, settings: Sequence[Setting], remarks: _Remarks) -> None:
    """Refuse a value that the chart makes nothing of, and say which scenarios one does not reach."""
    for setting in settings:
        arrival = check_arrival(release, edited, setting.path)
        path = format_path(setting.path)
        if arrival.doubt:
            remarks.not_checked.append(Unchecked(_VALUES_ARRIVE, f"{path}: {arrival.doubt}"))
        if arrival.unreached and setting.path[0] != release.spec.at[0]:
            remarks.advice.append(f"{path} changes nothing in {some(arrival.unreached)}.")
    if settings and (unseen := edited.base.unseen):
        doubt = f"gitgen cannot read {some(unseen)}, which may override them"
        remarks.not_checked.append(Unchecked(_VALUES_ARRIVE, doubt))
