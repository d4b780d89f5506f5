"""Which objects with a fixed name a retry shares with its base, and which it needs a copy of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gitgen.core.paths import Path, dig, set_path
from gitgen.core.retry_names import renamed_object
from gitgen.core.sides import Side
from gitgen.manifests import json_patches, objects, patches
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document
from gitgen.manifests.relations import ties
from gitgen.manifests.relations.mentions import FreeText
from gitgen.manifests.relations.references import KINDS_WITH_KEYS, keys_of, references
from gitgen.manifests.relations.surroundings import Surroundings
from gitgen.picking.beside_base import BesideBase


@dataclass(frozen=True)
class Sharing:
    """Sorts the objects that the retry and the base both render, and that differ only by the release's name.

    The base's object serves unless the retry's version gives the retry's pods something that the base's does not. An
    object that is neither shared nor copied keeps its name, and the proof refuses the clash.
    """

    beside: BesideBase
    workloads: Sequence[Document]  # those that the retry runs, as they are rendered
    attempt: Side
    new_job_names: Mapping[str, str] = field(default_factory=dict)  # by the rendered name, where the retry changes it

    @cached_property
    def shared(self) -> list[Document]:
        """The objects that the retry leaves out."""
        copied = set(map(self.beside.key, self.copied))
        others = [item for item in self._alike if self.beside.key(item) not in copied]
        return [item for item in others if not self._needs_own_service(item)]

    @cached_property
    def copied(self) -> list[Document]:
        """The objects that the retry keeps under another name."""
        copies = [item for item in self._alike if self._can_copy(item) and self._gives_more(item)]
        copied_titles = set(map(objects.title, copies))
        for item in self._alike:
            role = f"{dig(item, 'roleRef', 'kind')} {dig(item, 'roleRef', 'name')}"
            if role in copied_titles and objects.title(item) not in copied_titles:
                copies.append(item)
        return copies

    @property
    def patches_for_copies(self) -> list[Document]:
        """The patches that rename the copies, and the references to them."""
        steps = [patches.for_copy(item, self._name_of_copy(name_of(item))) for item in self.copied]
        # kustomize renames the references in Kubernetes' own kinds by itself.
        for item in filter(objects.is_custom, [*self._companions, *self.workloads]):
            if changes := list(json_patches.operations(item, self._with_names_of_copies(item))):
                steps.append(patches.using_copies(item, changes))
        return steps

    def with_new_job_names(self, item: Document) -> Document:
        """The object with labels and selectors that follow the Jobs which are renamed."""
        for path, job_name in list(ties.job_name_fields(item)):
            if job_name in self.new_job_names:
                item = set_path(item, path, self.new_job_names[job_name])
        return item

    def _name_of_copy(self, name: str) -> str:
        return renamed_object(name, self.attempt)

    def _with_names_of_copies(self, item: Document) -> Document:
        for reference in list(references(item)):
            if f"{reference.kind} {reference.name}" in self._copied_titles:
                item = set_path(item, reference.path, self._name_of_copy(reference.name))
        return item

    @cached_property
    def _copied_titles(self) -> set[str]:
        return set(map(objects.title, self.copied))

    @cached_property
    def _companions(self) -> list[Document]:
        known_kinds = self.beside.base.config.known_kinds
        return [item for item in self.beside.objects if not objects.workloads([item], known_kinds)]

    @cached_property
    def _alike(self) -> list[Document]:
        beside = self.beside
        in_both = [item for item in self._companions if beside.is_taken(item) and not beside.is_helm_hook(item)]
        return beside.same_as_the_bases(in_both)

    @cached_property
    def _own(self) -> Surroundings:
        """The objects that are the retry's own whatever is shared, under the names that they will have."""
        own = [item for item in self._companions if not self.beside.is_taken(item)]
        for workload in self.workloads:
            name = self.new_job_names.get(name_of(workload), name_of(workload))
            own.append(set_path(workload, ("metadata", "name"), name))
        return Surroundings(own, [], self.beside.namespace)

    @cached_property
    def _own_accounts(self) -> set[ties.Account]:
        return {account for item in self._own.own for account in ties.accounts_of(item, self.beside.namespace)}

    def _needs_own_service(self, item: Document) -> bool:
        return item["kind"] == "Service" and self._gives_more(item)

    def _can_copy(self, item: Document) -> bool:
        # A Service's name is an address, which may stand in any text.
        if item["kind"] == "Service" or objects.has_pods(item):
            return False
        if item["kind"] == "Secret" and not self.beside.base.engine.patches_renders:
            return False  # its copy would have to be committed
        # A copy of a random password would not be the one that a shared server knows.
        return not (self.beside.is_random(item) and self._is_read_by_a_shared_server(item))

    def _is_read_by_a_shared_server(self, item: Document) -> bool:
        for server in filter(objects.has_pods, self._alike):
            for reference in references(server):
                if reference.kind == item["kind"] and reference.name == name_of(item):
                    return True
        return False

    def _gives_more(self, item: Document) -> bool:
        bases = self.beside.bases_version_of(item)
        return not self._what_it_gives(self.with_new_job_names(item)) <= self._what_it_gives(bases)

    def _what_it_gives(self, item: Document) -> set[object]:
        """All that an object does for the retry's own objects, as values that can be compared."""
        return {
            *self._selected_by(item),
            *self._roles_granted_by(item),
            *ties.resource_names(item),
            *(keys_of(item) or ()),
            *self._own_objects_named_in(item),
        }

    def _selected_by(self, holder: Document) -> set[tuple[str, Path]]:
        selected = set()
        for selection in ties.selections_of(holder):
            for item in self._own.own_selected_by(selection):
                selected.add((objects.title(item), selection.place))
        return selected

    def _roles_granted_by(self, binding: Document) -> set[tuple[ties.Account, str]]:
        bound = ties.accounts_bound_by(binding, self.beside.namespace)
        return {(account, str(dig(binding, "roleRef", "name"))) for account in bound & self._own_accounts}

    def _own_objects_named_in(self, item: Document) -> set[str]:
        if item["kind"] not in KINDS_WITH_KEYS:
            return set()
        text = FreeText(item)
        jobs = [job for name in text.subdomains_by_job for job in self._own.named(name) if text.has_host_in(job)]
        named = [other for word in text.words for other in self._own.named(word)]
        return set(map(objects.title, [*jobs, *named]))
