"""Finding the scenarios in a release's values, and putting a choice of them back."""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen
from gitgen.core.paths import Path, drop_path, get_path, parse_path, set_path
from gitgen.core.values import Values, merge

MOST_SCENARIOS = 100_000
_EXPANDING_KEYS = ("matrix", "copies", "exclude")
_RETRY_IN_A_NAME = re.compile(r"-(re)?try[0-9]+\b")
_LATER_COPY_IN_A_NAME = re.compile(r"-try[0-9]+-[0-9]+\b")
_NO_PATH: Path = ("",)  # one that no values have


class ScenarioSpec(Frozen, frozen=True, forbid_unknown_fields=True):
    """Where the scenarios are in the values, and how their workloads are recognised."""

    path: str = "scenarios"
    key: str = "name"
    label: str | bool = "scenario"  # false where renders have to show which workloads an entry makes
    container: str | tuple[str, ...] | None = None
    together: tuple[tuple[str, ...], ...] = ()
    expand: bool | None = None
    enabled: str | None = None
    by: Literal["values", "workload"] = "values"
    ignore: tuple[str, ...] = ()  # globs for the names of workloads that serve the tests, and never end

    def __post_init__(self) -> None:
        parse_path(self.path)
        if self.label is True:
            raise UsageError("scenarios.label is the name of a label, or false where the workloads have none")

    def ignores(self, workload_name: str) -> bool:
        """Whether a workload is never judged. A glob for its name in the base also holds in retries and trials."""
        if not self.ignore:
            return False
        names = (workload_name, _RETRY_IN_A_NAME.sub("", workload_name), _LATER_COPY_IN_A_NAME.sub("", workload_name))
        return any(fnmatchcase(name, glob) for name in names for glob in self.ignore)

    @property
    def containers(self) -> tuple[str, ...]:
        """The names of the containers that run the tests, if any are configured."""
        if isinstance(self.container, str):
            return (self.container,)
        return self.container or ()

    @property
    def groups(self) -> list[set[str]]:
        """The groups of `together`, of which two that share a scenario are one."""
        groups: list[set[str]] = []
        for names in self.together:
            touching = [group for group in groups if not group.isdisjoint(names)]
            groups = [group for group in groups if group.isdisjoint(names)]
            groups.append(set(names).union(*touching))
        return groups

    @property
    def naming_label(self) -> str | None:
        """The label that names a workload's entry, if there is one."""
        if self.by == "values" and isinstance(self.label, str):
            return self.label
        return None

    @property
    def at(self) -> Path:
        """The path of the entries in the values. By workload no value is an entry, so it leads nowhere."""
        if self.by == "values":
            return parse_path(self.path)
        return _NO_PATH


def collection_of(spec: ScenarioSpec, values: Values, defaults: Values) -> Any:
    """The list or map that the chart sees. A list replaces the chart's own, and a map merges with it."""
    given = get_path(values, spec.at)
    default = get_path(defaults, spec.at)
    if given is None:
        return default
    if not (isinstance(given, dict) and isinstance(default, dict)):
        return given
    # A null strikes out one of the chart's own entries.
    merged = merge(default, given)
    return {name: entry for name, entry in merged.items() if entry is not None or name not in default}


def entries(spec: ScenarioSpec, collection: Any, resolve: Callable[[str], str] = str) -> dict[str, Any]:
    """Each scenario's entry, by name, in the order of the values. `resolve` fills in the variables of a name."""
    if isinstance(collection, dict):
        named_entries = _entries_of_map(collection)
    elif isinstance(collection, list):
        named_entries = _entries_of_list(spec, collection)
    else:
        raise UsageError(
            f'the values hold no list or map at "{spec.path}". Set scenarios.path in gitgen.yaml, or run `gitgen init`.'
        )
    by_name: dict[str, Any] = {}
    for written_name, entry in named_entries:
        if spec.enabled and get_path(entry, (spec.enabled,)) is False:
            continue
        name = resolve(written_name)
        if name in by_name:
            raise UsageError(f'duplicate scenario "{name}" in {spec.path}; between runs, give each entry its own name')
        by_name[name] = entry
    return by_name


def _entries_of_map(collection: Values) -> Iterator[tuple[str, Any]]:
    # A null removes an entry, unless the map is only a set of names.
    only_names = all(entry is None for entry in collection.values())
    for name, entry in collection.items():
        if only_names or entry is not None:
            yield name, entry


