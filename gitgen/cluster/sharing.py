"""Cutting what was read from a cluster down to what a snapshot may hold. `core.disclosure` has the rule."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import replace

from gitgen.cluster import kueue
from gitgen.cluster.authors import author_of, quotable
from gitgen.cluster.engine import EngineObject
from gitgen.cluster.metadata import Object
from gitgen.cluster.objects import ContainerState, ContainerStatus, Event, Job, Node, Owner, Phase, Pod, Status
from gitgen.cluster.source import ClusterObjects
from gitgen.cluster.timing import figures_in
from gitgen.cluster.whole_objects import GeneratedRelease, Spec
from gitgen.cluster.whole_owners import WholeOwner, as_owner
from gitgen.config.kinds import ApiKind
from gitgen.core.disclosure import Author, may_quote
from gitgen.core.model import GROUP_LABEL, QUEUE_LABEL, RETRY_LABEL, RETRY_OF_LABEL
from gitgen.core.text import redact

S = TypeVar("S", bound=Status)
# The labels that gitgen reads, besides the engines' own. Each names or numbers another object.
_NAMING_LABELS = (RETRY_LABEL, RETRY_OF_LABEL, QUEUE_LABEL, GROUP_LABEL, kueue.JOB_UID_LABEL)


@dataclass(frozen=True)
class Sharing:
    """What the user has said about one snapshot."""

    scenario_labels: Collection[str]
    job_text: bool
    kinds: Collection[ApiKind] = ()  # whose field tests say what is kept of a status

    def cut(self, cluster_objects: ClusterObjects) -> ClusterObjects:
        """The same objects, without the labels and the free text that may not leave."""
        # Without the engines' labels, a snapshot's objects would belong to nothing.
        labels = {*_NAMING_LABELS, *cluster_objects.engines.labels, *self.scenario_labels}
        objects = {}
        for kind, items in cluster_objects.objects.items():
            # A dump or an older snapshot brings whole manifests, of which the caller adds again those that it needs.
            parts = [item for item in items if not isinstance(item, Spec | GeneratedRelease)]
            objects[kind] = [self._cut_text(kind, _with_only(labels, item)) for item in parts]
        return ClusterObjects(
            cluster_objects.now,
            objects,
            engines=cluster_objects.engines,
            forbidden_kinds=cluster_objects.forbidden_kinds,
        )

    def _cut_text(self, kind: str, item: Object) -> Object:
        if isinstance(item, Pod):
            return self._cut_pod(item)
        if isinstance(item, Job):
            return replace(item, status=_cut_conditions(item.status, Author.KUBERNETES))
        if isinstance(item, Node):
            return replace(item, status=_cut_conditions(item.status, Author.OTHER))
        if isinstance(item, Owner | WholeOwner):
            described = [known for known in self.kinds if known.full == kind]
            return _cut_owner(as_owner(item, *described), author_of(kind))
        if isinstance(item, Event):
            event = quotable(item)
            return replace(event, message=redact(event.message))
        if isinstance(item, EngineObject):
            return item.without_errors()
        return item

    def _cut_pod(self, pod: Pod) -> Pod:
        status = replace(
            _cut_conditions(pod.status, Author.KUBERNETES),
            message=_quoted(pod.status.message, Author.KUBERNETES),
            container_statuses=tuple(map(self._cut_container, pod.status.container_statuses)),
            init_container_statuses=tuple(map(self._cut_container, pod.status.init_container_statuses)),
        )
        return replace(pod, status=status)

    def _cut_container(self, status: ContainerStatus) -> ContainerStatus:
        return replace(status, state=self._cut_state(status.state), last_state=self._cut_state(status.last_state))

    def _cut_state(self, state: ContainerState) -> ContainerState:
        waiting = state.waiting
        if waiting:
            waiting = replace(waiting, message=_quoted(waiting.message, Author.KUBERNETES))
        terminated = state.terminated
        if terminated:
            terminated = replace(terminated, message=self._last_words(terminated))
        return replace(state, waiting=waiting, terminated=terminated)

    def _last_words(self, ending: Phase) -> str | None:
        """A termination message, or only its figures where its text may not leave or redaction would spoil them."""
        figures = figures_in(ending.message)
        text = _quoted(ending.message, Author.JOB, job_text=self.job_text)
        if figures and figures_in(text) != figures:
            return json.dumps(figures)
        return text


def _with_only(label_names: Collection[str], item: Object) -> Object:
    labels = {name: value for name, value in (item.metadata.labels or {}).items() if name in label_names}
    return replace(item, metadata=replace(item.metadata, labels=labels or None))


def _cut_owner(owner: Owner, author: Author) -> Owner:
    return replace(owner, status=_cut_conditions(owner.status, author))


def _cut_conditions(status: S, author: Author) -> S:
    """A status whose conditions keep their messages only if those may be quoted."""
    conditions = status.conditions or ()
    kept = tuple(replace(condition, message=_quoted(condition.message, author)) for condition in conditions)
    return replace(status, conditions=kept or None)


def _quoted(text: Any, author: Author, *, job_text: bool = False) -> str | None:
    """The text redacted, or None if this author's may not leave."""
    if text and may_quote(author, job_text=job_text):
        return redact(str(text))
    return None
