"""How much of an Application that an ApplicationSet made can be shown to come from git.

gitgen does not run the template. A value counts as git's if it is a text of the ApplicationSet in which each `{{ }}`
is filled by something that git holds: another of its texts, a value in a generator's file, or a folder's name.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, children, dig, format_path, leaves, set_path, with_leaves
from gitgen.core.redaction import WITHHELD
from gitgen.core.text import redact
from gitgen.engines.argo import sources
from gitgen.engines.argo.application import Application, AppSource
from gitgen.engines.argo.values import glob
from gitgen.engines.protocol import Vetted
from gitgen.engines.retry_manifest import is_inherited
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, name_of, search
from gitgen.manifests.model import Document
from gitgen.system import scalars
from gitgen.system.yaml_read import load_all, load_values
from gitgen.system.yaml_write import dump

_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_ACTION_LINE = re.compile(r"^[ \t]*\{\{[^\n]*\}\}[ \t]*$", re.MULTILINE)
_HOLE = "gitgen-hole"  # stands for an action while a template is read as YAML
_FIXED_WORDS = ("", "true", "false", "HEAD", "https://kubernetes.default.svc")
# These name objects, which is on the list of what may enter git.
_NAMES = (("spec", "project"), ("spec", "destination", "name"), ("spec", "destination", "namespace"))


def git_generators(data: Any) -> Iterator[Any]:
    """The git generators of an ApplicationSet, however deep in a matrix or a merge."""
    for key, value in children(data):
        yield from [value] if key == "git" else git_generators(value)


def _as_text(value: Any) -> str:
    return scalars.key_text(value)


def _texts_in(data: Any) -> Iterator[str]:
    """Each scalar in a tree, and in any YAML that one of them holds, with `_HOLE` for each action of a template."""
    for _, value in leaves(data):
        text = _as_text(value)
        yield _ACTION.sub(_HOLE, text)
        for action in _ACTION.findall(text):
            yield from re.findall(r'"([^"]*)"', action)  # such as a default
        if ": " in text:
            with suppress(UsageError):
                inner = load_all(_ACTION.sub(_HOLE, _ACTION_LINE.sub("", text)), "a template")
                yield from (_as_text(each) for _, each in leaves(inner))


class _Holdings:
    """The texts that git holds for one ApplicationSet."""

    def __init__(self, built: BuiltOverlay, generator: Document, name: str) -> None:
        self._built = built
        texts = set(_texts_in(generator.get("spec")))
        self._templates = [text.split(_HOLE) for text in texts if _HOLE in text]
        self._plain = {text for text in texts if _HOLE not in text}
        self._plain.update(_FIXED_WORDS, built.branches, _runs_of_words(name))
        for each in git_generators(dig(generator, "spec", "generators")):
            with suppress(UsageError):  # what cannot be read shows nothing
                self._plain.update(self._given_by(each))

    def _given_by(self, generator: Any) -> Iterator[str]:
        """The parameters that a git generator can give."""
        source = AppSource({"repoURL": dig(generator, "repoURL"), "targetRevision": dig(generator, "revision")})
        tree = sources.git_source_of(self._built, source, "").tree(self._built)
        folders = {folder for path in tree.paths for folder in _folders_above(path)}
        for rule in items(generator, "directories"):
            for folder in filter(glob(str(dig(rule, "path"))).fullmatch, folders):
                yield from _path_parameters(folder)
        for rule in items(generator, "files"):
            pattern = str(dig(rule, "path"))
            for file in tree.paths:
                if fnmatchcase(file, pattern) or glob(pattern).fullmatch(file):
                    yield from _path_parameters(file)
                    yield from _texts_in(load_all(tree.text(file), file))

    def holds(self, value: Any) -> bool:
        text = _as_text(value)
        return text in self._plain or any(self._fits(text, pieces) for pieces in self._templates)

    def _fits(self, text: str, pieces: list[str]) -> bool:
        """Whether the text is these pieces, with something that git holds between each two."""
        first, *rest = pieces
        if not text.startswith(first):
            return False
        text = text.removeprefix(first)
        if not rest:
            return not text
        return any(text[:cut] in self._plain and self._fits(text[cut:], rest) for cut in range(len(text) + 1))

    @cached_property
    def _file_names(self) -> set[str]:
        return {name for path in self._built.tree.paths for name in path.split("/")} | {"", ".", ".."}

    def holds_paths(self, text: str) -> bool:
        """Whether a path, or a list of them with `;` between, is made of names of files and folders in git."""
        return self._file_names.issuperset(re.split("[/;]", text))

    def holds_repository(self, url: str) -> bool:
        """Whether the URL is this repository's own, with no login in it, or one that an Application in git has."""
        if self._built.is_ours(url) and redact(url) == url:
            return True
        applications = search(self._built.tree, "Application", sources.GROUP)
        return any(source.url == url for _, each in applications for source in Application(each).sources)


