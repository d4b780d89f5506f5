"""Argo CD settings that restart jobs, or keep a retry from being applied."""

import posixpath
import re
from collections.abc import Iterator

from gitgen.core.model import Identity
from gitgen.core.record_paths import VALUES_NAME
from gitgen.engines.argo import sources
from gitgen.engines.argo.application import PATHS_ANNOTATION, Application, AppSource
from gitgen.engines.argo.not_applied import not_applied
from gitgen.engines.protocol import Risk, RiskFinders, Subject, follows_a_chart
from gitgen.manifests.globs import matches_path
from gitgen.manifests.model import Finding
from gitgen.system.tree import inside, is_under

_BETWEEN_RUNS = "Change it between runs, since the change can itself start a sync."
_REPLACING_OPTION = re.compile("(Replace|Force)=true")
_OPTIONS_ANNOTATION = re.compile("sync-options.{0,80}")


def _restarts_on_commit(subject: Subject) -> Iterator[Finding]:
    """Find what makes the sync after any commit change or recreate the Jobs."""
    if not _syncs_on_any_commit(subject):
        return
    identity = subject.resolved.identity
    remedy = _how_to_limit_syncs(identity)
    if "ARGOCD_APP_REVISION" in repr(_application(subject).sources):
        problem = f'"{identity.name}" takes $ARGOCD_APP_REVISION as a value, so every commit changes its jobs.'
        yield _finding_at(subject, "source.helm.parameters", problem, remedy)
    if subject.sync and subject.sync.drifted and _replaces_objects(subject):
        problem = f'"{identity.name}" is out of sync and uses Replace or Force, so the next commit recreates its Jobs.'
        yield _finding_at(subject, "syncPolicy.syncOptions", problem, f"{remedy} Or remove that option then.")


def _reruns(subject: Subject) -> Iterator[Finding]:
    """Find what runs a Job again that nobody asked for."""
    name = subject.resolved.identity.name
    if _application(subject).self_heals:
        problem = f'selfHeal brings back any Job of "{name}" at once when it is deleted or expires.'
        yield _finding_at(subject, "syncPolicy.automated.selfHeal", problem, f"Set selfHeal to false. {_BETWEEN_RUNS}")
    if _replaces_objects(subject):
        problem = f'with Replace or Force, any sync of "{name}" can recreate its running Jobs.'
        yield _finding_at(subject, "syncPolicy.syncOptions", problem, f"Remove that option. {_BETWEEN_RUNS}")


def _revives_on_commit(subject: Subject) -> Iterator[Finding]:
    """Find an Application that any commit syncs, which brings back what is missing."""
    if _syncs_on_any_commit(subject):
        identity = subject.resolved.identity
        problem = f'any commit, gitgen\'s too, brings back a Job of "{identity.name}" that was deleted or has expired.'
        yield _finding_at(subject, "syncPolicy", problem, _how_to_limit_syncs(identity))


def _may_revive(subject: Subject) -> Iterator[Finding]:
    """Find an annotation on a single `source`, which Argo CD skips when a change in the cluster makes it refresh."""
    relies_on_annotation = _syncs_new_commits(subject) and not _syncs_on_any_commit(subject)
    if relies_on_annotation and not _application(subject).has_source_list:
        problem = (
            f'once any commit has landed, Argo CD may bring back a deleted Job of "{subject.resolved.identity.name}", '
            "in spite of its annotation."
        )
        yield _finding_at(subject, "source", problem, f"Write `source` as `sources`, a list of one. {_BETWEEN_RUNS}")


def _keeps_old_run(subject: Subject) -> Iterator[Finding]:
    """Find an automated sync that does not prune."""
    if _application(subject).automates_without_pruning:
        problem = "without `prune: true`, Argo CD would keep the old Jobs beside the new."
        yield _finding_at(subject, "syncPolicy.automated", problem, "Set it.")


def _follows_a_chart(subject: Subject) -> Iterator[Finding]:
    """Find a retry whose chart is neither in its own folder nor at an exact revision."""
    chart = subject.resolved.chart
    is_its_own = chart.kind == "git" and is_under(chart.name, subject.layout.folder)
    if not (is_its_own or chart.is_exact):
        yield follows_a_chart(subject.resolved)


FINDERS: RiskFinders = {
    Risk.NOT_APPLIED: not_applied,
    Risk.RESTARTS_ON_COMMIT: _restarts_on_commit,
    Risk.RERUNS: _reruns,
    Risk.FOLLOWS_A_CHART: _follows_a_chart,
    Risk.REVIVES_ON_COMMIT: _revives_on_commit,
    Risk.MAY_REVIVE: _may_revive,
    Risk.KEEPS_OLD_RUN: _keeps_old_run,
}


def _application(subject: Subject) -> Application:
    return Application(subject.resolved.manifest)


def _finding_at(subject: Subject, field: str, problem: str, remedy: str) -> Finding:
    """A finding at a field of the Application's spec, which is given with dots."""
    return subject.built.finding(subject.resolved.file, ("spec", *field.split(".")), problem, remedy)


def _syncs_new_commits(subject: Subject) -> bool:
    """Whether the Application follows the branch that gitgen commits to, and syncs by itself."""
    return subject.resolved.follows_commits and _application(subject).automated


def _syncs_on_any_commit(subject: Subject) -> bool:
    """Whether a commit to the overlay gives the Application a new revision, which is synced if anything differs."""
    if not _syncs_new_commits(subject):
        return False
    application = _application(subject)
    watched_paths = application.watched_paths
    if not watched_paths:
        return True
    file_of_a_retry = posixpath.join(subject.built.overlay.folder, "a-retry", VALUES_NAME)
    for source in sources.on_the_branch(subject.built, application) or application.sources:
        if any(_covers(path, source, file_of_a_retry) for path in watched_paths):
            return True
    return False


def _covers(watched: str, source: AppSource, file: str) -> bool:
    """Whether a watched path takes in a file.

    It starts at the source's path. With a `/`, or for a chart from a Helm repository, it starts at the top.
    """
    start = "" if watched.startswith("/") else source.path or ""
    path = inside(start, watched.removeprefix("/"))
    return path is not None and (is_under(file, path) or matches_path(path, file))


def _replaces_objects(subject: Subject) -> bool:
    """Whether a sync recreates objects, by its own options or an annotation in a chart that any commit syncs."""
    options = _application(subject).sync_options
    if _syncs_on_any_commit(subject):
        options += _options_in_chart(subject)
    return any(_REPLACING_OPTION.search(option) for option in options)


def _options_in_chart(subject: Subject) -> list[str]:
    """Each mention of the sync-options annotation in a chart that git holds, or in its values.

    This reads the text and not a render, since the guard has to hold where there is no Helm.
    """
    chart = subject.built.checkout.local_chart(subject.resolved.chart)
    if chart is None:
        return []
    return _OPTIONS_ANNOTATION.findall(f"{chart.templates} {chart.defaults} {subject.resolved.values}")


def _how_to_limit_syncs(identity: Identity) -> str:
    """The remedy for an Application that any commit syncs, which the commit that mends it does too."""
    patch = """--type=merge -p '{"spec":{"syncPolicy":{"automated":null}}}'"""
    return (
        f"For this run, first run `kubectl -n {identity.namespace} patch application {identity.name} {patch}`. "
        "If nothing puts that back, commit the removal of syncPolicy.automated. "
        f"Between runs, pin its revision, or use `sources` and the annotation {PATHS_ANNOTATION}, "
        "naming its chart and values files (see docs/argo-cd.md)."
    )
