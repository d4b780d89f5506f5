"""Flux's postBuild variables."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gitgen.core.encryption import is_encrypted
from gitgen.core.paths import dig
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, namespace_of
from gitgen.manifests.model import Document
from gitgen.system import scalars

SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
_VARIABLE = re.compile(r"\$\$|\$\{([_A-Za-z]\w*)(?:(?::?=|:-)([^}]*))?\}")
_ANY_VARIABLE = re.compile(r"\$\$|\$\{#?([_A-Za-z]\w*)")  # also those with a function, such as ${NAME:0:3}


def _each_text(data: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(data, dict):
        return {str(_each_text(key, change)): _each_text(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [_each_text(item, change) for item in data]
    return change(data) if isinstance(data, str) and has_variables(data) else data


def has_variables(data: Any) -> bool:
    """Substitution also turns each `$$` into `$`."""
    text = data if isinstance(data, str) else repr(data)
    return "${" in text or "$$" in text


def escape(data: Any) -> Any:
    return _each_text(data, lambda text: text.replace("$", "$$"))


def unquoted(data: Any) -> Any:
    """kustomize drops the quotes around a variable, so it takes the type of whatever fills it."""
    return _each_text(data, lambda text: "".join(text)) if has_variables(data) else data


def switched_off(document: Document) -> bool:
    return "disabled" in (dig(document, "metadata", "annotations", SWITCH), dig(document, "metadata", "labels", SWITCH))


@dataclass(frozen=True)
class Variables:
    known: dict[str, str] | None  # None where the repository shows no postBuild
    complete: bool = False  # git shows every source of variables
    settled: frozenset[str] = frozenset()  # those that no unseen source comes after

    @staticmethod
    def of(built: BuiltOverlay) -> "Variables":
        applier = built.overlay.applier
        if applier is None:
            return Variables(None)
        post_build = mapping(applier.document, "spec", "postBuild")
        known: dict[str, Any] = {}
        settled: set[str] = set()
        complete = True
        for source in items(post_build, "substituteFrom"):
            name, namespace = str(dig(source, "name")), namespace_of(applier.document) or "flux-system"
            found = built.find("ConfigMap", "v1", name, namespace) if dig(source, "kind") == "ConfigMap" else None
            readable = {key: value for key, value in mapping(found, "data").items() if not is_encrypted(value)}
            if found is None or readable != mapping(found, "data"):
                complete = False
                settled.clear()
            known.update(readable)
            settled.update(readable)
        known.update(mapping(post_build, "substitute"))
        settled.update(mapping(post_build, "substitute"))
        if complete and not known:  # Flux substitutes nothing unless there is a variable
            return Variables(None, complete=True)
        return Variables({name: scalars.key_text(value) for name, value in known.items()}, complete, frozenset(settled))

    def lacking(self, data: Any) -> list[str]:
        """The variables in the data that something which git does not show may fill, even if they have a default."""
        if self.complete:
            return []
        return sorted({match[1] for match in _ANY_VARIABLE.finditer(repr(data)) if match[1]} - self.settled)

    def fill(self, data: Any) -> Any:
        """A variable that git does not know stays as it is."""
        known = self.known

        def value_of(match: re.Match[str]) -> str:
            if match[1] is None:
                return "$"
            if known and (match[1] in known or self.complete):
                return known.get(match[1]) or match[2] or ""
            return match[2] if match[2] is not None else "" if self.complete else match[0]

        def filled(text: str) -> Any:
            new = _VARIABLE.sub(value_of, text)
            return new if isinstance(text, scalars.Quoted) or "\n" in new else scalars.resolve(new)

        return data if known is None else _each_text(data, filled)
