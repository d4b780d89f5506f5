"""The releases that a parent renders from a Helm chart, as an app of apps does."""

import logging
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import GitgenError
from gitgen.engines.definition import documents_of
from gitgen.engines.protocol import Engine
from gitgen.manifests import chart
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import is_kind, name_of
from gitgen.system.tree import Tree

log = logging.getLogger(__name__)


def releases_in_charts(checkout: Checkout, engine: Engine) -> Iterator[ReleaseConfig]:
    """Render each chart of the repository, and give the releases among its objects."""
    for folder, templates in _templates_by_chart(checkout.tree).items():
        try:
            names = _release_names(checkout, engine, templates[0])
        except GitgenError as error:
            # Many a chart renders only with the values of a release, so this is news only if the engine applies it.
            level = logging.WARNING if engine.appliers(checkout, folder) else logging.DEBUG
            log.log(level, "passing over %s: %s", folder, error)
            continue
        if not names:
            continue
        template_of = _templates_of(names, checkout, engine, templates)
        for name in names:
            if name in template_of:
                yield ReleaseConfig(template_of[name], name, folder)


def _templates_by_chart(tree: Tree) -> dict[str, list[str]]:
    """By each chart's folder, its templates. Helm renders nothing from a file whose name begins with "_"."""
    templates = defaultdict(list)
    for path in tree.paths:
        folder = chart.around(tree, path)
        if folder is not None and not posixpath.basename(path).startswith("_"):
            templates[folder].append(path)
    return templates


def _release_names(checkout: Checkout, engine: Engine, template: str) -> list[str]:
    """Name the releases, other than retries, that the whole chart around a template renders."""
    documents = documents_of(checkout, ReleaseConfig(template))
    return [name_of(document) for document in documents if is_kind(document, engine.kind, engine.group)]


def _templates_of(names: Sequence[str], checkout: Checkout, engine: Engine, templates: Sequence[str]) -> dict[str, str]:
    """Find the template of each release, which is the one without which the chart does not render it.

    A subchart's releases have none here, and are found with that chart.
    """
    template_of: dict[str, str] = {}
    needed_by_others = []
    for template in templates:
        without_it = replace(checkout, tree=checkout.tree.changed({template: None}))
        try:
            remaining = _release_names(without_it, engine, template)
        except GitgenError:
            needed_by_others.append(template)
            continue
        template_of |= dict.fromkeys(set(names) - set(remaining), template)
    if needed_by_others:
        # Any template leads gitgen to its whole chart, so it does no harm if this is not the release's own.
        return dict.fromkeys(names, needed_by_others[0]) | template_of
    return template_of
