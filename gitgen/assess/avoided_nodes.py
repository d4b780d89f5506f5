"""`avoidNode`: having a retry prefer other nodes than those on which its scenario has failed.

Charts differ in where they take an affinity, so each place is tried, and counts only if a render shows the preference.
The first choice is the scenario's own entry. The second is a patch, for an engine that patches renders. The last is a
value for the whole chart.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from gitgen.core.decisions import Decision
from gitgen.core.errors import UsageError
from gitgen.core.indexes import indexes_of
from gitgen.core.paths import Path, children, format_path, set_path
from gitgen.core.text import some
from gitgen.core.values import Values, differences
from gitgen.core.verdicts import Verdict
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document
from gitgen.manifests.node_preference import affinities, avoiding, node_affinity_avoiding
from gitgen.picking.protocol import ByScenario, Entries
from gitgen.picking.release import Release

log = logging.getLogger(__name__)

_USUAL_PLACES: tuple[Path, ...] = (("podSpec", "affinity"), ("affinity",), ("pod", "affinity"))
_MOST_PLACES = 6  # each costs a render
_NO_NODE = "avoidNode does nothing, since no node is known on which it failed"
_NO_RENDER = "avoidNode does nothing, since it needs a render"
_NO_PODS = "avoidNode does nothing, since its workload has no pod template that gitgen can find"
_NO_PLACE = (
    "avoidNode does nothing, since the chart takes no affinity that gitgen can find. "
    "Between runs, give it an `affinity` value, or pick by workload"
)


class Avoidance(NamedTuple):
    """The decisions and the retry's root values, once `avoidNode` has had its way."""

    decisions: list[Decision]
    root: Values
    root_path: Path | None = None  # where it has changed the root


class _RootEdit(NamedTuple):
    path: Path
    values: Values


def with_avoided_nodes(release: Release, root: Values, decisions: list[Decision], *, render: bool) -> Avoidance:
    """Apply `avoidNode` to the decisions whose rule has it. Each gets a note on what it does, or why it cannot."""
    if render:
        decisions = [_with_earlier_patch(decision) for decision in decisions]
    asking = {decision.verdict.name: decision for decision in decisions if decision.retry and decision.avoids_nodes}
    nodes = {name: _failed_on(decision.verdict) for name, decision in asking.items()}
    search = _Search(release, root, {name: asking[name].entry for name in nodes if nodes[name]}, nodes, render)

    done = _decided_by_their_entries(asking, nodes, search)
    rest = [name for name in asking if name not in done]
    in_root = None if release.engine.patches_renders else search.edit_of_root(rest)
    for name in rest:
        done[name] = _outside_its_entry(asking[name], nodes[name], in_root, can_patch=release.engine.patches_renders)

    decisions = [done.get(decision.verdict.name, decision) for decision in decisions]
    return Avoidance(decisions, in_root.values, in_root.path) if in_root else Avoidance(decisions, root)


def _decided_by_their_entries(
    asking: Mapping[str, Decision], nodes: Mapping[str, set[str]], search: "_Search"
) -> dict[str, Decision]:
    """The decisions on the scenarios whose own entry takes the preference, and on those that nothing can help."""
    done = {}
    for name, decision in asking.items():
        if why := search.why_hopeless(name):
            done[name] = _noted(decision, why)
    hopeful = [name for name in asking if name not in done]
    for name, edit in search.edits_of_entries(hopeful).items():
        done[name] = _noted(_edited(asking[name], edit), _preference(nodes[name]))
    return done


def _outside_its_entry(decision: Decision, nodes: set[str], in_root: _RootEdit | None, *, can_patch: bool) -> Decision:
    """The decision on a scenario whose entry has no place for an affinity."""
    if can_patch:
        patched = replace(decision, avoided_by_patch=tuple(sorted(nodes.union(decision.avoided_by_patch))))
        return _noted(patched, _preference(nodes))
    if in_root is None:
        return _noted(decision, _NO_PLACE)
    reach = f"as does all of the retry, since the chart has only one /{format_path(in_root.path)}"
    return _noted(decision, f"{_preference(nodes)}, {reach}")


def _preference(nodes: Collection[str]) -> str:
    return f"it prefers any other node than {some(sorted(nodes))}"


def _noted(decision: Decision, note: str) -> Decision:
    return replace(decision, notes=(*decision.notes, note))


def _with_earlier_patch(decision: Decision) -> Decision:
    """Keep the patch of the scenario's last retry, as a change to its entry would be kept."""
    nodes = decision.verdict.avoided_by_patch
    return replace(decision, avoided_by_patch=nodes) if nodes and decision.retry else decision


