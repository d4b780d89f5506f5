"""The record step: from a checked retry to the record that says why it exists."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from gitgen.assess.plan import Plan
from gitgen.checks.proof import Proof
from gitgen.core.as_built import AsBuilt
from gitgen.core.decisions import Decision, with_hold
from gitgen.core.failures import fails_again
from gitgen.core.indexes import account_of, with_account
from gitgen.core.known_errors import marked_if_known
from gitgen.core.model import UNDER_WAY, Cause, State, Sync
from gitgen.core.paths import Path, format_path, is_within
from gitgen.core.policy import NO_MORE_MEMORY
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import CHART_PATH, Base, Held, Retried, RetryRecord, stop_key
from gitgen.core.request import Request
from gitgen.core.sides import number_of
from gitgen.core.text import some
from gitgen.core.unticks import as_reviewed, declined_among, recorded_unticks
from gitgen.core.values import ValueChange, Values, changes, differences
from gitgen.core.verdicts import Judgement, compact
from gitgen.engines.protocol import Risk
from gitgen.ledger.quarantine_files import quarantines_in
from gitgen.manifests.model import Layout
from gitgen.picking.release import Release
from gitgen.retry import volumes
from gitgen.retry.check import CheckedRetry
from gitgen.retry.draft import Draft
from gitgen.retry.revival import revival_warnings
from gitgen.system.tree import Files, blob_id

FUTILE = "it failed in the same way before, so retrying alone is unlikely to help"
NOT_RENDERED = "made with --no-render: Helm did not check which jobs it starts, or what it shares"


def record_of(
    draft: Draft,
    checked: CheckedRetry,
    planned: Plan,
    request: Request,
    *,
    endings: Mapping[str, Retried],
    judgement: Judgement,
    sync: Sync,
    render_warning: str | None,
    run_fields: Mapping[str, Any],
) -> RetryRecord:
    """Write down what a retry runs, why, and what was checked. `run_fields` are those that every record starts with."""
    release = draft.release
    retry = checked.retry
    proof = checked.proof
    layout = release.layout(retry.name)
    blobs = _generated_blobs(layout, retry.files)
    values_blob = blobs.pop(VALUES_NAME)
    changes_all = bool(request.chart) or retry.root != planned.last.root
    as_built = None if release.as_built == AsBuilt() else release.as_built
    left_out = [decision.verdict for decision in planned.decisions if not decision.retry]
    unticked = {**planned.reviews.unticked, **recorded_unticks(judgement)}
    quarantines = quarantines_in(release.built.tree, release.config.folder, release.name).values()
    scenarios = _scenarios(planned, checked, endings, changes_all=changes_all)
    record = RetryRecord(
        **run_fields,
        name=retry.name,
        attempt=number_of(retry.attempt) or 0,
        base=Base(release.config.manifest, release.digest, sync.revision, as_built),
        deployed_as=retry.identity,
        scenarios=tuple(marked_if_known(retried, quarantines) for retried in scenarios),
        changes=_root_changes(planned, retry.root),
        differences=proof.differences,
        not_checked=proof.not_checked,
        chart=retry.chart,
        pin=retry.pin,
        retry_values=release.config.retry_values or None,
        by_hand=request != Request(),
        set_by_hand=_set_outside_entries(release, planned, request) if request != Request() else None,
        overrides=_overridden_stops(request, judgement),
        rendered=draft.render,
        checks=tuple(proof.passed),
        notes=_notes(draft, checked, judgement, sync, render_warning),
        values_blob=values_blob,
        manifest_blobs=_manifest_blobs(layout, retry.files),
        other_blobs=release.picking.blobs_to_record(blobs),
        workloads=checked.workloads,
        helpers=checked.helpers,
        supporting=retry.supporting,
        volumes=checked.volumes.volumes,
        volumes_digest=checked.volumes.digest,
        held=_held(planned.decisions),
        declined=tuple(declined_among(left_out, judgement.run.id, unticked)),
        others=compact(left_out),
    )
    if request.only_takes_out and request.under_review:
        return as_reviewed(record, request.under_review.records, is_edited=request.under_review.is_edited)
    return record


def _notes(
    draft: Draft, checked: CheckedRetry, judgement: Judgement, sync: Sync, render_warning: str | None
) -> tuple[str, ...]:
    """What a reviewer should know of the retry as a whole."""
    notes = [] if draft.render else [NOT_RENDERED]
    notes += [render_warning] if render_warning else []
    notes += checked.proof.notes
    notes += [str(change) for change in checked.unused_changes if change.scenario is None]
    notes += _warnings(draft.release, checked, judgement, sync)
    notes += volumes.warnings(checked.volumes.volumes or (), draft.committed_records)
    return tuple(notes)


def _held(decisions: Iterable[Decision]) -> tuple[Held, ...]:
    """Why each scenario that has gone wrong is left out."""
    names_by_reason: dict[tuple[str, str | None], list[str]] = {}
    for decision in decisions:
        verdict = decision.verdict
        if not decision.retry and verdict.outcome.state not in (State.PASSED, *UNDER_WAY):
            reason = with_hold(with_account(verdict.outcome.reason, account_of(verdict.workloads)), decision.held)
            names_by_reason.setdefault((reason, decision.declined_in), []).append(verdict.name)
    return tuple(Held(reason, tuple(names), url) for (reason, url), names in names_by_reason.items())


def _manifest_blobs(layout: Layout, files: Files) -> tuple[str, ...]:
    """The ids of the files that deploy a retry. They show an edit that a squash has left no commit of."""
    paths = (layout.manifest, f"{layout.folder}/kustomization.yaml")
    return tuple(blob_id(files[path] or b"") for path in paths if path in files)


def _generated_blobs(layout: Layout, files: Files) -> dict[str, str]:
    """By file name, the ids of the files that say what a retry runs. They show later whether a person has edited it."""
    return {
        posixpath.basename(path): blob_id(content or b"")
        for path, content in files.items()
        if posixpath.dirname(path) == layout.folder and (path == layout.patches or layout.is_generated(path))
    }


def _root_changes(planned: Plan, root: Values) -> tuple[ValueChange, ...]:
    """The changes outside the entries. A scenario that last ran before a retry changed the root gets that one too."""
    return changes(_oldest_root(planned), root, "/")


def _oldest_root(planned: Plan) -> Values:
    oldest_attempt = min(decision.verdict.attempt for decision in planned.chosen)
    return planned.last.roots.get(oldest_attempt, planned.last.root)


def _set_outside_entries(release: Release, planned: Plan, request: Request) -> tuple[str, ...]:
    """The paths of the root's changes that a person's options made, now or for the open retry."""
    paths = _paths_set(_oldest_root(planned), planned.last.with_retry_values(release), planned.root)
    of_a_rule = planned.root_path_of_rule
    set_by_hand = [f"/{format_path(path)}" for path in paths if not (of_a_rule and _overlap(path, of_a_rule))]
    if request.chart or (request.under_review and request.under_review.chart):
        set_by_hand.append(CHART_PATH)
    return tuple(set_by_hand)


def _paths_set(old: Any, without_settings: Any, new: Any) -> list[Path]:
    """The paths of those changes from `old` to `new` in which --set had a part."""
    set_paths = [change.path for change in differences(without_settings, new)]
    if not set_paths:
        return []
    paths = []
    for change in differences(old, new):
        if any(_overlap(change.path, set_path) for set_path in set_paths):
            paths.append(change.path)
    return paths


def _overlap(one: Path, other: Path) -> bool:
    return is_within(one, other) or is_within(other, one)


def _overridden_stops(request: Request, judgement: Judgement) -> tuple[str, ...] | None:
    """The keys of the stops that --force is meant to get past, whether it was given now or for the open retry."""
    was_forced = request.under_review is not None and bool(request.under_review.forced)
    if not (request.force or was_forced):
        return None
    return tuple(stop_key(event) for event in judgement.run.records.events)


def _scenarios(
    planned: Plan, checked: CheckedRetry, endings: Mapping[str, Retried], *, changes_all: bool
) -> Iterator[Retried]:
    """Why each scenario is in the retry, and what a reviewer should know of it."""
    resized = _resized_scenarios(checked.proof)
    unused_notes: dict[str | None, list[str]] = {}
    for change in checked.unused_changes:
        unused_notes.setdefault(change.scenario, []).append(str(change))

    for decision in planned.chosen:
        name = decision.verdict.name
        ending = endings[name]
        notes = [*decision.notes, *ending.notes]
        if fails_again(ending, decision.verdict.earlier) and not (decision.changes or changes_all):
            notes.append(FUTILE)
        notes += unused_notes.get(name, [])
        if _ran_out_of_memory_with_no_rule(decision) and checked.proof.compared_with_what_ran:
            # The plan can only guess from the values. The comparison knows.
            notes = [note for note in notes if note != NO_MORE_MEMORY]
            if name not in resized:
                notes.append(NO_MORE_MEMORY)
        yield replace(
            ending,
            rule=decision.rule,
            together_with=decision.together_with,
            changes=decision.changes,
            set_by_hand=tuple(map(format_path, _paths_set(decision.before, decision.without_settings, decision.entry))),
            run_only=tuple(dict.fromkeys(map(format_path, decision.run_only))),
            avoided_by_patch=decision.avoided_by_patch,
            notes=tuple(dict.fromkeys(notes)),
        )


def _ran_out_of_memory_with_no_rule(decision: Decision) -> bool:
    return decision.verdict.outcome.cause is Cause.OOM and not decision.rule


def _resized_scenarios(proof: Proof) -> set[str]:
    """The scenarios whose workloads get another amount of memory than those that failed."""
    resized: set[str] = set()
    for difference in proof.differences:
        if difference.path.endswith(".memory"):
            resized.update(difference.scenarios)
    return resized


def _warnings(release: Release, checked: CheckedRetry, judgement: Judgement, sync: Sync) -> Iterator[str]:
    retry = checked.retry
    if not retry.chart:
        yield from _other_chart_version(release, sync.chart_version)
    if retry.left_out:
        yield f"the retry leaves out {some(retry.left_out)}, which its workloads do not name and gitgen cannot judge"
    for risk in release.risks(Risk.RERUNS_SOON, sync=sync):
        yield f"{risk.problem} {risk.remedy}"
    yield from revival_warnings(release, judgement)


def _other_chart_version(release: Release, deployed: str | None) -> Iterator[str]:
    """Warn if git holds another version of the chart than the base was installed from."""
    if not (deployed and release.local_chart and release.engine.installs_with_helm):
        return
    in_git = str(release.local_chart.metadata.get("version"))
    if _without_build(deployed) != _without_build(in_git):
        yield f"the base runs chart {deployed}, and the retry gets {in_git}, which git holds; --chart chooses another"


def _without_build(version: str) -> str:
    """A version without the suffix that an engine may add to it, as in 0.1.0+1."""
    return version.partition("+")[0]
