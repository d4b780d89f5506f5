"""All the objects that a release's pods can meet: its own, and those beside it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from gitgen.manifests import objects
from gitgen.manifests.collisions import RenderedRelease
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document
from gitgen.manifests.relations.references import secret_made_by
from gitgen.manifests.relations.ties import BINDING_KINDS, Account, Selection, accounts_bound_by, selections_of


@dataclass(frozen=True)
class Surroundings:
    """One release's objects among those of others. Where both have an object, the release's own counts."""

    own: list[Document]
    others: list[Document]
    namespace: str  # of the objects that name none

    def key(self, item: Document) -> objects.ObjectKey:
        return objects.key(item, self.namespace)

    def is_own(self, item: Document) -> bool:
        return self.key(item) in self._own_pods.keys

    def named(self, name: str) -> list[Document]:
        """The objects of this name, of any kind."""
        return self._by_name.get(name, [])

    def find(self, kind: str, name: str) -> Document | None:
        """The object of this kind and name, or else the one from which an operator makes it."""
        for item in self.named(name):
            if item.get("kind") == kind:
                return item
        return self._secret_makers.get(name) if kind == "Secret" else None

    def selecting(self, item: Document) -> list[Selection]:
        """The selectors that match a pod of one of the release's own objects."""
        return self._selections_by_selected.get(self.key(item), [])

    def selected_by(self, selection: Selection) -> list[Document]:
        """The objects whose pods a selector matches."""
        return _matches(selection, self._all_pods)

    def own_selected_by(self, selection: Selection) -> list[Document]:
        """The release's own objects whose pods a selector matches."""
        return _matches(selection, self._own_pods)

    def binding(self, account: Account) -> list[Document]:
        """The bindings that grant this account a role."""
        return self._bindings_by_account.get(account, [])

    @cached_property
    def _all(self) -> list[Document]:
        return [*self.own, *(item for item in self.others if not self.is_own(item))]

    @cached_property
    def _own_pods(self) -> RenderedRelease:
        return RenderedRelease("", self.namespace, self.own)

    @cached_property
    def _all_pods(self) -> RenderedRelease:
        return RenderedRelease("", self.namespace, self._all)

    @cached_property
    def _by_name(self) -> dict[str, list[Document]]:
        by_name = defaultdict(list)
        for item in self._all:
            by_name[name_of(item)].append(item)
        return dict(by_name)

    @cached_property
    def _secret_makers(self) -> dict[str | None, Document]:
        return {secret_made_by(item): item for item in reversed(self._all)}

    @cached_property
    def _bindings_by_account(self) -> dict[Account, list[Document]]:
        by_account = defaultdict(list)
        for item in self._all:
            if item.get("kind") in BINDING_KINDS:
                for account in accounts_bound_by(item, self.namespace):
                    by_account[account].append(item)
        return dict(by_account)

    @cached_property
    def _selections_by_selected(self) -> dict[objects.ObjectKey, list[Selection]]:
        by_selected = defaultdict(list)
        for holder in self._all:
            for selection in selections_of(holder):
                for item in self.own_selected_by(selection):
                    by_selected[self.key(item)].append(selection)
        return dict(by_selected)


def _matches(selection: Selection, pods: RenderedRelease) -> list[Document]:
    matches: list[Document] = []
    for namespace in selection.namespaces(pods.namespace):
        matches += pods.with_pods_for(selection.selector, namespace)
    return matches
