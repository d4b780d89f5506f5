"""Secrets that kustomize generates from files which SOPS encrypted.

Flux decrypts such a file before it builds. The hash in the Secret's name is then another than gitgen's build gives.
"""

import base64
import re
from collections.abc import Iterator

from gitgen.core.encryption import is_encrypted
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.model import Document

_HASH = re.compile(r"-[245-9bcdfghkmt]{10}\Z")


def _hashed_secrets(built: BuiltOverlay) -> Iterator[str]:
    for document in built.documents:
        name = name_of(document)
        if document.get("kind") == "Secret" and "sops" not in document and _HASH.search(name):
            contents = (base64.b64decode(str(value)) for value in mapping(document, "data").values())
            if any(is_encrypted(content.decode(errors="replace")) for content in contents):
                yield name


def names_as_written(built: BuiltOverlay) -> dict[str, str]:
    """By the name that gitgen's build gives each such Secret, the name for kustomize to rewrite."""
    return {name: built.overlay.bare_name(_HASH.sub("", name)) for name in _hashed_secrets(built)}


def as_written(built: BuiltOverlay, entry: Document) -> Document:
    """An entry of `valuesFrom`, without a hash that Flux would not come to."""
    if entry.get("kind") != "Secret":
        return entry
    name = str(entry.get("name"))
    return {**entry, "name": names_as_written(built).get(name, name)}
