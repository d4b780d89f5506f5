"""Building the overlay that a release is in, and finding its base in the result."""

from collections.abc import Callable
from functools import cache, partial

from gitgen.core.errors import UsageError
from gitgen.engines.definition import Definition, is_retry
from gitgen.manifests import chart, overlay
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import is_kind, name_of, namespace_of
from gitgen.manifests.model import Document
from gitgen.system.tree import is_under

# Reads a release that a generator makes from the cluster, by namespace and name.
FindGenerated = Callable[[str, str], Document | None]


def build_overlay(checkout: Checkout, definition: Definition, *, run_kustomize: bool = False) -> BuiltOverlay:
    """Build the manifests that the engine applies from the release's overlay."""
    config = definition.config
    engine = definition.engine
    appliers = cache(partial(engine.appliers, checkout))
    place = overlay.locate(checkout.tree, config.folder, config.manifest, appliers, engine.builds_plain_folders)

    documents = None
    parent_chart = chart.around(checkout.tree, config.manifest)
    if parent_chart is not None and is_under(place.folder, parent_chart):
        documents = engine.templated(checkout, config, parent_chart)
    elif parent_chart is not None or definition.is_generator:
        documents = engine.templated(checkout, config, place.folder)
    if documents is None:
        documents = overlay.build(checkout.tree, place, run_kustomize=run_kustomize, build=checkout.renders.kustomize)
    return BuiltOverlay(checkout, config, place, documents)


def base_manifest(built: BuiltOverlay, definition: Definition, find: FindGenerated) -> Document:
    """The base's manifest as the cluster gets it: from the build, or from the cluster if a generator makes it."""
    if not definition.is_generator:
        return _built_manifest(built, definition)
    engine = definition.engine
    generated = find(namespace_of(definition.document) or engine.home_namespace, definition.name)
    if not generated:
        raise UsageError(
            f'the {engine.kind} "{definition.name}" is not in the cluster or the snapshot. '
            f"An {engine.generator_kind} makes it, so gitgen has to read it there; check `name` in gitgen.yaml."
        )
    return generated


def _built_manifest(built: BuiltOverlay, definition: Definition) -> Document:
    engine = definition.engine
    releases = [document for document in built.documents if is_kind(document, engine.kind, engine.group)]
    bases = [document for document in releases if not is_retry(document)]
    matches = _named(bases, definition.name, built.overlay)
    if len(matches) > 1:
        namespace = namespace_of(definition.document) or built.config.namespace
        matches = [document for document in matches if namespace_of(document) == namespace]
    if len(matches) != 1:
        raise UsageError(
            f'building {built.overlay.root or "."} does not give exactly one {engine.kind} "{definition.name}" '
            f"from {built.config.manifest}. "
            "Set `overlay` in gitgen.yaml to the folder that is applied, and check that it includes that file."
        )
    return matches[0]


def _named(documents: list[Document], name: str, place: overlay.Overlay) -> list[Document]:
    """The built manifests whose name can be this one, with the prefixes and suffixes that the build adds."""
    exact = [document for document in documents if name_of(document) == place.built_name(name)]
    if exact:
        return exact
    # A folder below the overlay may add a prefix or a suffix of its own.
    start = f"{place.prefix}{name}-"
    end = f"-{name}{place.suffix}"
    return [
        document for document in documents if name_of(document).startswith(start) or name_of(document).endswith(end)
    ]
