"""The check step: the proof, run on a retry that is not yet committed."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace

from gitgen.assess.assess import Assessment
from gitgen.assess.plan import Plan
from gitgen.assess.specs import live_releases
from gitgen.checks.candidate import SPARE_RETRIES, Candidate, Declared, Failed, Stage
from gitgen.checks.exact_scenarios import owners
from gitgen.checks.proof import Proof, prove
from gitgen.core.differences import Origin
from gitgen.core.errors import TooLarge, Unavailable
from gitgen.core.model import Cause
from gitgen.core.record_paths import RECORD_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.engines.release import Release
from gitgen.manifests import kustomizations
from gitgen.manifests.model import Document, Finding
from gitgen.manifests.refusal import refusal
from gitgen.manifests.rendering import Renderer
from gitgen.retry.build import BuiltRetry, with_earlier_retries
from gitgen.retry.unused_changes import UnusedChanges, unused_changes
from gitgen.workspace.workspace import Workspace

Specs = Future[dict[str, list[Document]]]  # of the workloads that failed, by scenario


@dataclass(frozen=True)
class CheckedRetry:
    built: BuiltRetry
    proof: Proof
    unused: UnusedChanges
    workloads: dict[str, str] | None  # the scenario of each, where no label says it


def check(
    workspace: Workspace,
    assessment: Assessment,
    planned: Plan,
    options: Iterable[BuiltRetry],
    renderer: Renderer | None,
    specs: Specs,
) -> CheckedRetry:
    """The first option that is safe. If none is, the refusal gives the findings of the best."""
    refused: list[tuple[str, Proof]] = []
    try:
        for built in options:
            candidate = _candidate(workspace, assessment, planned, built, renderer, specs)
            proof = prove(candidate)
            if not proof.findings:
                unused = unused_changes(candidate, planned.last, built) if renderer else {}
                return CheckedRetry(built, proof, unused, owners(candidate))
            if proof.is_only_too_large:
                raise refusal(f"{built.spec.name} is too large.", proof.findings, RefusalKind.TOO_LARGE, TooLarge)
            refused.append((built.spec.name, proof))
            if not proof.another_name_may_help:
                break
    except Unavailable as error:
        if renderer is None:
            raise
        raise Unavailable(f"{error}\n  --no-render goes on without that check, and says so in the record.") from None
    name, proof = refused[0]
    running = sum(bool(verdict.busy) for verdict in assessment.judgement.verdicts)
    beside = f" beside the {running} running in {assessment.release.name}" if running else ""
    raise refusal(f"{name} would not be safe{beside}.", proof.findings)


def _candidate(
    workspace: Workspace,
    assessment: Assessment,
    planned: Plan,
    built: BuiltRetry,
    renderer: Renderer | None,
    specs: Specs,
) -> Candidate:
    releases, target, commit, release = workspace.releases, assessment.target, assessment.commit, assessment.release
    name, overlay, can_build = built.spec.name, release.built.overlay, bool(renderer or kustomizations.tool())
    before = with_earlier_retries(workspace, assessment, rendered=bool(renderer))
    try:
        # The record is written last, since it lists the checks. Its place is all that matters to them.
        after = release.after(
            {**built.files, f"{release.layout(name).folder}/{RECORD_NAME}": b"{}"}, run_kustomize=can_build
        )
    except kustomizations.BuildFailed as error:
        # If it fails without the retry as well, this says so instead.
        releases.get(target, commit, run_kustomize=True)
        finding = Finding(str(error), SPARE_RETRIES, overlay.parent or release.config.manifest)
        raise refusal(f"{name} would break the build.", [finding], RefusalKind.OVERRIDDEN) from None
    if can_build and before.digest != after.digest:
        before = releases.get(target, commit, run_kustomize=True)
    return Candidate(
        declared=Declared(
            name, built.spec.attempt, built.identity, frozenset(built.entries), frozenset(built.supporting)
        ),
        chart=replace(release.base.chart, revision=built.spec.chart) if built.spec.chart else None,
        before=before,
        after=after,
        others=releases.others(target, commit, with_retries=can_build),
        failed=_failed(assessment, planned, specs.result()),
        stages=_stages(before, planned, built),
        live_releases=live_releases(workspace, assessment),
        seen=assessment.seen,
        renderer=renderer,
        is_built=can_build or not (overlay.parent or overlay.always_kustomize),
    )


def _failed(assessment: Assessment, planned: Plan, specs: Mapping[str, list[Document]]) -> dict[str, Failed]:
    verdicts, newest = [decision.verdict for decision in planned.chosen], planned.last.newest
    identities = {attempt.record.attempt: attempt.record.deployed_as for attempt in assessment.records.attempts}
    found = {}
    for verdict in verdicts:
        identity = identities.get(verdict.attempt, assessment.release.base.identity)
        sync = assessment.seen.syncs.get(identity.name)
        found[verdict.name] = Failed(
            identity,
            revision=sync.revision if sync else None,
            is_newest=verdict.attempt == (newest.record.attempt if newest else 0),
            out_of_memory=verdict.outcome.cause is Cause.OOM,
            specs=specs.get(verdict.name, ()),
        )
    return found


def _stages(before: Release, planned: Plan, built: BuiltRetry) -> list[Stage]:
    last, names = planned.last, built.entries
    base_chart = before.base.chart if built.spec.chart else None
    earlier = before.attempts.get(last.newest.record.attempt) if last.newest else None
    earlier_chart = earlier.chart if earlier else base_chart
    if before.spec.by_workload and last.newest:
        earlier_chart = replace(before.base.chart, revision=last.newest.record.chart or before.base.chart.revision)
    chart = earlier_chart if planned.chart_was_given else None
    entries, root = {name: last.entries[name] for name in names}, last.with_retry_values(before)
    ruled = {decision.verdict.name: decision.without_settings for decision in planned.chosen}
    steps = [
        (None, last.roots[0], {name: before.entries[name] for name in names}, base_chart),
        (Origin.EARLIER_RETRY, last.root, entries, chart),
        (Origin.RETRY_VALUES, root, entries, chart),
        (Origin.RULE, root, ruled, chart),
        (Origin.SET, built.root, built.entries, chart),
        (Origin.CHART, built.root, built.entries, None),
    ]
    return [Stage(source, built.assemble(root, entries), entries, chart) for source, root, entries, chart in steps]
