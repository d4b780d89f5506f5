"""How much of an Application that an ApplicationSet made can be shown to come from git.

gitgen does not run the template. A value counts as git's if it is a text of the ApplicationSet in which each `{{ }}`
is filled by something that git holds: another of its texts, a value in a generator's file, or a folder's name.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, children, dig, format_path, leaves, parse_path, set_path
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
from gitgen.system.scalars import key_text
from gitgen.system.yaml_read import load_all, load_values
from gitgen.system.yaml_write import dump

_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_ACTION_LINE = re.compile(r"^[ \t]*\{\{[^\n]*\}\}[ \t]*$", re.MULTILINE)
_HOLE = "gitgen-hole"  # stands for an action while a template is read as YAML
_FIXED_WORDS = ("", "true", "false", "HEAD", "https://kubernetes.default.svc")


def git_generators(data: Any) -> Iterator[Any]:
    """The git generators of an ApplicationSet, however deep in a matrix or a merge."""
    for key, value in children(data):
        yield from [value] if key == "git" else git_generators(value)


def catches(key: str, rule: Any, path: str) -> bool:
    """Whether a rule among a git generator's `directories` or `files` matches a path."""
    pattern = str(dig(rule, "path"))
    # Unlike a folder's, a file's `*` crosses folders unless the new globbing is on.
    return bool(glob(pattern).fullmatch(path)) or (key == "files" and fnmatchcase(path, pattern))


def _words_in(data: Any) -> Iterator[str]:
    """Each key and each scalar in a tree."""
    for path, value in leaves(data):
        yield from (key for key in path if isinstance(key, str))
        yield key_text(value)


def _texts_in(data: Any) -> Iterator[str]:
    """Each text in a tree, and in any YAML that one of them holds, with `_HOLE` for each action of a template."""
    for text in _words_in(data):
        yield _ACTION.sub(_HOLE, text)
        for action in _ACTION.findall(text):
            yield from re.findall(r'"([^"]*)"', action)  # such as a default
        if ": " in text:
            with suppress(UsageError):
                yield from _words_in(load_all(_ACTION.sub(_HOLE, _ACTION_LINE.sub("", text)), "a template"))


def _templates_among(texts: Iterable[str]) -> list[list[str]]:
    """Each text that has actions, as the pieces between them."""
    return [text.split(_HOLE) for text in texts if _HOLE in text]


def _fits(text: str, pieces: list[str], may_fill: Callable[[str], bool]) -> bool:
    """Whether the text is these pieces, with something that may fill an action between each two."""
    first, *rest = pieces
    if not text.startswith(first):
        return False
    text = text.removeprefix(first)
    if not rest:
        return not text
    return any(may_fill(text[:cut]) and _fits(text[cut:], rest, may_fill) for cut in range(len(text) + 1))


