"""Questions about rendered objects."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from gitgen.core.kinds import BUILT_IN_WORKLOADS, full_kind, group_of, shown_kind
from gitgen.core.model import GROUP_LABEL
from gitgen.core.paths import children, dig
from gitgen.manifests.documents import items, mapping, name_of, namespace_of
from gitgen.manifests.model import Document

DELETE_HOOKS = frozenset({"pre-delete", "post-delete"})
_INSTALL_HOOKS = frozenset({"pre-install", "post-install"})
_HELM_HOOK = "helm.sh/hook"
_SPARKS_GROUP = "sparkoperator.k8s.io"  # it only looks like one of Kubernetes' own
_USUAL_EXPIRY_FIELDS = (("ttlSecondsAfterFinished",), ("runPolicy", "ttlSecondsAfterFinished"))
_EXPIRY_FIELDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "TestRun.k6.io": (("cleanup",),),
    "RayJob.ray.io": (),  # its time to live is that of its cluster
    "SparkApplication.sparkoperator.k8s.io": (("timeToLiveSeconds",),),
    "Workflow.argoproj.io": (("ttlStrategy",),),
}


class ObjectKey(NamedTuple):
    """What makes two manifests the same object in a cluster."""

    group: str
    kind: str
    namespace: str
    name: str


def title(item: Document) -> str:
    """How messages name an object."""
    return f"{shown_kind(kind_of(item))} {shown_name(item)}"


def kind_of(item: Document) -> str:
    """The full name of the object's kind."""
    return full_kind(str(item.get("apiVersion")), str(item.get("kind")))


def shown_name(item: Document) -> str:
    """The object's name. If that is made only as it is created, its `generateName` and a star."""
    prefix = dig(item, "metadata", "generateName")
    return name_of(item) or (f"{prefix}*" if prefix else "")


def key(item: Document, namespace: str) -> ObjectKey:
    """The object's key, in this namespace unless it names its own."""
    return ObjectKey(_group_of(item), str(item.get("kind")), namespace_of(item) or namespace, name_of(item))


def _group_of(item: Document) -> str:
    return group_of(str(item.get("apiVersion")))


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
    return "." in group and (group == _SPARKS_GROUP or not group.endswith(".k8s.io"))


def words(data: Any) -> set[str]:
    """Each piece of text in the data that could be an object's name."""
    return set(re.findall(r"[a-z0-9][-a-z0-9]*", json.dumps(data)))


def mentions(among: set[str], item: Document) -> bool:
    """Whether the object's name is among what `words` gave."""
    return among.issuperset(name_of(item).split("."))


def workloads(objects: list[Document], kinds: Collection[str]) -> list[Document]:
    """The Jobs, the Pods, and the objects of these other kinds, which have their full names."""
    wanted = {*BUILT_IN_WORKLOADS, *kinds}
    return [item for item in objects if kind_of(item) in wanted]


def of_unknown_kinds(objects: list[Document], kinds: Collection[str]) -> list[Document]:
    """The custom resources that are of none of these kinds."""
    return [item for item in objects if is_custom(item) and kind_of(item) not in kinds]


def kinds_in(item: Document) -> set[str]:
    """The object's kind, and those of the objects that it wraps, as an AppWrapper does."""
    wrapped = [mapping(component, "template") for component in items(item, "spec", "components")]
    return {kind_of(each) for each in (item, *wrapped) if "kind" in each}


def expiry_field(workload: Document) -> str | None:
    """The field of its spec by which a workload is deleted after it ends, if it has one."""
    for path in _EXPIRY_FIELDS.get(kind_of(workload), _USUAL_EXPIRY_FIELDS):
        if dig(workload, "spec", *path) is not None:
            return path[-1]
    return None


def pod_templates(item: Any) -> Iterator[Document]:
    """Each pod template in an object of any kind. A Pod is its own."""
    if dig(item, "kind") == "Pod":
        yield item
        return
    for name, value in children(item):
        if name == "template" and _is_for_pods(value):
            yield value
        elif name not in ("metadata", "data"):
            yield from pod_templates(value)


def _is_for_pods(template: Any) -> bool:
    """Whether a template is neither a Job's, as in a JobSet, nor a whole object, as in an AppWrapper."""
    return isinstance(template, dict) and "template" not in mapping(template, "spec") and "kind" not in template


def container_names(template: Document, *parts: str) -> list[str]:
    """The names in these lists of a pod template, such as `initContainers`."""
    return [str(dig(container, "name")) for part in parts for container in items(template, "spec", part)]


def pod_group(item: Document) -> str | None:
    """The name of the Kueue pod group that a Pod belongs to."""
    if item.get("kind") != "Pod":
        return None
    name = dig(item, "metadata", "labels", GROUP_LABEL) or dig(item, "metadata", "annotations", GROUP_LABEL)
    return str(name) if name else None
