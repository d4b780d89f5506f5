"""A base's workloads, and what they depend on, found by rendering it in other situations."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from gitgen.core.errors import Refused, UsageError
from gitgen.core.paths import Path, leaves
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.manifests import chart_edits, objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.manifests.renders import Fact, RenderFailed
from gitgen.picking.base import BuiltBase, is_large
from gitgen.picking.protocol import NO_SCENARIO, ByScenario

log = logging.getLogger(__name__)
_MOST_NAMED = 2


def by_owner(workloads: Sequence[Document], owners: Sequence[str | None]) -> ByScenario:
    """Group workloads by the scenario that stands at the same place in `owners`."""
    grouped: ByScenario = defaultdict(list)
    for owner, workload in zip(owners, workloads, strict=True):
        grouped[owner or NO_SCENARIO].append(workload)
    return dict(grouped)


def base_workloads(base: BuiltBase, render: Callable[[], ByScenario]) -> ByScenario:
    """The base's workloads by scenario. Without a label every verdict needs them, so a large set is saved."""

    def render_and_check() -> ByScenario:
        workloads = render()
        if not base.spec.naming_label:
            check_names_are_steady(base)
        return workloads

    settings = base.engine.kind, base.spec, base.config.known_kinds
    return base.saved(Fact("workloads", dict[str, list[Document]], settings, is_large), render_and_check)


def check_names_are_steady(base: BuiltBase) -> None:
    """Refuse a base with a workload whose name is random, or holds the time."""
    workloads = base.workloads(base.deployed, outline=True)
    if nameless := [objects.title(workload) for workload in workloads if not name_of(workload)]:
        raise Refused(
            f"{base.resolved.file}: `generateName` stands in for the name of {some(nameless, _MOST_NAMED)}, "
            "so gitgen cannot tell which workload in the cluster is which.",
            RefusalKind.RANDOM_NAMES,
            remedy="From the next run on, give it a name, or each test a label that names its entry in the values.",
        )
    names_next_time = set(_names(base.workloads_among(_render_next_time(base))))
    varying = [name for name in _names(workloads) if name not in names_next_time]
    if varying:
        raise Refused(
            f"{base.resolved.file}: the name of {some(varying[:_MOST_NAMED])} is made afresh each time, "
            "so gitgen cannot tell which workload in the cluster is which.",
            RefusalKind.RANDOM_NAMES,
            remedy="From the next run on, give each a fixed name, or a label that names its entry in the values.",
        )


def _render_next_time(base: BuiltBase) -> list[Document]:
    """Render the base once more, with another clock, since two renders in one second agree on the time."""
    renders = base.checkout.renders
    chart = renders.with_dependencies(base.checkout.chart(base.deployed.chart))
    try:
        return renders.render(chart_edits.at_another_time(chart), base.deployed, outline=True, again=True).objects
    except RenderFailed:  # a chart may check the date
        return base.render(base.deployed, outline=True, again=True).objects


def with_another_suffix(base: BuiltBase, one: ResolvedRelease, other: ResolvedRelease) -> dict[str, str]:
    """For each workload's name in one release, its name in another that differs only in the suffix of its version."""
    names = _names(base.workloads(one, outline=True))
    other_names = _names(base.workloads(other, outline=True))
    if set(names) == set(other_names):
        return {name: name for name in names}
    # Only their order ties the two together, and a chart may shuffle that.
    keeps_its_order = other_names == _names(base.workloads(other, outline=True, again=True))
    if not keeps_its_order or len(names) != len(other_names):
        return {}
    return dict(zip(names, other_names, strict=True))


def names_follow_revision(base: BuiltBase) -> bool:
    """Whether an upgrade gives the base's workloads other names. False if no render shows that."""
    if not base.engine.installs_with_helm:
        return False

    def compare_names() -> bool:
        installed = base.workloads(base.deployed, outline=True)
        upgraded = base.workloads(_upgraded(base.deployed), outline=True)
        return set(_names(installed)) != set(_names(upgraded))

    try:
        return base.saved(Fact("revision", bool, (base.spec, base.config.known_kinds)), compare_names)
    except UsageError as error:
        log.debug("cannot tell whether names follow the revision: %s", error)
        return False


def follows_revision(base: BuiltBase, resolved: ResolvedRelease) -> bool:
    """Whether an upgrade changes anything in a release's workloads, other than by chance. False if unknown."""
    if not base.engine.installs_with_helm:
        return False
    try:
        installed = base.workloads(resolved)
        changed_paths = _paths_that_differ(installed, base.workloads(_upgraded(resolved)))
        if not changed_paths:
            return False
        random_paths = _paths_that_differ(installed, base.workloads(resolved, again=True))
        return not changed_paths <= random_paths
    except UsageError as error:
        log.debug("cannot tell whether workloads follow the revision: %s", error)
        return False


def _paths_that_differ(first: list[Document], second: list[Document]) -> set[Path]:
    first_leaves = dict(leaves(first))
    second_leaves = dict(leaves(second))
    return {path for path in first_leaves | second_leaves if first_leaves.get(path) != second_leaves.get(path)}


def _upgraded(resolved: ResolvedRelease) -> ResolvedRelease:
    return replace(resolved, revision=resolved.revision + 1)


def _names(workloads: list[Document]) -> list[str]:
    return [name_of(workload) for workload in workloads]
