"""Argo CD settings that restart jobs, or keep a retry from being applied."""

import posixpath
import re
from collections.abc import Iterator

from gitgen.core.paths import dig
from gitgen.core.record_paths import VALUES_NAME
from gitgen.engines.argo import sources
from gitgen.engines.argo.application import PATHS_ANNOTATION, Application
from gitgen.engines.argo.generated import catches, git_generators
from gitgen.engines.argo.retry import SKIP_MARK
from gitgen.engines.argo.values import glob
from gitgen.engines.protocol import Risk, RiskFinders, Subject
from gitgen.manifests import charts, kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, search
from gitgen.manifests.model import Finding, Layout
from gitgen.system.tree import inside, is_under

_BETWEEN_RUNS = "Change it between runs, since the change can itself start a sync."


def _limit_syncs(subject: Subject) -> str:
    """The remedy for an Application that any commit syncs, which the commit that mends it does too."""
    identity = subject.resolved.identity
    patch = """--type=merge -p '{"spec":{"syncPolicy":{"automated":null}}}'"""
    return (
        f"For this run, first run `kubectl -n {identity.namespace} patch application {identity.name} {patch}`. "
        "If nothing puts that back, commit the removal of syncPolicy.automated. "
        f"Between runs, pin its revision, or use `sources` and the annotation {PATHS_ANNOTATION}, "
        "naming its chart and values files (see docs/argo-cd.md)."
    )


def _syncs_on_any_commit(subject: Subject) -> bool:
    """A commit to the overlay gives the Application a new revision, which Argo CD syncs if anything differs."""
    resolved, application = subject.resolved, Application(subject.resolved.manifest)
    if not resolved.follows_commits or not application.automated:
        return False
    paths = [
        inside("", p[1:]) if p.startswith("/") else inside(resolved.chart.name, p) for p in application.watched_paths
    ]
    sample = posixpath.join(subject.built.overlay.folder, "a-retry", VALUES_NAME)
    return not paths or any(p is not None and (is_under(sample, p) or glob(p).fullmatch(sample)) for p in paths)


def _replaces(subject: Subject) -> bool:
    """By the Application's own options, or by an annotation in a chart that any commit syncs."""
    resolved, options = subject.resolved, Application(subject.resolved.manifest).sync_options
    if _syncs_on_any_commit(subject) and (chart := charts.local_chart(subject.built.checkout, resolved.chart)):
        options += re.findall("sync-options.{0,80}", f"{chart.templates} {chart.defaults} {resolved.values}")
    return any(re.search("(Replace|Force)=true", option) for option in options)


def _at(subject: Subject, path: str, problem: str, remedy: str) -> Finding:
    return subject.built.finding(subject.resolved.file, ("spec", *path.split(".")), problem, remedy)


def _restarts_on_commit(subject: Subject) -> Iterator[Finding]:
    if not _syncs_on_any_commit(subject):
        return
    name = subject.resolved.identity.name
    if "ARGOCD_APP_REVISION" in repr(Application(subject.resolved.manifest).sources):
        problem = f'"{name}" takes $ARGOCD_APP_REVISION as a value, so every commit changes its jobs.'
        yield _at(subject, "source.helm.parameters", problem, _limit_syncs(subject))
    if subject.sync and subject.sync.drifted and _replaces(subject):
        problem = f'"{name}" is out of sync and uses Replace or Force, so the next commit recreates its Jobs.'
        yield _at(subject, "syncPolicy.syncOptions", problem, f"{_limit_syncs(subject)} Or remove that option then.")


def _reruns(subject: Subject) -> Iterator[Finding]:
    name = subject.resolved.identity.name
    if Application(subject.resolved.manifest).self_heals:
        problem = f'selfHeal brings back any Job of "{name}" at once when it is deleted or expires.'
        yield _at(subject, "syncPolicy.automated.selfHeal", problem, f"Set selfHeal to false. {_BETWEEN_RUNS}")
    if _replaces(subject):
        problem = f'with Replace or Force, any sync of "{name}" can recreate its running Jobs.'
        yield _at(subject, "syncPolicy.syncOptions", problem, f"Remove that option. {_BETWEEN_RUNS}")


