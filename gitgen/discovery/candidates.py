"""The releases in a repository that `init` could look after."""

import logging
import posixpath
from collections.abc import Callable, Iterator

from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import GitgenError
from gitgen.core.model import RETRY_LABEL
from gitgen.core.paths import dig
from gitgen.engines.definition import ENGINES, documents_of
from gitgen.engines.protocol import Engine
from gitgen.manifests import charts, kustomizations
from gitgen.manifests.documents import documents_in, is_kind, name_of, namespace_of, search
from gitgen.manifests.model import Checkout
from gitgen.system.tree import Tree

log = logging.getLogger(__name__)
MadeBy = Callable[[str, str], list[str]]  # from a generator's namespace and name


def candidates(checkout: Checkout, made_by: MadeBy) -> Iterator[ReleaseConfig]:
    for engine in ENGINES:
        yield from _written(checkout.tree, engine)
        if engine.generator_kind:
            yield from _templated(checkout, engine)
            yield from _generated(checkout.tree, engine, engine.generator_kind, made_by)


def _overlays(tree: Tree, path: str, depth: int = 0) -> list[str]:
    """The outermost folders that each build this file for one cluster."""
    users = [posixpath.dirname(file) for file in kustomizations.listers(tree, path)] if depth < 10 else []
    return [top for user in users for top in _overlays(tree, user, depth + 1) or [user]]


def _written(tree: Tree, engine: Engine) -> Iterator[ReleaseConfig]:
    for file, document in search(tree, engine.kind, engine.group):
        home = posixpath.dirname(file)
        if not engine.defines_release(document) or dig(document, "metadata", "labels", RETRY_LABEL):
            continue
        # Beside a kustomization, a file that none lists is a patch.
        if charts.around(tree, file) is not None or (
            kustomizations.file_in(tree, home) and not kustomizations.listers(tree, file)
        ):
            continue
        several = sum(each.get("kind") == engine.kind for each in documents_in(tree, file)) > 1
        for folder in dict.fromkeys(_overlays(tree, file) or [home]):
            yield ReleaseConfig(file, name_of(document) if several else None, None if folder == home else folder)


def _templated(checkout: Checkout, engine: Engine) -> Iterator[ReleaseConfig]:
    """Those that a parent renders as a Helm chart."""
    tree, files = checkout.tree, dict[str, list[str]]()
    for path in tree.paths:
        chart = charts.around(tree, path)
        if chart is not None and engine.kind.encode() in tree.read(path) and engine.group.encode() in tree.read(path):
            files.setdefault(chart, []).append(path)
    for chart, paths in files.items():
        try:
            documents = documents_of(checkout, ReleaseConfig(paths[0]))
        except GitgenError as error:
            log.warning("passing over %s: %s", chart, error)
            continue
        for name in (name_of(each) for each in documents if is_kind(each, engine.kind, engine.group)):
            own = [path for path in paths if RETRY_LABEL.encode() not in tree.read(path)] or paths
            yield ReleaseConfig(next((path for path in own if name.encode() in tree.read(path)), own[0]), name, chart)


def _generated(tree: Tree, engine: Engine, kind: str, made_by: MadeBy) -> Iterator[ReleaseConfig]:
    for file, document in search(tree, kind, engine.group):
        try:
            names = made_by(namespace_of(document) or "argocd", name_of(document))
        except GitgenError as error:
            log.warning("passing over the %s in %s, since only the cluster holds what it makes: %s", kind, file, error)
            continue
        if not names:
            log.warning("passing over the %s in %s: the cluster shows no %s of it", kind, file, engine.kind)
        yield from (ReleaseConfig(file, name) for name in names)
