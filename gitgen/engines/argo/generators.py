"""The git generators of an ApplicationSet, and the paths that they catch."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gitgen.core.paths import children, dig
from gitgen.engines.argo.application import AppSource
from gitgen.manifests.documents import items
from gitgen.manifests.globs import matching_paths
from gitgen.manifests.model import Document


@dataclass(frozen=True)
class PathRule:
    """An item of a git generator's `directories` or `files`."""

    pattern: str
    excludes: bool

    def folders_among(self, folders: list[str]) -> list[str]:
        """The folders that it catches as one of `directories`."""
        return matching_paths(self.pattern, folders)

    def files_among(self, files: list[str]) -> list[str]:
        """The files that it may catch as one of `files`. There, `*` crosses folders unless the new globbing is on."""
        by_new_globbing = set(matching_paths(self.pattern, files))
        return [file for file in files if file in by_new_globbing or fnmatchcase(file, self.pattern)]


@dataclass(frozen=True)
class GitGenerator:
    """A generator that makes an Application for each folder or file that it catches."""

    source: AppSource  # the repository and the revision that it looks at
    folder_rules: list[PathRule]
    file_rules: list[PathRule]


def git_generators(application_set: Document) -> list[GitGenerator]:
    """The git generators of an ApplicationSet, however deep in a matrix or a merge."""
    generators = []
    for settings in _git_sections(dig(application_set, "spec", "generators")):
        source = AppSource({"repoURL": dig(settings, "repoURL"), "targetRevision": dig(settings, "revision")})
        generators.append(GitGenerator(source, _rules(settings, "directories"), _rules(settings, "files")))
    return generators


def _git_sections(data: Any) -> Iterator[Any]:
    for key, value in children(data):
        if key == "git":
            yield value
        else:
            yield from _git_sections(value)


def _rules(settings: Any, key: str) -> list[PathRule]:
    return [PathRule(str(dig(rule, "path")), bool(dig(rule, "exclude"))) for rule in items(settings, key)]
