"""Cutting what was read from a cluster down to what a snapshot may hold. `core.disclosure` has the rule."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from gitgen.cluster.authors import author_of, quotable
from gitgen.cluster.namespace_index import OWNER_LABELS
from gitgen.cluster.objects import (
    Condition,
    ContainerState,
    ContainerStatus,
    EngineObject,
    Event,
    Job,
    Object,
    Owner,
    Phase,
    Pod,
)
from gitgen.cluster.source import ClusterObjects
from gitgen.cluster.timing import figures_in
from gitgen.core.disclosure import Author, may_quote
from gitgen.core.model import GROUP_LABEL, QUEUE_LABEL, RETRY_LABEL, RETRY_OF_LABEL
from gitgen.core.text import redact

# The labels that gitgen reads. Each names or numbers another object.
_NAMING_LABELS = frozenset({RETRY_LABEL, RETRY_OF_LABEL, QUEUE_LABEL, GROUP_LABEL, *OWNER_LABELS})


@dataclass(frozen=True)
class Sharing:
    """What the user has said about one snapshot."""

    scenario_labels: Collection[str]
    job_text: bool

    def cut(self, contents: ClusterObjects) -> ClusterObjects:
        """The same objects, without the labels and the free text that may not leave."""
        objects = {}
        for kind, items in contents.objects.items():
            # A dump or an older snapshot brings whole manifests, of which the caller adds again those that it needs.
            if kind not in ("Spec", "GeneratedApplication"):
                objects[kind] = [self._object(kind, item) for item in items]
        return ClusterObjects(contents.now, objects)

    def _object(self, kind: str, item: Object) -> Object:
        labels = {
            name: value
            for name, value in (item.metadata.labels or {}).items()
            if name in _NAMING_LABELS or name in self.scenario_labels
        }
        item = replace(item, metadata=replace(item.metadata, labels=labels or None))
        if isinstance(item, Pod):
            return self._pod(item)
        if isinstance(item, Job):
            return replace(item, status=_with_messages(item.status, Author.KUBERNETES))
        if isinstance(item, Owner):
            status = _with_messages(item.status, author_of(kind))
            return replace(item, status=replace(status, message=_quoted(status.message, author_of(kind))))
        if isinstance(item, Event):
            event = quotable(item)
            return replace(event, message=redact(event.message))
        if isinstance(item, EngineObject):
            return _without_errors(item)
        return item

    def _pod(self, pod: Pod) -> Pod:
        status = replace(
            _with_messages(pod.status, Author.KUBERNETES),
            message=_quoted(pod.status.message, Author.KUBERNETES),
            container_statuses=tuple(map(self._container, pod.status.container_statuses)),
            init_container_statuses=tuple(map(self._container, pod.status.init_container_statuses)),
        )
        return replace(pod, status=status)

    def _container(self, status: ContainerStatus) -> ContainerStatus:
        return replace(status, state=self._state(status.state), last_state=self._state(status.last_state))

    def _state(self, state: ContainerState) -> ContainerState:
        waiting = state.waiting and replace(state.waiting, message=_quoted(state.waiting.message, Author.KUBERNETES))
        ended = state.terminated and replace(state.terminated, message=self._last_words(state.terminated))
        return replace(state, waiting=waiting, terminated=ended)

    def _last_words(self, ended: Phase) -> str | None:
        """A termination message, or only its figures where its text may not leave or redaction would spoil them."""
        figures = figures_in(ended.message)
        text = _quoted(ended.message, Author.JOB, job_text=self.job_text)
        if figures and figures_in(text) != figures:
            return json.dumps(figures)
        return text


def _quoted(text: Any, author: Author, *, job_text: bool = False) -> str | None:
    return redact(str(text)) if text and may_quote(author, job_text=job_text) else None


def _with_messages(status: Any, author: Author) -> Any:
    """A status whose conditions keep their messages only if those may be quoted."""
    conditions: tuple[Condition, ...] = status.conditions or ()
    kept = tuple(replace(each, message=_quoted(each.message, author)) for each in conditions)
    return replace(status, conditions=kept or None)


def _without_errors(release: EngineObject) -> EngineObject:
    def cut(part: Any) -> Any:
        return replace(part, message=_quoted(part.message, Author.OTHER) or "")

    status = replace(
        release.status,
        conditions=tuple(map(cut, release.status.conditions)),
        operation_state=cut(release.status.operation_state),
        sync=cut(release.status.sync),
    )
    return replace(release, status=status)
