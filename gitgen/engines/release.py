"""From a release's configuration and a checkout to the base, its values and its scenarios."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import msgspec

from gitgen.config.schema import ReleaseConfig
from gitgen.core import scenarios
from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL, Identity, Sync
from gitgen.core.naming import label_value
from gitgen.core.paths import dig, get_path
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.text import some
from gitgen.core.values import Values, merge
from gitgen.engines.definition import Definition, define
from gitgen.engines.ownership import ByScenario, Ownership
from gitgen.engines.protocol import Engine, NoChart, Risk, Subject, Vetted
from gitgen.manifests import charts, objects, overlay
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import is_kind, mapping, name_of, namespace_of, search
from gitgen.manifests.model import Checkout, Document, Finding, Layout, ResolvedRelease
from gitgen.manifests.rendering import Renderer, fingerprint
from gitgen.manifests.saved_renders import SavedRender
from gitgen.system.tree import Files, Tree, is_under

log = logging.getLogger(__name__)
FindApplication = Callable[[str, str], Document | None]


def build_overlay(checkout: Checkout, definition: Definition, *, run_kustomize: bool = False) -> BuiltOverlay:
    config, engine = definition.config, definition.engine
    appliers = cache(partial(engine.appliers, checkout))
    place = overlay.locate(checkout.tree, config.folder, config.manifest, appliers, engine.builds_plain_folders)
    chart = charts.around(checkout.tree, config.manifest)
    folder = chart if chart is not None and is_under(place.folder, chart) else place.folder
    documents = engine.templated(checkout, config, folder) if chart is not None or definition.is_generator else None
    if documents is None:
        documents = overlay.build(checkout.tree, place, run_kustomize=run_kustomize)
    return BuiltOverlay(checkout, config, place, documents)


@dataclass(frozen=True)
class Release:
    definition: Definition
    built: BuiltOverlay
    base: ResolvedRelease
    known: bool = True  # False where `base` only stands in for one that git does not hold
    names_in_cluster: tuple[str, ...] = ()  # of the scenarios, where git holds those names only encrypted

    @property
    def engine(self) -> Engine:
        return self.definition.engine

    @property
    def config(self) -> ReleaseConfig:
        return self.definition.config

    @property
    def name(self) -> str:
        if "${" not in self.definition.name:
            return self.definition.name
        return self.built.overlay.bare_name(self.base.identity.name)

    @property
    def namespace(self) -> str:
        return self.config.namespace or self.base.identity.target_namespace

    @cached_property
    def vetted(self) -> Vetted:
        """The base's manifest as it may enter git. One that a generator makes was read from the cluster."""
        return self.engine.vet(self.built, self.definition.document, self.base.manifest)

    @cached_property
    def local_chart(self) -> charts.Chart | None:
        return charts.local_chart(self.built.checkout, self.base.chart)

    @cached_property
    def defaults(self) -> Values:
        """The chart's own values. A chart from elsewhere is fetched only if they can add scenarios."""
        given = get_path(self.base.values, self.config.scenarios.at)
        if self.base.chart.is_folder:
            return {}
        if self.local_chart or isinstance(given, list):
            return self.local_chart.defaults if self.local_chart else {}
        try:
            return charts.get(self.built.checkout, self.base.chart).defaults
        except Unavailable as error:
            if given is None:
                raise
            log.warning("%s; scenarios in that chart's own values are not known", error)
            return {}

    @cached_property
    def spec(self) -> ScenarioSpec:
        spec = self.config.scenarios
        if spec.expand is None and self.local_chart:
            return msgspec.structs.replace(spec, expand=self.local_chart.expands)
        return spec

    @cached_property
    def collection(self) -> Any:
        return scenarios.collection_of(self.spec, self.base.values, self.base.literal(self.defaults))

    @cached_property
    def entries(self) -> dict[str, Any]:
        """By name: each entry of the values, or by workload each manifest."""
        if self.has_encrypted_names:
            return self._entries_by_the_cluster()
        if not self.spec.by_workload:
            return self.entries_in(self.collection, self.config.manifest)
        found = self._rendered(whole=True)
        if clashes := [name for name, items in found.items() if len(items) > 1 or objects.pod_group(items[0])]:
            raise UsageError(
                f"{self.config.manifest}: {some(clashes)} is in a pod group or shares its name, so it cannot be "
                "retried alone. Pick by values: see docs/picking.md."
            )
        return {name: items[0] for name, items in found.items()}

    @cached_property
    def has_encrypted_names(self) -> bool:
        """Whether git holds the names of the scenarios only encrypted, so that they must come from the cluster."""
        if self.spec.by_workload or not (self.base.ciphertext_in or self.base.has_encrypted_source):
            return False
        if not self.collection:
            return True
        return isinstance(self.collection, list) and is_encrypted([dig(e, self.spec.key) or e for e in self.collection])

    def _entries_by_the_cluster(self) -> dict[str, Any]:
        """An entry for each name that the cluster shows. Those that it does not show are numbered, and so missing."""
        lacking = len(self.collection or ()) - len(self.names_in_cluster)
        unnamed = [f"encrypted-{number + 1}" for number in range(lacking)]
        return {name: {self.spec.key: name} for name in (*self.names_in_cluster, *unnamed)}

    def _rendered(self, *, whole: bool) -> ByScenario:
        settings = self.engine.kind, self.spec, self.config.known_kinds, whole
        saved = SavedRender.of(self.built.checkout, self.base, settings)
        if found := saved and saved.load():
            return found
        with Renderer() as renderer:
            ownership = Ownership(self, renderer)
            found = ownership.of(self.base, whole=whole)
            if not self.spec.naming_label:
                ownership.check_names_are_steady()
        if saved:
            saved.save(found)
        return found

    @cached_property
    def owners(self) -> dict[str, str]:
        """The scenario of each workload that the base renders, by its name. It is "" for one of no scenario."""
        if self.spec.by_workload:
            return {name: name for name in self.entries}
        return {
            objects.workload_name(item): name for name, items in self._rendered(whole=False).items() for item in items
        }

    @cached_property
    def idle_entries(self) -> frozenset[str]:
        """Those that surely make no workload. If a render leaves a doubt, an entry stays a scenario."""
        try:
            made, label = set(self.owners.values()), self.spec.naming_label
            with Renderer() as renderer:
                rendered = renderer.start(self.built.checkout, self.base).result().objects
        except UsageError as error:
            log.debug("cannot tell which entries make workloads: %s", error)
            return frozenset()
        unknown = [item for item in rendered if objects.is_custom(item) and item["kind"] not in self.config.known_kinds]
        doubtful = {objects.scenario_of(item, label) for item in unknown} if label else set()
        may_be_workloads = not label and any(any(objects.pod_templates(item)) for item in unknown)
        if not made or "" in made or may_be_workloads or self.base.unseen:
            return frozenset()
        return frozenset(self.entries.keys() - made - doubtful)

    def may_render_any(self, items: list[Document], release_name: str) -> bool:
        """False only if each name holds a word, such as "retry", that is in neither the base's chart nor its values."""
        word = max(re.findall("[a-z]*", release_name.removeprefix(self.base.identity.release_name)), key=len)
        if self.base.unseen or not (word and self.local_chart):
            return True
        named = all(word in name_of(item) and word in objects.workload_name(item) for item in items)
        given = self.base.identity, self.base.helm_values, self.base.post_renderers, self.base.folder_options
        return not named or word in repr(given).lower() or self.local_chart.may_hold(word)

    def entries_in(self, collection: Any, file: str) -> dict[str, Any]:
        try:
            return scenarios.entries(self.spec, collection, lambda name: str(self.base.resolve(name)))
        except UsageError as error:
            unseen = (
                f" gitgen cannot read {', '.join(self.base.unseen)}." if self.base.unseen and not collection else ""
            )
            raise UsageError(f"{file}: {error}{unseen}") from None

    @property
    def digest(self) -> str:
        """Changes when the base does in git."""
        if self.definition.is_generator:
            return self.definition.digest
        return fingerprint(self.built.checkout, self.base)

    def unseen_in_namespace(self, others: Iterable["Release"]) -> list[str]:
        """The sources of values that no render shows, for this base and for those of the others in its namespace."""
        neighbours = [other for other in others if other.namespace == self.namespace]
        return [source for each in (self, *neighbours) for source in each.base.unseen]

    def layout(self, name: str) -> Layout:
        return self.engine.layout(self.built.tree, self.config.folder, name)

    def base_with(self, root: Values, entries: Values) -> ResolvedRelease:
        """The base as it would be with these values, for a trial render."""
        values = scenarios.with_scenarios(self.spec, root, entries, self.collection, self.defaults)
        below = scenarios.without_scenarios(self.spec, self.base.helm_values)
        return replace(self.base, helm_values=merge(below, self.base.resolve(values)))

    def named(self, resolved: ResolvedRelease, identity: Identity) -> ResolvedRelease:
        return replace(resolved, identity=identity, marks=self.engine.marks(identity))

    def after(self, files: Files, *, run_kustomize: bool) -> "Release":
        """This release once the files are committed."""
        checkout = replace(self.built.checkout, tree=self.built.tree.changed(files))
        return load(checkout, self.config, lambda *_: self.base.manifest, run_kustomize=run_kustomize)

    @cached_property
    def on_any_possible_branch(self) -> "Release":
        """The release as it would be if the commit were merged into a branch that nothing rules out."""
        checkout, applier = self.built.checkout, self.built.overlay.applier
        if (applier and applier.branch) or checkout.possible_branches <= checkout.branches:
            return self
        built = replace(self.built, checkout=replace(checkout, branches=checkout.branches | checkout.possible_branches))
        try:
            return replace(self, built=built, base=self.engine.read(built, self.base.manifest, self.config.manifest))
        except UsageError:  # its files are not here, so it follows another branch
            return self

    def retries(self) -> dict[int, Document]:
        """The manifests of the retries that the overlay builds, by number."""
        found = {}
        for document in self.built.documents:
            labels = mapping(document, "metadata", "labels")
            number = str(labels.get(RETRY_LABEL))
            ours = labels.get(RETRY_OF_LABEL) == label_value(self.name) and number.isdecimal()
            if ours and is_kind(document, self.engine.kind, self.engine.group):
                found[int(number)] = document
        return found

    @cached_property
    def attempts(self) -> dict[int, ResolvedRelease]:
        """The base, as 0, and each retry that the overlay builds."""
        bare_name = self.built.overlay.bare_name
        retries = {
            number: self.engine.read(self.built, document, self.layout(bare_name(name_of(document))).manifest)
            for number, document in self.retries().items()
        }
        return {0: self.base, **retries} if self.known else retries

    def risks(
        self, *wanted: Risk, of: ResolvedRelease | None = None, layout: Layout | None = None, sync: Sync | None = None
    ) -> list[Finding]:
        """Those of the base, unless a retry is given."""
        subject = Subject(self.built, of or self.base, layout or self.layout(f"{self.name}-retry1"), sync)
        return self.engine.risks(subject, *wanted)