def _revives_on_commit(subject: Subject) -> Iterator[Finding]:
    if _syncs_on_any_commit(subject):
        name = subject.resolved.identity.name
        problem = f'any commit, gitgen\'s too, brings back a Job of "{name}" that was deleted or has expired.'
        yield _at(subject, "syncPolicy", problem, _limit_syncs(subject))


def _may_revive(subject: Subject) -> Iterator[Finding]:
    """With one `source`, Argo CD skips the annotation when a change in the cluster makes it refresh."""
    resolved, application = subject.resolved, Application(subject.resolved.manifest)
    annotated = resolved.follows_commits and application.automated and not _syncs_on_any_commit(subject)
    if annotated and not application.has_source_list:
        problem = (
            f'once any commit has landed, Argo CD may bring back a deleted Job of "{resolved.identity.name}", '
            "in spite of its annotation."
        )
        yield _at(subject, "source", problem, f"Write `source` as `sources`, a list of one. {_BETWEEN_RUNS}")


def _keeps_old_run(subject: Subject) -> Iterator[Finding]:
    if Application(subject.resolved.manifest).automates_without_pruning:
        problem = "without `prune: true`, Argo CD would keep the old Jobs beside the new."
        yield _at(subject, "syncPolicy.automated", problem, "Set it.")


def _generated_from(built: BuiltOverlay, layout: Layout) -> Iterator[Finding]:
    made = [layout.manifest, *built.tree.under(layout.folder)]
    for file, document in search(built.tree, "ApplicationSet", sources.GROUP):
        for generator in git_generators(dig(document, "spec", "generators")):
            for key, paths in (("directories", [layout.folder]), ("files", made)):
                hits = [rule for rule in items(generator, key) for path in paths if catches(key, rule, path)]
                if hits and not any(dig(rule, "exclude") for rule in hits):
                    problem = (
                        f'the generator\'s "{dig(hits[0], "path")}" would catch {layout.folder} and deploy the whole '
                        "suite again."
                    )
                    remedy = "Set `overlay` in gitgen.yaml to a folder outside it, which a parent Application applies."
                    yield built.finding(file, ("spec", "generators"), problem, remedy)


def _not_applied(subject: Subject) -> Iterator[Finding]:
    built, layout = subject.built, subject.layout
    yield from _generated_from(built, layout)
    applier = built.overlay.applier
    folders = [layout.folder.rsplit("/", count)[0] for count in range(1, layout.folder.count("/") + 1)]
    chart = next((f for f in folders if built.tree.has(f"{f}/Chart.yaml")), None)
    if chart and (chart != built.overlay.folder or chart == subject.resolved.chart.name):
        problem = f"{layout.folder} would be inside this chart, which would take in the retry's files."
        remedy = "Set `overlay` in gitgen.yaml to a plain or kustomized folder, or to the top of the parent's chart."
        yield Finding(problem, remedy, f"{chart}/Chart.yaml")
    if built.tree.has(layout.manifest) and SKIP_MARK in built.tree.text(layout.manifest):
        yield Finding(
            f"it holds the text {SKIP_MARK}, so a parent would skip it.", "Take that text out.", layout.manifest
        )
    if applier is None or kustomizations.file_in(built.tree, applier.path):
        return
    directory = Application(applier.document).sources[0].directory
    relative = posixpath.relpath(layout.manifest, applier.path or ".")

    def matches(key: str) -> bool:
        # Here Argo CD lets `*` cross folders.
        return bool(glob(re.sub(r"\*+", "**", str(directory[key]))).fullmatch(relative))

    if (directory.get("include") and not matches("include")) or (directory.get("exclude") and matches("exclude")):
        problem = f"its directory.include or exclude leaves out {relative}, so Argo CD would never apply the retry."
        yield built.finding(
            applier.file,
            ("spec", "source", "directory"),
            problem,
            "Widen the pattern for retries alone, or change retryName.",
        )


FINDERS: RiskFinders = {
    Risk.NOT_APPLIED: _not_applied,
    Risk.RESTARTS_ON_COMMIT: _restarts_on_commit,
    Risk.RERUNS: _reruns,
    Risk.REVIVES_ON_COMMIT: _revives_on_commit,
    Risk.MAY_REVIVE: _may_revive,
    Risk.KEEPS_OLD_RUN: _keeps_old_run,
}
