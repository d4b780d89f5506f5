"""Flux settings that restart jobs, or keep a retry from being applied."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gitgen.core.errors import Unavailable
from gitgen.core.paths import dig
from gitgen.delivery import kustomizations, overlay
from gitgen.delivery.flux import sources
from gitgen.delivery.manifests import mapping
from gitgen.delivery.model import Deployment, Finding
from gitgen.delivery.site import Site

_BETWEEN_RUNS = "Change it between runs, since the change is itself an upgrade."


def _moves(site: Site, deployment: Deployment, origin: sources.Origin) -> bool:
    """Whether the chart's source may move with gitgen's commit. A doubt counts, given what is at stake."""
    chart, applier = origin.chart, site.overlay.applier
    branch = sources.git_ref(origin.source)[0] if chart.kind == "git" else None
    guessed = site.checkout.forks if not (applier and applier.branch) else frozenset()
    if origin.follows_commits or branch not in site.branches | guessed:
        return origin.follows_commits
    try:
        # One repository can have URLs that look nothing alike.
        return chart.url is None or site.checkout.tree_at(chart.url, str(branch)).has(site.config.manifest)
    except Unavailable:
        return bool(site.tree.under(chart.name))


def disturbances(site: Site, deployment: Deployment) -> Iterator[Finding]:
    origin = sources.origin(site, deployment.manifest, deployment.identity.namespace, deployment.file)
    if (
        origin.template.get("reconcileStrategy") == "Revision"
        and not deployment.paused
        and _moves(site, deployment, origin)
    ):
        yield site.finding(
            deployment.file,
            ("spec", "chart", "spec", "reconcileStrategy"),
            f'reconcileStrategy: Revision makes Flux upgrade "{deployment.identity.name}" on every commit, '
            "which restarts its jobs.",
            "Use ChartVersion from the next run on, or keep the chart in another repository. "
            "For this run, set `suspend: true` on the HelmRelease.",
        )


def hazards(site: Site, deployment: Deployment) -> Iterator[Finding]:
    spec, name = mapping(deployment.manifest, "spec"), deployment.identity.name

    def found(path: tuple[str, ...], problem: str, remedy: str) -> Finding:
        return site.finding(deployment.file, ("spec", *path), problem, f"{remedy} {_BETWEEN_RUNS}")

    waiting = [
        a for a in ("install", "upgrade") if not dig(spec, a, "disableWait") and not dig(spec, a, "disableWaitForJobs")
    ]
    if waiting:
        yield found(
            (waiting[0],),
            f'Flux waits for the Jobs of "{name}", and fails the release if they outlast its timeout.',
            f"Set {' and '.join(f'{action}.disableWait' for action in waiting)} to true.",
        )
    for action in ("install", "upgrade"):
        if dig(spec, action, "remediation", "retries") or dig(spec, action, "remediation", "remediateLastFailure"):
            problem = (
                f'{action} remediation uninstalls or rolls back "{name}" after a failure, which recreates its Jobs.'
            )
            yield found((action, "remediation"), problem, f"Remove {action}.remediation.")
        if dig(spec, action, "strategy", "name") == "RetryOnFailure":
            problem = f'RetryOnFailure upgrades "{name}" again after a failure, which recreates its Jobs.'
            yield found((action, "strategy"), problem, f"Remove {action}.strategy.")
    if dig(spec, "driftDetection", "mode") == "enabled":
        problem = f'drift correction brings back any Job of "{name}" that is deleted or expires.'
        yield found(("driftDetection",), problem, "Set driftDetection.mode to warn.")


def _ignored(site: Site, path: str) -> bool:
    """A rough reading of .sourceignore: names and simple globs, without negation."""
    for file in (p for p in site.tree.paths if posixpath.basename(p) == ".sourceignore"):
        below = posixpath.relpath(path, posixpath.dirname(file) or ".")
        for pattern in (line.strip().strip("/").removeprefix("**/") for line in site.tree.text(file).splitlines()):
            if pattern and any(fnmatchcase(below, form.format(pattern)) for form in ("{}", "*/{}", "{}/*", "*/{}/*")):
                return True
    return False


def pickup(site: Site) -> Iterator[Finding]:
    place = site.overlay
    if kustomizations.file_in(site.tree, place.root) is None:
        for stray in overlay.scan(site.tree, place.root, recursive=True)[1]:
            if not _ignored(site, stray):
                problem = (
                    f"this is no manifest, and {place.root or '.'} has no kustomization.yaml, "
                    "so Flux's build of it fails."
                )
                yield Finding(problem, "Move the file out of that folder, or list it in .sourceignore.", stray)
    if place.applier and dig(place.applier.document, "spec", "suspend"):
        problem = "this Kustomization is suspended, so Flux would not apply the retry."
        yield site.finding(place.applier.file, ("spec", "suspend"), problem, "Resume it first.")
