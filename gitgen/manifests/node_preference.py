"""Making pods prefer any other node than some."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from gitgen.core.paths import dig
from gitgen.manifests.documents import items, mapping
from gitgen.manifests.model import Document
from gitgen.manifests.objects import pod_templates

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_HEAVIEST = 100


def avoiding(workload: Any, nodes: Collection[str]) -> Any:
    """A copy of a workload whose pods prefer other nodes. All the affinity that they had stays."""
    if not nodes:
        return workload
    changed = deepcopy(workload)
    for template in pod_templates(changed):
        affinity = mapping(template, "spec", "affinity")
        node_affinity = node_affinity_avoiding(mapping(affinity, "nodeAffinity"), nodes)
        template["spec"] = {**mapping(template, "spec"), "affinity": {**affinity, "nodeAffinity": node_affinity}}
    return changed


def node_affinity_avoiding(node_affinity: Document, nodes: Collection[str]) -> Document:
    """A `nodeAffinity` with one term against these nodes. That takes in the term which an earlier retry has added."""
    avoided = set(nodes)
    other_terms = []
    for term in items(node_affinity, _PREFERRED):
        named = [str(dig(field, "values", 0)) for field in items(term, "preference", "matchFields")]
        if named and term == _term_against(named):
            avoided.update(named)
        else:
            other_terms.append(term)
    return {**node_affinity, _PREFERRED: [*other_terms, _term_against(avoided)]}


def affinities(workloads: Collection[Document]) -> list[Document]:
    """The affinity of each pod template in these workloads."""
    return [mapping(template, "spec", "affinity") for workload in workloads for template in pod_templates(workload)]


def _term_against(nodes: Collection[str]) -> Document:
    # By field, since a node's hostname label need not be its name. The API server allows one value in each.
    fields = [{"key": "metadata.name", "operator": "NotIn", "values": [node]} for node in sorted(nodes)]
    return {"weight": _HEAVIEST, "preference": {"matchFields": fields}}
