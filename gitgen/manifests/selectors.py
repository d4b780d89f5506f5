"""The label selectors of rendered objects, and which pods they select."""

from typing import Any

from gitgen.core.paths import dig
from gitgen.manifests.documents import items, mapping
from gitgen.manifests.model import Document

Labels = dict[str, Any]
JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")  # the Job controller puts them on its pods
_SELECT_NO_PODS = ("PersistentVolumeClaim", "ServiceMonitor")


def selector_of(item: Document) -> Document | None:
    """A label selector, from the spellings of workloads, Services, network policies and Chaos Mesh."""
    spec = mapping(item, "spec")
    selector = spec.get("podSelector", spec.get("selector"))
    if not isinstance(selector, dict) or item.get("kind") in _SELECT_NO_PODS:
        return None
    if "chaos-mesh.org" in str(item.get("apiVersion")):
        return _from_chaos_mesh(selector)
    if item.get("kind") == "Service":
        return {"matchLabels": selector} if selector else None
    if selector.keys() <= {"matchLabels", "matchExpressions"}:
        return selector
    return {"matchLabels": selector}


def _from_chaos_mesh(selector: Document) -> Document | None:
    if "pods" in selector:  # it names them, and then ignores labels
        return None
    return {
        "matchLabels": mapping(selector, "labelSelectors"),
        "matchExpressions": items(selector, "expressionSelectors"),
        "namespaces": items(selector, "namespaces"),
    }


def selects(selector: Document, labels: Labels) -> bool:
    """Whether the selector matches a pod with these labels."""
    for name, value in mapping(selector, "matchLabels").items():
        if name not in labels or str(labels[name]) != str(value):
            return False
    return all(_holds(expression, labels) for expression in items(selector, "matchExpressions"))


def _holds(expression: Any, labels: Labels) -> bool:
    name = dig(expression, "key")
    values = [str(value) for value in items(expression, "values")]
    is_present = name in labels
    is_listed = is_present and str(labels[name]) in values
    match dig(expression, "operator"):
        case "In":
            return is_listed
        case "NotIn":
            return not is_listed
        case "Exists":
            return is_present
        case _:
            return not is_present
