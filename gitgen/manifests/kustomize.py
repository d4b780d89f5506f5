"""The call to kustomize. Only `Renders` makes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gitgen.core.errors import Unavailable, UsageError
from gitgen.manifests.documents import flatten
from gitgen.manifests.kustomization_inputs import files_read
from gitgen.manifests.kustomizations import FILE_NAMES, HEADER
from gitgen.manifests.model import Document
from gitgen.manifests.programs import Programs
from gitgen.system import process
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_all
from gitgen.system.yaml_write import dump

_MOST_COMPLAINT = 500


class BuildFailed(UsageError):
    """kustomize rejected what it was given."""


@dataclass(frozen=True)
class Build:
    """All that one call is given."""

    command: tuple[str, ...]
    kustomization: str
    files: dict[str, bytes]


def tool() -> list[str] | None:
    """The command that builds a kustomization, if kustomize or kubectl is installed."""
    if path := process.find_tool("kustomize"):
        return [path, "build"]
    if path := process.find_tool("kubectl"):
        return [path, "kustomize"]
    return None


def prepare(tree: Tree, content: Mapping[str, Any], where: str, *, with_helm: bool) -> Build:
    """Gather what is needed to build a kustomization whose paths start at the tree's root."""
    command = tool()
    if command is None:
        raise Unavailable(f"building {where} needs kustomize or kubectl on PATH; install one")
    if with_helm:
        command.append("--enable-helm")

    kustomization = {**HEADER, **content}
    for key in ("resources", "components"):
        if key in content:
            kustomization[key] = [f"../tree/{path}" for path in content[key]]

    paths = sorted(files_read(tree, content, where))
    tree.prefetch(paths)
    return Build(tuple(command), dump(kustomization), {path: tree.read(path) for path in paths})


def run(programs: Programs, build: Build, where: str) -> list[Document]:
    """Build it on a copy of its files. Plugins stay off."""
    with programs.scratch_folder() as scratch:
        Tree.of(build.files).export(build.files, scratch / "tree")
        top = scratch / "top"
        top.mkdir()
        (top / FILE_NAMES[0]).write_text(build.kustomization, encoding="utf-8")
        finished = programs.run([*build.command, "--load-restrictor=LoadRestrictionsNone", str(top)], timeout=120)
    if finished.failure:
        complaint = re.sub(rf"({re.escape(str(scratch))}|\.\.)/tree/?", "", finished.complaint)
        raise BuildFailed(f"kustomize cannot build {where}: {complaint[-_MOST_COMPLAINT:]}")
    return flatten(load_all(finished.output.decode(errors="replace"), where))
