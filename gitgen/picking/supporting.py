"""The entries that make no workload to judge, such as servers, and which of them a retry needs."""

from collections.abc import Callable, Collection, Sequence

from gitgen.manifests import objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import ResolvedRelease
from gitgen.manifests.relations.breaks import Flaw, Relations
from gitgen.manifests.relations.surroundings import Surroundings
from gitgen.manifests.renders import RenderFailed
from gitgen.picking import ignored
from gitgen.picking.base import BuiltBase
from gitgen.picking.bases_terms import Unchanged
from gitgen.picking.beside_base import BesideBase
from gitgen.picking.protocol import NO_SCENARIO


def surely_idle(base: BuiltBase, entries: Collection[str], owners: Collection[str]) -> frozenset[str]:
    """The entries that are none of the owners of workloads, unless the render leaves a doubt about them."""
    idle = frozenset(entries).difference(owners)
    if not owners or NO_SCENARIO in owners or base.resolved.unseen:
        return idle & _labelled_on_ignored(base)
    rendered = base.render(base.deployed, outline=True).objects
    # An object of a kind that gitgen does not know may be a workload.
    unknown = objects.of_unknown_kinds(rendered, base.config.known_kinds)
    unknown = [item for item in unknown if not base.spec.ignores(objects.shown_name(item))]
    if label := base.spec.naming_label:
        return idle - {objects.scenario_of(item, label) for item in unknown}
    if any(any(objects.pod_templates(item)) for item in unknown):
        return frozenset()
    return idle


def _labelled_on_ignored(base: BuiltBase) -> set[str | None]:
    """The entries that the labels of ignored workloads name."""
    label = base.spec.naming_label
    if not (label and base.spec.ignore):
        return set()
    rendered = base.render(base.deployed, outline=True).objects
    return {objects.scenario_of(workload, label) for workload in base.ignored_among(rendered)}


def needed_entries(
    base: BuiltBase, idle: Sequence[str], retry_with: Callable[[Sequence[str]], ResolvedRelease]
) -> tuple[str, ...]:
    """Leave out each idle entry in turn, and keep those that the retry would miss."""
    kept = list(idle)
    for name in idle:
        rest = [other for other in kept if other != name]
        if not _misses_anything(BesideBase(base, retry_with(kept)), retry_with(rest)):
            kept = rest
    return tuple(kept)


def _misses_anything(fuller: BesideBase, leaner: ResolvedRelease) -> bool:
    """Whether the leaner retry's workloads differ from the fuller one's, or lack a relation that those have."""
    base = fuller.base
    all_objects = fuller.objects
    try:
        remaining = base.render(leaner).objects
    except RenderFailed:
        return True

    if base.spec.ignore and _lacks_an_ignored_workload(fuller, BesideBase(base, leaner)):
        return True

    workloads = base.workloads_among(remaining)
    former_specs = [workload.get("spec") for workload in base.workloads_among(all_objects)]
    if [workload.get("spec") for workload in workloads] != former_specs:
        return True

    bases_objects = base.render(base.deployed, outline=True).objects
    before = Surroundings(all_objects, bases_objects, fuller.namespace)
    after = Surroundings(remaining, bases_objects, fuller.namespace)
    terms = Unchanged(fuller.retry.identity.release_name)
    breaks = Relations(before, after, terms, base.config.known_kinds).breaks(workloads)
    return any(broken.flaw is not Flaw.BORROWED for broken in breaks)


def _lacks_an_ignored_workload(fuller: BesideBase, leaner: BesideBase) -> bool:
    """Whether the leaner retry lacks one that its tests need. Nothing in a test has to name its workers."""
    base = fuller.base
    tests = set(map(name_of, base.workloads_among(leaner.under_bases_name)))
    had = set(map(name_of, base.ignored_among(fuller.under_bases_name)))
    has = set(map(name_of, base.ignored_among(leaner.under_bases_name)))
    return bool(had - has - ignored.of_other_tests(base, tests))
