"""Which values of an Application that an ApplicationSet made can be shown to come from git.

gitgen does not run the template. A value counts as git's if it is a text of the ApplicationSet in which each `{{ }}`
is filled by something that git holds: another of its texts, a value in a generator's file, or a folder's name.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig, leaves
from gitgen.core.text import redact
from gitgen.engines.argo.application import GROUP, KIND, Application
from gitgen.engines.argo.generators import GitGenerator, git_generators
from gitgen.engines.argo.git_source import git_source_of
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import search
from gitgen.manifests.model import Document
from gitgen.system.scalars import key_text
from gitgen.system.yaml_read import load_all

_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_ACTION_LINE = re.compile(r"^[ \t]*\{\{[^\n]*\}\}[ \t]*$", re.MULTILINE)
_QUOTED = re.compile(r'"([^"]*)"')
_HOLE = "gitgen-hole"  # stands for an action while a template is read as YAML
_FIXED_WORDS = ("", "true", "false", "HEAD", "https://kubernetes.default.svc")

Template = list[str]  # a text that has actions, as the pieces between them


class Holdings:
    """The texts that git holds for one Application of an ApplicationSet."""

    def __init__(self, built: BuiltOverlay, application_set: Document, application_name: str) -> None:
        self._built = built
        texts = set(_texts_in(application_set.get("spec")))
        self._templates = _templates_among(texts)
        # A generator's `values` are templates too, and what they give is a parameter.
        self._parameter_templates = _templates_among(_texts_in(dig(application_set, "spec", "generators")))
        self._plain = {text for text in texts if _HOLE not in text}
        self._plain.update(_FIXED_WORDS, built.branches, _runs_of_words(application_name))
        for generator in git_generators(application_set):
            with suppress(UsageError):  # what cannot be read shows nothing
                self._plain.update(_parameters_of(built, generator))

    def holds(self, value: Any) -> bool:
        """Whether git holds the value, or a template and the parameters that give it."""
        text = key_text(value)
        return self._is_plain(text) or any(_fits(text, template, self._is_parameter) for template in self._templates)

    def holds_paths(self, text: str) -> bool:
        """Whether a path, or a list of them with `;` between, is made of names of files and folders in git."""
        return self._file_names.issuperset(re.split("[/;]", text))

    def holds_repository(self, url: str) -> bool:
        """Whether the URL is this repository's own, with no login in it, or one that an Application in git has."""
        if self._built.is_ours(url) and redact(url) == url:
            return True
        for _, document in search(self._built.tree, KIND, GROUP):
            if any(source.url == url for source in Application(document).sources):
                return True
        return False

    def _is_plain(self, text: str) -> bool:
        return text in self._plain

    def _is_parameter(self, text: str) -> bool:
        if self._is_plain(text):
            return True
        return any(_fits(text, template, self._is_plain) for template in self._parameter_templates)

    @cached_property
    def _file_names(self) -> set[str]:
        names = {"", ".", ".."}
        for path in self._built.tree.paths:
            names.update(path.split("/"))
        return names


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
            yield from _QUOTED.findall(action)  # such as a default
        if ": " in text:
            as_yaml = _ACTION.sub(_HOLE, _ACTION_LINE.sub("", text))
            with suppress(UsageError):
                yield from _words_in(load_all(as_yaml, "a template"))


def _templates_among(texts: Iterable[str]) -> list[Template]:
    return [text.split(_HOLE) for text in texts if _HOLE in text]


def _fits(text: str, template: Template, may_fill: Callable[[str], bool]) -> bool:
    """Whether the text is the template's pieces, with something that may fill an action between each two."""
    first_piece, *later_pieces = template
    if not text.startswith(first_piece):
        return False
    rest = text.removeprefix(first_piece)
    if not later_pieces:
        return not rest
    return any(may_fill(rest[:cut]) and _fits(rest[cut:], later_pieces, may_fill) for cut in range(len(rest) + 1))


def _runs_of_words(name: str) -> Iterator[str]:
    """The parts of an Application's name. gitgen.yaml holds that, and with it whatever the template put there."""
    words = name.split("-")
    for start in range(len(words)):
        for end in range(start, len(words)):
            yield "-".join(words[start : end + 1])


def _parameters_of(built: BuiltOverlay, generator: GitGenerator) -> Iterator[str]:
    """The parameters that a git generator can give."""
    tree = git_source_of(built, generator.source, "").tree(built)
    folders = _folders_of(tree.paths)
    for rule in generator.folder_rules:
        for folder in rule.folders_among(folders):
            yield from _path_parameters(folder)
    for rule in generator.file_rules:
        for file in rule.files_among(tree.paths):
            yield from _path_parameters(file)
            yield from _texts_in(load_all(tree.text(file), file))


def _folders_of(files: Iterable[str]) -> list[str]:
    """Every folder that has one of the files below it."""
    folders = set()
    for file in files:
        folder = posixpath.dirname(file)
        while folder:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    return sorted(folders)


def _path_parameters(path: str) -> Iterator[str]:
    """What a generator makes of a path: itself, its folder, and each segment, also as a Kubernetes name."""
    yield path
    yield posixpath.dirname(path)
    for segment in path.split("/"):
        yield segment
        yield re.sub(r"[^a-z0-9.-]", "-", segment.lower())
