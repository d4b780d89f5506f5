"""What both engines' retries take from the base's manifest."""

import re
from typing import Any

from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL
from gitgen.core.naming import label_value
from gitgen.manifests.documents import mapping, namespace_of
from gitgen.manifests.model import Document, RetrySpec

# Marks of whatever applied the base, and settings that would keep a retry from being applied or removed.
_NOT_INHERITED = re.compile(
    r"(kustomize\.toolkit\.fluxcd\.io/(name|namespace|prune|reconcile|ssa|force)|reconcile\.fluxcd\.io/.*"
    r"|(internal\.)?config\.kubernetes\.io/.*|kubectl\.kubernetes\.io/.*|argocd\.argoproj\.io/.*"
    r"|argocd-image-updater\.argoproj\.io/.*|notified\.notifications\.argoproj\.io|app\.kubernetes\.io/instance)"
)


def is_inherited(key: str) -> bool:
    """Whether a retry gets this label or annotation of its base."""
    return not _NOT_INHERITED.fullmatch(key)


def retry_metadata(base: Document, retry: RetrySpec, annotations: dict[str, str] | None = None) -> Document:
    def inherited(key: str) -> dict[str, Any]:
        return {k: v for k, v in mapping(base, "metadata", key).items() if is_inherited(k)}

    metadata = {
        "name": retry.name,
        "namespace": namespace_of(base),
        "labels": {**inherited("labels"), RETRY_OF_LABEL: label_value(retry.retry_of), RETRY_LABEL: str(retry.attempt)},
        "annotations": {**inherited("annotations"), **(annotations or {})},
    }
    return {key: value for key, value in metadata.items() if value}


def in_order(data: dict[str, Any], *first: str) -> dict[str, Any]:
    """kustomize sorts keys, and people do not."""
    return {key: data[key] for key in (*first, *data) if key in data}
