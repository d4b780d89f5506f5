"""From a release's configuration and a checkout to the base, its values and its scenarios."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import msgspec

from gitgen.config.schema import ReleaseConfig
from gitgen.core import scenarios
from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL
from gitgen.core.naming import label_value, short_hash
from gitgen.core.paths import dig, get_path
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.values import Values
from gitgen.delivery import charts, overlay
from gitgen.delivery.argo.engine import Argo
from gitgen.delivery.flux.engine import Flux
from gitgen.delivery.manifests import documents_in, is_kind, mapping, name_of, namespace_of, search
from gitgen.delivery.model import Checkout, Deployment, Document, Layout
from gitgen.delivery.rendering import fingerprint
from gitgen.delivery.site import Engine, Site
from gitgen.system.tree import Files, Tree

log = logging.getLogger(__name__)
ENGINES: tuple[Engine, ...] = (Flux(), Argo())
FindApplication = Callable[[str, str], Document | None]


def is_generator(document: Document) -> bool:
    return is_kind(document, "ApplicationSet", Argo.group)


@dataclass(frozen=True)
class Definition:
    """What the manifest's file says, before anything is built."""

    config: ReleaseConfig
    engine: Engine
    document: Document

    @property
    def name(self) -> str:
        return (self.config.name or "") if is_generator(self.document) else name_of(self.document)


def define(checkout: Checkout, config: ReleaseConfig) -> Definition:
    file = config.manifest
    documents = documents_in(checkout.tree, file)
    found = [Definition(config, e, d) for d in documents for e in ENGINES if is_kind(d, e.kind, e.group) and name_of(d)]
    named = [definition for definition in found if config.name in (None, definition.name)]
    generators = [document for document in documents if is_generator(document)]
    if len(named) == 1:
        return named[0]
    if generators and not named:
        if config.name is None:
            raise UsageError(
                f"{file} holds an ApplicationSet; set `name` in gitgen.yaml to one Application that it makes"
            )
        return Definition(config, ENGINES[1], generators[0])
    names = ", ".join(definition.name for definition in found)
    if not found:
        raise UsageError(f"{file} holds no HelmRelease or Application; point `manifest` at the file that defines it")
    raise UsageError(f"{file} holds {names}; set `name` in gitgen.yaml to one of them")


def build_site(checkout: Checkout, definition: Definition, *, for_real: bool = False) -> Site:
    config, engine = definition.config, definition.engine
    appliers = cache(partial(engine.appliers, checkout))
    place = overlay.locate(checkout.tree, config.folder, config.manifest, appliers, isinstance(engine, Flux))
    return Site(checkout, config, place, overlay.build(checkout.tree, place, for_real=for_real))


@dataclass(frozen=True)
class Release:
    definition: Definition
    site: Site
    base: Deployment
    known: bool = True  # False where `base` only stands in for one that git does not hold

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
        return self.site.overlay.bare_name(self.base.identity.name)

    @property
    def namespace(self) -> str:
        return self.config.namespace or self.base.identity.target_namespace

    @cached_property
    def chart_at_hand(self) -> charts.Chart | None:
        return charts.at_hand(self.site.checkout, self.base.chart)

    @cached_property
    def defaults(self) -> Values:
        """The chart's own values. A chart from elsewhere is fetched only if they can add scenarios."""
        given = get_path(self.base.values, self.config.scenarios.at)
        if self.chart_at_hand or isinstance(given, list):
            return self.chart_at_hand.defaults if self.chart_at_hand else {}
        try:
            return charts.get(self.site.checkout, self.base.chart).defaults
        except Unavailable as error:
            if given is None:
                raise
            log.warning("%s; scenarios in that chart's own values are not known", error)
            return {}

    @cached_property
    def spec(self) -> ScenarioSpec:
        spec = self.config.scenarios
        if spec.expand is None and self.chart_at_hand:
            return msgspec.structs.replace(spec, expand=self.chart_at_hand.expands)
        return spec

    @cached_property
    def collection(self) -> Any:
        return scenarios.collection_of(self.spec, self.base.values, self.base.literal(self.defaults))

    @cached_property
    def entries(self) -> dict[str, Any]:
        return self.entries_in(self.collection, self.config.manifest)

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
        if is_generator(self.definition.document):
            return generator_digest(self.definition)
        return fingerprint(self.site.checkout, self.base)

    def layout(self, name: str) -> Layout:
        return self.engine.layout(self.config.folder, name)

    def after(self, files: Files, *, for_real: bool) -> "Release":
        """This release once the files are committed."""
        checkout = replace(self.site.checkout, tree=self.site.tree.changed(files))
        return load(checkout, self.config, lambda *_: self.base.manifest, for_real=for_real)

    def retries(self) -> dict[int, Document]:
        return built_retries(self.site, self.engine, self.name)


def generator_digest(definition: Definition) -> str:
    return short_hash(msgspec.json.encode(definition.document, order="sorted").decode(), 16)


def built_retries(site: Site, engine: Engine, release: str) -> dict[int, Document]:
    found = {}
    for document in site.built:
        labels = mapping(document, "metadata", "labels")
        number = str(labels.get(RETRY_LABEL))
        if (
            is_kind(document, engine.kind, engine.group)
            and labels.get(RETRY_OF_LABEL) == label_value(release)
            and number.isdecimal()
        ):
            found[int(number)] = document
    return found


def unrecorded(tree: Tree, folder: str, definition: Definition, recorded: set[str]) -> list[str]:
    """The files in an overlay that hold a retry of this release under a name that no record has."""
    engine = definition.engine
    return [
        file
        for file, document in search(tree, engine.kind, engine.group, RETRY_OF_LABEL)
        if dig(document, "metadata", "labels", RETRY_OF_LABEL) == label_value(definition.name)
        and file == engine.layout(folder, name_of(document)).manifest
        and name_of(document) not in recorded
    ]


def _built_base(site: Site, definition: Definition) -> Document:
    place, engine, file = site.overlay, definition.engine, site.config.manifest
    candidates = [
        d for d in site.built if is_kind(d, engine.kind, engine.group) and not dig(d, "metadata", "labels", RETRY_LABEL)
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
        found = [d for d in found if namespace_of(d) == (namespace_of(definition.document) or site.config.namespace)]
    if len(found) != 1:
        raise UsageError(
            f'building {place.root or "."} does not give exactly one {engine.kind} "{definition.name}" from {file}. '
            "Set `overlay` in gitgen.yaml to the folder that is applied, and check that it includes that file."
        )
    return found[0]


def load(checkout: Checkout, config: ReleaseConfig, find: FindApplication, *, for_real: bool = False) -> Release:
    definition = define(checkout, config)
    site = build_site(checkout, definition, for_real=for_real)
    if not is_generator(definition.document):
        manifest = _built_base(site, definition)
    elif generated := find(namespace_of(definition.document) or "argocd", definition.name):
        manifest = generated
    else:
        raise UsageError(
            f'the Application "{definition.name}" is not in the cluster or the snapshot. An ApplicationSet makes it, '
            "so gitgen has to read it there; check `name` in gitgen.yaml."
        )
    return Release(definition, site, definition.engine.read(site, manifest, config.manifest))
