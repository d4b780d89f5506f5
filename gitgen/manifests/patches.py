"""The kustomize patches by which a retry leaves objects out of its render, and renames and changes others."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from gitgen.core.paths import dig, set_path
from gitgen.manifests.documents import items, mapping, name_of
from gitgen.manifests.json_patches import Operation, pointer
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.manifests.objects import is_custom, kind_of
from gitgen.system.yaml_read import load_all
from gitgen.system.yaml_write import dump

KEPT = "gitgen/kept"
SCENARIO = "gitgen/scenario"
_COPY_OF = "gitgen/copy-of"
_AIMED = "# gitgen: a patch of the base, aimed at the retry's own objects.\n"
_FOLLOWING = "gitgen: these follow a Job that the retry renames."
_USING_COPIES = "gitgen: these lead to the copies that the retry has."
_AVOIDING = "gitgen: this prefers other nodes than those on which the scenario failed."
_SCENARIO_PATH = pointer(("metadata", "annotations", SCENARIO))
_NAME_PATH = pointer(("metadata", "name"))
# With a target, kustomize ignores the kind and the name in a patch, though it wants them.
_ANY = {"apiVersion": "v1", "kind": "Any", "metadata": {"name": "any"}}
_DELETE = dump({"$patch": "delete", **_ANY})


def _pattern(name: str) -> str:
    return re.escape(name).replace("\\-", "-")


def _targets(objects: Iterable[Document]) -> list[Document]:
    """One target for each kind, whose name is a pattern for all the objects of that kind."""
    patterns_by_kind = defaultdict(list)
    for item in objects:
        patterns_by_kind[kind_of(item) if is_custom(item) else item["kind"]].append(_pattern(name_of(item)))
    return [{**_of_kind(kind), "name": "|".join(patterns)} for kind, patterns in patterns_by_kind.items()]


def _of_kind(full: str) -> Document:
    """The part of a target that limits it to one kind."""
    kind, _, group = full.partition(".")
    return {"group": group, "kind": kind} if group else {"kind": kind}


def _any_of(kinds: Collection[str]) -> Document:
    """The part of a target that limits it to these kinds, if any are given."""
    return {"kind": "|".join(kinds)} if kinds else {}


def annotating(target: Document, annotation: str) -> Document:
    """The patch that marks whatever the target matches."""
    return {"target": target, "patch": dump({**_ANY, "metadata": {"name": "any", "annotations": {annotation: "true"}}})}


def leaving_out(objects: Iterable[Document]) -> list[Document]:
    """The patches that delete these objects from a render."""
    return [{"target": target, "patch": _DELETE} for target in _targets(objects)]


def leaving_out_labelled(kinds: Collection[str], selector: str) -> Document:
    """The patch that deletes the objects of these kinds that a label selector matches."""
    return {"target": {**_any_of(kinds), "labelSelector": selector}, "patch": _DELETE}


def keeping_only(objects: Iterable[Document], among: Collection[str] = ()) -> list[Document]:
    """The patches that delete all other objects, or those of some kinds, even if only a Secret's values make them."""
    marks = [annotating(target, KEPT) for target in _targets(objects)]
    delete_unmarked = {"target": {**_any_of(among), "annotationSelector": f"!{KEPT}"}, "patch": _DELETE}
    return [*marks, delete_unmarked]


def also_keeping(kinds: Collection[str], parts_of_names: Iterable[str]) -> Document:
    """The patch that spares objects from a later `keeping_only`, by their kind and a part of their name."""
    name = "|".join(f".*{_pattern(part)}.*" for part in parts_of_names)
    return annotating({**_any_of(kinds), "name": name}, KEPT)


def aimed_at(objects: Iterable[Document], patch: Document) -> list[Document]:
    """A patch of the base once more, for these objects."""
    return [{**patch, "target": target, "patch": _AIMED + text_of(patch)} for target in _targets(objects)]


def for_copy(item: Document, name: str) -> Document:
    """The patch that gives an object another name, and marks it with the one that it has in the base."""
    mark = {"op": "add", "path": pointer(("metadata", "annotations", _COPY_OF)), "value": name_of(item)}
    (target,) = _targets([item])
    return {"target": target, "patch": dump([mark, {"op": "replace", "path": _NAME_PATH, "value": name}])}


