"""The releases in a repository that `init` could look after."""

import logging
import posixpath
from collections.abc import Callable, Iterator

from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import GitgenError
from gitgen.core.model import RETRY_LABEL
from gitgen.core.paths import dig
from gitgen.discovery.linked_manifests import each_once
from gitgen.discovery.parent_charts import releases_in_charts
from gitgen.engines.definition import ENGINES
from gitgen.engines.protocol import Engine
from gitgen.manifests import chart, kustomizations
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import documents_in, name_of, namespace_of, search
from gitgen.system.tree import Tree

log = logging.getLogger(__name__)
MadeBy = Callable[[str, str], list[str]]  # from a generator's namespace and name to the names of its releases
_DEEPEST_OVERLAY = 10  # kustomizations may list each other in a circle


def find_releases(checkout: Checkout, made_by: MadeBy) -> Iterator[ReleaseConfig]:
    """Find every release of every engine, whether a file holds it, a chart renders it or a generator makes it."""
    for engine in ENGINES:
        yield from each_once(_written(checkout.tree, engine), checkout, engine)
        if engine.generator_kind:
            yield from releases_in_charts(checkout, engine)
            yield from each_once(_generated(checkout.tree, engine, engine.generator_kind, made_by), checkout, engine)


def _written(tree: Tree, engine: Engine) -> Iterator[ReleaseConfig]:
    """Find the releases that are plain manifests, once for each overlay that builds them."""
    for file, document in search(tree, engine.kind, engine.group):
        if not engine.defines_release(document) or dig(document, "metadata", "labels", RETRY_LABEL):
            continue
        if chart.around(tree, file) is not None or _is_patch(tree, file):
            continue
        releases_in_file = sum(other.get("kind") == engine.kind for other in documents_in(tree, file))
        name = name_of(document) if releases_in_file > 1 else None
        home = posixpath.dirname(file)
        for folder in dict.fromkeys(_outermost_overlays(tree, file) or [home]):
            yield ReleaseConfig(file, name, None if folder == home else folder)


def _is_patch(tree: Tree, file: str) -> bool:
    """Whether the file is beside a kustomization, and none lists it."""
    has_kustomization = kustomizations.file_in(tree, posixpath.dirname(file))
    return bool(has_kustomization) and not kustomizations.listers(tree, file)


def _outermost_overlays(tree: Tree, path: str, depth: int = 0) -> list[str]:
    """The outermost folders that each build this file or folder for one cluster."""
    if depth >= _DEEPEST_OVERLAY:
        return []
    overlays = []
    for kustomization in kustomizations.listers(tree, path):
        folder = posixpath.dirname(kustomization)
        overlays += _outermost_overlays(tree, folder, depth + 1) or [folder]
    return overlays


def _generated(tree: Tree, engine: Engine, kind: str, made_by: MadeBy) -> Iterator[ReleaseConfig]:
    """Find the releases that generators of this kind have made in the cluster."""
    for file, generator in search(tree, kind, engine.group):
        try:
            names = made_by(namespace_of(generator) or engine.home_namespace, name_of(generator))
        except GitgenError as error:
            log.warning("passing over the %s in %s, since only the cluster holds what it makes: %s", kind, file, error)
            continue
        if not names:
            log.warning("passing over the %s in %s: the cluster shows no %s of it", kind, file, engine.kind)
        for name in names:
            yield ReleaseConfig(file, name)
