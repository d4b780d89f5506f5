"""The check step: the proof, run on a retry that is not yet committed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from gitgen.assess.plan import Plan
from gitgen.checks.candidate import SPARE_RETRIES, Candidate, Declared, Stage
from gitgen.checks.exact_scenarios import owners
from gitgen.checks.proof import Proof, prove
from gitgen.checks.results import NotChecked
from gitgen.checks.values_used import lost_pin
from gitgen.core.differences import Origin
from gitgen.core.errors import TooLarge
from gitgen.core.paths import restore_path
from gitgen.core.pins import UNDONE_BY_THE_BUILD, not_pinned
from gitgen.core.refusals import RefusalKind
from gitgen.core.values import Values
from gitgen.manifests import kustomize, objects
from gitgen.manifests.model import ChartSource, Document, Finding
from gitgen.manifests.refusal import refusal
from gitgen.picking.protocol import NO_SCENARIO, AvoidedNodes
from gitgen.picking.release import Release
from gitgen.retry.build import Retry
from gitgen.retry.chart import chart_of
from gitgen.retry.draft import Draft
from gitgen.retry.evidence import Evidence
from gitgen.retry.unused_changes import UnusedChange, unused_changes
from gitgen.retry.volumes import RecordedVolumes, to_record


@dataclass(frozen=True, kw_only=True)
class CheckedRetry:
    """A retry that no check found fault with, and what the checks learned about it."""

    retry: Retry
    proof: Proof
    unused_changes: list[UnusedChange]
    workloads: dict[str, str] | None  # the scenario of each, where no label says it
    volumes: RecordedVolumes
    helpers: tuple[str, ...]  # the names of the workloads of no scenario
    rendered: list[Document] | None  # None with --no-render


def check(draft: Draft, options: Iterable[Retry], planned: Plan, evidence: Evidence) -> CheckedRetry:
    """Find the first option that is safe. If none is, refuse with the findings of the best."""
    refusals = []
    for option in options:
        retry, candidate = _with_a_pin_that_holds(draft, option, planned, evidence)
        proof = prove(candidate)
        if not proof.findings:
            unused = unused_changes(candidate, planned.last, retry) if draft.render else []
            helpers = _helpers(candidate) if draft.render else ()
            volumes = to_record(candidate.after, retry.attempt, candidate.layout) if draft.render else RecordedVolumes()
            return CheckedRetry(
                retry=retry,
                proof=proof,
                unused_changes=unused,
                workloads=owners(candidate),
                volumes=volumes,
                helpers=helpers,
                rendered=candidate.rendered.objects if draft.render else None,
            )
        if proof.is_only_too_large:
            raise refusal(f"{retry.name} is too large.", proof.findings, RefusalKind.TOO_LARGE, TooLarge)
        beside = (
            f" beside the {evidence.running_count} running in {draft.release.name}" if evidence.running_count else ""
        )
        refusals.append(refusal(f"{retry.name} would not be safe{beside}.", proof.findings))
        if not proof.another_name_may_help:
            break
    raise refusals[0]


def _helpers(candidate: Candidate) -> tuple[str, ...]:
    """The names of the retry's workloads that belong to no scenario."""
    workloads = candidate.by_scenario.get(NO_SCENARIO, ())
    return tuple(objects.workload_name(workload) for workload in workloads)


def _with_a_pin_that_holds(draft: Draft, retry: Retry, planned: Plan, evidence: Evidence) -> tuple[Retry, Candidate]:
    """The retry with the first pin that is still there once the overlay is built, or else with none."""
    candidate = _candidate(draft, retry, planned, evidence)
    if not _has_lost_its_pin(candidate):
        return retry, candidate
    other = retry.pinned_otherwise()
    if other.pin.kind is retry.pin.kind:  # there is no other way
        other = replace(other, pin=not_pinned(UNDONE_BY_THE_BUILD))
    return _with_a_pin_that_holds(draft, other, planned, evidence)