def following_jobs(item: Document, changes: Iterable[Operation]) -> Document:
    """The patch that puts the new names of Jobs into an object's selectors and labels."""
    (target,) = _targets([item])
    return {"target": target, "patch": dump(list(changes), _FOLLOWING)}


def using_copies(item: Document, changes: Iterable[Operation]) -> Document:
    """The patch that puts the names of copies into an object's references."""
    (target,) = _targets([item])
    return {"target": target, "patch": dump(list(changes), _USING_COPIES)}


def avoiding_nodes(item: Document, changes: Iterable[Operation]) -> Document:
    """The patch that gives a workload the affinity of `avoidNode`."""
    (target,) = _targets([item])
    return {"target": target, "patch": dump(list(changes), _AVOIDING)}


def changing(item: Document, changes: Iterable[Operation]) -> Document:
    """The patch that makes these changes to one object."""
    (target,) = _targets([item])
    return {"target": target, "patch": dump(list(changes))}


def for_workload(item: Document, scenario: str, name: str, changes: Iterable[Operation]) -> Document:
    """The patch that marks a workload with its scenario, changes it, and gives it a name."""
    steps = [{"op": "add", "path": _SCENARIO_PATH, "value": scenario}, *changes]
    if name != name_of(item):
        steps.append({"op": "replace", "path": _NAME_PATH, "value": name})
    (target,) = _targets([item])
    return {"target": target, "patch": dump(steps)}


def patches_of(resolved: ResolvedRelease) -> list[Document]:
    """The patches of all a release's post-renderers, in order."""
    return [patch for step in resolved.post_renderers for patch in items(step, "kustomize", "patches")]


def text_of(patch: Any) -> str:
    """What a patch does. That is the same for a patch of the base and for what `aimed_at` made of it."""
    return str(dig(patch, "patch")).removeprefix(_AIMED)


def deletes(patch: Any) -> bool:
    """Whether the patch deletes the objects that it hits."""
    return any(dig(document, "$patch") == "delete" for document in load_all(text_of(patch), "a postRenderers patch"))


def without_picks(resolved: ResolvedRelease) -> ResolvedRelease:
    """A retry without the patches by which it picks from its render. The base's patches stay, however aimed."""
    return _without(resolved, _is_a_pick)


def without_aimed(resolved: ResolvedRelease) -> ResolvedRelease:
    """A retry without what `aimed_at` made for it."""
    return _without(resolved, _is_aimed)


def _is_aimed(patch: Any) -> bool:
    return str(dig(patch, "patch")).startswith(_AIMED)


def _is_a_pick(patch: Any) -> bool:
    text = str(dig(patch, "patch"))
    signs = (KEPT, _SCENARIO_PATH, pointer((_COPY_OF,)), _FOLLOWING, _USING_COPIES, _AVOIDING)
    return text == _DELETE or any(sign in text for sign in signs)


def _without(resolved: ResolvedRelease, is_unwanted: Callable[[Any], bool]) -> ResolvedRelease:
    """The release without some patches of its last post-renderer, which is where a retry has its own."""
    if not resolved.post_renderers:
        return resolved
    *earlier, last = resolved.post_renderers
    listed = items(last, "kustomize", "patches")
    wanted = [patch for patch in listed if not is_unwanted(patch)]
    if wanted == listed:
        return resolved
    if wanted:
        earlier.append(set_path(last, ("kustomize", "patches"), wanted))
    return replace(resolved, post_renderers=tuple(earlier))


def with_own(resolved: ResolvedRelease, own: Collection[Document]) -> ResolvedRelease:
    """A retry with one more post-renderer, for these patches."""
    if not own:
        return resolved
    return replace(resolved, post_renderers=(*resolved.post_renderers, {"kustomize": {"patches": list(own)}}))


def is_copy(item: Document) -> bool:
    """Whether `for_copy` has renamed the object."""
    return _COPY_OF in mapping(item, "metadata", "annotations")


def name_in_the_base(item: Document) -> str | None:
    """The name that a copy, or a workload that was picked by workload, has in the base."""
    if is_copy(item):
        return str(item["metadata"]["annotations"][_COPY_OF])
    return scenario_of(item)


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
