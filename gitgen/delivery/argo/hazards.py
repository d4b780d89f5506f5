"""Argo CD settings that restart jobs, or keep a retry from being applied."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from gitgen.core.model import Sync
from gitgen.core.paths import dig
from gitgen.delivery import charts, kustomizations
from gitgen.delivery.argo import sources
from gitgen.delivery.argo.retry import PATHS_ANNOTATION, SKIP_MARK
from gitgen.delivery.argo.values import glob
from gitgen.delivery.manifests import items, mapping, search
from gitgen.delivery.model import VALUES_NAME, Deployment, Document, Finding, Layout
from gitgen.delivery.site import Site
from gitgen.system.tree import inside, is_under

NARROW = (
    f"Pin its revision, or use `sources` and the annotation {PATHS_ANNOTATION}, "
    "naming its chart and values files (see docs/argo-cd.md)."
)


def automated(application: Document) -> bool:
    setting = dig(application, "spec", "syncPolicy", "automated")
    return setting is not None and dig(setting, "enabled") is not False


def syncs_on_any_commit(site: Site, deployment: Deployment) -> bool:
    """A commit to the overlay gives the Application a new revision, which Argo CD syncs if anything differs."""
    if not deployment.follows_commits or not automated(deployment.manifest):
        return False
    named = [
        p.strip() for p in str(dig(deployment.manifest, "metadata", "annotations", PATHS_ANNOTATION) or "").split(";")
    ]
    paths = [inside("", p[1:]) if p.startswith("/") else inside(deployment.chart.name, p) for p in named if p]
    sample = posixpath.join(site.overlay.folder, "a-retry", VALUES_NAME)
    return not paths or any(p is not None and (is_under(sample, p) or glob(p).fullmatch(sample)) for p in paths)


def _replaces(site: Site, deployment: Deployment) -> bool:
    """By the Application's own options, or by an annotation in a chart that any commit syncs."""
    chart = charts.at_hand(site.checkout, deployment.chart) if syncs_on_any_commit(site, deployment) else None
    annotated = (
        re.findall("sync-options.{0,80}", f"{chart.templates} {chart.defaults} {deployment.values}") if chart else []
    )
    options = [*items(deployment.manifest, "spec", "syncPolicy", "syncOptions"), *annotated]
    return any(re.search("(Replace|Force)=true", str(option)) for option in options)


def disturbances(site: Site, deployment: Deployment, sync: Sync | None) -> Iterator[Finding]:
    if not syncs_on_any_commit(site, deployment):
        return
    name = deployment.identity.name
    if "ARGOCD_APP_REVISION" in repr(sources.sources_of(deployment.manifest)):
        problem = f'"{name}" takes $ARGOCD_APP_REVISION as a value, so every commit changes its jobs.'
        yield site.finding(deployment.file, ("spec", "source", "helm", "parameters"), problem, NARROW)
    if _replaces(site, deployment) and sync and sync.drifted:
        problem = f'"{name}" is out of sync and uses Replace or Force, so the next commit recreates its Jobs.'
        yield site.finding(
            deployment.file, ("spec", "syncPolicy", "syncOptions"), problem, f"Remove that option. Or: {NARROW}"
        )


def hazards(site: Site, deployment: Deployment) -> Iterator[Finding]:
    name, file = deployment.identity.name, deployment.file
    if automated(deployment.manifest) and dig(deployment.manifest, "spec", "syncPolicy", "automated", "selfHeal"):
        problem = f'selfHeal brings back any Job of "{name}" at once when it is deleted or expires.'
        yield site.finding(file, ("spec", "syncPolicy", "automated", "selfHeal"), problem, "Set selfHeal to false.")
    if syncs_on_any_commit(site, deployment):
        problem = f'any commit, gitgen\'s too, brings back a Job of "{name}" that was deleted or has expired.'
        yield site.finding(file, ("spec", "syncPolicy"), problem, NARROW)
    if _replaces(site, deployment):
        problem = f'with Replace or Force, any sync of "{name}" can recreate its running Jobs.'
        yield site.finding(file, ("spec", "syncPolicy", "syncOptions"), problem, "Remove that option.")


def cautions(site: Site, deployment: Deployment) -> Iterator[Finding]:
    """With one `source`, Argo CD skips the annotation when a change in the cluster makes it refresh."""
    single = not items(deployment.manifest, "spec", "sources")
    if (
        single
        and deployment.follows_commits
        and automated(deployment.manifest)
        and not syncs_on_any_commit(site, deployment)
    ):
        problem = (
            f'once any commit has landed, Argo CD may bring back a deleted Job of "{deployment.identity.name}", '
            "in spite of its annotation."
        )
        yield site.finding(deployment.file, ("spec", "source"), problem, "Write `source` as `sources`, a list of one.")


def _git_generators(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from [value] if key == "git" else _git_generators(value)


def _generated_from(site: Site, layout: Layout) -> Iterator[Finding]:
    made = [layout.manifest, *site.tree.under(layout.folder)]
    for file, document in search(site.tree, "ApplicationSet", sources.GROUP):
        for generator in _git_generators(dig(document, "spec", "generators")):
            for key, paths in (("directories", [layout.folder]), ("files", made)):
                # Unlike a folder's, a file's `*` crosses folders unless the new globbing is on.
                hits = [
                    rule
                    for rule in items(generator, key)
                    for path in paths
                    if glob(pattern := str(dig(rule, "path"))).fullmatch(path)
                    or (key == "files" and fnmatchcase(path, pattern))
                ]
                if hits and not any(dig(rule, "exclude") for rule in hits):
                    problem = (
                        f'the generator\'s "{dig(hits[0], "path")}" would catch {layout.folder} and deploy the whole '
                        "suite again."
                    )
                    remedy = "Set `overlay` in gitgen.yaml to a folder outside it, which a parent Application applies."
                    yield site.finding(file, ("spec", "generators"), problem, remedy)


def pickup(site: Site, layout: Layout) -> Iterator[Finding]:
    yield from _generated_from(site, layout)
    applier = site.overlay.applier
    folders = [layout.folder.rsplit("/", count)[0] for count in range(1, layout.folder.count("/") + 1)]
    if chart := next((f for f in folders if site.tree.has(f"{f}/Chart.yaml")), None):
        problem = f"{layout.folder} would be inside this chart, which would render the retry's files as templates."
        yield Finding(problem, "Set `overlay` in gitgen.yaml to a plain or kustomized folder.", f"{chart}/Chart.yaml")
    if site.tree.has(layout.manifest) and SKIP_MARK in site.tree.text(layout.manifest):
        yield Finding(
            f"it holds the text {SKIP_MARK}, so a parent would skip it.", "Take that text out.", layout.manifest
        )
    if applier is None or kustomizations.file_in(site.tree, applier.path):
        return
    directory = mapping(applier.document, "spec", "source", "directory")
    relative = posixpath.relpath(layout.manifest, applier.path or ".")

    def matches(key: str) -> bool:
        # Here Argo CD lets `*` cross folders.
        return bool(glob(re.sub(r"\*+", "**", str(directory[key]))).fullmatch(relative))

    if (directory.get("include") and not matches("include")) or (directory.get("exclude") and matches("exclude")):
        problem = f"its directory.include or exclude leaves out {relative}, so Argo CD would never apply the retry."
        yield site.finding(
            applier.file, ("spec", "source", "directory"), problem, "Widen the pattern, or change retryName."
        )
