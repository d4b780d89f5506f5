"""What a workload has to do with the other objects of its namespace, in words that hold no release's name.

So the relations of a Job and those of its retry can be compared as sets.
"""

import re
from enum import StrEnum
from typing import NamedTuple

from tests.support.generated.parts import IDENTITY


class Tie(StrEnum):
    NAMES = "names"
    REACHES = "reaches"
    SELECTED = "is selected by"
    GRANTED = "may read"
    PATCHED = "is patched with"


class Relation(NamedTuple):
    workload: str
    tie: Tie
    other: str


class Reference(NamedTuple):
    kind: str
    name: str
    key: str | None = None


# The kind of object that each field of a pod names.
NAMING_FIELDS = {
    "configMapKeyRef": "ConfigMap",
    "configMapRef": "ConfigMap",
    "secretKeyRef": "Secret",
    "secret": "Secret",
    "nodePublishSecretRef": "Secret",
    "claimName": "PersistentVolumeClaim",
    "serviceAccountName": "ServiceAccount",
    "subdomain": "Service",
}
NAMING_WORDS = {"job/": "Job", "configmap/": "ConfigMap", "http://": "Service"}


def name_of(item):
    return item["metadata"]["name"]


def identity_of(item):
    return item["metadata"].get("annotations", {}).get(IDENTITY, name_of(item))


def pod_labels(item):
    """The labels of a workload's pods, with the one that the Job controller adds. Other objects have none."""
    if item["kind"] not in ("Job", "Deployment"):
        return None
    labels = item["spec"]["template"]["metadata"]["labels"]
    return {"job-name": name_of(item), **labels} if item["kind"] == "Job" else labels


def selects(item, workload):
    """Whether an object's selector catches a workload's pods."""
    labels = pod_labels(workload)
    selector = _selector(item)
    return labels is not None and selector is not None and selector.items() <= labels.items()


def relations(workload, namespace):
    """All that holds for a workload among these objects, and for any server that it reaches."""
    me = identity_of(workload)
    pod = workload["spec"]["template"]["spec"]
    found = {Relation(me, Tie.SELECTED, identity_of(item)) for item in namespace if selects(item, workload)}
    if "nodeSelector" in pod:
        found.add(Relation(me, Tie.PATCHED, str(pod["nodeSelector"])))
    for reference in _references(pod):
        target = _resolve(reference, namespace)
        if target is None:
            continue
        found.add(Relation(me, Tie.NAMES, identity_of(target)))
        if reference.kind == "ConfigMap" and _may_read(pod, reference.name, namespace):
            found.add(Relation(me, Tie.GRANTED, identity_of(target)))
        for backend in (item for item in namespace if selects(target, item)):
            found.add(Relation(me, Tie.REACHES, identity_of(backend)))
            if backend["kind"] == "Deployment":
                found |= _needs_of_server(backend, namespace)
    return found


def _needs_of_server(server, namespace):
    return {relation for relation in relations(server, namespace) if relation.tie is Tie.NAMES}


def _selector(item):
    match item["kind"]:
        case "Service":
            return item["spec"]["selector"]
        case "Deployment":
            return item["spec"]["selector"]["matchLabels"]
        case "NetworkPolicy":
            return item["spec"]["podSelector"]["matchLabels"]
    return None


def _references(node):
    """Each object that a piece of a pod names, in a field or in a command."""
    if isinstance(node, str):
        for word, kind in NAMING_WORDS.items():
            yield from (Reference(kind, name) for name in re.findall(word + r"([\w-]+)", node))
    elif isinstance(node, list):
        for value in node:
            yield from _references(value)
    elif isinstance(node, dict):
        for field, value in node.items():
            if field in NAMING_FIELDS:
                yield _reference(NAMING_FIELDS[field], value)
            else:
                yield from _references(value)


def _reference(kind, value):
    if isinstance(value, str):
        return Reference(kind, value)
    (asked,) = value.get("items", [value])
    return Reference(kind, value["name"], asked.get("key"))


def _resolve(reference, namespace):
    for item in namespace:
        is_named = item["kind"] == reference.kind and name_of(item) == reference.name
        if is_named and (reference.key is None or reference.key in item["data"]):
            return item
    return None


def _may_read(pod, config_map, namespace):
    account = pod.get("serviceAccountName", "default")
    for binding in (item for item in namespace if item["kind"] == "RoleBinding"):
        role = _resolve(Reference("Role", binding["roleRef"]["name"]), namespace)
        is_bound = any(subject["name"] == account for subject in binding["subjects"])
        if role and is_bound and any(config_map in rule.get("resourceNames", [config_map]) for rule in role["rules"]):
            return True
    return False
