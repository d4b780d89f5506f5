"""Which scenarios a release has, and which of them each workload in the cluster belongs to."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gitgen.assess.builds import Builds
from gitgen.cluster.source import ClusterObjects
from gitgen.core.attribution import ByAttempt, ScenarioOf, by_attempt
from gitgen.core.model import Observation, Workload
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.strays import Stray, find_strays
from gitgen.picking.protocol import NO_SCENARIO
from gitgen.picking.release import Release

log = logging.getLogger(__name__)


def scenario_names(release: Release, run_records: ReleaseRecords, workloads: ByAttempt) -> list[str]:
    """The release's entries, without those that make no workload."""
    has_run = {workload.scenario for workload in workloads.get(0, ())}
    for attempt in run_records.attempts:
        has_run |= attempt.scenarios
    if has_run.issuperset(release.entries):
        # This spares the render that would find the idle entries.
        return list(release.entries)
    idle = release.idle_entries - has_run
    return [name for name in release.entries if name not in idle]


def with_names_from_the_cluster(release: Release, objects: ClusterObjects) -> Release:
    """The release with the scenarios that its workloads are labelled with, for values that hold them encrypted."""
    if not release.collection:
        log.warning("%s: its scenarios are encrypted, so gitgen knows only those that the cluster shows", release.name)
    base_marks = set(release.base.marks)
    names = set()
    for items in objects.objects.values():
        for item in items:
            name = item.metadata.label(release.spec.naming_label or "")
            if name and base_marks.intersection(objects.engines.marks_of(item.metadata)):
                names.add(name)
    return replace(release, names_in_cluster=tuple(sorted(names)))


def as_its_workloads_are_named(builds: Builds, records: ReleaseRecords, workloads: Sequence[Workload]) -> Release:
    """The release from the chart that gives the base's workloads their names, where only names tell them apart."""

    def count_unnamed(release: Release) -> int:
        scenarios = set(release.owners.values())
        of_the_base = sort_workloads(release, records, workloads).get(0, ())
        return sum(workload.scenario not in scenarios and not workload.leaving for workload in of_the_base)

    release = builds.release
    if release.spec.naming_label or not count_unnamed(release):
        return release
    return builds.best_fit(count_unnamed) or release


def sort_workloads(release: Release, records: ReleaseRecords, workloads: Iterable[Workload]) -> ByAttempt:
    """Pick the release's workloads out of a namespace's, by attempt, and give each its scenario."""
    attempt_of_mark = dict.fromkeys(release.base.marks, 0) | _marks_of_retries(release, records)
    return by_attempt(_judged(release, workloads), attempt_of_mark, _scenario_of(release, records))


def strays_in(release: Release, records: ReleaseRecords, observation: Observation) -> tuple[Stray, ...]:
    """Find what the release's retries have in the cluster beyond their records."""
    if not records.attempts:
        return ()
    scenario_of = _scenario_of(release, records)

    def scenario_or_none(attempt: int, workload: Workload) -> str:
        return scenario_of(attempt, workload) or NO_SCENARIO

    judged = _judged(release, observation.workloads)
    workloads = by_attempt(judged, _marks_of_retries(release, records), scenario_or_none)
    is_labelled = bool(release.spec.naming_label)
    return tuple(find_strays(records, workloads, observation.syncs, release.entries, is_labelled=is_labelled))


def _judged(release: Release, workloads: Iterable[Workload]) -> list[Workload]:
    return [workload for workload in workloads if not release.spec.ignores(workload.name)]


def _marks_of_retries(release: Release, records: ReleaseRecords) -> dict[str, int]:
    attempt_of_mark: dict[str, int] = {}
    for attempt in records.attempts:
        marks = release.engine.marks(attempt.record.deployed_as)
        attempt_of_mark.update(dict.fromkeys(marks, attempt.record.attempt))
    return attempt_of_mark


def _scenario_of(release: Release, records: ReleaseRecords) -> ScenarioOf:
    """Tell a workload's scenario by its label, or else by its name in the base's render or in its retry's record."""
    if label := release.spec.naming_label:
        return lambda _, workload: workload.labels.get(label)

    owners = {attempt.record.attempt: attempt.record.workloads or {} for attempt in records.attempts}
    owners[0] = release.owners

    def by_name(attempt: int, workload: Workload) -> str:
        if owner := owners[attempt].get(workload.name):
            return owner
        for name in _at_revision_one(workload.name):
            if (owner := owners[attempt].get(name)) and release.picking.names_follow_revision:
                return owner
        # One that no render explains still belongs to the release, and `start` must not stop it.
        return f"{workload.kind}/{workload.name}"

    return by_name


def _at_revision_one(name: str) -> list[str]:
    """What the name would be in a render, which is always of revision 1, for each number that may be the revision."""
    return [f"{name[: number.start()]}1{name[number.end() :]}" for number in re.finditer(r"[0-9]+", name)]
