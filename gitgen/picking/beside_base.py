"""How a retry's objects stand to the base's: whose names are taken, and which are alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gitgen.manifests import json_patches, objects, patches
from gitgen.manifests.documents import name_of, without
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.picking import aiming
from gitgen.picking.base import BuiltBase
from gitgen.picking.protocol import Picked

ObjectKey = tuple[str, str, str, str]


@dataclass(frozen=True)
class BesideBase:
    """A retry that nothing has been picked from yet, compared with its base."""

    base: BuiltBase
    retry: ResolvedRelease

    @property
    def namespace(self) -> str:
        return self.retry.identity.target_namespace

    @property
    def objects(self) -> list[Document]:
        """All that the retry renders."""
        return self.base.render(self.retry).objects

    @property
    def under_bases_name(self) -> list[Document]:
        """All that the retry would render if it had the base's names."""
        return self.base.render(self.base.named(self.retry, self.base.resolved.identity)).objects

    def key(self, item: Document) -> ObjectKey:
        """What tells an object from all others in the cluster."""
        return objects.key(item, self.namespace)

    def is_taken(self, item: Document) -> bool:
        """Whether the base has an object of that kind and name. A `generateName` gives a new name each time."""
        return bool(name_of(item)) and self.key(item) in self._bases_keys

    def is_helm_hook(self, item: Document) -> bool:
        """Whether Helm runs it as a hook, which it does whatever a patch says."""
        return self.base.engine.installs_with_helm and objects.is_hook(item)

    def bases_version_of(self, item: Document) -> Document:
        """The base's object of the same kind and name, which must be taken."""
        return self._bases_objects[self.key(item)]

    def is_random(self, item: Document) -> bool:
        """Whether the base's object of that kind and name differs from render to render."""
        return self.bases_version_of(item) != self._bases_objects_again.get(self.key(item))

    def aimed_patches(self, left_out: Iterable[Document]) -> list[Document]:
        """The base's patches that would miss an object which the retry keeps, aimed at that object."""
        gone = set(map(self.key, left_out))
        missed = self.base.misses(patches.without_aimed(self.retry))
        return aiming.aimed_patches(miss for miss in missed if self.key(miss.item) not in gone)

    def same_as_the_bases(self, rendered: list[Document]) -> list[Document]:
        """Those whose content is the base's, apart from what follows the release's name or is random."""
        if not rendered:
            return []
        renamed = self._by_key(self.under_bases_name)
        same = []
        for item in rendered:
            if renamed.get(self.key(item)) == self.bases_version_of(item) or self.is_random(item):
                same.append(item)
        return same

    def as_picked(self, picked: Picked) -> ResolvedRelease:
        """The retry with a post-renderer that keeps what was picked."""
        retry = patches.without_aimed(self.retry)
        if picked.without_hooks:
            retry = replace(retry, helm_flags=(*retry.helm_flags, "--no-hooks"))
        as_committed = self._turning_into(picked.manifests) if picked.manifests else []
        return patches.with_own(retry, [*as_committed, *picked.patches])

    def _turning_into(self, manifests: Sequence[Document]) -> list[Document]:
        """The patches that turn the render into these manifests, which would be committed in its place."""
        rendered = self._by_key(self.objects)
        steps = patches.keeping_only(manifests)
        for manifest in manifests:
            old = without(rendered[self.key(manifest)], "metadata")
            if changes := list(json_patches.operations(old, without(manifest, "metadata"))):
                steps.append(patches.changing(manifest, changes))
        return steps

    @cached_property
    def _bases_keys(self) -> set[ObjectKey]:
        return set(map(self.key, self.base.render(self.base.deployed, outline=True).objects))

    @cached_property
    def _bases_objects(self) -> dict[ObjectKey, Document]:
        return self._by_key(self.base.render(self.base.deployed).objects)

    @cached_property
    def _bases_objects_again(self) -> dict[ObjectKey, Document]:
        return self._by_key(self.base.render(self.base.deployed, again=True).objects)

    def _by_key(self, rendered: list[Document]) -> dict[ObjectKey, Document]:
        return {self.key(item): item for item in rendered}
