"""How a retry's objects stand to the base's: whose names are taken, and which it can share."""

from dataclasses import dataclass, replace
from functools import cached_property

from gitgen.manifests import collisions, objects, patches
from gitgen.manifests.model import Document, ResolvedRelease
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
        """Whether the base has an object of that kind and name."""
        return self.key(item) in self._bases_keys

    def is_helm_hook(self, item: Document) -> bool:
        """Whether Helm runs it as a hook, which it does whatever a patch says."""
        return self.base.engine.installs_with_helm and objects.is_hook(item)

    def shared(self) -> list[Document]:
        """The objects that the retry can leave out, since the base's own serve as well."""
        known_kinds = self.base.config.known_kinds
        rendered = self.objects
        others = [item for item in rendered if not objects.workloads([item], known_kinds)]
        in_both = [item for item in others if self.is_taken(item) and not self.is_helm_hook(item)]
        pods = collisions.RenderedRelease("", self.namespace, objects.workloads(rendered, known_kinds))
        return [item for item in self.same_as_the_bases(in_both) if not self._needs_own_service(item, pods)]

    def same_as_the_bases(self, rendered: list[Document]) -> list[Document]:
        """Those whose content is the base's, apart from what follows the release's name or is random."""
        if not rendered:
            return []
        renamed = self._by_key(self.under_bases_name)
        same = []
        for item in rendered:
            key = self.key(item)
            if renamed.get(key) == self._bases_objects[key] or self._is_random(key):
                same.append(item)
        return same

    def as_picked(self, picked: Picked) -> ResolvedRelease:
        """The retry with a post-renderer that keeps what was picked."""
        retry = self.retry
        if picked.without_hooks:
            retry = replace(retry, helm_flags=(*retry.helm_flags, "--no-hooks"))
        if not picked.patches:
            return retry
        keeping = patches.keeping_only(picked.manifests) if picked.manifests else []
        post_renderer = {"kustomize": {"patches": [*keeping, *picked.patches]}}
        return replace(retry, post_renderers=(*retry.post_renderers, post_renderer))

    def _needs_own_service(self, item: Document, pods: collisions.RenderedRelease) -> bool:
        """Whether it is a Service that finds the jobs by their release, so that the base's would miss the retry's."""
        if item["kind"] != "Service":
            return False
        bases_service = self._bases_objects[self.key(item)]
        if any(collisions.reaching([bases_service], self.namespace, pods)):
            return False
        return any(collisions.reaching([item], self.namespace, pods))

    def _is_random(self, key: ObjectKey) -> bool:
        return self._bases_objects[key] != self._bases_objects_again.get(key)

    @cached_property
    def _bases_keys(self) -> set[ObjectKey]:
        return set(map(self.key, self.base.render(self.base.resolved, outline=True).objects))

    @cached_property
    def _bases_objects(self) -> dict[ObjectKey, Document]:
        return self._by_key(self.base.render(self.base.resolved).objects)

    @cached_property
    def _bases_objects_again(self) -> dict[ObjectKey, Document]:
        return self._by_key(self.base.render(self.base.resolved, again=True).objects)

    def _by_key(self, rendered: list[Document]) -> dict[ObjectKey, Document]:
        return {self.key(item): item for item in rendered}
