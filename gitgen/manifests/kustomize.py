"""Building kustomizations with the real kustomize."""

import posixpath
import re
import tempfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from gitgen.core.errors import Unavailable, UsageError
from gitgen.manifests.documents import flatten
from gitgen.manifests.kustomization_inputs import files_read
from gitgen.manifests.kustomizations import FILE_NAMES, HEADER
from gitgen.manifests.model import Document
from gitgen.system import process
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_all
from gitgen.system.yaml_write import dump


class BuildFailed(UsageError):
    """kustomize rejected what it was given."""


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
    files = files_read(tree, content, where)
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
