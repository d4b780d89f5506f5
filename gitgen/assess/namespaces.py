"""Reading the other namespaces in which a release's render puts workloads."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from gitgen.assess.builds import Builds
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.core.errors import Refused, Unreachable, UsageError
from gitgen.core.kinds import BUILT_IN_WORKLOADS
from gitgen.core.model import Observation
from gitgen.picking.release import Release

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Seen:
    """What was read of a release's namespaces, and what that shows."""

    objects: ClusterObjects
    observation: Observation
    unread: tuple[str, ...] = ()  # the namespaces that may not be read, or that a dump lacks


def hints_at_other_namespaces(release: Release, seen: Seen) -> bool:
    """Whether a scenario has no workload in the release's own namespace, or a dump holds workloads in another."""
    if not release.spec.naming_label:
        return True  # it has been rendered, so asking costs nothing
    if _namespaces_with_workloads(seen.objects, release) - {release.namespace}:
        return True
    marks = set(release.base.marks)
    own = [workload for workload in seen.observation.workloads if marks.intersection(workload.marks)]
    return bool(release.entries.keys() - {workload.labels.get(release.spec.naming_label) for workload in own})


def other_namespaces(release: Release, with_retries: Callable[[], Release]) -> list[str]:
    """The namespaces besides its own that hold workloads of a release, as far as it can be rendered."""
    names = set(release.built_base.rendered_namespaces) - {release.namespace}
    # Such a namespace may be named after the release, and then each retry has its own.
    return sorted(names | _of_the_retries(with_retries)) if names else []


def every_other_namespace(builds: Builds, with_retries: Callable[[], Release]) -> list[str]:
    """As `other_namespaces`, for a command that stops jobs: from every retry, and every chart that may be deployed."""
    names = _of_the_retries(with_retries)
    for release in (builds.release, *builds):
        with suppress(Refused):  # an earlier chart that gitgen would not render
            names.update(release.built_base.rendered_namespaces)
    return sorted(names - {builds.release.namespace})


def _of_the_retries(with_retries: Callable[[], Release]) -> set[str]:
    try:
        release = with_retries()
    except UsageError as error:
        log.debug("cannot build the retries, to tell which namespaces they use: %s", error)
        return set()
    names: set[str] = set()
    for attempt, resolved in release.attempts.items():
        if attempt:
            with suppress(UsageError):  # one that cannot be rendered must not hide those of the others
                names |= release.built_base.namespaces_of(resolved)
    return names - {release.namespace}


def with_namespaces(
    seen: Seen, queries: Iterable[Query], look: Callable[[Query], Seen], release: Release, *, is_a_dump: bool
) -> Seen:
    """Add what each of these queries shows of its namespace."""
    objects = replace(seen.objects, objects=dict(seen.objects.objects))
    workloads = seen.observation.workloads
    unread = []
    for query in queries:
        try:
            more = look(query)
        except Unreachable as error:
            log.debug("cannot read the namespace %s: %s", query.namespace, error)
            unread.append(query.namespace)
            continue
        if is_a_dump and not _shows(more, query.namespace, release):
            unread.append(query.namespace)
        objects.add(more.objects)
        workloads += more.observation.workloads
    return Seen(objects, msgspec.structs.replace(seen.observation, workloads=workloads), tuple(unread))


def _shows(dump: Seen, namespace: str, release: Release) -> bool:
    """Whether a dump was taken of this namespace too. One that holds nothing of it does not say that it is empty."""
    return dump.observation.cluster is not None or namespace in _namespaces_with_workloads(dump.objects, release)


def _namespaces_with_workloads(objects: ClusterObjects, release: Release) -> set[str]:
    kinds = (*BUILT_IN_WORKLOADS, *release.config.known_kinds)
    return {item.metadata.namespace for kind in kinds for item in objects.all_of(kind)} - {""}
