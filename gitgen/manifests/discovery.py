"""Working out, from a render, where a release's scenarios are and how its workloads name them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from gitgen.core import scenarios
from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, dig, format_path, get_path
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.values import Values
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document
from gitgen.manifests.objects import scenario_of

_SWITCHES = ("enabled", "enable")
_NAMING_KEYS = ("name", "scenario", "id")
_SAMPLE_SIZE = 50
_MOST_TRIED = 4


@dataclass(frozen=True)
class _LabelMatch:
    """A collection that has an entry for every value of one of the workloads' labels."""

    path: Path
    key: str
    label: str
    entry_count: int
    named_count: int  # the entries that some workload's label names

    def rank(self) -> tuple[int, int, bool, bool, int]:
        """Its place in the order of likelihood, in which the least is the best."""
        unnamed_count = self.entry_count - self.named_count
        is_unusual_label = self.label != "scenario"
        is_unusual_key = self.key.lower() not in ("name", "scenario")
        return -self.named_count, unnamed_count, is_unusual_label, is_unusual_key, len(self.path)


@dataclass(frozen=True)
class _UnlabelledMatch:
    """A collection that may give a workload for each entry, though no label says so."""

    spec: ScenarioSpec
    telling_count: int  # the entries whose names are in some workloads, and not in all
    count_gap: int  # between the entries and the workloads

    def rank(self) -> tuple[int, int, int]:
        """Its place in the order of likelihood, in which the least is the best."""
        return -self.telling_count, self.count_gap, len(self.spec.at)


def infer(values: Values, workloads: list[Document], expands: bool) -> ScenarioSpec | None:
    """The collection whose names best match the values of one of the workloads' labels."""
    names_by_label = _names_by_label(workloads)
    matches = []
    for path, collection in _collections(values):
        for key in _keys(collection):
            entries = _entries(ScenarioSpec(format_path(path), key, expand=expands), collection)
            for label, names in names_by_label.items():
                if names and names <= entries.keys():
                    matches.append(_LabelMatch(path, key, label, len(entries), len(names)))
    if not matches:
        return None
    best = min(matches, key=_LabelMatch.rank)
    return ScenarioSpec(format_path(best.path), best.key, best.label)


def with_switch(spec: ScenarioSpec, values: Values) -> ScenarioSpec:
    """The spec with the key by which its entries are switched on and off, if they have one."""
    return replace(spec, enabled=_switch(get_path(values, spec.at)))


def unlabelled(values: Values, workloads: list[Document]) -> list[ScenarioSpec]:
    """The collections that may each give a workload for an entry, the likeliest first. Only renders can tell."""
    step = len(workloads) // _SAMPLE_SIZE + 1
    sample = [json.dumps(item).lower() for item in workloads[::step]]
    matches = []
    for path, collection in _collections(values):
        key = _naming_key(collection)
        if key is None:
            continue
        spec = ScenarioSpec(format_path(path), key, label=False, enabled=_switch(collection))
        entries = _entries(spec, collection)
        telling_count = sum(_is_in_some_only(name.lower(), sample) for name in entries)
        could_be_scenarios = all(isinstance(entry, dict | bool) for entry in entries.values())
        has_one_for_each = could_be_scenarios and len(entries) == len(workloads)
        if len(entries) > 1 and (telling_count > 1 or has_one_for_each):
            matches.append(_UnlabelledMatch(spec, telling_count, abs(len(entries) - len(workloads))))
    matches.sort(key=_UnlabelledMatch.rank)
    return [match.spec for match in matches[:_MOST_TRIED]]


def _collections(values: Any, at: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each map and list that is not empty and not within a list, with its path."""
    if isinstance(values, dict | list) and values and at:
        yield at, values
    if isinstance(values, dict):
        for key, value in values.items():
            yield from _collections(value, (*at, key))


def _keys(collection: Any) -> list[str]:
    """The keys that could hold the name of an entry."""
    if isinstance(collection, list) and isinstance(collection[0], dict):
        return list(collection[0])
    return ["name"]


def _naming_key(collection: Any) -> str | None:
    """The key that most likely holds the name of an entry."""
    keys = _keys(collection)
    usual_keys = [key for key in keys if key.lower() in _NAMING_KEYS]
    return next(iter(usual_keys or keys), None)


def _entries(spec: ScenarioSpec, collection: Any) -> dict[str, Any]:
    """The entries by name, or none if the collection cannot be read in that way."""
    try:
        return scenarios.entries(spec, collection)
    except UsageError:
        return {}


def _names_by_label(workloads: list[Document]) -> dict[str, set[str]]:
    labels = {label for item in workloads for label in mapping(item, "metadata", "labels")}
    names_by_label = {}
    for label in sorted(labels):
        names = (scenario_of(item, label) for item in workloads)
        names_by_label[label] = {name for name in names if name}
    return names_by_label


def _is_in_some_only(name: str, texts: list[str]) -> bool:
    return 0 < sum(name in text for text in texts) < len(texts)


def _switch(collection: Any) -> str | None:
    """The key by which the entries are switched on and off."""
    entries = collection.values() if isinstance(collection, dict) else collection
    for key in _SWITCHES:
        if any(isinstance(dig(entry, key), bool) for entry in entries):
            return key
    return None
