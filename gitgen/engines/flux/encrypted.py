"""Secrets and ConfigMaps that SOPS encrypted, and that a HelmRelease or its source names.

Flux decrypts a generator's files before it builds, so the hash in the object's name differs from gitgen's.
"""

import base64

from gitgen.core.encryption import is_encrypted
from gitgen.core.paths import with_leaves
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, name_of, namespace_of, search
from gitgen.manifests.kustomizations import without_hash
from gitgen.manifests.model import Document


def _holds_ciphertext(document: Document) -> bool:
    """Whether SOPS encrypted the manifest, or a file that it was generated from."""
    if "sops" in document:
        return True
    data = mapping(document, "data").values()
    if document.get("kind") == "Secret":
        return any(is_encrypted(_decoded(value)) for value in data)
    return is_encrypted(list(data))


def _decoded(value: object) -> str:
    try:
        return base64.b64decode(str(value)).decode(errors="replace")
    except ValueError:  # such as a variable that Flux is yet to fill in
        return ""


def is_in_git(built: BuiltOverlay, entry: Document, namespace: str) -> bool:
    """Whether git holds, encrypted, the object that an entry of `valuesFrom` names."""
    kind = str(entry.get("kind"))
    name = str(entry.get("name"))
    elsewhere = [document for _, document in search(built.tree, kind, "v1", name)]
    for document in (*built.documents, *elsewhere):
        is_named = document.get("kind") == kind and name_of(document) == name
        if is_named and namespace_of(document) in (namespace, None) and _holds_ciphertext(document):
            return True
    return False


def names_as_written(built: BuiltOverlay) -> dict[str, str]:
    """Map the built name of each object that is generated from an encrypted file to its name in git."""
    names = {}
    for document in built.documents:
        name = name_of(document)
        is_generated = document.get("kind") in ("Secret", "ConfigMap") and "sops" not in document
        if is_generated and without_hash(name) != name and _holds_ciphertext(document):
            names[name] = built.overlay.bare_name(without_hash(name))
    return names


def as_written(built: BuiltOverlay, part: Document) -> Document:
    """A part of a built manifest without any hash that Flux may not come to, so that kustomize adds the right one."""
    names = names_as_written(built)
    written: Document = with_leaves(part, lambda _, value: names.get(str(value), value))
    return written
