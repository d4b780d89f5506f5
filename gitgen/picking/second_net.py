"""The patches that keep a retry by values to its scenarios, where values that gitgen cannot see could add others."""

from collections.abc import Collection, Iterable

from gitgen.core.kinds import BUILT_IN_WORKLOADS, bare_kind
from gitgen.manifests import objects, patches, validity
from gitgen.manifests.model import Document
from gitgen.picking.base import BuiltBase


def second_net(base: BuiltBase, scenarios: Iterable[str], rendered: list[Document]) -> list[Document]:
    """The patches that delete every other workload. `rendered` is the retry's render, or empty without Helm."""
    if not base.resolved.unseen or not base.engine.patches_renders:
        return []
    # One patch cannot name each kind's group, so a kind of another group that has one of these names is spared too.
    kinds = tuple(dict.fromkeys(map(bare_kind, (*BUILT_IN_WORKLOADS, *base.config.known_kinds))))
    workloads = [item for item in rendered if item["kind"] in kinds]
    label = base.spec.naming_label
    if label is None:
        return patches.keeping_only(workloads, among=kinds)
    # A label holds even if the unseen values change the workloads' names.
    allowed = {*scenarios, *(objects.scenario_of(workload, label) or "" for workload in workloads)}
    return _with_another_label(kinds, label, allowed)


def _with_another_label(kinds: Collection[str], label: str, allowed: Collection[str]) -> list[Document]:
    values = sorted(value for value in allowed if value and validity.is_label_value(value))
    selector = f"{label},{label} notin ({','.join(values)})" if values else label
    return [patches.leaving_out_labelled(kinds, selector)]
