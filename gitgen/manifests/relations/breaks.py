"""The relations that a failed workload had, and that its retry lacks."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from gitgen.manifests import objects
from gitgen.manifests.documents import name_of, without
from gitgen.manifests.model import Document
from gitgen.manifests.relations.mentions import FreeText
from gitgen.manifests.relations.references import KINDS_WITH_KEYS, Reference, has_key, references
from gitgen.manifests.relations.surroundings import Surroundings
from gitgen.manifests.relations.ties import ROLE_KINDS, Selection, accounts_of, resource_names, selections_of


class Flaw(Enum):
    """What is wrong between an object of the retry and another object."""

    ABSENT = auto()  # it names an object that is not there
    NO_KEY = auto()  # it asks a Secret or a ConfigMap for a key that is not there
    RENAMED = auto()  # it names a Job by the name that the base's has
    NOT_SELECTED = auto()  # a selector matched it, and no longer does
    NOT_A_PEER = auto()  # a network policy let it through, and no longer does
    NOT_GRANTED = auto()  # a binding granted its account a role, and no longer does
    NO_PODS = auto()  # its selector no longer matches the pods that it was there for

    # These prove no harm.
    MAYBE_ABSENT = auto()  # a file of it has a word that may stand for a workload which is not there
    BORROWED = auto()  # it is a Service that leads only to a workload of another release
    OTHER_ACCOUNT = auto()  # it runs as another account, which no grant from outside git reaches
    UNSEEN = auto()  # it names another object than it did, and no render holds either
    UNMATCHED = auto()  # nothing shows what it was under the base's name


@dataclass(frozen=True)
class Break:
    """One relation that the retry lacks, or may lack."""

    flaw: Flaw
    workload: Document  # the retry's workload that needs it
    subject: Document  # the object that lacks it: that workload, or something that it uses
    other: Document | None = None  # the object at the other end, as it was for the base
    detail: str = ""  # the name or the key that is asked for
    servers: tuple[Document, ...] = ()  # all the workloads that a borrowed Service leads to


class BasesTerms(Protocol):
    """What the retry's objects and words would be under the base's release name."""

    @property
    def release_name(self) -> str:
        """The retry's own."""

    def twin(self, item: Document) -> Document | None:
        """An object of the retry as it would be there, if that can be told."""

    def translate(self, text: str) -> str:
        """A name or a key as it would be there."""


