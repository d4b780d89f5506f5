"""The kustomize patches that leave objects out of a render, and that rename and change its workloads."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gitgen.core.paths import dig
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.json_patches import Operation, pointer
from gitgen.manifests.model import Document
from gitgen.system.yaml_read import load_all
from gitgen.system.yaml_write import dump

KEPT = "gitgen/kept"
SCENARIO = "gitgen/scenario"
_SCENARIO_PATH = pointer(("metadata", "annotations", SCENARIO))
_NAME_PATH = pointer(("metadata", "name"))
# With a target, kustomize ignores the kind and the name in a patch, though it wants them.
_ANY = {"apiVersion": "v1", "kind": "Any", "metadata": {"name": "any"}}
_DELETE = dump({"$patch": "delete", **_ANY})


def _targets(items: Iterable[Document]) -> list[Document]:
    """One target for each kind, whose name is a pattern for all the objects of that kind."""
    patterns_by_kind = defaultdict(list)
    for item in items:
        pattern = re.escape(name_of(item)).replace("\\-", "-")
        patterns_by_kind[item["kind"]].append(pattern)
    return [{"kind": kind, "name": "|".join(patterns)} for kind, patterns in patterns_by_kind.items()]


def leaving_out(items: Iterable[Document]) -> list[Document]:
    """The patches that delete these objects from a render."""
    return [{"target": target, "patch": _DELETE} for target in _targets(items)]


def keeping_only(items: Iterable[Document]) -> list[Document]:
    """The patches that delete all other objects from a render, even those that only a Secret's values bring about."""
    mark = dump({**_ANY, "metadata": {"name": "any", "annotations": {KEPT: "true"}}})
    marks = [{"target": target, "patch": mark} for target in _targets(items)]
    delete_unmarked = {"target": {"annotationSelector": f"!{KEPT}"}, "patch": _DELETE}
    return [*marks, delete_unmarked]


def for_workload(item: Document, scenario: str, name: str, changes: Iterable[Operation]) -> Document:
    """The patch that marks a workload with its scenario, changes it, and gives it a name."""
    steps = [{"op": "add", "path": _SCENARIO_PATH, "value": scenario}, *changes]
    if name != name_of(item):
        steps.append({"op": "replace", "path": _NAME_PATH, "value": name})
    (target,) = _targets([item])
    return {"target": target, "patch": dump(steps)}


def is_ours(patch: Any) -> bool:
    """Whether this module made the patch."""
    text = str(dig(patch, "patch"))
    return text == _DELETE or KEPT in text or _SCENARIO_PATH in text


def scenario_of(item: Document) -> str | None:
    """The scenario that `for_workload` marked a workload with."""
    name = mapping(item, "metadata", "annotations").get(SCENARIO)
    return None if name is None else str(name)


def changes_in(patches: Iterable[Any], file: str) -> dict[str, list[Operation]]:
    """By scenario, the changes that `for_workload` was given, with any edit made since."""
    changes_by_scenario = {}
    for patch in patches:
        text = str(dig(patch, "patch"))
        if _SCENARIO_PATH not in text:
            continue
        steps = load_all(text, file)[0]
        changes = [step for step in steps if dig(step, "path") not in (_SCENARIO_PATH, _NAME_PATH)]
        for step in steps:
            if dig(step, "path") == _SCENARIO_PATH:
                changes_by_scenario[str(dig(step, "value"))] = changes
    return changes_by_scenario
