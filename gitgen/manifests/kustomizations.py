"""Reading kustomization files, and building them with the real kustomize."""

import posixpath
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.paths import dig
from gitgen.manifests.documents import flatten, items, name_of, namespace_of
from gitgen.manifests.model import Document
from gitgen.system import process
from gitgen.system.tree import Tree, inside
from gitgen.system.yaml_read import load_all, load_map
from gitgen.system.yaml_write import dump

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
HEADER = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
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


class BuildFailed(UsageError):
    pass


def file_in(tree: Tree, folder: str) -> str | None:
    return next((path for name in FILE_NAMES if tree.has(path := posixpath.join(folder, name))), None)


def read(tree: Tree, file: str) -> Document:
    return load_map(tree.text(file), file)


def listed(tree: Tree, file: str) -> list[str]:
    """The paths, from the root, of the local resources that a kustomization lists."""
    content = read(tree, file)
    entries = [str(entry) for key in ("resources", "bases", "components") for entry in items(content, key)]
    return [path for entry in entries if (path := inside(posixpath.dirname(file), entry)) is not None]


def listers(tree: Tree, path: str) -> list[str]:
    """The kustomization files that list this file or folder."""
    files = [file for file in tree.paths if posixpath.basename(file) in FILE_NAMES]
    tree.prefetch(files)
    found = []
    for file in files:
        try:
            text = tree.text(file)
            if (posixpath.basename(path) in text or ".." in text) and path in listed(tree, file):
                found.append(file)
        except UsageError:
            continue
    return found


def _mentions(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in _NOT_PATHS]
    if isinstance(data, list):
        for item in data:
            yield from _mentions(item)
    elif isinstance(data, str) and data and "\n" not in data:
        yield data.rpartition("=")[2] if "://" not in data and "?" not in data else data


def inputs(tree: Tree, folder: str, content: Mapping[str, Any], where: str, found: set[str]) -> set[str]:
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
            inputs(tree, path, read(tree, file), file, found)
    return found


def tool() -> list[str] | None:
    if found := process.find_tool("kustomize"):
        return [found, "build"]
    return [found, "kustomize"] if (found := process.find_tool("kubectl")) else None


def build(tree: Tree, content: Mapping[str, Any], where: str, *, with_helm: bool = False) -> list[Document]:
    """Build a kustomization whose paths start at the tree's root. Plugins stay off."""
    command = tool()
    if command is None:
        raise Unavailable(f"building {where} needs kustomize or kubectl on PATH; install one")
    command = [*command, *["--enable-helm"] * with_helm]
    files = inputs(tree, "", content, where, set())
    moved = {key: [f"../tree/{path}" for path in content[key]] for key in ("resources", "components") if key in content}
    top = dump({**HEADER, **content, **moved})
    tree.prefetch(files)
    contents = tuple((path, tree.read(path)) for path in sorted(files))
    # What it fetches may change between two builds. What it is given cannot.
    remote = any(
        re.search(rb"://|github\.com|helmCharts", data)
        for path, data in contents
        if posixpath.basename(path) in FILE_NAMES
    )
    return (_run.__wrapped__ if remote else _run)(tuple(command), top, contents, where)


@lru_cache(maxsize=8)
def _run(command: tuple[str, ...], top: str, contents: tuple[tuple[str, bytes], ...], where: str) -> list[Document]:
    with tempfile.TemporaryDirectory(prefix="gitgen-") as name:
        scratch, tree = Path(name).resolve(), Tree.of(dict(contents))
        tree.export(tree.paths, scratch / "tree")
        (scratch / "top").mkdir()
        (scratch / "top" / FILE_NAMES[0]).write_text(top, encoding="utf-8")
        done = process.run([*command, "--load-restrictor=LoadRestrictionsNone", str(scratch / "top")], timeout=120)
    if done.failure:
        complaint = re.sub(rf"({re.escape(str(scratch))}|\.\.)/tree/?", "", done.complaint)
        raise BuildFailed(f"kustomize cannot build {where}: {complaint[-500:]}")
    return flatten(load_all(done.output.decode(errors="replace"), where))


def generated(tree: Tree, name: str, namespace: str) -> Document | None:
    """The ConfigMap of that name, if exactly one kustomization in the repository generates it."""
    found = []
    for file in (file for file in tree.paths if posixpath.basename(file) in FILE_NAMES):
        with suppress(UsageError):
            if name in tree.text(file) and any(
                dig(g, "name") == name for g in items(read(tree, file), "configMapGenerator")
            ):
                built = build(tree, {"resources": [posixpath.dirname(file) or "."]}, file)
                found += [
                    d
                    for d in built
                    if d.get("kind") == "ConfigMap" and name_of(d) == name and namespace_of(d) in (namespace, None)
                ]
    return found[0] if len(found) == 1 else None


def without_hash(name: str) -> str:
    """A generated object's name without the hash of its content that kustomize has added."""
    return re.sub(r"-[245-9bcdfghkmt]{10}\Z", "", name)
