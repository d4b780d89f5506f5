"""The base's own post-renderer patches, where they are aimed at its names or labels and so miss a retry.

kustomize says which objects each patch hits, so that gitgen need not imitate its targets.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from gitgen.core.naming import short_hash
from gitgen.core.paths import dig, set_path
from gitgen.manifests import patches
from gitgen.manifests.documents import items, mapping
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.manifests.renders import Rendered
from gitgen.picking.matching import matching_objects

_NARROWING_FIELDS = frozenset({"name", "labelSelector", "annotationSelector"})


@dataclass(frozen=True)
class Miss:
    """A patch that hits an object under the base's name, and not under the retry's."""

    patch: Document
    item: Document  # as the retry renders it


def misses(
    retry: ResolvedRelease, as_base: ResolvedRelease, render: Callable[[ResolvedRelease], Rendered]
) -> list[Miss]:
    """Find the misses, in the order of the patches. `as_base` is the retry under the base's names."""
    narrow_patches = [patch for patch in patches.patches_of(as_base) if _is_narrow(patch)]
    if not narrow_patches:
        return []
    own_objects = render(_marking_hits(retry)).objects
    bases_objects = render(_marking_hits(as_base)).objects
    twins = matching_objects(own_objects, bases_objects, retry.identity.release_name, as_base.identity.release_name)
    found = []
    for patch in narrow_patches:
        for item, twin in zip(own_objects, twins, strict=True):
            if twin and _was_hit(twin, patch) and not _was_hit(item, patch):
                found.append(Miss(patch, item))
    return found


def aimed_patches(missed: Iterable[Miss]) -> list[Document]:
    """The patches that missed, each aimed at the objects that it missed."""
    by_text: dict[str, list[Miss]] = {}
    for miss in missed:
        by_text.setdefault(patches.text_of(miss.patch), []).append(miss)
    aimed = []
    for text, of_one_patch in by_text.items():
        # A copy would not get the value of a variable that gitgen cannot see. The proof then refuses.
        if "${" not in text:
            aimed += patches.aimed_at([miss.item for miss in of_one_patch], of_one_patch[0].patch)
    return aimed


def _is_narrow(patch: Document) -> bool:
    return not _NARROWING_FIELDS.isdisjoint(mapping(patch, "target"))


def _mark_of(patch: Document) -> str:
    return f"gitgen/hit-{short_hash(patches.text_of(patch), 16)}"


def _was_hit(item: Document, patch: Document) -> bool:
    return _mark_of(patch) in mapping(item, "metadata", "annotations")


def _marking_hits(resolved: ResolvedRelease) -> ResolvedRelease:
    """The release with post-renderers that leave a mark on each object that a patch hits."""
    post_renderers = []
    for post_renderer in resolved.post_renderers:
        marking = list(_with_marks(items(post_renderer, "kustomize", "patches")))
        post_renderers.append(set_path(post_renderer, ("kustomize", "patches"), marking))
    return replace(resolved, post_renderers=tuple(post_renderers))


def _with_marks(original: Iterable[Document]) -> Iterator[Document]:
    for patch in original:
        if not dig(patch, "target"):
            yield patch
            continue
        mark = patches.annotating(patch["target"], _mark_of(patch))
        yield mark
        # An object that is deleted could not show its mark.
        if not patches.deletes(patch):
            yield patch
            yield mark  # the patch may have replaced all the annotations
