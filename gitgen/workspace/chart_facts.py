"""What only a render can say about a release's workloads. Most assessments need none of it."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator

from gitgen.cluster.from_chart import ExpectedGroup, ExpectedPod, FromChart
from gitgen.core.errors import UsageError
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.model import Document
from gitgen.picking.release import Release

log = logging.getLogger(__name__)


def facts_of_every_attempt(release: Release) -> FromChart:
    """The pod templates and the pod groups of the base and its retries. One that does not render adds none."""
    pods: set[ExpectedPod] = set()
    groups: dict[str, ExpectedGroup] = {}
    for resolved in release.attempts.values():
        try:
            rendered = release.render(resolved).objects
        except UsageError as error:
            log.debug("cannot render %s: %s", resolved.identity.name, error)
            continue
        pods.update(_pod_templates(rendered, release.config.known_kinds))
        groups.update(_pod_groups(rendered, resolved.marks))
    return FromChart(frozenset(pods), groups)


def _pod_templates(rendered: list[Document], known_kinds: Collection[str]) -> Iterator[ExpectedPod]:
    for workload in objects.workloads(rendered, known_kinds):
        for template in objects.pod_templates(workload):
            containers = objects.container_names(template, "containers")
            init_containers = objects.container_names(template, "initContainers")
            yield ExpectedPod(frozenset(containers), frozenset(init_containers))


def _pod_groups(rendered: list[Document], marks: tuple[str, ...]) -> dict[str, ExpectedGroup]:
    pods_by_group: dict[str, list[Document]] = defaultdict(list)
    for item in rendered:
        if name := objects.pod_group(item):
            pods_by_group[name].append(item)

    groups = {}
    for name, pods in pods_by_group.items():
        labels = {key: str(value) for key, value in mapping(pods[0], "metadata", "labels").items()}
        groups[name] = ExpectedGroup(labels, marks, tuple(map(name_of, pods)))
    return groups