def _failed_on(verdict: Verdict) -> set[str]:
    """The nodes on which the scenario has failed in this run."""
    nodes = {retried.node for retried in verdict.earlier if retried.cause}
    nodes.update(indexes_of(verdict.workloads).failed_on)
    nodes.update(workload.place.node for workload in verdict.workloads if workload.place and workload.outcome.cause)
    return set(filter(None, nodes))


def _edited(decision: Decision, edit: Callable[[Any], Any]) -> Decision:
    entry = edit(decision.entry)
    changed = tuple(change.path for change in differences(decision.entry, entry))
    return replace(
        decision, entry=entry, without_settings=edit(decision.without_settings), run_only=decision.run_only + changed
    )


@dataclass(frozen=True)
class _Search:
    """Tries places for an affinity, for all the scenarios at once."""

    release: Release
    root: Values
    entries: Entries
    nodes: Mapping[str, Collection[str]]  # by scenario
    may_render: bool

    @cached_property
    def as_they_are(self) -> ByScenario:
        return self._render(self.root, self.entries)

    def why_hopeless(self, name: str) -> str | None:
        """Say why no place can work for a scenario, if that is so."""
        if not self.nodes[name]:
            return _NO_NODE
        if not self.as_they_are:
            return _NO_RENDER
        if not affinities(self.as_they_are.get(name, ())):
            return _NO_PODS
        return None

    def edits_of_entries(self, names: Sequence[str]) -> dict[str, Callable[[Any], Any]]:
        """By scenario, the edit of its entry that works, where there is one."""
        found: dict[str, Callable[[Any], Any]] = {}
        places = _places_in([self.entries[name] for name in names])
        for place in (None, *places):
            edits = {name: self._edit(name, place) for name in names if name not in found}
            tried = {name: edit(self.entries[name]) for name, edit in edits.items()}
            rendered = self._render(self.root, self.entries | tried) if tried else {}
            found |= {name: edits[name] for name in tried if self._avoids(name, rendered, self.nodes[name])}
        return found

    def edit_of_root(self, names: Sequence[str]) -> _RootEdit | None:
        """The edit of the root that works for all these scenarios, if there is one."""
        if not names:
            return None
        nodes = {node for name in names for node in self.nodes[name]}
        for place in _places_in([self.root, self.release.defaults]):
            root = _with_node_affinity(place, self._node_affinity(names[0], nodes), self.root)
            rendered = self._render(root, self.entries)
            if all(self._avoids(name, rendered, nodes) for name in names):
                return _RootEdit(place, root)
        return None

    def _edit(self, name: str, place: Path | None) -> Callable[[Any], Any]:
        """The edit at one place of an entry. With no place, the entry is taken to hold pod templates itself."""
        if place is None:
            return partial(avoiding, nodes=self.nodes[name])
        return partial(_with_node_affinity, place, self._node_affinity(name, self.nodes[name]))

    def _node_affinity(self, name: str, nodes: Collection[str]) -> Document:
        # From the render, since a list in the values replaces the one that the chart gives by default.
        first, *_ = affinities(self.as_they_are[name])
        return node_affinity_avoiding(mapping(first, "nodeAffinity"), nodes)

    def _avoids(self, name: str, rendered: ByScenario, nodes: Collection[str]) -> bool:
        """Whether each of a scenario's pods has gained the preference, and lost no affinity that it had."""
        wanted = [avoiding(workload, nodes) for workload in self.as_they_are[name]]
        return affinities(rendered.get(name, ())) == affinities(wanted)

    def _render(self, root: Values, entries: Entries) -> ByScenario:
        if not (entries and self.may_render):
            return {}
        try:
            return self.release.picking.workloads_with(self.release.base_with(root, entries), entries)
        except UsageError as error:
            log.debug("no render with this affinity: %s", error)
            return {}


def _with_node_affinity(place: Path, node_affinity: Document, values: Any) -> Any:
    """The values with this `nodeAffinity` at a place, or as they are if there is no room for a map there."""
    path = (*place, "nodeAffinity")
    if not isinstance(values, dict):
        return values
    try:
        return set_path(values, path, node_affinity)
    except UsageError:
        return values


def _places_in(trees: Sequence[Any]) -> list[Path]:
    """Where an affinity may go: wherever these values have one, and then where charts usually take it."""
    existing = [path for tree in trees for path in _paths_to_affinity(tree)]
    return list(dict.fromkeys([*existing, *_USUAL_PLACES]))[:_MOST_PLACES]


def _paths_to_affinity(tree: Any) -> Iterator[Path]:
    for key, child in children(tree):
        if key == "affinity":
            yield (key,)
        elif isinstance(child, dict):
            yield from ((key, *rest) for rest in _paths_to_affinity(child))
