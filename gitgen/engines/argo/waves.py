"""The order in which a sync makes objects, and how a retry keeps it without hooks."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from gitgen.core.paths import set_path
from gitgen.engines.argo import hooks
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document

_WAVE = "argocd.argoproj.io/sync-wave"
_HELM_WEIGHT = "helm.sh/hook-weight"
_ABOUT_HOOKS = ("helm.sh/hook", hooks.ANNOTATION)  # how the annotations start that make a hook, or configure one


class _Step(NamedTuple):
    """When a sync makes an object. It goes on to a later step only once all before that is healthy."""

    phase: hooks.Phase
    wave: int


def has_several(manifests: Sequence[Document]) -> bool:
    """Whether a sync waits for some of these objects before it makes others, and so fails if one of them does."""
    return len(set(map(_step, manifests))) > 1


def without_hooks(manifests: Sequence[Document]) -> list[Document]:
    """The objects as plain ones, with waves in the place of their phases and weights.

    An Application of hooks alone is never out of sync, so it would never start.
    """
    steps = sorted(set(map(_step, manifests)))
    loses_its_order = has_several(manifests) and any(
        _plain_annotations(item) != _annotations(item) for item in manifests
    )
    plain = []
    for item in manifests:
        annotations = _plain_annotations(item)
        if loses_its_order:
            annotations[_WAVE] = str(steps.index(_step(item)))
        plain.append(set_path(item, ("metadata", "annotations"), annotations))
    return plain


def _annotations(item: Document) -> Document:
    return mapping(item, "metadata", "annotations")


def _plain_annotations(item: Document) -> Document:
    return {key: value for key, value in _annotations(item).items() if not key.startswith(_ABOUT_HOOKS)}


def _step(item: Document) -> _Step:
    phase = hooks.first_phase(item)
    for key in (_WAVE, _HELM_WEIGHT):
        with suppress(ValueError):  # Argo CD passes over what is no number
            return _Step(phase, int(str(_annotations(item).get(key))))
    return _Step(phase, 0)
