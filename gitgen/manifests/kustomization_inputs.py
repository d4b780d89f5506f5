"""Which files kustomize reads when it builds a kustomization."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.manifests.documents import items
from gitgen.manifests.kustomizations import file_in, read
from gitgen.system.tree import Tree, inside

_NOT_PATHS = (
    "patch",
    "literals",
    "commonAnnotations",
    "annotations",
    "fieldSpecs",
    "target",
    "targets",
    "labels",
    "options",
    "images",
    "valuesInline",
)


def _mentions(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in _NOT_PATHS]
    if isinstance(data, list):
        for item in data:
            yield from _mentions(item)
    elif isinstance(data, str) and data and "\n" not in data:
        yield data.rpartition("=")[2] if "://" not in data and "?" not in data else data


def _inputs(tree: Tree, folder: str, content: Mapping[str, Any], where: str, found: set[str]) -> set[str]:
    """Every file that building this kustomization could read."""
    if content.get("helmCharts"):
        # A configHome could hold Helm plugins, which are programs.
        if dig(content, "helmGlobals", "configHome"):
            raise UsageError(f"{where} sets helmGlobals.configHome, which gitgen does not run; remove it")
        home = inside(folder, str(dig(content, "helmGlobals", "chartHome") or "charts"))
        for chart in items(content, "helmCharts"):
            name = str(dig(chart, "name"))
            found.update(
                *(tree.under(posixpath.join(home or "", n)) for n in (name, f"{name}-{dig(chart, 'version')}"))
            )
    for mention in filter(None, _mentions(dict(content))):
        path = inside(folder, mention)
        if path is None:
            # Like Flux, gitgen builds without load restrictions, so it has to keep the build in bounds itself.
            raise UsageError(f'{where} refers to "{mention}", outside the repository; move that file into it')
        if tree.has(path):
            found.add(path)
        elif (file := file_in(tree, path)) and file not in found:
            found.add(file)
            _inputs(tree, path, read(tree, file), file, found)
    return found


def files_read(tree: Tree, content: Mapping[str, Any], where: str) -> set[str]:
    """Every file that building this kustomization could read. Its paths start at the tree's root."""
    return _inputs(tree, "", content, where, set())