def _entries_of_list(spec: ScenarioSpec, collection: list[Any]) -> Iterator[tuple[str, Any]]:
    for index, entry in enumerate(collection):
        name = entry.get(spec.key) if isinstance(entry, dict) else entry
        if name is None or name == "" or isinstance(name, dict | list):
            raise UsageError(
                f'{spec.path}[{index}] has no "{spec.key}". Set scenarios.key in gitgen.yaml '
                "to the field that names an entry, or name it between runs."
            )
        if spec.expand and _has_cells(entry):
            yield from _cells(_as_text(name), entry, spec.key)
        else:
            yield _as_text(name), entry


def _has_cells(entry: Any) -> bool:
    return isinstance(entry, dict) and bool(entry.get("matrix") or entry.get("copies") is not None)


def _cells(name: str, entry: Values, key: str) -> Iterator[tuple[str, Values]]:
    """One entry for each copy and matrix cell, named as charts/stress names them."""
    _check_can_expand(name, entry)
    axes = _axes(entry)
    if math.prod(len(choices) for choices in axes.values()) > MOST_SCENARIOS:
        raise UsageError(f'"{name}" expands to more than {MOST_SCENARIOS:,} scenarios; split the release between runs')

    exclusions = entry.get("exclude") or []
    common = {field: value for field, value in entry.items() if field not in _EXPANDING_KEYS}
    common_params = common.get("params") or {}
    for choices in itertools.product(*axes.values()):
        cell = dict(zip(axes, choices, strict=True))
        if any(_is_excluded_by(exclusion, cell) for exclusion in exclusions):
            continue
        name_parts = [re.sub(r"[^A-Za-z0-9._-]", "-", _as_text(choice)) for choice in choices]
        cell_name = "-".join([name, *name_parts])
        yield cell_name, {**common, key: cell_name, "params": {**common_params, **cell}}


def _check_can_expand(name: str, entry: Values) -> None:
    matrix = entry.get("matrix") or {}
    copies = entry.get("copies")
    exclusions = entry.get("exclude") or []
    matrix_is_valid = isinstance(matrix, dict) and all(isinstance(axis, list) for axis in matrix.values())
    copies_are_valid = copies is None or isinstance(copies, int)
    exclusions_are_valid = isinstance(exclusions, list) and all(isinstance(item, dict) for item in exclusions)
    if not (matrix_is_valid and copies_are_valid and exclusions_are_valid):
        raise UsageError(f'in "{name}", copies must be a number, matrix a map of lists, and exclude a list of maps')


def _axes(entry: Values) -> dict[str, Sequence[Any]]:
    """The choices along each axis of the matrix, sorted by its name, and then the numbers of the copies."""
    matrix = entry.get("matrix") or {}
    axes: dict[str, Sequence[Any]] = {axis: matrix[axis] for axis in sorted(matrix)}
    if entry.get("copies") is not None:
        axes["copy"] = range(1, entry["copies"] + 1)
    return axes


def _is_excluded_by(exclusion: Values, cell: Values) -> bool:
    return all(_as_text(cell.get(axis)) == _as_text(value) for axis, value in exclusion.items())


def _as_text(value: Any) -> str:
    """A value as it reads in a name, where a whole number has no decimal point."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value)


def without_scenarios(spec: ScenarioSpec, values: Values) -> Values:
    """The values without their list or map of entries."""
    rest: Values = drop_path(values, spec.at)
    return rest


def with_scenarios(
    spec: ScenarioSpec, values: Values, chosen: Mapping[str, Any], like: Any, defaults: Values
) -> Values:
    """The values with only the chosen entries, in the shape of the collection `like`."""
    collection: Values | list[Any]
    if isinstance(like, dict):
        collection = _map_of_only(spec, chosen, get_path(defaults, spec.at))
    else:
        collection = [_with_name_first(entry, spec.key) for entry in chosen.values()]
    result: Values = set_path(values, spec.at, collection)
    return result


def _map_of_only(spec: ScenarioSpec, chosen: Mapping[str, Any], default: Any) -> Values:
    """The chosen entries, and the chart's others switched off or struck out, since maps merge."""
    collection = dict(chosen)
    if not isinstance(default, dict):
        return collection
    for name, entry in default.items():
        if name not in chosen:
            collection[name] = {spec.enabled: False} if spec.enabled and isinstance(entry, dict) else None
    return collection


def _with_name_first(entry: Any, key: str) -> Any:
    """Move the name to the front of an entry. kustomize sorts keys, and people look for the name first."""
    if isinstance(entry, dict) and key in entry:
        return {key: entry[key], **entry}
    return entry
