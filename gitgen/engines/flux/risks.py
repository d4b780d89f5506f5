"""Flux settings that restart jobs, or keep a retry from being applied."""

from collections.abc import Iterator

from gitgen.core.errors import Unavailable
from gitgen.core.paths import Path, dig
from gitgen.core.troubles import TroubleKind
from gitgen.engines.flux import artifacts
from gitgen.engines.flux.artifacts import Moves
from gitgen.engines.flux.git_repository import git_ref, is_a_retrys
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.not_applied import keeps_old_run, never_starts, not_applied
from gitgen.engines.flux.sources import ChartOrigin, origin_of
from gitgen.engines.protocol import Risk, RiskFinders, Subject, follows_a_chart
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import Finding
from gitgen.system.tree import is_under

_WHEN_TO_CHANGE = (
    "While the HelmRelease is Ready, that is no upgrade, so do it now. "
    "If it has failed or still waits for its Jobs, do it between runs."
)
# By what moves an ExternalArtifact: why each commit upgrades its release, and what to do about that.
_OF_AN_ARTIFACT = {
    Moves.WITH_ITS_SOURCE: (
        "since its ExternalArtifact takes the revision of this branch",
        "Between runs, take `revision` out of its ArtifactGenerator, and resume it.",
    ),
    Moves.WITH_ITS_FILES: (
        "since its ExternalArtifact holds the folder that gitgen writes to",
        "Between runs, have its ArtifactGenerator copy only the chart, and resume it.",
    ),
    Moves.UNKNOWN: (
        "if its ExternalArtifact takes the revision of this branch",
        "Or commit its ArtifactGenerator, so that gitgen can tell.",
    ),
}


def _restarts_on_commit(subject: Subject) -> Iterator[Finding]:
    """Find a release that Flux upgrades on each commit to the branch that gitgen commits to."""
    built = subject.built
    resolved = subject.resolved
    release = HelmRelease(resolved.manifest)
    if resolved.paused or release.spec.get("suspend") is True:
        return
    name = resolved.identity.name
    for_this_run = (
        f"For this run, first run `flux suspend helmrelease {name} -n {resolved.identity.namespace}`. Only then "
        "commit `suspend: true` on it, since that commit is a new revision too."
    )
    if release.chart_ref.get("kind") == artifacts.KIND:
        if words := _OF_AN_ARTIFACT.get(_artifact_moves(subject, release)):
            cause, remedy = words
            problem = f'every commit makes Flux upgrade "{name}" and restart its jobs, {cause}.'
            yield built.finding(resolved.file, ("spec", "chartRef"), problem, f"{for_this_run} {remedy}")
        return
    origin = origin_of(built, resolved)
    if origin.upgrades_on_each_revision and _may_move_with_commit(built, origin):
        problem = f'reconcileStrategy: Revision makes Flux upgrade "{name}" on every commit, which restarts its jobs.'
        remedy = (
            f"{for_this_run} Between runs, use ChartVersion or keep the chart in another repository, and resume it."
        )
        yield built.finding(resolved.file, ("spec", "chart", "spec", "reconcileStrategy"), problem, remedy)


def _artifact_moves(subject: Subject, release: HelmRelease) -> Moves:
    """What git shows of a release's ExternalArtifact, or else what the cluster does."""
    in_git = artifacts.moves(subject.built, release.chart_ref, subject.resolved.identity.namespace)
    if in_git is Moves.UNKNOWN and subject.sync and subject.sync.chart_digest:
        return artifacts.moves_as_deployed(subject.built, subject.sync.chart_digest)
    return in_git


def _may_move_with_commit(built: BuiltOverlay, origin: ChartOrigin) -> bool:
    """Whether the chart's source may move with gitgen's commit. A doubt counts, given what is at stake."""
    if origin.follows_commits:
        return True
    chart = origin.chart
    branch = git_ref(origin.source).branch
    if chart.kind != "git" or branch is None or branch not in built.branches:
        return False
    if chart.url is None:
        return True
    try:
        # One repository can have URLs that look nothing alike.
        return built.checkout.tree_at(chart.url, branch).has(built.config.manifest)
    except Unavailable:
        return bool(built.tree.under(chart.name))


