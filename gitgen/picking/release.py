"""A release as one checkout holds it: its base, its retries and its scenarios."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from gitgen.config.schema import ReleaseConfig
from gitgen.core.as_built import UNLIKE_THE_RENDER, AsBuilt
from gitgen.core.errors import UsageError
from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL, Identity, Sync
from gitgen.core.naming import label_value
from gitgen.core.retry_names import example_name
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.sides import Side, side_in_label
from gitgen.core.values import Values
from gitgen.engines.building import FindGenerated, base_manifest, build_overlay
from gitgen.engines.definition import Definition, define
from gitgen.engines.protocol import Engine, NoChart, Risk, Subject, Vetted
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.chart import Chart
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import is_kind, mapping, name_of
from gitgen.manifests.model import Document, Finding, Layout, ResolvedRelease
from gitgen.manifests.renders import Rendered
from gitgen.picking.base import BuiltBase
from gitgen.picking.by_values import ByValues
from gitgen.picking.by_workload import ByWorkload
from gitgen.picking.protocol import Entries, Picking
from gitgen.system.tree import Files


@dataclass(frozen=True)
class Release:
    """A configured release, built from one checkout. What needs a render or a chart is worked out when asked for."""

    definition: Definition
    built: BuiltOverlay
    base: ResolvedRelease
    known: bool = True  # False where `base` only stands in for one that git does not hold
    names_in_cluster: tuple[str, ...] = ()  # of the scenarios, where git holds those names only encrypted
    as_built: AsBuilt = field(default_factory=AsBuilt)

    @property
    def engine(self) -> Engine:
        return self.definition.engine

    @property
    def config(self) -> ReleaseConfig:
        return self.definition.config

    @property
    def name(self) -> str:
        """The name in its file, with any variables filled in."""
        if "${" not in self.definition.name:
            return self.definition.name
        return self.built.overlay.bare_name(self.base.identity.name)

    @property
    def namespace(self) -> str:
        """Where its workloads run."""
        return self.config.namespace or self.base.identity.target_namespace

    @property
    def digest(self) -> str:
        """A hash that changes when the base does in git."""
        if self.definition.is_generator:
            return self.definition.digest
        return self.built.checkout.fingerprint(self.base)

    @cached_property
    def vetted(self) -> Vetted:
        """The base's manifest as it may enter git. One that a generator makes was read from the cluster."""
        return self.engine.vet(self.built, self.definition.document, self.base.manifest)

    def unseen_in_namespace(self, others: Iterable["Release"]) -> list[str]:
        """The sources of values that no render shows, for this base and for those of the others in its namespace."""
        sources = list(self.base.unseen)
        for other in others:
            if other.namespace == self.namespace:
                sources += other.base.unseen
        return sources

    def risks(
        self, *wanted: Risk, of: ResolvedRelease | None = None, layout: Layout | None = None, sync: Sync | None = None
    ) -> list[Finding]:
        """Find the settings that lead to these risks: those of the base, unless a retry is given."""
        layout = layout or self.layout(example_name(self.config.retry_name, self.name))
        return self.engine.risks(Subject(self.built, of or self.base, layout, sync), *wanted)

    # Its scenarios

    @cached_property
    def picking(self) -> Picking:
        """The way in which its scenarios are told apart. Nothing else asks which way that is."""
        if self.config.scenarios.by == "workload":
            return ByWorkload(self.built_base)
        return ByValues(self.built_base, self.names_in_cluster)

    @property
    def spec(self) -> ScenarioSpec:
        """The configured `scenarios`, with what the chart says of them."""
        return self.built_base.spec

    @property
    def collection(self) -> Any:
        """The list or map of entries that the chart sees, if there is one."""
        return self.built_base.collection

    @property
    def entries(self) -> Entries:
        return self.picking.entries

    @property
    def owners(self) -> dict[str, str]:
        return self.picking.owners

    @property
    def idle_entries(self) -> frozenset[str]:
        return self.picking.idle_entries

    @property
    def has_encrypted_names(self) -> bool:
        return self.picking.has_encrypted_names

    # Its chart and its renders

    @cached_property
    def built_base(self) -> BuiltBase:
        return BuiltBase(self.engine, self.config, self.built, self.base, self.as_built)

    @property
    def deployed(self) -> ResolvedRelease:
        """The base as its engine built it, as far as that is known."""
        return self.built_base.deployed

    @property
    def local_chart(self) -> Chart | None:
        """The chart, if it can be had without the network."""
        return self.built_base.local_chart

    @property
    def defaults(self) -> Values:
        """The chart's own values. A chart from elsewhere is fetched only if they can add scenarios."""
        return self.built_base.defaults

    @property
    def rendered_kinds(self) -> frozenset[str] | None:
        """The kinds of the base's objects, saved between commands. None if it cannot be rendered."""
        return self.built_base.rendered_kinds

    def render(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> Rendered:
        """Render the base, a retry or a variant of either. `Renders.render` explains the options."""
        return self.built_base.render(resolved, outline=outline, again=again)

    def start_render(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> None:
        """Begin a render in the background, so that `render` need not wait as long."""
        self.built_base.start_render(resolved, outline=outline, again=again)

    def base_with(self, root: Values, entries: Entries) -> ResolvedRelease:
        """The base as it would be with these values, to see what it would render."""
        return self.built_base.with_values(self.picking.values_with(root, entries))

    def named(self, resolved: ResolvedRelease, identity: Identity) -> ResolvedRelease:
        """The base or a retry under other names."""
        return self.built_base.named(resolved, identity)

    # Its retries

    def layout(self, name: str) -> Layout:
        """Where the files of a retry of this name go."""
        return self.engine.layout(self.built.tree, self.config.folder, name)

    def retries(self) -> dict[Side, Document]:
        """The manifests of the retries and the trials' copies that the overlay builds."""
        own_label = label_value(self.name)
        manifests = {}
        for document in self.built.documents:
            labels = mapping(document, "metadata", "labels")
            side = side_in_label(str(labels.get(RETRY_LABEL)))
            is_own = labels.get(RETRY_OF_LABEL) == own_label
            if is_own and side is not None and is_kind(document, self.engine.kind, self.engine.group):
                manifests[side] = document
        return manifests

    @cached_property
    def attempts(self) -> dict[Side, ResolvedRelease]:
        """The base, as 0, and each retry and trial's copy that the overlay builds."""
        attempts: dict[Side, ResolvedRelease] = {0: self.base} if self.known else {}
        for number, manifest in self.retries().items():
            name = self.built.overlay.bare_name(name_of(manifest))
            attempts[number] = self.engine.read(self.built, manifest, self.layout(name).manifest)
        return attempts

    # The same release in other circumstances

    def after(self, files: Files, *, run_kustomize: bool) -> "Release":
        """This release once the files are committed."""
        checkout = replace(self.built.checkout, tree=self.built.tree.changed(files))
        after = load(checkout, self.config, lambda *_: self.base.manifest, run_kustomize=run_kustomize)
        return after.with_build(self.as_built)

    def with_build(self, as_built: AsBuilt) -> "Release":
        """This release with what the cluster has shown of how its engine built the base."""
        if as_built == self.as_built:
            return self
        return replace(self, base=with_unseen(self.base, as_built), as_built=as_built)

    def with_config(self, config: ReleaseConfig) -> "Release":
        """This release with other settings for its scenarios and its runs."""
        built = replace(self.built, config=config)
        base = self.engine.read(built, self.base.manifest, config.manifest)
        return Release(replace(self.definition, config=config), built, base)

    @cached_property
    def on_any_possible_branch(self) -> "Release":
        """The release as it would be if the commit were merged into a branch that nothing rules out."""
        checkout = self.built.checkout
        applier = self.built.overlay.applier
        if (applier and applier.branch) or checkout.possible_branches <= checkout.branches:
            return self
        widened = replace(checkout, branches=checkout.branches | checkout.possible_branches)
        built = replace(self.built, checkout=widened)
        try:
            base = self.engine.read(built, self.base.manifest, self.config.manifest)
        except UsageError:  # its files are not here, so it follows another branch
            return self
        return replace(self, built=built, base=base)


def with_unseen(resolved: ResolvedRelease, as_built: AsBuilt) -> ResolvedRelease:
    """A base or its retry, which has unseen values if gitgen's render of the base is not the engine's."""
    unseen = tuple(source for source in resolved.unseen if source != UNLIKE_THE_RENDER)
    if as_built.is_unlike_the_render:
        unseen += (UNLIKE_THE_RENDER,)
    return resolved if unseen == resolved.unseen else replace(resolved, unseen=unseen)


def load(checkout: Checkout, config: ReleaseConfig, find: FindGenerated, *, run_kustomize: bool = False) -> Release:
    """Build a configured release from a checkout. `find` reads it from the cluster if a generator makes it."""
    definition = define(checkout, config)
    built = build_overlay(checkout, definition, run_kustomize=run_kustomize)
    base = definition.engine.read(built, base_manifest(built, definition, find), config.manifest)
    if base.chart.is_folder and config.scenarios.by == "values":
        raise NoChart(f"{config.manifest} deploys no Helm chart; set scenarios.by to `workload` in gitgen.yaml")
    return Release(definition, built, base)
