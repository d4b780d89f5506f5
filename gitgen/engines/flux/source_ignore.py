"""The files that Flux's source controller leaves out of what it hands on."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from gitgen.manifests.model import Applier
from gitgen.system.tree import Tree

FILE_NAME = ".sourceignore"
# These apply unless the GitRepository has `ignore`. Of Flux's defaults, only they can match a manifest.
_DEFAULTS = """
.github/
.circleci/
.travis.yml
.gitlab-ci.yml
appveyor.yml
.drone.yml
cloudbuild.yaml
codeship-services.yml
codeship-steps.yml
.goreleaser.yml
.sops.yaml
.flux.yaml
"""


@dataclass(frozen=True)
class _Rules:
    """The lines of one .sourceignore, or of what stands for one."""

    file: str
    text: str
    depth: int = 0  # how many folders lie between the top of the repository and where they start


def ignored_by(tree: Tree, applier: Applier | None, path: str) -> str | None:
    """The file whose rule leaves this path out. Unlike in git, a later rule can bring back a file of any folder."""
    parts = path.split("/")
    culprit = None
    for rules in _rules_for(tree, applier, parts):
        for ignores in _verdicts(rules.text, parts[rules.depth :]):
            culprit = rules.file if ignores else None
    return culprit


def _rules_for(tree: Tree, applier: Applier | None, parts: list[str]) -> list[_Rules]:
    """The rules that bear on a path, weakest first."""
    from_files = []
    for depth in range(len(parts)):
        file = posixpath.join(*parts[:depth], FILE_NAME)
        if tree.has(file):
            from_files.append(_Rules(file, tree.text(file), depth))
    if applier and applier.ignore is not None:
        return [*from_files, _Rules(applier.file, applier.ignore)]
    return [_Rules(FILE_NAME, _DEFAULTS), *from_files]


def _verdicts(text: str, parts: list[str]) -> Iterator[bool]:
    """For each rule that matches a path or a folder above it: True if it ignores, and False if it lets through."""
    from pathspec import PathSpec

    names = ["/".join(parts)]
    for end in range(1, len(parts)):
        folder = "/".join(parts[:end])
        names += [folder, f"{folder}/"]
    for line in text.splitlines():
        try:
            patterns = PathSpec.from_lines("gitignore", [line]).patterns
        except ValueError:  # Flux passes over a rule that it cannot read
            continue
        for pattern in patterns:
            if any(pattern.match_file(name) for name in names):
                yield bool(pattern.include)