def _reruns(subject: Subject) -> Iterator[Finding]:
    """Find what fails a release that is merely slow, or recreates its Jobs."""
    release = HelmRelease(subject.resolved.manifest)
    name = subject.resolved.identity.name
    waiting = [action.name for action in release.actions if action.waits_for_jobs]
    if waiting:
        problem = f'Flux waits for the Jobs of "{name}", and fails the release if they outlast its timeout.'
        switches = " and ".join(f"{action}.disableWait" for action in waiting)
        yield _setting(subject, (waiting[0],), problem, f"Set {switches} to true.")
    for action in release.actions:
        if action.remediates:
            problem = (
                f'{action.name} remediation uninstalls or rolls back "{name}" after a failure, '
                "which recreates its Jobs."
            )
            yield _setting(subject, (action.name, "remediation"), problem, f"Remove {action.name}.remediation.")
        if action.retries_on_failure:
            problem = f'RetryOnFailure upgrades "{name}" again after a failure, which recreates its Jobs.'
            yield _setting(subject, (action.name, "strategy"), problem, f"Remove {action.name}.strategy.")
    if release.corrects_drift:
        problem = f'drift correction brings back any Job of "{name}" that is deleted or expires.'
        yield _setting(subject, ("driftDetection",), problem, "Set driftDetection.mode to warn.")


def _reruns_soon(subject: Subject) -> Iterator[Finding]:
    """Find a release that Flux is still at work on, and that it deploys again if it fails."""
    actions = HelmRelease(subject.resolved.manifest).actions
    repeated = [action for action in actions if action.remediates or action.retries_on_failure]
    sync = subject.sync
    if sync and sync.trouble:
        is_exposed = sync.trouble.kind in (TroubleKind.PROGRESSING, TroubleKind.FAILED)
        # Until it has been deployed, only the settings for an install count, and after that the others.
        repeated = [
            action for action in repeated if (action.name == "upgrade") == sync.applied or action.retries_on_failure
        ]
    else:
        is_ready = bool(sync and sync.applied)
        is_exposed = not is_ready and any(action.waits_for_jobs for action in repeated)
    if repeated and is_exposed:
        problem = (
            f'if a Job of "{subject.resolved.identity.name}" fails or outlasts the timeout while Flux waits for it, '
            "Flux runs all its Jobs again, beside this retry."
        )
        remedy = "Between runs, set disableWait, and remove its remediation or RetryOnFailure."
        yield subject.built.finding(subject.resolved.file, ("spec", repeated[0].name), problem, remedy)


def _follows_a_chart(subject: Subject) -> Iterator[Finding]:
    """Find a retry whose chart is neither its own copy, nor at a revision that only its own files name."""
    built = subject.built
    retry = subject.resolved
    origin = origin_of(built, retry)
    if retry.chart.in_this_commit:
        is_pinned = is_under(retry.chart.name, subject.layout.folder)
    elif dig(retry.manifest, "spec", "chart", "spec", "sourceRef", "kind") == "HelmRepository":
        is_pinned = retry.chart.is_exact
    else:
        is_pinned = retry.chart.is_exact and is_a_retrys(origin.source) and origin.source in built.documents
    if not is_pinned:
        yield follows_a_chart(retry)


def _setting(subject: Subject, field: Path, problem: str, remedy: str) -> Finding:
    """A finding at a field of the release's spec that helm-controller does not compare with what it has deployed."""
    return subject.built.finding(subject.resolved.file, ("spec", *field), problem, f"{remedy} {_WHEN_TO_CHANGE}")


FINDERS: RiskFinders = {
    Risk.NOT_APPLIED: not_applied,
    Risk.NEVER_STARTS: never_starts,
    Risk.RESTARTS_ON_COMMIT: _restarts_on_commit,
    Risk.RERUNS: _reruns,
    Risk.RERUNS_SOON: _reruns_soon,
    Risk.FOLLOWS_A_CHART: _follows_a_chart,
    Risk.KEEPS_OLD_RUN: keeps_old_run,
}