def _runs_of_words(name: str) -> Iterator[str]:
    """The parts of an Application's name. gitgen.yaml holds that, and with it whatever the template put there."""
    words = name.split("-")
    for start in range(len(words)):
        for end in range(start, len(words)):
            yield "-".join(words[start : end + 1])


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _path_parameters(path: str) -> Iterator[str]:
    yield path
    yield posixpath.dirname(path)
    for segment in path.split("/"):
        yield segment
        yield re.sub(r"[^a-z0-9.-]", "-", segment.lower())


class _Vetting:
    """One pass over an Application, which notes each value that it takes out."""

    def __init__(self, built: BuiltOverlay, holdings: _Holdings) -> None:
        self._config = built.config
        self._holdings = holdings
        self.withheld: dict[str, None] = {}

    def _vetted(self, name: str, value: Any) -> Any:
        """The value if git holds it or the user lets it be copied. `name` is how `copyFromCluster` would list it."""
        allowed = any(re.match(rf"{re.escape(each)}(?:[.[]|$)", name) for each in self._config.copy_from_cluster)
        # What a snapshot has withheld is not the value, whatever the user has allowed since.
        if value != WITHHELD and (value is None or allowed or self._holdings.holds(value)):
            return value
        self.withheld[name] = None
        return WITHHELD

    def _value(self, path: Path, value: Any) -> Any:
        """One of the chart's values. A scenario's name is its workloads' too, so it may stay."""
        spec = self._config.scenarios
        within = path[len(spec.at) :] if path[: len(spec.at)] == spec.at else ()
        if within and isinstance(within[0], int) and within[1:] in ((), (spec.key,)):
            return value
        return self._vetted(format_path(path), value)

    def _setting(self, manifest: Document, path: Path, value: Any) -> Any:
        """One leaf of the Application's spec."""
        match path:
            case (*_, "helm", "values"):
                return dump(with_leaves(load_values(str(value), "helm.values"), self._value))
            case (*_, "helm", "parameters", int(), "value"):
                return self._vetted(str(dig(manifest, *path[:-1], "name")), value)
        if "valuesObject" in path:
            return self._value(path[path.index("valuesObject") + 1 :], value)
        if isinstance(value, bool) or path in _NAMES or self._is_a_place_in_git(path, str(value)):
            return value
        if path[-1] == "releaseName" or (path[-1] == "name" and isinstance(path[-2], int)):
            return value
        return self._vetted(format_path(path[1:]), value)

    def _is_a_place_in_git(self, path: Path, text: str) -> bool:
        if path[-1] == "repoURL":
            return self._holdings.holds_repository(text)
        return (path[-1] == "path" or "valueFiles" in path) and self._holdings.holds_paths(text)

    def _marks(self, part: str, marks: dict[str, Any]) -> dict[str, Any]:
        """The labels or the annotations. One that no retry inherits is dropped unless git holds it."""
        kept = {}
        for key, value in marks.items():
            if is_inherited(key):
                kept[key] = self._vetted(format_path(("metadata", part, key)), value)
            elif self._holdings.holds(value) or self._holdings.holds_paths(str(value)):
                kept[key] = value
        return kept

    def application(self, manifest: Document) -> Document:
        spec = with_leaves(manifest["spec"], lambda path, value: self._setting(manifest, path, value), ("spec",))
        result: Document = {**manifest, "spec": spec}
        for part in ("labels", "annotations"):
            if marks := mapping(manifest, "metadata", part):
                result = set_path(result, ("metadata", part), self._marks(part, marks))
        return result


def vet(built: BuiltOverlay, generator: Document, manifest: Document) -> Vetted:
    """The Application without the values that git cannot be shown to hold, and the names of those."""
    vetting = _Vetting(built, _Holdings(built, generator, name_of(manifest)))
    return Vetted(vetting.application(manifest), tuple(vetting.withheld))
