"""Flux's postBuild variables."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.engines.flux.helm_release import HOME_NAMESPACE
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, namespace_of
from gitgen.manifests.model import Document
from gitgen.system import scalars
from gitgen.system.yaml_read import load_map

SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
_VARIABLE = re.compile(r"\$\$|\$\{(?P<name>[_A-Za-z]\w*)(?:(?::?=|:-)(?P<default>[^}]*))?\}")
_ANY_VARIABLE = re.compile(r"\$\$|\$\{#?(?P<name>[_A-Za-z]\w*)")  # also those with a function, such as ${NAME:0:3}


def has_variables(data: Any) -> bool:
    """Whether substitution would change a text or a tree. It also turns each `$$` into `$`."""
    text = data if isinstance(data, str) else repr(data)
    return "${" in text or "$$" in text


def escape(data: Any) -> Any:
    """Protect a tree, so that substitution gives it back as it is."""
    return _with_texts(data, lambda text: text.replace("$", "$$"))


def unquoted(data: Any) -> Any:
    """Drop the quotes around each variable, as kustomize does, so that it takes the type of whatever fills it."""
    if not has_variables(data):
        return data
    return _with_texts(data, str)  # a plain str in the place of each `scalars.Quoted`


def switched_off(document: Document) -> bool:
    """Whether a manifest has opted out of substitution."""
    return any(dig(document, "metadata", part, SWITCH) == "disabled" for part in ("annotations", "labels"))


def _with_texts(data: Any, change: Callable[[str], Any]) -> Any:
    """A copy of the tree in which each key and each text that has a variable is changed."""
    if isinstance(data, dict):
        return {str(_with_texts(key, change)): _with_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [_with_texts(item, change) for item in data]
    if isinstance(data, str) and has_variables(data):
        return change(data)
    return data


@dataclass(frozen=True)
class Variables:
    """What git shows of the variables of the Kustomization that applies an overlay."""

    known: dict[str, str] | None  # None where the repository shows no postBuild
    complete: bool = False  # git shows every source of variables
    settled: frozenset[str] = frozenset()  # those that no unseen source comes after

    @staticmethod
    def of(built: BuiltOverlay) -> "Variables":
        """Read `substituteFrom` in order, and then `substitute`."""
        applier = built.overlay.applier
        if applier is None:
            # Without the Kustomization, a shell's ${NAME} cannot be told from a variable, so it counts as unseen.
            return Variables(None)
        post_build = mapping(applier.document, "spec", "postBuild")
        namespace = namespace_of(applier.document) or HOME_NAMESPACE
        known: dict[str, Any] = {}
        settled: set[str] = set()
        complete = True
        for reference in items(post_build, "substituteFrom"):
            config_map = _config_map(built, reference, namespace)
            data = mapping(config_map, "data")
            readable = {name: value for name, value in data.items() if not is_encrypted(value)}
            if config_map is None or readable != data:
                complete = False
                settled.clear()
            known.update(readable)
            settled.update(readable)
        inline = mapping(post_build, "substitute")
        known.update(inline)
        settled.update(inline)
        if complete and not known:  # Flux substitutes nothing unless there is a variable
            return Variables(None, complete=True)
        texts = {name: scalars.key_text(value).replace("\n", "") for name, value in known.items()}
        return Variables(texts, complete, frozenset(settled))

    @property
    def in_use(self) -> bool:
        """Whether git shows that Flux substitutes in this overlay."""
        return self.known is not None

    def lacking(self, data: Any) -> list[str]:
        """The variables in the data that something which git does not show may fill, even if they have a default."""
        if self.complete:
            return []
        names = {match["name"] for match in _ANY_VARIABLE.finditer(repr(data)) if match["name"]}
        return sorted(names - self.settled)

    def fill(self, data: Any) -> Any:
        """Substitute in a tree as Flux would. A variable that git does not know stays as it is."""
        return _with_texts(data, self._filled) if self.in_use else data

    def _filled(self, text: str) -> Any:
        """The value of a text, which Flux fills in before it is read as YAML."""
        filled = _VARIABLE.sub(self._replacement, text)
        is_in_quotes = isinstance(text, scalars.Quoted) or "\n" in text or _read_bare(text) != text
        if is_in_quotes:
            return filled
        return _read_bare(filled)

    def _replacement(self, match: re.Match[str]) -> str:
        name = match["name"]
        if name is None:
            return "$"
        known = self.known or {}
        if value := known.get(name):
            return value
        if match["default"] is not None:
            return match["default"]
        is_surely_empty = name in known or self.complete
        return "" if is_surely_empty else match.group()


def _read_bare(text: str) -> Any:
    """What YAML makes of a text that follows a key with no quotes around it. One that is not valid there stays."""
    try:
        value = load_map(f"key: {text}", "a value")["key"]
    except UsageError:
        return text
    return _with_texts(value, str)


def _config_map(built: BuiltOverlay, reference: Any, namespace: str) -> Document | None:
    """The ConfigMap that an item of `substituteFrom` names, if it names one that git holds."""
    if dig(reference, "kind") != "ConfigMap":
        return None
    return built.find("ConfigMap", "v1", str(dig(reference, "name")), namespace)