class Relations:
    """Compares what a retry's workloads can reach with what they could under the base's name.

    It starts at the workloads, and goes on to whatever they name and whatever selects them. So an object that
    none of them needs is never held against the retry.
    """

    def __init__(self, as_base: Surroundings, retry: Surroundings, terms: BasesTerms, kinds: Collection[str]) -> None:
        self._as_base = as_base
        self._retry = retry
        self._terms = terms
        self._kinds = kinds  # of workloads, besides Jobs and Pods
        self._waiting: deque[Document] = deque()
        self._reached: set[objects.ObjectKey] = set()
        self._workload: Document = {}
        self._new_names: dict[str, str] = {}  # the name of each object of the retry, by the title of its twin
        for item in retry.own:
            if twin := terms.twin(item):
                self._new_names[objects.title(twin)] = name_of(item)
        jobs = [item for item in as_base.own if objects.kind_of(item) == "Job"]
        self._renamed_jobs = {name_of(job): job for job in jobs if self._is_renamed(job)}
        self._bases_name = terms.translate(terms.release_name)

    def breaks(self, workloads: Iterable[Document]) -> Iterator[Break]:
        """Find the breaks of these workloads of the retry, each once."""
        workloads = list(workloads)
        self._reached.update(map(self._retry.key, workloads))
        for workload in workloads:
            self._workload = workload
            self._waiting.append(workload)
            while self._waiting:
                yield from self._examine(self._waiting.popleft())

    def _examine(self, item: Document) -> Iterator[Break]:
        text = FreeText(item)
        for reference in references(item):
            yield from self._named(item, reference, text)
        yield from self._mentioned_jobs(item, text)
        yield from self._mentioned(item, text)
        is_tied = objects.has_pods(item) or item.get("kind") in ROLE_KINDS or any(selections_of(item))
        if not is_tied:
            return
        twin = self._twin(item)
        if twin is None:
            yield self._break(Flaw.UNMATCHED, item)
            return
        yield from self._selected(item, twin)
        yield from self._granted(item, twin)
        yield from self._selecting(item, twin)
        yield from self._allowing(item, twin)

    # What it names

    def _named(self, item: Document, reference: Reference, text: FreeText) -> Iterator[Break]:
        old_name = self._terms.translate(reference.name)
        was = self._as_base.find(reference.kind, old_name)
        now = self._retry.find(reference.kind, reference.name)
        title = f"{reference.kind} {reference.name}"
        if now is None:
            if was:
                yield self._break(Flaw.ABSENT, item, was, title)
            elif old_name != reference.name:
                yield self._break(Flaw.UNSEEN, item, detail=title)
            return
        self._reach(now)
        if was is None or now.get("kind") not in KINDS_WITH_KEYS:
            return
        for key in sorted({*reference.keys, *text.file_names}):
            if not has_key(now, key) and has_key(was, self._terms.translate(key)):
                yield self._break(Flaw.NO_KEY, item, was, key)

    def _mentioned_jobs(self, item: Document, text: FreeText) -> Iterator[Break]:
        """Go through what its free text surely says of Jobs."""
        for name in dict.fromkeys([*text.jobs, *text.subdomains_by_job]):
            job = self._renamed_jobs.get(name)
            if job and (name in text.jobs or text.has_host_in(job)):
                yield self._break(Flaw.RENAMED, item, job, self._new_names[objects.title(job)])
        for name in text.jobs:
            was = self._as_base.find("Job", self._terms.translate(name))
            if was and not self._retry.find("Job", name):
                yield self._break(Flaw.ABSENT, item, was, f"Job {name}")

    def _mentioned(self, item: Document, text: FreeText) -> Iterator[Break]:
        """Go through its free text. A word that names nothing counts only if it did name something for the base."""
        for word in text.words:
            # A release is often named after its tool, its test or its namespace, so the word may be there by chance.
            is_bases_name = word == self._bases_name and word != self._terms.release_name
            if is_bases_name and not text.has_address(word):
                continue
            present = self._retry.named(word)
            for other in present:
                if other.get("kind") == "Service" or self._retry.is_own(other):
                    self._reach(other)
            if not present and word != self._terms.release_name and word not in text.jobs:
                yield from self._absent_word(item, word, text)

    def _absent_word(self, item: Document, word: str, text: FreeText) -> Iterator[Break]:
        for was in self._as_base.named(self._terms.translate(word)):
            # Charts give a CronJob the name of the whole application, and hardly anything uses one.
            if was.get("kind") == "CronJob" and not text.speaks_of("CronJob"):
                continue
            # One file often holds the settings of every workload, each under its name.
            may_be_a_list = self._is_workload(was) and not objects.has_pods(item)
            flaw = Flaw.MAYBE_ABSENT if may_be_a_list else Flaw.ABSENT
            yield self._break(flaw, item, was, f"{was.get('kind')} {word}")
            return

    # What is tied to it

    def _selected(self, item: Document, twin: Document) -> Iterator[Break]:
        selections = self._retry.selecting(item)
        for was in self._as_base.selecting(twin):
            same_place = [selection.holder for selection in selections if selection.place == was.place]
            holder = self._counterpart(was.holder, same_place)
            if holder:
                self._reach(holder)
            else:
                yield self._break(Flaw.NOT_A_PEER if was.is_peer else Flaw.NOT_SELECTED, item, was.holder)

    def _granted(self, item: Document, twin: Document) -> Iterator[Break]:
        namespace = self._retry.namespace
        for account, old_account in zip(accounts_of(item, namespace), accounts_of(twin, namespace), strict=False):
            if self._terms.translate(account.name) != old_account.name:
                continue  # a person has chosen another account
            if account != old_account:
                yield self._break(Flaw.OTHER_ACCOUNT, item, detail=account.name)
            bindings = self._retry.binding(account)
            for was in self._as_base.binding(old_account):
                if binding := self._counterpart(was, bindings):
                    self._reach(binding)
                else:
                    yield self._break(Flaw.NOT_GRANTED, item, was, account.name)

    # What it is tied to

    def _selecting(self, item: Document, twin: Document) -> Iterator[Break]:
        for selection, old_selection in zip(selections_of(item), selections_of(twin), strict=False):
            selected = self._retry.selected_by(selection)
            for server in selected:
                if self._retry.is_own(server):
                    self._reach(server)
            needed = self._needed_pods(old_selection)
            if needed and not selected:
                yield self._break(Flaw.NO_PODS, item, needed[0])
            elif item.get("kind") == "Service" and selected and all(map(self._is_anothers_workload, selected)):
                yield Break(Flaw.BORROWED, self._workload, item, selected[0], servers=tuple(selected))

    def _needed_pods(self, selection: Selection) -> list[Document]:
        """The objects that a selector has to match. A policy for a workload that is left out has nothing to do."""
        selected = self._as_base.selected_by(selection)
        if selection.holder.get("kind") == "Service":
            return selected
        return [item for item in selected if self._as_base.is_own(item) and not self._is_workload(item)]

    def _allowing(self, role: Document, twin: Document) -> Iterator[Break]:
        """Find the objects that a role was limited to, and that have another name in the retry."""
        names = resource_names(role)
        for old_name in sorted(resource_names(twin)):
            for was in self._as_base.named(old_name):
                new_name = self._new_names.get(objects.title(was), old_name)
                if new_name != old_name and new_name not in names:
                    yield self._break(Flaw.RENAMED, role, was, new_name)

    # Small steps

    def _reach(self, item: Document) -> None:
        """Examine this object too, unless it runs the pods of another release."""
        key = self._retry.key(item)
        if key in self._reached or (objects.has_pods(item) and not self._retry.is_own(item)):
            return
        self._reached.add(key)
        self._waiting.append(item)

    def _twin(self, item: Document) -> Document | None:
        """The object as it was for the base. One that the retry does not own is the same for both."""
        return self._terms.twin(item) if self._retry.is_own(item) else item

    def _counterpart(self, was: Document, candidates: Iterable[Document]) -> Document | None:
        """The candidate that stands for an object of the base, by its name or else by doing just the same.

        One with no twin gets the benefit of the doubt.
        """
        equal = None
        for candidate in candidates:
            if candidate.get("kind") != was.get("kind"):
                continue
            twin = self._twin(candidate)
            if twin is None or name_of(twin) == name_of(was):
                return candidate
            # A chart may make the same binding or policy for each scenario. A Service's name is part of what it does.
            if was.get("kind") != "Service" and without(twin, "metadata") == without(was, "metadata"):
                equal = candidate
        return equal

    def _is_renamed(self, was: Document) -> bool:
        return self._new_names.get(objects.title(was), name_of(was)) != name_of(was)

    def _is_workload(self, item: Document) -> bool:
        return bool(objects.workloads([item], self._kinds))

    def _is_anothers_workload(self, item: Document) -> bool:
        return self._is_workload(item) and not self._retry.is_own(item)

    def _break(self, flaw: Flaw, subject: Document, other: Document | None = None, detail: str = "") -> Break:
        return Break(flaw, self._workload, subject, other, detail)
