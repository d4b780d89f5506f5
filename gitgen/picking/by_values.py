"""Picking by values: a scenario is an entry of a list or a map, and a retry's values hold only the chosen ones."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from gitgen.core import scenarios
from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import UsageError
from gitgen.core.paths import dig, get_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.values import ValueChange, Values
from gitgen.manifests import json_patches, objects, patches
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import ChartSource, Document, Layout, ResolvedRelease
from gitgen.manifests.node_preference import avoiding
from gitgen.manifests.renders import RenderFailed
from gitgen.picking import workload_names
from gitgen.picking.base import BuiltBase
from gitgen.picking.beside_base import BesideBase
from gitgen.picking.protocol import ByScenario, Entries, Picked, Wanted
from gitgen.picking.second_net import second_net
from gitgen.picking.sharing import Sharing
from gitgen.picking.supporting import needed_entries, surely_idle
from gitgen.picking.unlabelled import Unlabelled
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_map

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ByValues:
    """The `Picking` for a chart that makes its workloads from entries in its values."""

    base: BuiltBase
    names_in_cluster: tuple[str, ...] = ()  # of the scenarios, where git holds those names only encrypted

    # The base

    @cached_property
    def entries(self) -> Entries:
        if self.has_encrypted_names:
            return self._entries_by_the_cluster()
        return self._entries_in(self.base.collection, self.base.config.manifest)

    @cached_property
    def owners(self) -> dict[str, str]:
        render = partial(self.workloads_of, self.base.deployed, outline=True)
        owners = {}
        for scenario, workloads in workload_names.base_workloads(self.base, render).items():
            for workload in workloads:
                name = objects.workload_name(workload)
                # The workloads of several scenarios may have one `generateName`.
                owners[name if name_of(workload) else f"{name}{scenario}"] = scenario
        return owners

    @cached_property
    def idle_entries(self) -> frozenset[str]:
        entries = self.entries
        try:
            return surely_idle(self.base, entries, set(self.owners.values()))
        except UsageError as error:
            log.debug("cannot tell which entries make workloads: %s", error)
            return frozenset()

    @cached_property
    def has_encrypted_names(self) -> bool:
        resolved = self.base.resolved
        if not (resolved.ciphertext_in or resolved.has_encrypted_source):
            return False
        collection = self.base.collection
        if not collection:
            return True
        if not isinstance(collection, list):
            return False
        return is_encrypted([dig(entry, self.base.spec.key) or entry for entry in collection])

    @cached_property
    def names_follow_revision(self) -> bool:
        return workload_names.names_follow_revision(self.base)

    def _entries_by_the_cluster(self) -> Entries:
        """An entry for each name that the cluster shows. Those that it does not show are numbered, and so missing."""
        unnamed_count = len(self.base.collection or ()) - len(self.names_in_cluster)
        unnamed = [f"encrypted-{number}" for number in range(1, unnamed_count + 1)]
        return {name: {self.base.spec.key: name} for name in (*self.names_in_cluster, *unnamed)}

    def _entries_in(self, collection: Any, file: str) -> Entries:
        """Read a list or a map of entries, with the variables in their names filled in. An error names the file."""
        resolved = self.base.resolved
        try:
            return scenarios.entries(self.base.spec, collection, lambda name: str(resolved.resolve(name)))
        except UsageError as error:
            problem = f"{file}: {error}"
            if resolved.unseen and not collection:
                problem += f" gitgen cannot read {', '.join(resolved.unseen)}."
            raise UsageError(problem) from None

    # Renders

    def workloads_of(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> ByScenario:
        label = self.base.spec.naming_label
        if not label:
            return Unlabelled(self.base, resolved).workloads_by_scenario(outline=outline, again=again)
        workloads = self.base.workloads(resolved, outline=outline, again=again)
        return workload_names.by_owner(workloads, [objects.scenario_of(workload, label) for workload in workloads])

    def workloads_with(
        self, resolved: ResolvedRelease, entries: Mapping[str, Any], *, outline: bool = False, again: bool = False
    ) -> ByScenario:
        # The entries are in its values already.
        return self.workloads_of(resolved, outline=outline, again=again)

    def follows_revision(self, resolved: ResolvedRelease) -> bool:
        return workload_names.follows_revision(self.base, resolved)

    # Making a retry

    def values_with(self, root: Values, entries: Mapping[str, Any], *, chart: str | None = None) -> Values:
        base = self.base
        defaults = base.defaults
        if chart and isinstance(base.collection, dict):  # only a map merges with the chart's own entries
            defaults = base.checkout.chart(base.chart_at(chart)).defaults
        return scenarios.with_scenarios(base.spec, root, entries, base.collection, defaults)

    def pick(self, wanted: Wanted) -> Picked:
        try:
            supporting = self._supporting(wanted)
            if not self.base.engine.patches_renders:
                return Picked(supporting=supporting)
            beside = BesideBase(self.base, self._retry(wanted, supporting))
            return Picked(patches=self._patches(beside, wanted), supporting=supporting)
        except RenderFailed:  # the proof meets this too, and explains it
            return Picked()

    def pick_without_render(self, wanted: Wanted) -> Picked:
        return Picked(patches=tuple(second_net(self.base, wanted.entries, [])))

    def sample(self, wanted: Wanted) -> ResolvedRelease:
        retry = self._retry(wanted, self._supporting(wanted))
        return BesideBase(self.base, retry).as_picked(self.pick(wanted))

    def unpatched(self, retry: ResolvedRelease, values: Values, chart: ChartSource | None) -> ResolvedRelease:
        return patches.without_picks(retry)

    def blobs_to_record(self, blobs: dict[str, str]) -> dict[str, str] | None:
        return None

    def _patches(self, beside: BesideBase, wanted: Wanted) -> tuple[Document, ...]:
        workloads = objects.workloads(beside.objects, self.base.config.known_kinds)
        sharing = Sharing(beside, workloads, wanted.attempt)
        return (
            *beside.aimed_patches(left_out=sharing.shared),
            *self._avoiding_nodes(beside.retry, wanted),
            *patches.leaving_out(sharing.shared),
            *sharing.patches_for_copies,
            *second_net(self.base, wanted.entries, beside.objects),
        )

    def _avoiding_nodes(self, retry: ResolvedRelease, wanted: Wanted) -> Iterator[Document]:
        for name, nodes in wanted.avoided_nodes.items():
            for workload in self.workloads_of(retry).get(name, ()):
                if changes := list(json_patches.operations(workload, avoiding(workload, nodes))):
                    yield patches.avoiding_nodes(workload, changes)

    def _supporting(self, wanted: Wanted) -> tuple[str, ...]:
        idle = [name for name in self.entries if name in wanted.idle]
        return needed_entries(self.base, idle, partial(self._retry, wanted))

    def _retry(self, wanted: Wanted, supporting: Sequence[str]) -> ResolvedRelease:
        supporting_entries = {name: self.entries[name] for name in supporting}
        values = self.values_with(wanted.root, {**wanted.entries, **supporting_entries})
        return self.base.as_retry(values, wanted.identity, self.base.chart_at(wanted.chart))

    # Reading a retry

    def retry_entries(self, record: RetryRecord, values: Values, layout: Layout, tree: Tree) -> Entries:
        return self.entries_in_values(values, f"{layout.folder}/{VALUES_NAME}", record.supporting)

    def entries_in_values(self, values: Values, file: str, supporting: Collection[str]) -> Entries:
        collection = get_path(values, self.base.spec.at)
        if not collection:
            return {}
        entries = self._entries_in(collection, file)
        return {name: entry for name, entry in entries.items() if name not in supporting}

    def scenarios_in_edited(self, text: str, file: str, supporting: Collection[str]) -> frozenset[str]:
        return frozenset(self.entries_in_values(load_map(text, file), file, supporting))

    def scenarios_in(self, retry: ResolvedRelease, file: str) -> frozenset[str] | None:
        if not get_path(retry.values, self.base.spec.at):
            return frozenset()
        collection = scenarios.collection_of(self.base.spec, retry.values, self.base.defaults)
        return frozenset(self._entries_in(collection, file))

    def chart_of(self, record: RetryRecord, retry: ResolvedRelease | None) -> ChartSource | None:
        # A reviewer may have edited its manifest since the record was made.
        return retry.chart if retry else None

    def changes_outside_values(
        self, records: Iterable[RetryRecord], scenarios: Collection[str]
    ) -> list[tuple[str, ValueChange]]:
        return []

    def check_removal(self, name: str, hooks: Sequence[str], running: int) -> None:
        """Refuse nothing: the retry was installed with its hooks, so its delete hooks are meant to run."""

    # Words for messages

    @property
    def place(self) -> str:
        return f"at {self.base.spec.path}"

    @property
    def description(self) -> str:
        label = self.base.spec.naming_label
        sign = f'The label "{label}" names' if label else "Helm's render shows"
        return f"by values, from the entries of `{self.base.spec.path}`. {sign} each workload's entry"

    @property
    def mismatch_remedy(self) -> str:
        if self.base.resolved.unseen and self.base.engine.patches_renders:
            return (
                "Its postRenderers let only the scenarios through that it was made for, so add one with "
                "`gitgen retry --only`. If nobody has edited it, check `scenarios` and `kinds` in gitgen.yaml."
            )
        return (
            f"The chart must take its workloads from {self.base.spec.path} alone. "
            "Check `scenarios` and `kinds` in gitgen.yaml, or set scenarios.by to `workload`."
        )

    @property
    def claims_about_edited_values(self) -> tuple[str, ...]:
        return ("values.yaml was edited, and the checks read the edited file",)

    def file_that_picks(self, layout: Layout) -> str:
        return f"{layout.folder}/{VALUES_NAME}"
