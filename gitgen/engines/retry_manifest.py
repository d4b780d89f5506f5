"""What both engines' retries take from the base's manifest."""

import re
from typing import Any

from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL
from gitgen.core.naming import label_value
from gitgen.manifests.documents import mapping, namespace_of
from gitgen.manifests.model import Document, RetrySpec

# Marks of whatever applied the base, and settings that would keep a retry from being applied or removed.
# Either engine can apply the other's releases, so one list serves both.
_NOT_INHERITED = (
    r"kustomize\.toolkit\.fluxcd\.io/(name|namespace|prune|reconcile|ssa|force)",
    r"reconcile\.fluxcd\.io/.*",
    r"(internal\.)?config\.kubernetes\.io/.*",
    r"kubectl\.kubernetes\.io/.*",
    r"argocd\.argoproj\.io/.*",
    r"argocd-image-updater\.argoproj\.io/.*",
    r"notified\.notifications\.argoproj\.io",
    r"app\.kubernetes\.io/instance",
)


def is_inherited(key: str) -> bool:
    """Whether a retry gets this label or annotation of its base."""
    return not any(re.fullmatch(pattern, key) for pattern in _NOT_INHERITED)


def retry_metadata(base: Document, retry: RetrySpec, annotations: dict[str, str] | None = None) -> Document:
    """The `metadata` of a retry's manifest: its own name, labels and annotations, and what it inherits."""
    metadata = {
        "name": retry.name,
        "namespace": namespace_of(base),
        "labels": retry_labels(base, retry),
        "annotations": _inherited(base, "annotations") | (annotations or {}),
    }
    return without_empty(metadata)


def retry_labels(original: Document, retry: RetrySpec) -> dict[str, Any]:
    """The labels of an object that a retry has in the place of the original."""
    labels = _inherited(original, "labels")
    labels[RETRY_OF_LABEL] = label_value(retry.retry_of)
    labels[RETRY_LABEL] = str(retry.attempt)
    return labels


def _inherited(base: Document, part: str) -> dict[str, Any]:
    return {key: value for key, value in mapping(base, "metadata", part).items() if is_inherited(key)}


def without_empty(data: dict[str, Any]) -> dict[str, Any]:
    """The keys that have a value worth writing."""
    return {key: value for key, value in data.items() if value}


def in_order(data: dict[str, Any], *first: str) -> dict[str, Any]:
    """Move these keys to the front. kustomize sorts keys, and people do not."""
    return {key: data[key] for key in (*first, *data) if key in data}
