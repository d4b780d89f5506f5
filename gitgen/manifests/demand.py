"""How many pods a render asks for, and how much CPU and memory."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from gitgen.core.demand import Demand, together
from gitgen.core.paths import children, dig
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document
from gitgen.manifests.pod_resources import requested


class _Pods(NamedTuple):
    """A pod template, and how many of its pods run at once."""

    template: Document
    number: int


def demand_of(rendered: Sequence[Document], workload_kinds: Collection[str]) -> Demand:
    """Add up the objects that run pods. A workload that holds no pod template is left to its operator, so uncounted."""
    demands = []
    for item in rendered:
        templates = list(objects.pod_templates(item))
        is_workload = bool(objects.workloads([item], workload_kinds))
        if item["kind"] == "DaemonSet" or (is_workload and not templates):
            demands.append(Demand(uncounted=1))
        else:
            demands += map(_demand, _pods_in(item, templates, 1))
    return together(demands)


def _pods_in(part: Any, templates: Sequence[Document], number: int) -> Iterator[_Pods]:
    """Find the templates in a part of an object. Each level on the way may multiply their pods, as in a JobSet."""
    if any(part is template for template in templates):
        yield _Pods(part, number)
        return
    for _, child in children(part):
        yield from _pods_in(child, templates, number * _at_once(part))


def _at_once(part: Any) -> int:
    """How many of what it holds this part of an object runs at once."""
    replicas = dig(part, "replicas")
    if isinstance(replicas, int):
        return replicas
    parallelism = dig(part, "parallelism")
    if not isinstance(parallelism, int):
        return 1
    completions = dig(part, "completions")
    return min(parallelism, completions) if isinstance(completions, int) else parallelism


def _demand(pods: _Pods) -> Demand:
    spec = mapping(pods.template, "spec")
    cpu = requested(spec, "cpu")
    memory = requested(spec, "memory")
    return Demand(
        pods=pods.number,
        millicores=math.ceil(cpu * 1000) * pods.number,
        memory_bytes=math.ceil(memory) * pods.number,
        pods_without_cpu=0 if cpu else pods.number,
        pods_without_memory=0 if memory else pods.number,
    )
