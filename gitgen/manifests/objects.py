"""Questions about rendered objects."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.model import GROUP_LABEL
from gitgen.core.paths import children, dig
from gitgen.core.quantities import parse_quantity
from gitgen.manifests.documents import items, mapping, name_of, namespace_of
from gitgen.manifests.model import Document

Labels = dict[str, Any]
DELETE_HOOKS = frozenset({"pre-delete", "post-delete"})
_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?")
_DNS_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")


def title(item: Document) -> str:
    return f"{item.get('kind')} {name_of(item)}"


def key(item: Document, namespace: str) -> tuple[str, str, str, str]:
    group = str(item.get("apiVersion")).rpartition("/")[0]
    return group, str(item.get("kind")), namespace_of(item) or namespace, name_of(item)


def scenario_of(item: Document, label: str) -> str | None:
    value = mapping(item, "metadata", "labels").get(label)
    return None if value is None else str(value)


def workload_name(item: Document) -> str:
    """As the cluster's side knows it."""
    return pod_group(item) or name_of(item)


def is_hook(item: Document) -> bool:
    return "helm.sh/hook" in mapping(item, "metadata", "annotations")


def hook_events(item: Document, annotation: str = "helm.sh/hook") -> set[str]:
    """The events, such as pre-delete, for which an annotation makes it a hook."""
    events = mapping(item, "metadata", "annotations").get(annotation)
    return {event.strip() for event in str(events).split(",")} if events else set()


def is_custom(item: Document) -> bool:
    group = key(item, "")[0]
    return "." in group and not group.endswith(".k8s.io")


def words(data: Any) -> set[str]:
    """Each piece of text in it that could be an object's name."""
    return set(re.findall(r"[a-z0-9][-a-z0-9]*", json.dumps(data)))


def mentions(among: set[str], item: Document) -> bool:
    return among.issuperset(name_of(item).split("."))


def workloads(objects: list[Document], kinds: Collection[str]) -> list[Document]:
    return [item for item in objects if item.get("kind") in ("Job", "Pod") or item.get("kind") in kinds]


def pod_templates(item: Any) -> Iterator[Document]:
    if dig(item, "kind") == "Pod":
        yield item
    else:
        for name, value in children(item):
            if name == "template" and isinstance(value, dict) and "template" not in mapping(value, "spec"):
                yield value
            elif name not in ("metadata", "data"):
                yield from pod_templates(value)


def container_names(template: Document, *parts: str) -> list[str]:
    return [str(dig(container, "name")) for part in parts for container in items(template, "spec", part)]


def pod_group(item: Document) -> str | None:
    name = dig(item, "metadata", "labels", GROUP_LABEL) or dig(item, "metadata", "annotations", GROUP_LABEL)
    return str(name) if name and item.get("kind") == "Pod" else None


def selector_of(item: Document) -> Document | None:
    """A label selector, from the spellings of workloads, Services, network policies and Chaos Mesh."""
    spec = mapping(item, "spec")
    selector = spec.get("podSelector", spec.get("selector"))
    if not isinstance(selector, dict) or item.get("kind") in ("PersistentVolumeClaim", "ServiceMonitor"):
        return None
    if "chaos-mesh.org" in str(item.get("apiVersion")):
        if "pods" in selector:
            return None
        return {
            "matchLabels": mapping(selector, "labelSelectors"),
            "matchExpressions": items(selector, "expressionSelectors"),
            "namespaces": items(selector, "namespaces"),
        }
    if item.get("kind") == "Service":
        return {"matchLabels": selector} if selector else None
    return selector if selector.keys() <= {"matchLabels", "matchExpressions"} else {"matchLabels": selector}


def selects(selector: Document, labels: Labels) -> bool:
    def holds(rule: Any) -> bool:
        name, among = dig(rule, "key"), [str(value) for value in items(rule, "values")]
        present, listed = name in labels, name in labels and str(labels[name]) in among
        return {"In": listed, "NotIn": not listed, "Exists": present}.get(str(dig(rule, "operator")), not present)

    wanted = mapping(selector, "matchLabels").items()
    return all(name in labels and str(labels[name]) == str(value) for name, value in wanted) and all(
        map(holds, items(selector, "matchExpressions"))
    )


def invalid_names(item: Document) -> Iterator[str]:
    """Names and labels that the API server would reject."""
    name, kind, templates = name_of(item), item.get("kind"), list(pod_templates(item))
    limit = {"Job": 63, "Service": 63, "JobSet": 63, "CronJob": 52}.get(str(kind), 253)
    completions = dig(item, "spec", "completions")
    if kind == "Job" and dig(item, "spec", "completionMode") == "Indexed" and isinstance(completions, int):
        limit -= len(f"-{completions - 1}")
    if len(name) > limit:
        yield f"the name of {title(item)} has {len(name)} characters, and {limit} is the most"
    elif name and kind in ("Job", "Pod", "Service", "ConfigMap", "Secret") and not _DNS_NAME.fullmatch(name):
        yield f"the name of {title(item)} is not a valid Kubernetes name"
    for holder in (item, *templates):
        for label, value in mapping(holder, "metadata", "labels").items():
            if isinstance(value, str) and (len(value) > 63 or not _LABEL_VALUE.fullmatch(value)):
                yield f'the label {label}="{value}" of {title(item)} is not a valid label of at most 63 characters'
    for template in templates:
        for part in ("volumes", "containers", "initContainers"):
            for named in items(template, "spec", part):
                word = str(dig(named, "name") or "")
                if len(word) > 63 or not _DNS_NAME.fullmatch(word):
                    yield f'"{word}" in the {part} of {title(item)} is not a valid name of at most 63 characters'


def invalid_resources(item: Document) -> Iterator[str]:
    for template in pod_templates(item):
        for container in (*items(template, "spec", "containers"), *items(template, "spec", "initContainers")):
            requests, limits = (mapping(container, "resources", part) for part in ("requests", "limits"))
            for resource in {**requests, **limits}:
                given = [each[resource] for each in (requests, limits) if each.get(resource) is not None]
                try:
                    amounts = [parse_quantity(str(amount).strip()) for amount in given if "${" not in str(amount)]
                except UsageError:
                    yield (
                        f"the {resource} of {title(item)} ({', '.join(map(str, dict.fromkeys(given)))}) is no quantity"
                    )
                    continue
                if amounts != sorted(amounts):
                    yield f"{title(item)} requests {given[0]} of {resource}, over its limit of {given[1]}"