class _Holdings:
    """The texts that git holds for one ApplicationSet."""

    def __init__(self, built: BuiltOverlay, generator: Document, name: str) -> None:
        self._built = built
        texts = set(_texts_in(generator.get("spec")))
        self._templates = _templates_among(texts)
        # A generator's `values` are templates too, and what they give is a parameter.
        self._generators_templates = _templates_among(_texts_in(dig(generator, "spec", "generators")))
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
        for rule, folder in product(items(generator, "directories"), folders):
            if catches("directories", rule, folder):
                yield from _path_parameters(folder)
        for rule, file in product(items(generator, "files"), tree.paths):
            if catches("files", rule, file):
                yield from _path_parameters(file)
                yield from _texts_in(load_all(tree.text(file), file))

    def holds(self, value: Any) -> bool:
        text = key_text(value)
        return text in self._plain or any(_fits(text, pieces, self._is_a_parameter) for pieces in self._templates)

    def _is_a_parameter(self, text: str) -> bool:
        is_plain = self._plain.__contains__
        return is_plain(text) or any(_fits(text, pieces, is_plain) for pieces in self._generators_templates)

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

    def __init__(self, built: BuiltOverlay, holdings: _Holdings, files_found: set[str]) -> None:
        self._files_found = files_found
        self._config = built.config
        self._holdings = holdings
        self.withheld: dict[str, None] = {}

    def _vetted(self, name: str, value: Any, *, is_held: bool) -> Any:
        """The value if git holds it or the user lets it be copied. `name` is how `copyFromCluster` would list it."""
        allowed = any(re.match(rf"{re.escape(each)}(?:[.[]|$)", name) for each in self._config.copy_from_cluster)
        # What a snapshot has withheld is not the value, whatever the user has allowed since.
        if value != WITHHELD and (is_held or allowed):
            return value
        self.withheld[name] = None
        return WITHHELD

    def _field(self, path: Path, value: Any) -> Any:
        return self._vetted(format_path(path), value, is_held=value is None or self._holdings.holds(value))

    def _names_a_scenario(self, path: Path) -> bool:
        """Whether a value there is a scenario's name. That is its workloads' too, so it may stay."""
        spec = self._config.scenarios
        within = path[len(spec.at) :] if path[: len(spec.at)] == spec.at else ()
        return bool(within) and isinstance(within[0], int) and within[1:] in ((), (spec.key,))

    def _values(self, values: Any, at: Path = ()) -> Any:
        """A block of the chart's values. A template can fill in its keys too."""
        if isinstance(values, list):
            return [self._values(item, (*at, index)) for index, item in enumerate(values)]
        if not isinstance(values, dict):
            return values if self._names_a_scenario(at) else self._field(at, values)
        kept = {}
        for key, value in values.items():
            is_held = self._holdings.holds(key) or at == self._config.scenarios.at
            vetted_key = self._vetted(format_path((*at, key)), key, is_held=is_held)
            kept[vetted_key] = self._values(value, (*at, key))
        return kept

    def _parameter(self, parameter: Document) -> Document:
        name = str(parameter.get("name"))
        value = parameter.get("value")
        is_held = self._holdings.holds(name) and (value is None or self._holdings.holds(value))
        is_held = is_held or self._names_a_scenario(parse_path(name))
        return {**parameter, "value": self._vetted(name, value, is_held=is_held)}

    def _value_file(self, item: Any) -> Any:
        """An item of `valueFiles`. A retry copies only what the file holds, so one that is absent does no harm."""
        return item if item in self._files_found or self._holdings.holds(item) else WITHHELD

    def _spec(self, data: Any, at: Path = ()) -> Any:
        """The Application's spec, or the part of it at a path."""
        match at:
            case (*_, "helm", "values"):
                return dump(self._values(load_values(str(data), "helm.values")))
            case (*_, "helm", "valuesObject"):
                return self._values(data)
            case (*_, "helm", "parameters", int()) if isinstance(data, dict):
                return self._parameter(data)
            case (*_, "helm", "valueFiles", int()):
                return self._value_file(data)
        if isinstance(data, dict):
            return {key: self._spec(value, (*at, key)) for key, value in data.items()}
        if isinstance(data, list):
            return [self._spec(item, (*at, index)) for index, item in enumerate(data)]
        return data if self._is_a_name(at, data) or isinstance(data, bool) else self._field(at, data)

    def _is_a_name(self, at: Path, value: Any) -> bool:
        """Whether it names an object or a revision, which may enter git, or a place that git is known to have."""
        match at:
            case ("project",) | ("destination", "name" | "namespace") | (*_, "releaseName" | "targetRevision"):
                return True
            case (*_, "repoURL"):
                return self._holdings.holds_repository(str(value))
            case (*_, "path"):
                return self._holdings.holds_paths(str(value))
        return False

    def _marks(self, part: str, marks: dict[str, Any]) -> dict[str, Any]:
        """The labels or the annotations. One that no retry inherits is dropped unless git holds it."""
        kept = {}
        for key, value in marks.items():
            if is_inherited(key):
                kept[key] = self._field(("metadata", part, key), value)
            elif self._holdings.holds(value) or self._holdings.holds_paths(str(value)):
                kept[key] = value
        return kept

    def application(self, manifest: Document) -> Document:
        result: Document = {**manifest, "spec": self._spec(manifest["spec"])}
        for part in ("labels", "annotations"):
            if marks := mapping(manifest, "metadata", part):
                result = set_path(result, ("metadata", part), self._marks(part, marks))
        return result


def vet(built: BuiltOverlay, generator: Document, manifest: Document, files_found: set[str]) -> Vetted:
    """The Application without the values that git cannot be shown to hold, and the names of those."""
    vetting = _Vetting(built, _Holdings(built, generator, name_of(manifest)), files_found)
    return Vetted(vetting.application(manifest), tuple(vetting.withheld))


def check_is_whole(application: Application, file: str) -> None:
    """Raise if a snapshot has withheld where the Application's chart is, without which nothing can be judged."""
    for source in application.sources:
        if lacking := [key for key in ("repoURL", "path", "chart") if source.document.get(key) == WITHHELD]:
            raise UsageError(
                f"{file}: the snapshot lacks the Application's {lacking[0]}, since git does not hold it. "
                "Run `gitgen doctor` against the cluster, add what it names to copyFromCluster, and take it again."
            )
