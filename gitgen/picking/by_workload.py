"""Picking by workload: a scenario is one rendered workload, and a retry's patches keep only the chosen ones."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from gitgen.core.errors import Refused, UsageError
from gitgen.core.records import RetryRecord
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import plural, some
from gitgen.core.values import ValueChange, Values
from gitgen.manifests import json_patches, objects, patches
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import ChartSource, Document, Layout, ResolvedRelease
from gitgen.picking import ignored, workload_names
from gitgen.picking.base import BuiltBase
from gitgen.picking.beside_base import BesideBase
from gitgen.picking.kept_objects import ChosenWorkload, keep_only
from gitgen.picking.matching import matching_objects
from gitgen.picking.protocol import ByScenario, Entries, Picked, Wanted
from gitgen.system.tree import Tree


@dataclass(frozen=True)
class ByWorkload:
    """The `Picking` for any other chart or folder. A scenario's entry is its manifest."""

    base: BuiltBase

    # The base

    @cached_property
    def entries(self) -> Entries:
        by_name = workload_names.base_workloads(self.base, partial(self.workloads_of, self.base.deployed))
        clashes = [name for name, workloads in by_name.items() if len(workloads) > 1 or objects.pod_group(workloads[0])]
        if clashes:
            raise UsageError(
                f"{self.base.config.manifest}: {some(clashes)} is in a pod group or shares its name, so it cannot be "
                "retried alone. Pick by values: see docs/picking.md."
            )
        return {name: workloads[0] for name, workloads in by_name.items()}

    @cached_property
    def owners(self) -> dict[str, str]:
        return {name: name for name in self.entries}

    @property
    def idle_entries(self) -> frozenset[str]:
        return frozenset()

    @property
    def has_encrypted_names(self) -> bool:
        return False

    @cached_property
    def names_follow_revision(self) -> bool:
        return workload_names.names_follow_revision(self.base)

    # Renders

    def workloads_of(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> ByScenario:
        workloads = self.base.workloads(resolved, outline=outline, again=again)
        # A retry's patches mark each workload with its scenario.
        owners = [patches.scenario_of(workload) for workload in workloads]
        if not any(owners):
            owners = self._names_in_the_base(resolved, workloads, outline=outline)
        return workload_names.by_owner(workloads, owners)

    def workloads_with(
        self, resolved: ResolvedRelease, entries: Mapping[str, Any], *, outline: bool = False, again: bool = False
    ) -> ByScenario:
        # The entries are patches to come, and a patch fits only a whole render.
        rendered = self.workloads_of(resolved, again=again)
        patched = {}
        for name, entry in entries.items():
            changes = list(json_patches.operations(self.entries[name], entry))
            patched[name] = [json_patches.applied(workload, changes) for workload in rendered.get(name, ())]
        return patched

    def follows_revision(self, resolved: ResolvedRelease) -> bool:
        return workload_names.follows_revision(self.base, resolved)

    def _names_in_the_base(
        self, resolved: ResolvedRelease, workloads: list[Document], *, outline: bool
    ) -> list[str | None]:
        """The name that each workload would have under the base's release name."""
        identity = self.base.resolved.identity
        if resolved.identity == identity:
            return [name_of(workload) for workload in workloads]
        as_the_base = self.base.named(resolved, identity)
        renamed = replace(as_the_base, version_suffix=resolved.version_suffix)
        candidates = self.base.workloads(renamed, outline=outline)
        matches = matching_objects(workloads, candidates, resolved.identity.release_name, identity.release_name)
        in_the_base = workload_names.with_another_suffix(self.base, renamed, as_the_base)
        return [in_the_base.get(name_of(match)) for match in matches]

    # Making a retry

    def values_with(self, root: Values, entries: Mapping[str, Any], *, chart: str | None = None) -> Values:
        return root

    def pick(self, wanted: Wanted) -> Picked:
        beside = self._beside_base(wanted)
        rendered = self.workloads_of(beside.retry)
        if lacking := [name for name in wanted.entries if name not in rendered]:
            raise Refused(
                f"with these values or this chart, Helm no longer renders {some(lacking)}.",
                RefusalKind.WRONG_SCENARIOS,
                remedy="Undo that change.",
            )
        chosen = [
            ChosenWorkload(name, rendered[name][0], list(json_patches.operations(self.entries[name], entry)))
            for name, entry in wanted.entries.items()
        ]
        return keep_only([*chosen, *self._ignored_for(wanted, beside)], beside, wanted.attempt)

    def _ignored_for(self, wanted: Wanted, beside: BesideBase) -> list[ChosenWorkload]:
        """The retry's ignored workloads that its scenarios need, each under the name that it has in the base."""
        base = self.base
        own = list(filter(base.engine.installs, base.ignored_among(beside.objects)))
        if not own:
            return []
        release_names = wanted.identity.release_name, base.resolved.identity.release_name
        matches = matching_objects(own, base.ignored_among(beside.under_bases_name), *release_names)
        of_other_tests = ignored.of_other_tests(base, wanted.entries)
        kept = [ChosenWorkload(name_of(match or item), item, []) for item, match in zip(own, matches, strict=True)]
        return [workload for workload in kept if workload.scenario not in of_other_tests]

    def pick_without_render(self, wanted: Wanted) -> Picked:
        return Picked()

    def sample(self, wanted: Wanted) -> ResolvedRelease:
        return self._beside_base(wanted).as_picked(self.pick(wanted))

    def unpatched(self, retry: ResolvedRelease, values: Values, chart: ChartSource | None) -> ResolvedRelease:
        return self.base.as_retry(values, retry.identity, chart or self.base.resolved.chart)

    def blobs_to_record(self, blobs: dict[str, str]) -> dict[str, str] | None:
        return blobs

    def _beside_base(self, wanted: Wanted) -> BesideBase:
        retry = self.base.as_retry(wanted.root, wanted.identity, self.base.chart_at(wanted.chart))
        return BesideBase(self.base, retry)

    # Reading a retry

    def retry_entries(self, record: RetryRecord, values: Values, layout: Layout, tree: Tree) -> Entries:
        listed = self.base.engine.patches_in(self.base.built, tree.text(layout.patches), layout.patches)
        entries = {}
        for name, changes in patches.changes_in(listed, layout.patches).items():
            if name in self.entries:
                entries[name] = json_patches.applied(self.entries[name], changes)
        return entries

    def entries_in_values(self, values: Values, file: str, supporting: Collection[str]) -> Entries:
        return {}

    def scenarios_in_edited(self, text: str, file: str, supporting: Collection[str]) -> frozenset[str]:
        return frozenset()

    def scenarios_in(self, retry: ResolvedRelease, file: str) -> frozenset[str] | None:
        return None

    def chart_of(self, record: RetryRecord, retry: ResolvedRelease | None) -> ChartSource | None:
        # Its manifest may name a folder of rendered objects, and not the chart that they came from.
        return self.base.chart_at(record.chart)

    def changes_outside_values(
        self, records: Iterable[RetryRecord], scenarios: Collection[str]
    ) -> list[tuple[str, ValueChange]]:
        changes = []
        for record in records:
            for retried in record.scenarios:
                if retried.name in scenarios:
                    changes += [(retried.name, change) for change in retried.changes]
        return changes

    def check_removal(self, name: str, hooks: Sequence[str], running: int) -> None:
        if hooks and running:
            raise Refused(
                f"removing {name} would run {some(list(hooks))}, beside {plural(running, 'scenario')} still under way, "
                "though a retry by workload should run no hook.",
                RefusalKind.NOT_ENDED,
                remedy="Finish once they have ended.",
            )

    # Words for messages

    @property
    def place(self) -> str:
        return "by workload"

    @property
    def description(self) -> str:
        return "by workload"

    @property
    def mismatch_remedy(self) -> str:
        return "Make its patches and `scenarios` in retry.yaml agree, or close this and run `gitgen retry` again."

    @property
    def claims_about_edited_values(self) -> tuple[str, ...]:
        return ()

    def file_that_picks(self, layout: Layout) -> str:
        return layout.patches
