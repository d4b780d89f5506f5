"""Which files kustomize reads when it builds a kustomization.

gitgen builds a copy of just those. Like Flux, it builds without load restrictions, so a path that leaves the repository
has to be caught here.
"""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.manifests import kustomizations
from gitgen.manifests.documents import documents_in, flatten
from gitgen.manifests.model import Document
from gitgen.system.tree import Tree, inside
from gitgen.system.yaml_read import load_all

# The fields of a kustomization that name files or folders.
_MANIFEST_FIELDS = ("resources", "bases", "components", "patches.path", "patchesStrategicMerge")
_PLUGIN_FIELDS = ("generators", "transformers", "validators")
_OTHER_FIELDS = ("patchesJson6902.path", "replacements.path", "configurations", "crds", "openapi.path")
# Those of the patch, replacement and ValueAdd transformers, when they have a config of their own.
_TRANSFORMER_FIELDS = ("path", "paths", "replacements.path", "targetFilePath")


@dataclass(frozen=True)
class _HelmFields:
    """Where one of kustomize's three ways to inflate a chart keeps each setting."""

    charts: str
    chart_home: str
    config_home: str
    name: str = "name"
    version: str = "version"
    values_files: tuple[str, ...] = ("valuesFile", "additionalValuesFiles")


_HELM_CHARTS = _HelmFields("helmCharts", "helmGlobals.chartHome", "helmGlobals.configHome")
_HELM_GENERATOR = _HelmFields("", "chartHome", "configHome")
_DEPRECATED_HELM_CHARTS = _HelmFields(
    charts="helmChartInflationGenerator",
    chart_home="helmChartInflationGenerator.chartHome",
    config_home="helmChartInflationGenerator.helmHome",
    name="chartName",
    version="chartVersion",
    values_files=("values",),
)


@dataclass(frozen=True)
class _Kustomization:
    """A kustomization, and the folder that its paths start at."""

    content: Mapping[str, Any]
    folder: str
    where: str  # how messages name it

    def resolve(self, name: str) -> str:
        """The path from the repository's root."""
        path = inside(self.folder, name)
        if path is None:
            raise UsageError(f'{self.where} refers to "{name}", outside the repository; move that file into it')
        return path


def files_read(tree: Tree, content: Mapping[str, Any], where: str) -> set[str]:
    """Every file that building this kustomization could read. Its paths start at the tree's root."""
    files = set()
    visited: set[str] = set()
    waiting = [_Kustomization(content, "", where)]
    while waiting:
        for path in _paths_named(tree, waiting.pop()):
            if tree.has(path):
                files.add(path)
            elif below := _first_visit(tree, path, visited):
                waiting.append(below)
    return files | visited


def _first_visit(tree: Tree, folder: str, visited: set[str]) -> _Kustomization | None:
    """The folder's kustomization, whose file is added to `visited`. None if it has none, or if that is there."""
    file = kustomizations.file_in(tree, folder)
    if file is None or file in visited:
        return None
    visited.add(file)
    return _Kustomization(kustomizations.read(tree, file), folder, file)


def _paths_named(tree: Tree, kustomization: _Kustomization) -> Iterator[str]:
    """The files and folders that a kustomization names, itself or through the configs of its plugins."""
    content = kustomization.content
    names = _names(content, *_MANIFEST_FIELDS, *_PLUGIN_FIELDS, *_OTHER_FIELDS)
    for generator in _values(content, "configMapGenerator") + _values(content, "secretGenerator"):
        names += _generator_sources(generator)
    yield from _chart_files(tree, kustomization, content, _HELM_CHARTS)
    yield from _chart_files(tree, kustomization, content, _DEPRECATED_HELM_CHARTS)

    # A config's paths start at the kustomization that lists it, wherever its own file is.
    for config in _documents(tree, kustomization, _PLUGIN_FIELDS, visited=set()):
        if config.get("kind") == "HelmChartInflationGenerator":
            yield from _chart_files(tree, kustomization, config, _HELM_GENERATOR)
        elif config.get("kind") in ("ConfigMapGenerator", "SecretGenerator"):
            names += _generator_sources(config)
        elif config.get("apiVersion") == "builtin":
            names += _names(config, *_TRANSFORMER_FIELDS)
    yield from map(kustomization.resolve, names)


def _documents(
    tree: Tree, kustomization: _Kustomization, fields: tuple[str, ...], visited: set[str]
) -> Iterator[Document]:
    """The documents that these fields give: inline, in a file, or through another kustomization."""
    for text in _texts(kustomization.content, *fields):
        if inline := _inline_documents(text):
            yield from inline
            continue
        path = kustomization.resolve(text)
        if tree.has(path):
            yield from documents_in(tree, path)
        elif below := _first_visit(tree, path, visited):
            yield from _documents(tree, below, _MANIFEST_FIELDS, visited)


def _generator_sources(generator: Any) -> list[str]:
    """The files that a ConfigMap or a Secret is made from. One may be given as `key=path`."""
    files = [source.split("=", 1)[-1] for source in _texts(generator, "files")]
    return files + _texts(generator, "env", "envs")


def _chart_files(tree: Tree, kustomization: _Kustomization, settings: Any, fields: _HelmFields) -> Iterator[str]:
    """The files of the charts that the settings inflate, and their values files."""
    charts = _values(settings, fields.charts) if fields.charts else [settings]
    # Such a folder could hold Helm plugins, which are programs.
    if charts and _texts(settings, fields.config_home):
        raise UsageError(f"{kustomization.where} sets {fields.config_home}, which gitgen does not run; remove it")
    homes = _texts(settings, fields.chart_home) or ["charts"]
    for chart in charts:
        yield from map(kustomization.resolve, _texts(chart, *fields.values_files))
        for name in _texts(chart, fields.name):
            # A chart that kustomize has pulled is in a folder that has its version.
            folders = [name, *(f"{name}-{version}" for version in _texts(chart, fields.version))]
            for folder in folders:
                yield from tree.under(kustomization.resolve(posixpath.join(homes[-1], folder)))


def _names(data: Any, *fields: str) -> list[str]:
    """The texts in these fields, without those that hold a patch or a config in the place of its path."""
    return [text for text in _texts(data, *fields) if not _inline_documents(text)]


def _inline_documents(text: str) -> list[Document]:
    if ":" not in text:
        return []
    try:
        return [document for document in flatten(load_all(text, "")) if "kind" in document]
    except UsageError:
        return []


def _texts(data: Any, *fields: str) -> list[str]:
    texts = []
    for field in fields:
        texts += [str(value) for value in _values(data, field) if value and not isinstance(value, dict)]
    return texts


def _values(data: Any, field: str) -> list[Any]:
    """All the values at a dotted path, through any lists on the way."""
    values = [data]
    for key in field.split("."):
        values = [value for holder in values for value in _at_key(holder, key)]
    return values


def _at_key(holder: Any, wanted: str) -> Iterator[Any]:
    """The value at a key, or each of its items. kustomize takes a key in any case of letters."""
    if not isinstance(holder, Mapping):
        return
    for key, value in holder.items():
        if key.casefold() == wanted.casefold():
            yield from value if isinstance(value, list | tuple) else [value]
