"""The fields by which one object names another, such as a `secretKeyRef` or a `claimName`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gitgen.core.paths import Path, dig, get_path, leaves
from gitgen.manifests import objects
from gitgen.manifests.documents import items, mapping, name_of
from gitgen.manifests.model import Document

KINDS_WITH_KEYS = ("Secret", "ConfigMap")
_PARTS_WITH_KEYS = ("data", "stringData", "binaryData")
_KIND_BY_FIELD = {
    "secretName": "Secret",
    "configMapName": "ConfigMap",
    "claimName": "PersistentVolumeClaim",
    "serviceAccountName": "ServiceAccount",
    "serviceAccount": "ServiceAccount",
    "subdomain": "Service",
    "serviceName": "Service",
    "volumeName": "PersistentVolume",
    "storageClassName": "StorageClass",
    "priorityClassName": "PriorityClass",
    "runtimeClassName": "RuntimeClass",
    "resourceClaimName": "ResourceClaim",
    "resourceClaimTemplateName": "ResourceClaimTemplate",
    "secretProviderClass": "SecretProviderClass",
}
# The fields that hold a `name`. Kubernetes and its operators all spell them alike, as in `nodePublishSecretRef`.
_KIND_BY_HOLDER = {
    re.compile(r"\w*secret(s|Ref|KeyRef)?", re.IGNORECASE): "Secret",
    re.compile(r"\w*configMap(Ref|KeyRef)?", re.IGNORECASE): "ConfigMap",
}
_HOLD_NO_REFERENCES = frozenset({"metadata", "data", "stringData"})


@dataclass(frozen=True)
class Reference:
    """One field that names an object."""

    path: Path
    kind: str
    name: str
    keys: tuple[str, ...]  # those that it asks a Secret or a ConfigMap for


def references(item: Document) -> Iterator[Reference]:
    """Find each field of the object that names another."""
    for path, value in leaves(item):
        if not (isinstance(value, str) and value) or not _HOLD_NO_REFERENCES.isdisjoint(path):
            continue
        if kind := _kind_named_at(item, path):
            yield Reference(path, kind, value, _keys_asked_for(get_path(item, path[:-1])))


def _kind_named_at(item: Document, path: Path) -> str | None:
    *holders, field = [step for step in path if isinstance(step, str)]
    if field != "name" or not holders:
        return _KIND_BY_FIELD.get(field)
    if holders == ["roleRef"]:
        return str(dig(item, "roleRef", "kind"))
    for spelling, kind in _KIND_BY_HOLDER.items():
        if spelling.fullmatch(holders[-1]):
            return kind
    return None


def _keys_asked_for(holder: Any) -> tuple[str, ...]:
    keys = [dig(part, "key") for part in (holder, *items(holder, "items"))]
    return tuple(str(key) for key in keys if key is not None)


def keys_of(item: Document) -> set[str] | None:
    """The keys of a Secret or a ConfigMap. None for any other object."""
    if item.get("kind") not in KINDS_WITH_KEYS:
        return None
    return {str(key) for part in _PARTS_WITH_KEYS for key in mapping(item, part)}


def has_key(item: Document, key: str) -> bool:
    """Whether a Secret or a ConfigMap has this key."""
    return any(key in mapping(item, part) for part in _PARTS_WITH_KEYS)


def secret_made_by(item: Document) -> str | None:
    """The name of the Secret that an operator would make from a custom object, such as a Certificate."""
    if not objects.is_custom(item):
        return None
    name = dig(item, "spec", "secretName") or dig(item, "spec", "target", "name")
    if name:
        return str(name)
    return name_of(item) if str(item.get("kind")).endswith("Secret") else None
