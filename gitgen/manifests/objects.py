"""Questions about rendered objects."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from gitgen.core.model import GROUP_LABEL
from gitgen.core.paths import children, dig
from gitgen.manifests.documents import items, mapping, name_of, namespace_of
from gitgen.manifests.model import Document

DELETE_HOOKS = frozenset({"pre-delete", "post-delete"})
BUILT_IN_WORKLOADS = ("Job", "Pod")
_INSTALL_HOOKS = frozenset({"pre-install", "post-install"})
_HELM_HOOK = "helm.sh/hook"


class ObjectKey(NamedTuple):
    """What makes two manifests the same object in a cluster."""

    group: str
    kind: str
    namespace: str
    name: str


def title(item: Document) -> str:
    """How messages name an object."""
    return f"{item.get('kind')} {shown_name(item)}"


def shown_name(item: Document) -> str:
    """The object's name. If that is made only as it is created, its `generateName` and a star."""
    prefix = dig(item, "metadata", "generateName")
    return name_of(item) or (f"{prefix}*" if prefix else "")


def key(item: Document, namespace: str) -> ObjectKey:
    """The object's key, in this namespace unless it names its own."""
    return ObjectKey(_group_of(item), str(item.get("kind")), namespace_of(item) or namespace, name_of(item))


def _group_of(item: Document) -> str:
    group, _, _version = str(item.get("apiVersion")).rpartition("/")
    return group


def scenario_of(item: Document, label: str) -> str | None:
    """The scenario that this label of the object names."""
    value = mapping(item, "metadata", "labels").get(label)
    return None if value is None else str(value)


def workload_name(item: Document) -> str:
    """The name by which the cluster's side knows a workload: that of its pod group, or else its own."""
    return pod_group(item) or shown_name(item)


def is_hook(item: Document) -> bool:
    return _HELM_HOOK in mapping(item, "metadata", "annotations")


def hook_events(item: Document, annotation: str = _HELM_HOOK) -> set[str]:
    """The events, such as pre-delete, for which an annotation makes it a hook."""
    events = mapping(item, "metadata", "annotations").get(annotation)
    if not events:
        return set()
    return {event.strip() for event in str(events).split(",")}


def runs_on_install(item: Document) -> bool:
    """Whether it is a hook that Helm makes as it installs a release."""
    return bool(hook_events(item) & _INSTALL_HOOKS)


def is_indexed(item: Document) -> bool:
    return bool(dig(item, "spec", "completionMode") == "Indexed")


def has_pods(item: Document) -> bool:
    """Whether it is a Pod, or has a template for some."""
    return next(pod_templates(item), None) is not None


def is_custom(item: Document) -> bool:
    """Whether its kind is not one of Kubernetes' own."""
    group = _group_of(item)
    return "." in group and not group.endswith(".k8s.io")


def words(data: Any) -> set[str]:
    """Each piece of text in the data that could be an object's name."""
    return set(re.findall(r"[a-z0-9][-a-z0-9]*", json.dumps(data)))


def mentions(among: set[str], item: Document) -> bool:
    """Whether the object's name is among what `words` gave."""
    return among.issuperset(name_of(item).split("."))


def workloads(objects: list[Document], kinds: Collection[str]) -> list[Document]:
    """The Jobs, the Pods, and the objects of these other kinds."""
    return [item for item in objects if item.get("kind") in BUILT_IN_WORKLOADS or item.get("kind") in kinds]


def pod_templates(item: Any) -> Iterator[Document]:
    """Each pod template in an object of any kind. A Pod is its own."""
    if dig(item, "kind") == "Pod":
        yield item
        return
    for name, value in children(item):
        # A template that holds another is a Job's, as in a JobSet.
        if name == "template" and isinstance(value, dict) and "template" not in mapping(value, "spec"):
            yield value
        elif name not in ("metadata", "data"):
            yield from pod_templates(value)


def container_names(template: Document, *parts: str) -> list[str]:
    """The names in these lists of a pod template, such as `initContainers`."""
    return [str(dig(container, "name")) for part in parts for container in items(template, "spec", part)]


def pod_group(item: Document) -> str | None:
    """The name of the Kueue pod group that a Pod belongs to."""
    if item.get("kind") != "Pod":
        return None
    name = dig(item, "metadata", "labels", GROUP_LABEL) or dig(item, "metadata", "annotations", GROUP_LABEL)
    return str(name) if name else None
