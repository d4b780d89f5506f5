"""The retry that is being checked, and what the checks share about it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from gitgen.checks.check import NotChecked
from gitgen.core.differences import Origin
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity, Observation
from gitgen.core.paths import drop_path, get_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.text import some
from gitgen.core.values import Values, differences
from gitgen.engines.ownership import ByScenario, Ownership
from gitgen.engines.release import Release
from gitgen.manifests import objects
from gitgen.manifests.collisions import RenderedRelease
from gitgen.manifests.model import ChartSource, Document, Layout, ResolvedRelease
from gitgen.manifests.rendering import Rendered, Renderer
from gitgen.workspace.releases import Others

log = logging.getLogger(__name__)
SPARE_RETRIES = (
    'If a patch targets every release, spare retries with `labelSelector: "!gitgen/retry"` in its target, '
    "once no earlier retry that it has changed still runs."
)


@dataclass(frozen=True)
class Declared:
    """What a retry's record says that it is."""

    name: str
    attempt: int
    identity: Identity
    scenarios: frozenset[str]
    supporting: frozenset[str] = frozenset()
    workloads: Mapping[str, str] | None = None  # once a record holds them
    values_edited: bool = False

    def mismatch(self, found: set[str]) -> str:
        sides = (("it also has", found - self.scenarios), ("it lacks", self.scenarios - found))
        return "; ".join(f"{what} {some(sorted(names))}" for what, names in sides if names)


@dataclass(frozen=True)
class Stage:
    """The retry's values and chart once one more source of changes has been applied."""

    source: Origin | None  # None for the base's own
    values: Values
    entries: Mapping[str, Any]
    chart: ChartSource | None = None  # None for the retry's


@dataclass(frozen=True)
class Failed:
    """The attempt that a scenario's retry follows."""

    identity: Identity
    revision: str | None
    is_newest: bool  # no retry was made since, of any scenario
    out_of_memory: bool
    specs: Sequence[Document]  # empty where they cannot be had


@dataclass(frozen=True, kw_only=True)
class Candidate:
    declared: Declared
    before: Release  # without the retry
    after: Release  # with it
    others: Others
    seen: Observation | None  # None without a cluster
    renderer: Renderer | None  # None with --no-render
    failed: Mapping[str, Failed] = field(default_factory=dict)  # by scenario
    stages: Sequence[Stage] = ()  # the last is the retry itself
    live_releases: Mapping[str, Document] = field(default_factory=dict)
    is_built: bool = True  # False where the overlay needs kustomize, and there is none
    trial: ResolvedRelease | None = None  # the retry, where it has no files
    chart: ChartSource | None = None  # what it is rendered from, if that is not the base's chart

    @property
    def layout(self) -> Layout:
        return self.after.layout(self.declared.name)

    @property
    def values_file(self) -> str:
        return f"{self.layout.folder}/{VALUES_NAME}"

    @cached_property
    def document(self) -> Document | None:
        if not self.is_built:
            raise NotChecked("building the overlay needs kustomize or kubectl")
        return self.after.retries().get(self.declared.attempt)

    @cached_property
    def retry(self) -> ResolvedRelease:
        if self.trial:
            return self.trial
        if self.document is None:
            raise NotChecked("the overlay does not build the retry")
        return self.after.engine.read(self.after.built, self.document, self.layout.manifest)

    def need_renderer(self) -> Renderer:
        if self.renderer is None:
            raise NotChecked("--no-render was given")
        return self.renderer

    @cached_property
    def rendered(self) -> Rendered:
        return self.need_renderer().start(self.after.built.checkout, self.retry, whole=True).result()

    @property
    def ownership(self) -> Ownership:
        return Ownership(self.after, self.need_renderer())

    @cached_property
    def by_scenario(self) -> ByScenario:
        return self.ownership.of(self.retry)

    @cached_property
    def unpatched(self) -> ResolvedRelease:
        """The retry as Helm renders it, before a retry by workload picks from that."""
        if not self.after.spec.by_workload:
            return self.retry
        resolved = self.before.base_with(self.stages[-1].values, {})
        return self.before.named(replace(resolved, chart=self.chart or resolved.chart), self.retry.identity)

    def variant(self, stage: Stage, identity: Identity | None = None) -> ResolvedRelease:
        """The retry as it would be with another values file, chart or name."""
        retry, base = self.unpatched, self.before.base.helm_values
        changed = retry.helm_values
        for path, _, value in differences(self.stages[-1].values, stage.values):
            in_scenarios = path[: len(self.after.spec.at)] == self.after.spec.at
            value = get_path(base, path) if value is None and not in_scenarios else retry.resolve(value)
            changed = drop_path(changed, path) if value is None else set_path(changed, path, value)
        other = replace(retry, helm_values=changed, chart=stage.chart or retry.chart)
        return self.after.named(other, identity) if identity else other

    def workloads_at(self, stage: Stage, identity: Identity | None = None) -> ByScenario:
        return self.ownership.with_entries(self.variant(stage, identity), stage.entries)

    def need_all_rendered(self) -> None:
        unrendered = [name for name, other in self.other_releases.items() if other is None]
        if unseen := [*unrendered, *self.others.unreadable_here, *([] if self.before.known else [self.before.name])]:
            raise NotChecked(f"{some(unseen)} could not be rendered from git")

    @cached_property
    def workloads(self) -> list[Document]:
        return objects.workloads(self.rendered.objects, self.after.config.known_kinds)

    @cached_property
    def other_releases(self) -> dict[str, RenderedRelease | None]:
        """By name, the other releases that the retry could touch. None for one that cannot be rendered."""
        namespace, mine = self.retry.identity.target_namespace, self.rendered.objects
        # The base is by far the largest, and most retries can be told from it by their names alone.
        apart = not (
            any(objects.selector_of(item) is not None for item in mine)
            or self.before.may_render_any(mine, self.retry.identity.release_name)
        )
        started = [
            (release, resolved.identity, self.need_renderer().start(release.built.checkout, resolved))
            for release in (self.before, *self.others.same_environment)
            for resolved in release.attempts.values()
            if resolved.identity.target_namespace == namespace and not (apart and resolved is self.before.base)
        ]
        found: dict[str, RenderedRelease | None] = {}
        for release, identity, render in started:
            name = identity.name if identity.name not in found else f"{identity.namespace}/{identity.name}"
            try:
                found[name] = RenderedRelease(identity.release_name, namespace, render.result().objects)
            except UsageError as error:
                if release is self.before:
                    raise
                log.warning("%s", error)
                found[name] = None
        return found
