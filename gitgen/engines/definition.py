"""What a release's file defines, and for which engine."""

from dataclasses import dataclass

import msgspec

from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import UsageError
from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL
from gitgen.core.naming import label_value, short_hash
from gitgen.core.paths import dig
from gitgen.engines.argo.engine import Argo
from gitgen.engines.flux.engine import Flux
from gitgen.engines.protocol import Engine
from gitgen.manifests import chart
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import documents_in, is_kind, name_of, search
from gitgen.manifests.model import Document
from gitgen.system.tree import Tree

ENGINES: tuple[Engine, ...] = (Flux(), Argo())
ENGINE_RESOURCES = tuple(engine.resource for engine in ENGINES)


@dataclass(frozen=True)
class Definition:
    """What the manifest's file says, before anything is built."""

    config: ReleaseConfig
    engine: Engine
    document: Document

    @property
    def is_generator(self) -> bool:
        """Whether the file holds what makes the release, so the release itself is only in the cluster."""
        return self.document.get("kind") == self.engine.generator_kind

    @property
    def name(self) -> str:
        """The release's name, before a build adds to it."""
        if self.is_generator:
            return self.config.name or ""
        return name_of(self.document)

    @property
    def digest(self) -> str:
        """A hash of the document."""
        return short_hash(msgspec.json.encode(self.document, order="sorted").decode(), 16)


def is_retry(document: Document) -> bool:
    """Whether a manifest has the label that gitgen gives to its retries."""
    return bool(dig(document, "metadata", "labels", RETRY_LABEL))


def documents_of(checkout: Checkout, config: ReleaseConfig) -> list[Document]:
    """The documents in the manifest's file. If it is a template, those of its whole chart, other than retries."""
    parent_chart = chart.around(checkout.tree, config.manifest)
    if parent_chart is not None:
        for engine in ENGINES:
            rendered = engine.templated(checkout, config, parent_chart)
            if rendered is not None:
                return [document for document in rendered if not is_retry(document)]
    return documents_in(checkout.tree, config.manifest)


def define(checkout: Checkout, config: ReleaseConfig) -> Definition:
    """Find the configured release in its file, or else the generator that makes it."""
    releases = []
    generators = []
    for document in documents_of(checkout, config):
        for engine in ENGINES:
            if is_kind(document, engine.kind, engine.group) and name_of(document):
                releases.append(Definition(config, engine, document))
            elif engine.generator_kind and is_kind(document, engine.generator_kind, engine.group):
                generators.append(Definition(config, engine, document))

    matches = [release for release in releases if config.name in (None, release.name)]
    if len(matches) == 1:
        return matches[0]
    if generators and not matches:
        return _with_a_name(generators[0])
    if not releases:
        kinds = " or ".join(engine.kind for engine in ENGINES)
        raise UsageError(f"{config.manifest} holds no {kinds}; point `manifest` at the file that defines it")
    names = ", ".join(release.name for release in releases)
    raise UsageError(f"{config.manifest} holds {names}; set `name` in gitgen.yaml to one of them")


def _with_a_name(generator: Definition) -> Definition:
    """Return the generator, if the configuration says which of its releases is meant."""
    if generator.config.name is None:
        engine = generator.engine
        raise UsageError(
            f"{generator.config.manifest} holds an {engine.generator_kind}; "
            f"set `name` in gitgen.yaml to one {engine.kind} that it makes"
        )
    return generator


def unrecorded(tree: Tree, folder: str, definition: Definition, recorded: set[str]) -> list[str]:
    """The files in an overlay that hold a retry of this release under a name that no record has."""
    engine = definition.engine
    own_label = label_value(definition.name)
    files = []
    for file, document in search(tree, engine.kind, engine.group, RETRY_OF_LABEL):
        name = name_of(document)
        is_own = dig(document, "metadata", "labels", RETRY_OF_LABEL) == own_label
        if is_own and name not in recorded and file == engine.layout(tree, folder, name).manifest:
            files.append(file)
    return files