def _has_lost_its_pin(candidate: Candidate) -> bool:
    try:
        return bool(lost_pin(candidate))
    except NotChecked:  # the proof says so
        return False


def _candidate(draft: Draft, retry: Retry, planned: Plan, evidence: Evidence) -> Candidate:
    """The retry as the checks see it: the release without it and with it, and all that it is compared with."""
    before = draft.with_earlier_retries
    after = _with_retry(draft, retry)
    if draft.may_run_kustomize and before.digest != after.digest:
        # The difference may only be that one was read and the other built.
        before = draft.built_by_kustomize()
    overlay = draft.release.built.overlay
    needs_kustomize = bool(overlay.parent or overlay.always_kustomize)
    failed = evidence.failed.result()
    return Candidate(
        declared=Declared(
            name=retry.name,
            attempt=retry.attempt,
            identity=retry.identity,
            scenarios=frozenset(retry.entries),
            supporting=frozenset(retry.supporting),
            is_pinned=retry.pin.holds,
        ),
        chart=replace(draft.release.base.chart, revision=retry.chart) if retry.chart else None,
        before=before,
        after=after,
        others=draft.others(),
        failed={name: failed[name] for name in retry.entries},
        stages=_stages(before, planned, retry),
        live_releases=evidence.live_releases(),
        read_priorities=evidence.priorities,
        observation=evidence.observation,
        render=draft.render,
        is_built=draft.may_run_kustomize or not needs_kustomize,
    )


def _with_retry(draft: Draft, retry: Retry) -> Release:
    """The release once the retry is committed."""
    release = draft.release
    # The record is written last, since it lists the checks. Its place is all that matters to them.
    files = {**retry.files, draft.record_file(retry.name): b"{}"}
    try:
        return release.after(files, run_kustomize=draft.may_run_kustomize)
    except kustomize.BuildFailed as error:
        # If it fails without the retry as well, this says so instead.
        draft.built_by_kustomize()
        finding = Finding(str(error), SPARE_RETRIES, release.built.overlay.parent or release.config.manifest)
        raise refusal(f"{retry.name} would break the build.", [finding], RefusalKind.OVERRIDDEN) from None


def _stages(before: Release, planned: Plan, retry: Retry) -> list[Stage]:
    """The way from the base's values to the retry's, one source of changes at a time.

    Rendering each stage tells which source made which difference.
    """

    def stage(
        source: Origin | None, root: Values, entries: Values, chart: ChartSource | None, avoided: AvoidedNodes
    ) -> Stage:
        return Stage(source, retry.values_with(root, entries), entries, chart, avoided)

    last = planned.last
    base_entries = {name: before.entries[name] for name in retry.entries}
    last_entries = {name: last.entries[name] for name in retry.entries}
    ruled_entries = {decision.verdict.name: decision.without_settings for decision in planned.chosen}
    configured_root = last.with_retry_values(before)
    ruled_root = configured_root
    if planned.root_path_of_rule:
        ruled_root = restore_path(configured_root, retry.root, planned.root_path_of_rule)
    avoided = planned.avoided_by_patch
    last_avoided = {
        one.verdict.name: one.verdict.avoided_by_patch for one in planned.chosen if one.verdict.avoided_by_patch
    }

    # A chart of None is the retry's own.
    base_chart = before.deployed.chart if retry.chart else None
    last_chart = None
    if planned.chart_was_given:
        last_chart = chart_of(before, last.newest) if last.newest else None
        last_chart = last_chart or base_chart
    return [
        stage(None, last.roots[0], base_entries, base_chart, {}),
        stage(Origin.EARLIER_RETRY, last.root, last_entries, last_chart, last_avoided),
        stage(Origin.RETRY_VALUES, configured_root, last_entries, last_chart, last_avoided),
        stage(Origin.RULE, ruled_root, ruled_entries, last_chart, avoided),
        stage(Origin.SET, retry.root, retry.entries, last_chart, avoided),
        stage(Origin.CHART, retry.root, retry.entries, None, avoided),
    ]
