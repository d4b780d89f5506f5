"""Which fields a Job or a Pod can have. The API server drops any other, or rejects the object."""

from collections.abc import Iterator
from typing import Any

from kubernetes.client import models

from gitgen.core.paths import Path

_MODELS = {("batch/v1", "Job"): "V1Job", ("v1", "Pod"): "V1Pod"}


def unknown_fields(workload: dict[str, Any]) -> list[Path]:
    """The fields of a manifest that Kubernetes' own client does not know. It knows none of a custom kind's."""
    model_name = _MODELS.get((str(workload.get("apiVersion")), str(workload.get("kind"))))
    return list(_unknown_in(workload, model_name, ())) if model_name else []


def _unknown_in(value: Any, type_name: str, at: Path) -> Iterator[Path]:
    """Walk a value along its type, which the client spells like `V1PodSpec`, `List[V1Container]` or `str`."""
    if isinstance(value, list):
        item_type = type_name.removeprefix("List[").removesuffix("]")
        for index, item in enumerate(value):
            yield from _unknown_in(item, item_type, (*at, index))
        return
    model = getattr(models, type_name, None)
    if model is None or not isinstance(value, dict):  # a plain map, such as labels, takes any key
        return
    field_types = {key: model.openapi_types[attribute] for attribute, key in model.attribute_map.items()}
    for key, child in value.items():
        if key in field_types:
            yield from _unknown_in(child, field_types[key], (*at, key))
        else:
            yield (*at, key)
