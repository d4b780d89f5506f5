"""Whether a commit leaves the releases that already run alone."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gitgen.core.model import Sync
from gitgen.delivery import charts, objects
from gitgen.delivery.argo.hazards import NARROW
from gitgen.delivery.manifests import name_of
from gitgen.delivery.model import Deployment, Finding
from gitgen.delivery.release import Release
from gitgen.delivery.rendering import Renderer, fingerprint

_RANDOM = re.compile(r"\b(rand[A-Z]\w*|uuidv4|now|shuffle)\b")


def deployments(release: Release) -> dict[int, Deployment]:
    """The base, as 0, and each retry that the overlay builds."""
    site, engine = release.site, release.engine
    retries = {
        number: engine.read(site, document, release.layout(site.overlay.bare_name(name_of(document))).manifest)
        for number, document in release.retries().items()
    }
    return {0: release.base, **retries} if release.known else retries


def disturbances(release: Release, others: Sequence[Release], syncs: Mapping[str, Sync]) -> Iterator[Finding]:
    """The settings that turn any commit to the release's branch into a restart of one of the others."""
    for other in (other for other in others if other.site.branches & release.site.branches):
        for deployment in deployments(other).values():
            yield from other.engine.disturbances(other.site, deployment, syncs.get(deployment.identity.name))


def altered(before: Release, after: Release) -> Iterator[Finding]:
    """The releases whose built manifest, values or chart differ between the two."""
    now = deployments(after)
    for number, old in deployments(before).items():
        new = now.get(number)
        if new and fingerprint(before.site.checkout, old) != fingerprint(after.site.checkout, new):
            yield Finding(
                f'this commit would change "{old.identity.name}", and upgrading it restarts its jobs.',
                "Undo any edit to it. If a glob in its values or its chart's folder takes in the retry's files, "
                "narrow the glob or set `overlay` in gitgen.yaml to another folder.",
                old.file,
            )


def unsteady(release: Release, renderer: Renderer) -> Iterator[Finding]:
    """Argo CD renders again for each commit, so a chart with random workloads gets new ones each time."""
    checkout, base = release.site.checkout, release.base
    if not release.engine.revives(release.site, base) or not _RANDOM.search(charts.get(checkout, base.chart).templates):
        return
    renders = [renderer.start(checkout, base, whole=True, again=again) for again in (False, True)]
    first, second = (objects.workloads(render.result().objects, release.config.known_kinds) for render in renders)
    if first != second:
        problem = (
            "the chart renders different workloads each time, "
            f'so Argo CD replaces those of "{base.identity.name}" on every commit.'
        )
        yield Finding(problem, NARROW, base.file)
