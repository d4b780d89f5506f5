"""The retry that is being checked, and what the checks share about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from gitgen.checks.neighbours import Neighbours, render_neighbours
from gitgen.checks.results import NotChecked
from gitgen.cluster.source import ClusterObjects
from gitgen.core.differences import Field, Origin
from gitgen.core.model import Identity, Observation
from gitgen.core.paths import Path, get_path, is_within, restore_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.sides import Copy, Side
from gitgen.core.text import some
from gitgen.core.values import Values, differences
from gitgen.manifests import objects
from gitgen.manifests.model import ChartSource, Document, Layout, ResolvedRelease
from gitgen.manifests.node_preference import avoiding
from gitgen.manifests.renders import Rendered
from gitgen.picking.protocol import AvoidedNodes, ByScenario
from gitgen.picking.release import Release, with_unseen
from gitgen.workspace.releases import Others

SPARE_RETRIES = (
    'If a patch targets every release, spare retries with `labelSelector: "!gitgen/retry"` in its target, '
    "once no earlier retry that it has changed still runs."
)


@dataclass(frozen=True)
class Declared:
    """What a retry's record says that it is."""

    name: str
    attempt: Side
    identity: Identity
    scenarios: frozenset[str]
    supporting: frozenset[str] = frozenset()  # entries that make no workload, and that the scenarios need
    workloads: Mapping[str, str] | None = None  # the scenario of each, once a record holds them
    values_edited: bool = False
    is_pinned: bool = False

    def mismatch(self, scenarios: frozenset[str]) -> str:
        """Say how these scenarios differ from the declared ones."""
        parts = []
        if extra := scenarios - self.scenarios:
            parts.append(f"it also has {some(sorted(extra))}")
        if lacking := self.scenarios - scenarios:
            parts.append(f"it lacks {some(sorted(lacking))}")
        return "; ".join(parts)


@dataclass(frozen=True)
class Stage:
    """The retry's values and chart once one more source of changes has been applied."""

    source: Origin | None  # None for the base's own
    values: Values
    entries: Mapping[str, Any]
    chart: ChartSource | None = None  # None for the retry's
    avoided_nodes: AvoidedNodes = field(default_factory=dict)


@dataclass(frozen=True)
class Failed:
    """The attempt that a scenario's retry follows."""

    identity: Identity
    revision: str | None
    is_newest: bool  # no retry was made since, of any scenario
    out_of_memory: bool
    specs: Sequence[Document]  # of its live workloads; empty where they cannot be had
    misrendered: Sequence[Field] = ()  # where gitgen's render of the base's workloads is not the engine's


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A retry that is being checked.

    Whatever needs a render, a build or a cluster that is not to be had raises `NotChecked`. So a check can simply ask
    for what it needs, and never passes for having seen nothing.
    """

    declared: Declared
    before: Release  # without the retry
    after: Release  # with it
    others: Others
    observation: Observation | None  # None without a cluster
    render: bool  # False with --no-render
    failed: Mapping[str, Failed] = field(default_factory=dict)  # by scenario
    stages: Sequence[Stage] = ()  # the last is the retry itself
    live_releases: Mapping[str, Document] = field(default_factory=dict)  # by name
    is_built: bool = True  # False where the overlay needs kustomize, and there is none
    sample: ResolvedRelease | None = None  # the retry, if it is a sample and so has no files
    chart: ChartSource | None = None  # what it is rendered from, if that is not the base's chart
    read_priorities: Callable[[], ClusterObjects] | None = None  # None without a cluster

    @property
    def is_trial(self) -> bool:
        """Whether it is a trial's copy, and no retry."""
        return isinstance(self.declared.attempt, Copy)

    def need_render(self) -> None:
        if not self.render:
            raise NotChecked("--no-render was given")

    def need_build(self) -> None:
        if not self.is_built:
            raise NotChecked("building the overlay needs kustomize or kubectl")

    def need_cluster(self) -> Observation:
        if self.observation is None:
            raise NotChecked("there is no cluster to compare with")
        return self.observation

    @property
    def layout(self) -> Layout:
        return self.after.layout(self.declared.name)

    @property
    def values_file(self) -> str:
        return f"{self.layout.folder}/{VALUES_NAME}"

    @cached_property
    def document(self) -> Document | None:
        """The retry's HelmRelease or Application as the overlay builds it, if it does."""
        self.need_build()
        return self.after.retries().get(self.declared.attempt)

    @cached_property
    def retry(self) -> ResolvedRelease:
        """The retry as its engine would see it."""
        if self.sample:
            return self.sample
        if self.document is None:
            raise NotChecked("the overlay does not build the retry")
        retry = self.after.engine.read(self.after.built, self.document, self.layout.manifest)
        return with_unseen(retry, self.after.as_built)

    @cached_property
    def rendered(self) -> Rendered:
        self.need_render()
        return self.after.render(self.retry)

    @cached_property
    def workloads(self) -> list[Document]:
        return objects.workloads(self.rendered.objects, self.after.config.known_kinds)

    @cached_property
    def by_scenario(self) -> ByScenario:
        self.need_render()
        return self.after.picking.workloads_of(self.retry)

    @cached_property
    def neighbours(self) -> Neighbours:
        self.need_render()
        return render_neighbours(self.before, self.others, self.retry.identity.target_namespace)

    @cached_property
    def unpatched(self) -> ResolvedRelease:
        """The retry as Helm renders it, before a retry by workload picks from that."""
        return self.before.picking.unpatched(self.retry, self.stages[-1].values, self.chart)

    def variant(self, stage: Stage, identity: Identity | None = None) -> ResolvedRelease:
        """The retry as it would be with another values file, chart or name."""
        values = self.unpatched.helm_values
        for change in differences(self.stages[-1].values, stage.values):
            value = self._given_to_helm(change.path, change.new)
            values = (
                restore_path(values, stage.values, change.path)
                if value is None
                else set_path(values, change.path, value)
            )
        variant = replace(self.unpatched, helm_values=values, chart=stage.chart or self.unpatched.chart)
        return self.after.named(variant, identity) if identity else variant

    def _given_to_helm(self, path: Path, written: Any) -> Any:
        """What Helm gets where the values file has this. Outside the scenarios, the base's value fills a gap."""
        if written is None and not self.is_in_scenarios(path):
            return get_path(self.before.base.helm_values, path)
        return self.unpatched.resolve(written)

    def is_in_scenarios(self, path: Path) -> bool:
        """Whether a path of the values leads into the collection of scenarios."""
        collection = self.after.spec.at
        return is_within(path, collection)

    def workloads_at(self, stage: Stage, identity: Identity | None = None, *, again: bool = False) -> ByScenario:
        """The workloads of a `variant`."""
        self.need_render()
        rendered = self.after.picking.workloads_with(self.variant(stage, identity), stage.entries, again=again)
        patched = dict(rendered)
        for name, nodes in stage.avoided_nodes.items():
            patched[name] = [avoiding(workload, nodes) for workload in rendered.get(name, ())]
        return patched
