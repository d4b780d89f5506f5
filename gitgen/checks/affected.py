"""Which scenarios a change of values reaches, told by comparing two renders."""

from dataclasses import dataclass

from gitgen.manifests import objects
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.picking.protocol import NO_SCENARIO, ByScenario, Entries
from gitgen.picking.release import Release


@dataclass(frozen=True)
class SortedRender:
    """A render, with the workloads of each scenario apart from all else."""

    workloads: ByScenario
    other_objects: list[Document]


def sorted_render(release: Release, variant: ResolvedRelease, entries: Entries, *, again: bool = False) -> SortedRender:
    """Render a variant of a release that holds these entries."""
    rendered = release.render(variant, again=again).objects
    other_objects = [item for item in rendered if not objects.workloads([item], release.config.known_kinds)]
    return SortedRender(release.picking.workloads_with(variant, entries, again=again), other_objects)


def affected_scenarios(first: SortedRender, second: SortedRender, label: str | None) -> set[str] | None:
    """The scenarios whose objects differ between two renders. None if a difference may reach any of them."""
    if len(first.other_objects) != len(second.other_objects):
        return None
    names = first.workloads.keys() | second.workloads.keys()
    affected = {name for name in names if first.workloads.get(name) != second.workloads.get(name)}
    if NO_SCENARIO in affected:
        return None
    for item, counterpart in zip(first.other_objects, second.other_objects, strict=True):
        if item == counterpart:
            continue
        owner = objects.scenario_of(item, label) if label else None
        if owner is None:
            return None
        affected.add(owner)
    return affected
