"""What only a render can say about a release. Most assessments need none of it."""

import logging
from collections import defaultdict

from gitgen.cluster.namespace_index import ExpectedGroup, FromChart
from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen, Identity
from gitgen.engines.release import Release
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.manifests.rendering import Renderer, fingerprint

log = logging.getLogger(__name__)


class Summary(Frozen, frozen=True):
    kinds: frozenset[str]
    from_chart: FromChart


class ChartFacts:
    """One summary for each base and retry, kept until that changes in git, or until `forget`."""

    def __init__(self) -> None:
        self._known: dict[Identity, tuple[str, Summary | None]] = {}

    def forget(self) -> None:
        self._known = dict.fromkeys(self._known, ("", None))

    def was_asked(self, release: Release) -> bool:
        return release.base.identity in self._known

    def of(self, release: Release, resolved: ResolvedRelease) -> Summary | None:
        """None if it cannot be rendered."""
        digest = fingerprint(release.built.checkout, resolved)
        if self._known.get(resolved.identity, ("",))[0] != digest:
            self._known[resolved.identity] = digest, _summary(release, resolved)
        return self._known[resolved.identity][1]

    def of_every_attempt(self, release: Release) -> FromChart:
        found = [summary.from_chart for each in release.attempts.values() if (summary := self.of(release, each))]
        containers = frozenset(name for each in found for name in each.containers)
        return FromChart(containers, {name: group for each in found for name, group in each.groups.items()})


def _summary(release: Release, resolved: ResolvedRelease) -> Summary | None:
    try:
        with Renderer() as renderer:
            rendered = renderer.start(release.built.checkout, resolved, whole=True).result().objects
    except UsageError as error:
        log.debug("cannot render %s: %s", resolved.identity.name, error)
        return None
    groups: dict[str, list[Document]] = defaultdict(list)
    for item in rendered:
        if name := objects.pod_group(item):
            groups[name].append(item)
    expected = {
        name: ExpectedGroup(
            {key: str(value) for key, value in mapping(pods[0], "metadata", "labels").items()},
            resolved.marks,
            tuple(map(name_of, pods)),
        )
        for name, pods in groups.items()
    }
    templates = (
        each for item in objects.workloads(rendered, release.config.known_kinds) for each in objects.pod_templates(item)
    )
    containers = (name for each in templates for name in objects.container_names(each, "containers", "initContainers"))
    return Summary(frozenset(str(item.get("kind")) for item in rendered), FromChart(frozenset(containers), expected))
