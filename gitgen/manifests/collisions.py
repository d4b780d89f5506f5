"""Whether a retry's objects touch another release's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gitgen.manifests import objects
from gitgen.manifests.documents import items, mapping, name_of, namespace_of
from gitgen.manifests.model import Document
from gitgen.manifests.selectors import JOB_NAME_LABELS, Labels, selector_of, selects


@dataclass(frozen=True)
class _Template:
    """The pods that one template makes."""

    owner: Document
    labels: Labels


class _Pods:
    """The pods in one namespace, indexed so that 5,000 selectors do not each visit 5,000 pods."""

    def __init__(self) -> None:
        self._all: list[_Template] = []
        self._by_label: defaultdict[tuple[str, str], list[_Template]] = defaultdict(list)

    def add(self, template: _Template) -> None:
        self._all.append(template)
        for name, value in template.labels.items():
            self._by_label[name, str(value)].append(template)

    def owners_matching(self, selector: Document) -> Iterator[Document]:
        wanted = mapping(selector, "matchLabels")
        with_each_label = [self._by_label.get((name, str(value)), []) for name, value in wanted.items()]
        candidates = min(with_each_label, key=len, default=self._all)
        return (template.owner for template in candidates if selects(selector, template.labels))


@dataclass(frozen=True)
class RenderedRelease:
    """The objects of a release, which go into `namespace` unless they name their own."""

    name: str
    namespace: str
    rendered: list[Document]

    @cached_property
    def keys(self) -> set[objects.ObjectKey]:
        return {objects.key(item, self.namespace) for item in self.rendered if name_of(item)}

    @cached_property
    def groups(self) -> set[tuple[str, str | None]]:
        """The namespace and the name of each pod group."""
        return {(namespace_of(item) or self.namespace, objects.pod_group(item)) for item in self.rendered}

    def with_pods_for(self, selector: Document, namespace: str) -> Iterator[Document]:
        """Its objects that have a pod in that namespace which the selector matches."""
        if namespace in self._pods_by_namespace:
            yield from self._pods_by_namespace[namespace].owners_matching(selector)

    @cached_property
    def _pods_by_namespace(self) -> dict[str, _Pods]:
        pods: defaultdict[str, _Pods] = defaultdict(_Pods)
        for item in self.rendered:
            for template in objects.pod_templates(item):
                pods[namespace_of(item) or self.namespace].add(_Template(item, _pod_labels(item, template)))
        return pods


def _pod_labels(item: Document, template: Document) -> Labels:
    """The template's labels, and those that the Job controller adds."""
    labels = mapping(template, "metadata", "labels")
    if objects.kind_of(item) == "Job":
        return labels | dict.fromkeys(JOB_NAME_LABELS, name_of(item))
    return labels


def shared(rendered: list[Document], namespace: str, other: RenderedRelease) -> Iterator[str]:
    """Name each of these objects, or its pod group, that the other release has too."""
    for item in rendered:
        key = objects.key(item, namespace)
        group = objects.pod_group(item)
        if key in other.keys:
            yield objects.title(item)
        elif group and (key.namespace, group) in other.groups:
            yield f"the pod group {group}"


def reaching(rendered: list[Document], namespace: str, other: RenderedRelease) -> Iterator[str]:
    """Name each of these objects whose selector matches a pod of the other release."""
    for item in rendered:
        selector = selector_of(item)
        if selector is None:
            continue
        for reached in items(selector, "namespaces") or [namespace_of(item) or namespace]:
            if any(other.with_pods_for(selector, reached)):
                yield objects.title(item)
