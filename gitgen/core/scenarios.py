"""Finding the scenarios in a release's values, and putting a choice of them back."""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen
from gitgen.core.paths import Path, drop_path, get_path, parse_path, set_path
from gitgen.core.values import Values, merge

MOST_SCENARIOS = 100_000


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

    def __post_init__(self) -> None:
        parse_path(self.path)
        if self.label is True:
            raise UsageError("scenarios.label is the name of a label, or false where the workloads have none")

    @property
    def containers(self) -> tuple[str, ...]:
        return (self.container,) if isinstance(self.container, str) else self.container or ()

    @property
    def groups(self) -> list[set[str]]:
        """Those of `together`, of which two that share a scenario are one."""
        groups: list[set[str]] = []
        for names in self.together:
            touching = [group for group in groups if not group.isdisjoint(names)]
            groups = [group for group in groups if group not in touching] + [set(names).union(*touching)]
        return groups

    @property
    def by_workload(self) -> bool:
        return self.by == "workload"

    @property
    def naming_label(self) -> str | None:
        """The label that names a workload's scenario, if there is one."""
        return self.label if isinstance(self.label, str) and not self.by_workload else None

    @property
    def at(self) -> Path:
        """By workload, no value is a scenario, so this is a path that no values have."""
        return ("",) if self.by_workload else parse_path(self.path)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def _cells(name: str, entry: Values, key: str) -> Iterator[tuple[str, Values]]:
    """One entry for each copy and matrix cell, named as charts/stress names them."""
    matrix, copies, excludes = entry.get("matrix") or {}, entry.get("copies"), entry.get("exclude") or []
    if not (
        isinstance(matrix, dict)
        and all(isinstance(axis, list) for axis in matrix.values())
        and (copies is None or isinstance(copies, int))
        and isinstance(excludes, list)
        and all(isinstance(exclude, dict) for exclude in excludes)
    ):
        raise UsageError(f'in "{name}", copies must be a number, matrix a map of lists, and exclude a list of maps')
    axes = {axis: matrix[axis] for axis in sorted(matrix)}
    if copies is not None:
        axes["copy"] = range(1, copies + 1)
    if math.prod(len(choices) for choices in axes.values()) > MOST_SCENARIOS:
        raise UsageError(f'"{name}" expands to more than {MOST_SCENARIOS:,} scenarios; split the release between runs')
    rest = {field: value for field, value in entry.items() if field not in ("matrix", "copies", "exclude")}
    for choice in itertools.product(*axes.values()):
        cell = dict(zip(axes, choice, strict=True))
        if any(all(_text(cell.get(axis)) == _text(value) for axis, value in out.items()) for out in excludes):
            continue
        full = "-".join([name, *(re.sub(r"[^A-Za-z0-9._-]", "-", _text(value)) for value in choice)])
        yield full, {**rest, key: full, "params": {**(rest.get("params") or {}), **cell}}


def _named(spec: ScenarioSpec, collection: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(collection, dict):
        # A null removes an entry, unless the map is only a set of names.
        only_names = all(entry is None for entry in collection.values())
        yield from ((name, entry) for name, entry in collection.items() if only_names or entry is not None)
        return
    for index, entry in enumerate(collection):
        name = entry.get(spec.key) if isinstance(entry, dict) else entry
        if name is None or name == "" or isinstance(name, dict | list):
            raise UsageError(
                f'{spec.path}[{index}] has no "{spec.key}". Set scenarios.key in gitgen.yaml '
                "to the field that names an entry, or name it between runs."
            )
        if spec.expand and isinstance(entry, dict) and (entry.get("matrix") or entry.get("copies") is not None):
            yield from _cells(_text(name), entry, spec.key)
        else:
            yield _text(name), entry


def collection_of(spec: ScenarioSpec, values: Values, defaults: Values) -> Any:
    """The list or map that the chart sees."""
    given, default = get_path(values, spec.at), get_path(defaults, spec.at)
    if isinstance(given, dict) and isinstance(default, dict):
        return {
            name: entry for name, entry in merge(default, given).items() if name not in default or entry is not None
        }
    return default if given is None else given


def entries(spec: ScenarioSpec, collection: Any, resolve: Callable[[str], str] = str) -> dict[str, Any]:
    """Each scenario's entry, by name, in the order of the values."""
    if not isinstance(collection, list | dict):
        raise UsageError(
            f'the values hold no list or map at "{spec.path}". Set scenarios.path in gitgen.yaml, or run `gitgen init`.'
        )
    found: dict[str, Any] = {}
    for raw, entry in _named(spec, collection):
        if spec.enabled and get_path(entry, (spec.enabled,)) is False:
            continue
        name = resolve(raw)
        if name in found:
            raise UsageError(f'duplicate scenario "{name}" in {spec.path}; between runs, give each entry its own name')
        found[name] = entry
    return found


def without_scenarios(spec: ScenarioSpec, values: Values) -> Values:
    rest: Values = drop_path(values, spec.at)
    return rest


def with_scenarios(spec: ScenarioSpec, values: Values, chosen: Values, like: Any, defaults: Values) -> Values:
    """The values with only the chosen entries, in the shape of the collection `like`."""
    if spec.by_workload:  # FORWARD
        return values
    # kustomize sorts keys, and people look for the name first.
    collection: Any = [
        {spec.key: e[spec.key], **e} if isinstance(e, dict) and spec.key in e else e for e in chosen.values()
    ]
    if isinstance(like, dict):
        # Maps merge with the chart's defaults, so its other entries have to be switched off or struck out.
        default = get_path(defaults, spec.at)
        others = default if isinstance(default, dict) else {}
        off = {
            name: {spec.enabled: False} if spec.enabled and isinstance(e, dict) else None for name, e in others.items()
        }
        collection = {**chosen, **{name: entry for name, entry in off.items() if name not in chosen}}
    result: Values = set_path(values, spec.at, collection)
    return result