def unrecorded(tree: Tree, folder: str, definition: Definition, recorded: set[str]) -> list[str]:
    """The files in an overlay that hold a retry of this release under a name that no record has."""
    engine = definition.engine
    return [
        file
        for file, document in search(tree, engine.kind, engine.group, RETRY_OF_LABEL)
        if dig(document, "metadata", "labels", RETRY_OF_LABEL) == label_value(definition.name)
        and file == engine.layout(tree, folder, name_of(document)).manifest
        and name_of(document) not in recorded
    ]


def _built_base(built: BuiltOverlay, definition: Definition) -> Document:
    place, engine, file = built.overlay, definition.engine, built.config.manifest
    candidates = [
        d
        for d in built.documents
        if is_kind(d, engine.kind, engine.group) and not dig(d, "metadata", "labels", RETRY_LABEL)
    ]
    found = [d for d in candidates if name_of(d) == place.built_name(definition.name)]
    # A folder below the overlay may add a prefix of its own.
    found = found or [
        d
        for d in candidates
        if name_of(d).endswith(f"-{definition.name}{place.suffix}")
        or name_of(d).startswith(f"{place.prefix}{definition.name}-")
    ]
    if len(found) > 1:
        found = [d for d in found if namespace_of(d) == (namespace_of(definition.document) or built.config.namespace)]
    if len(found) != 1:
        raise UsageError(
            f'building {place.root or "."} does not give exactly one {engine.kind} "{definition.name}" from {file}. '
            "Set `overlay` in gitgen.yaml to the folder that is applied, and check that it includes that file."
        )
    return found[0]


def load(checkout: Checkout, config: ReleaseConfig, find: FindApplication, *, run_kustomize: bool = False) -> Release:
    definition = define(checkout, config)
    built = build_overlay(checkout, definition, run_kustomize=run_kustomize)
    if not definition.is_generator:
        manifest = _built_base(built, definition)
    elif generated := find(namespace_of(definition.document) or "argocd", definition.name):
        manifest = generated
    else:
        raise UsageError(
            f'the Application "{definition.name}" is not in the cluster or the snapshot. An ApplicationSet makes it, '
            "so gitgen has to read it there; check `name` in gitgen.yaml."
        )
    base = definition.engine.read(built, manifest, config.manifest)
    if base.chart.is_folder and not config.scenarios.by_workload:
        raise NoChart(f"{config.manifest} deploys no Helm chart; set scenarios.by to `workload` in gitgen.yaml")
    return Release(definition, built, base)
