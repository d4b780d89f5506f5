"""Finding the same object in two renders that differ in the release's name."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence

from gitgen.core.paths import dig
from gitgen.manifests import objects
from gitgen.manifests.documents import items, name_of
from gitgen.manifests.model import Document

_WHAT_RUNS = ("image", "command", "args", "env")


def matching_objects(
    rendered: Sequence[Document], candidates: Sequence[Document], new_name: str, old_name: str
) -> list[Document | None]:
    """Find each object's match among the candidates, which were rendered under the release's old name.

    Order is no guide, since a chart may shuffle it.
    """
    by_name = {(candidate["kind"], name_of(candidate)): candidate for candidate in candidates}
    matches = []
    for item in rendered:
        same_name = by_name.get((item["kind"], name_of(item)))
        renamed = by_name.get((item["kind"], name_of(item).replace(new_name, old_name)))
        matches.append(same_name or renamed)

    # A name that was cut short or hashed says little, so what it runs comes first.
    by_what_runs = defaultdict(list)
    for candidate in _unmatched(candidates, matches):
        by_what_runs[_what_runs(candidate).replace(new_name, old_name)].append(candidate)
    _fill_in(matches, rendered, lambda item: by_what_runs[_what_runs(item).replace(new_name, old_name)])

    rest = _unmatched(candidates, matches)
    _fill_in(matches, rendered, lambda item: [old for old in rest if _is_cut_alike(item, old, new_name, old_name)])
    return matches


def _unmatched(candidates: Sequence[Document], matches: Sequence[Document | None]) -> list[Document]:
    matched = {id(match) for match in matches}
    return [candidate for candidate in candidates if id(candidate) not in matched]


def _fill_in(
    matches: list[Document | None], rendered: Sequence[Document], alike: Callable[[Document], list[Document]]
) -> None:
    """Give each object that lacks a match the candidate which is alike, if there is only one."""
    for place, item in enumerate(rendered):
        if matches[place] is None and len(found := alike(item)) == 1:
            matches[place] = found[0]


def _is_cut_alike(item: Document, candidate: Document, new_name: str, old_name: str) -> bool:
    """Whether the two names can be one name, which was cut at its end once it held each release's."""
    if item["kind"] != candidate["kind"]:
        return False
    name = name_of(item)
    if new_name in name:
        expected = name.replace(new_name, old_name)
    else:
        cut_lengths = [length for length in range(1, len(new_name)) if name.endswith(f"-{new_name[:length]}")]
        if not cut_lengths:
            return False
        expected = name[: -max(cut_lengths)] + old_name
    old = name_of(candidate)
    return old.startswith(expected) or expected.startswith(old)


def _what_runs(item: Document) -> str:
    """The object's kind and the programs of its containers, as text."""
    parts = [item["kind"]]
    for template in objects.pod_templates(item):
        for container in items(template, "spec", "containers"):
            parts.append([dig(container, key) for key in _WHAT_RUNS])
    return json.dumps(parts, sort_keys=True)
