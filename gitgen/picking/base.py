"""A release's base as both ways of picking see it: its chart, its values and its renders."""

import logging
from collections.abc import Callable, Sized
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import msgspec

from gitgen.config.schema import ReleaseConfig
from gitgen.core import scenarios
from gitgen.core.as_built import AsBuilt
from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.model import Identity
from gitgen.core.paths import get_path
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.values import Values, merge
from gitgen.engines.protocol import Engine
from gitgen.manifests import objects, patches
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.chart import Chart
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import namespace_of
from gitgen.manifests.model import ChartSource, Document, ResolvedRelease
from gitgen.manifests.renders import Fact, Rendered
from gitgen.picking import aiming

log = logging.getLogger(__name__)
T = TypeVar("T")

LEAST_SAVED = 200  # objects or scenarios; Helm renders fewer in a moment


def is_large(result: Sized) -> bool:
    """Whether a render is slow enough to be worth saving between commands."""
    return len(result) >= LEAST_SAVED


@dataclass(frozen=True)
class BuiltBase:
    """The base, with what is needed to render it and variants of it."""

    engine: Engine
    config: ReleaseConfig
    built: BuiltOverlay
    resolved: ResolvedRelease  # from the chart that git names, which a retry gets
    as_built: AsBuilt

    @cached_property
    def deployed(self) -> ResolvedRelease:
        """The base as its engine built it, which says what the cluster holds. Without a cluster, it is git's."""
        suffix = self.as_built.version_suffix
        if self.as_built.revision is None and suffix is None:
            return self.resolved
        if suffix is None:
            suffix = self.resolved.version_suffix
        chart = self.chart_at(self.as_built.revision)
        values_with = self.resolved.helm_values_with
        values = values_with(chart) if values_with else self.resolved.helm_values
        return replace(self.resolved, chart=chart, helm_values=values, version_suffix=suffix)

    @property
    def checkout(self) -> Checkout:
        return self.built.checkout

    @cached_property
    def local_chart(self) -> Chart | None:
        """The chart, if it can be had without the network."""
        return self.checkout.local_chart(self.resolved.chart)

    @cached_property
    def spec(self) -> ScenarioSpec:
        """The configured `scenarios`, with `expand` taken from the chart unless it is set."""
        spec = self.config.scenarios
        if spec.expand is None and self.local_chart:
            return msgspec.structs.replace(spec, expand=self.local_chart.expands)
        return spec

    @cached_property
    def defaults(self) -> Values:
        """The chart's own values. A chart from elsewhere is fetched only if they can add scenarios."""
        if self.resolved.chart.is_folder:
            return {}
        if self.local_chart:
            return self.local_chart.defaults
        given = get_path(self.resolved.values, self.config.scenarios.at)
        if isinstance(given, list):
            return {}
        try:
            return self.checkout.chart(self.resolved.chart).defaults
        except Unavailable as error:
            if given is None:
                raise
            log.warning("%s; scenarios in that chart's own values are not known", error)
            return {}

    @cached_property
    def collection(self) -> Any:
        """The list or map of entries that the chart sees, if there is one."""
        return scenarios.collection_of(self.spec, self.resolved.values, self.resolved.literal(self.defaults))

    def chart_at(self, revision: str | None) -> ChartSource:
        """The base's chart, at another revision if one is given."""
        if not revision:
            return self.resolved.chart
        return replace(self.resolved.chart, revision=revision)

    def with_values(self, values: Values) -> ResolvedRelease:
        """The base as it would be with a retry's values file in the place of its own scenarios."""
        below = scenarios.without_scenarios(self.spec, self.resolved.helm_values)
        return replace(self.deployed, helm_values=merge(below, self.resolved.resolve(values)))

    def as_retry(self, values: Values, identity: Identity, chart: ChartSource) -> ResolvedRelease:
        """The base as it would be with a retry's values file, names and chart, and with its patches aimed at that."""
        fresh = replace(self.with_values(values), chart=chart, version_suffix=self.resolved.version_suffix)
        retry = self.named(fresh, identity)
        return patches.with_own(retry, aiming.aimed_patches(self.misses(retry)))

    def misses(self, retry: ResolvedRelease) -> list[aiming.Miss]:
        """The post-renderer patches that would hit a retry's objects only if it had the base's name."""
        return aiming.misses(retry, self.named(retry, self.resolved.identity), self.render)

    def named(self, resolved: ResolvedRelease, identity: Identity) -> ResolvedRelease:
        """The same release under other names. Under the base's, its chart's version has the base's suffix too."""
        if identity == self.resolved.identity:
            # The base's own patches hit by themselves, and none may be applied twice.
            resolved = replace(patches.without_aimed(resolved), version_suffix=self.deployed.version_suffix)
        return replace(resolved, identity=identity, marks=self.engine.marks(identity))

    def render(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> Rendered:
        """Render the base or a variant of it. The outline of a large base is saved between commands."""
        render = partial(self.checkout.render, resolved, outline=outline, again=again)
        if resolved is self.deployed and outline and not again:
            fact = Fact("outline", list[Document], is_worth_saving=is_large)
            return Rendered(self.saved(fact, lambda: render().objects))
        return render()

    def start_render(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> None:
        """Begin a render in the background, so that `render` need not wait as long."""
        self.checkout.local_chart(resolved.chart)  # read in this thread, so that several do not each ask git for it
        self.checkout.renders.start(partial(self.render, resolved, outline=outline, again=again))

    def saved(self, fact: Fact[T], work: Callable[[], T]) -> T:
        """Return a fact about the base as an earlier command saved it, or else work it out."""
        if self.deployed is not self.resolved:  # each command asks about both, so neither may take the other's place
            fact = replace(fact, name=f"{fact.name}-as-built")
        chart = self.checkout.chart(self.deployed.chart)
        return self.checkout.renders.saved(fact, chart, self.deployed, work)

    def workloads_among(self, rendered: list[Document]) -> list[Document]:
        """The rendered workloads that are judged: those that are not ignored, and can be tied to the release."""
        workloads = objects.workloads(rendered, self.config.known_kinds)
        workloads = [workload for workload in workloads if not self.spec.ignores(objects.workload_name(workload))]
        if self.spec.naming_label:
            return workloads
        # Only a label could tie any other to the release.
        return [workload for workload in workloads if self.engine.installs(workload)]

    def ignored_among(self, rendered: list[Document]) -> list[Document]:
        """The rendered workloads, and the objects of unknown kinds, that `scenarios.ignore` names."""
        kinds = self.config.known_kinds
        candidates = [*objects.workloads(rendered, kinds), *objects.of_unknown_kinds(rendered, kinds)]
        return [item for item in candidates if self.spec.ignores(objects.workload_name(item))]

    def workloads(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> list[Document]:
        """Render the base or a variant of it, and return its workloads."""
        return self.workloads_among(self.render(resolved, outline=outline, again=again).objects)

    def namespaces_of(self, resolved: ResolvedRelease) -> set[str]:
        """The namespaces, other than the release's own, in which the base or a retry runs scenarios."""
        workloads = self.workloads(resolved, outline=True)
        if label := self.spec.naming_label:
            workloads = [workload for workload in workloads if objects.scenario_of(workload, label)]
        named = {namespace_of(workload) for workload in workloads}
        return {namespace for namespace in named if namespace and namespace != resolved.identity.target_namespace}

    @cached_property
    def rendered_namespaces(self) -> list[str]:
        """Those of the base, saved between commands. There are none if it cannot be rendered."""
        fact = Fact("namespaces", list[str], (self.spec, self.config.known_kinds))
        try:
            return self.saved(fact, lambda: sorted(self.namespaces_of(self.deployed)))
        except UsageError as error:
            log.debug("cannot tell which namespaces %s uses: %s", self.resolved.identity.name, error)
            return []

    @cached_property
    def rendered_kinds(self) -> frozenset[str] | None:
        """The full names of the kinds of the base's objects. None if it cannot be rendered."""

        def kinds_in_render() -> list[str]:
            outline = self.render(self.deployed, outline=True)
            return sorted({kind for item in outline.objects for kind in objects.kinds_in(item)})

        try:
            return frozenset(self.saved(Fact("full-kinds", list[str]), kinds_in_render))
        except UsageError as error:
            log.debug("cannot tell which kinds %s has: %s", self.resolved.identity.name, error)
            return None
