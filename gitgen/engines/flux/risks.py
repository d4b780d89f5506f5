"""Flux settings that restart jobs, or keep a retry from being applied."""

from collections.abc import Iterator

from gitgen.core.errors import Unavailable
from gitgen.core.paths import Path, dig
from gitgen.engines.flux.git_repository import git_ref, is_a_retrys
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.not_applied import keeps_old_run, never_starts, not_applied
from gitgen.engines.flux.sources import ChartOrigin, origin_of
from gitgen.engines.protocol import Risk, RiskFinders, Subject, follows_a_chart
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import Finding
from gitgen.system.tree import is_under

_BETWEEN_RUNS = "Change it between runs, since the change is itself an upgrade."


def _restarts_on_commit(subject: Subject) -> Iterator[Finding]:
    """Find a release that Flux upgrades on each commit to the branch that gitgen commits to."""
    built = subject.built
    resolved = subject.resolved
    origin = origin_of(built, resolved)
    is_suspended = resolved.paused or HelmRelease(resolved.manifest).spec.get("suspend") is True
    if is_suspended or not origin.upgrades_on_each_revision or not _may_move_with_commit(built, origin):
        return
    name = resolved.identity.name
    problem = f'reconcileStrategy: Revision makes Flux upgrade "{name}" on every commit, which restarts its jobs.'
    remedy = (
        f"For this run, first run `flux suspend helmrelease {name} -n {resolved.identity.namespace}`. Only then "
        "commit `suspend: true` on it, since that commit is a new revision too. "
        "Between runs, use ChartVersion or keep the chart in another repository, and resume it."
    )
    yield built.finding(resolved.file, ("spec", "chart", "spec", "reconcileStrategy"), problem, remedy)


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
        yield _between_runs(subject, (waiting[0],), problem, f"Set {switches} to true.")
    for action in release.actions:
        if action.remediates:
            problem = (
                f'{action.name} remediation uninstalls or rolls back "{name}" after a failure, '
                "which recreates its Jobs."
            )
            yield _between_runs(subject, (action.name, "remediation"), problem, f"Remove {action.name}.remediation.")
        if action.retries_on_failure:
            problem = f'RetryOnFailure upgrades "{name}" again after a failure, which recreates its Jobs.'
            yield _between_runs(subject, (action.name, "strategy"), problem, f"Remove {action.name}.strategy.")
    if release.corrects_drift:
        problem = f'drift correction brings back any Job of "{name}" that is deleted or expires.'
        yield _between_runs(subject, ("driftDetection",), problem, "Set driftDetection.mode to warn.")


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


def _between_runs(subject: Subject, field: Path, problem: str, remedy: str) -> Finding:
    """A finding at a field of the release's spec, whose remedy has to wait for the run's end."""
    return subject.built.finding(subject.resolved.file, ("spec", *field), problem, f"{remedy} {_BETWEEN_RUNS}")


FINDERS: RiskFinders = {
    Risk.NOT_APPLIED: not_applied,
    Risk.NEVER_STARTS: never_starts,
    Risk.RESTARTS_ON_COMMIT: _restarts_on_commit,
    Risk.RERUNS: _reruns,
    Risk.FOLLOWS_A_CHART: _follows_a_chart,
    Risk.KEEPS_OLD_RUN: keeps_old_run,
}
