"""The amounts that failed workloads really had, which `grow` starts from.

A chart may take an amount from the entry, from its own defaults or from anywhere else. So a render with a telltale
value shows which field the entry's path sets, and that field is then read from the workload that failed.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from gitgen.assess.reading import ClusterReading
from gitgen.core.disclosure import is_listed
from gitgen.core.errors import UsageError
from gitgen.core.paths import children, dig, get_path, parse_path, set_path
from gitgen.core.quantities import format_quantity, parse_quantity
from gitgen.core.rules import Grow
from gitgen.core.verdicts import Verdict
from gitgen.manifests import pod_resources
from gitgen.manifests.model import Document
from gitgen.manifests.pod_resources import ContainerAmount
from gitgen.picking.protocol import ByScenario, Entries
from gitgen.picking.release import Release
from gitgen.workspace.last_values import LastValues

log = logging.getLogger(__name__)

_TELLTALE = 7919
_TELLTALE_FLAG = "-Dgitgen.trial"


@dataclass(frozen=True)
class _Named:
    """A step into a list by an item's name. An index would not do, since something may be injected before it."""

    name: Any


_Field = tuple[str | int | _Named, ...]


class Amounts:
    """Finds the amounts for one plan. Nothing is rendered or fetched until a rule asks."""

    def __init__(
        self, release: Release, verdicts: Sequence[Verdict], last: LastValues, cluster: ClusterReading
    ) -> None:
        self._release = release
        self._root = last.root
        self._cluster = cluster
        grow_rules = [rule for rule in release.config.policy.rules if rule.grow]

        def may_grow(verdict: Verdict) -> bool:
            return any(rule.when.matches_without_log(verdict) for rule in grow_rules)

        self._verdicts = [verdict for verdict in verdicts if verdict.outcome.cause and may_grow(verdict)]
        self._entries = {verdict.name: last.entries[verdict.name] for verdict in self._verdicts}
        # All those scenarios are rendered at once, and each then looks up its own workloads here.
        self._with_telltale: dict[tuple[str, str], ByScenario] = {}

    def of(self, verdict: Verdict, step: Grow) -> Any:
        """What the scenario's workload had at the step's path, or None if that cannot be told."""
        own = get_path(self._entries.get(verdict.name), parse_path(step.path))
        if not step.flags:
            return self._quantity(verdict.name, step, own)
        return self._flags(verdict.name, step) if own is None else None

    def excess(self, verdict: Verdict, entry: Any, step: Grow) -> Fraction:
        """How far this entry's amount at the step's path is above what its pods' own resources allow."""
        name = verdict.name
        if step.flags:
            return Fraction()
        own = get_path(self._entries.get(name), parse_path(step.path))
        telltale = _telltale_like(_example(step, own))
        excesses = [Fraction()]
        for place, workload in enumerate(self._with(step.path, telltale).get(name, ())):
            for pod_spec, amounts in _container_amounts(_fields_holding(workload, telltale)).items():
                # Few pods have resources of their own, and only those cost another render.
                if _read(workload, (*pod_spec, "resources")):
                    grown = self._render({name: entry}).get(name, [])
                    excesses.append(pod_resources.excess(_read(grown, (place, *pod_spec)), amounts))
        return max(excesses)

    def _quantity(self, name: str, step: Grow, own: Any) -> Any:
        """The largest amount in the fields that the path sets: as the workload ran, or else as git renders it."""
        example = _example(step, own)
        fields = self._fields_set(name, step.path, _telltale_like(example))

        amounts = _amounts(self._live.get(name, ()), [field for field in fields if _may_enter_git(field)])
        if not amounts:
            amounts = _amounts(self._as_they_are.get(name, ()), fields)
        if not amounts:
            return None
        largest = max(amounts, key=parse_quantity)
        return largest if _unit_of(example) else format_quantity(parse_quantity(largest), example)

    def _flags(self, name: str, step: Grow) -> Any:
        """The JVM flags that the chart gives by default. They are git's, since live arguments may hold a secret."""
        for telltale in ([_TELLTALE_FLAG], _TELLTALE_FLAG):
            fields = self._fields_set(name, step.path, telltale)
            for flags in _values(self._as_they_are.get(name, ()), fields):
                if flags:
                    return flags
        return None

    def _fields_set(self, name: str, path: str, telltale: Any) -> list[_Field]:
        """The fields of a scenario's workloads in which a value at this path of its entry shows up."""
        fields: list[_Field] = []
        for workload in self._with(path, telltale).get(name, ()):
            fields += _fields_holding(workload, telltale)
        return fields

    def _with(self, path: str, telltale: Any) -> ByScenario:
        """The workloads as they render with a telltale value at this path of each entry."""
        key = (path, repr(telltale))
        if key not in self._with_telltale:
            self._with_telltale[key] = self._render_with(path, telltale)
        return self._with_telltale[key]

    def _render_with(self, path: str, value: Any) -> ByScenario:
        try:
            entries = {name: set_path(entry, parse_path(path), value) for name, entry in self._entries.items()}
        except UsageError as error:
            log.debug("cannot set %s: %s", path, error)
            return {}
        return self._render(entries)

    @cached_property
    def _as_they_are(self) -> ByScenario:
        return self._render(self._entries)

    def _render(self, entries: Entries) -> ByScenario:
        try:
            resolved = self._release.base_with(self._root, entries)
            return self._release.picking.workloads_with(resolved, entries)
        except UsageError as error:
            log.debug("cannot tell what the workloads had: %s", error)
            return {}

    @cached_property
    def _live(self) -> ByScenario:
        """The workloads that failed, and their failed pods, to which a LimitRange may have given more."""
        live = {}
        for name, specs in self._cluster.failed_specs(self._verdicts, with_failed_pods=True).items():
            pods_as_templates = [{"spec": {"template": spec}} for spec in specs if spec["kind"] == "Pod"]
            live[name] = [*specs, *pods_as_templates]
        return live


def _example(step: Grow, own: Any) -> Any:
    """A value that shows how the step's amount is written."""
    return next(value for value in (own, step.default, step.max) if value is not None)


def _unit_of(example: Any) -> str:
    return str(example).lstrip("0123456789.")


def _telltale_like(example: Any) -> Any:
    return f"{_TELLTALE}{_unit_of(example)}" if isinstance(example, str) else _TELLTALE


def _container_amounts(fields: Iterable[_Field]) -> dict[_Field, list[ContainerAmount]]:
    """Those of the fields that are a container's request or limit, by the field that holds its pod's spec."""
    amounts: dict[_Field, list[ContainerAmount]] = defaultdict(list)
    for field in fields:
        match field:
            case (*pod_spec, "containers" | "initContainers", _Named(name), "resources", str(section), str(resource)):
                amounts[tuple(pod_spec)].append(ContainerAmount(name, section, resource))
    return amounts


def _may_enter_git(field: _Field) -> bool:
    """Whether a live amount there may enter git. One in an env value, say, may have come from a Secret."""
    path = tuple(0 if isinstance(step, _Named) else step for step in field)
    return is_listed(path, _TELLTALE)


def _fields_holding(tree: Any, value: Any) -> Iterator[_Field]:
    for key, child in children(tree):
        name = dig(child, "name") if isinstance(key, int) else None
        step = _Named(name) if name else key
        if child == value or str(child) == str(value):
            yield (step,)
            continue
        for rest in _fields_holding(child, value):
            yield (step, *rest)


def _values(workloads: Iterable[Document], fields: Sequence[_Field]) -> Iterator[Any]:
    for workload in workloads:
        for field in fields:
            yield _read(workload, field)


def _amounts(workloads: Iterable[Document], fields: Sequence[_Field]) -> list[Any]:
    return [value for value in _values(workloads, fields) if _is_quantity(value)]


def _is_quantity(value: Any) -> bool:
    try:
        parse_quantity(value)
    except UsageError:
        return False
    return True


def _read(tree: Any, field: _Field) -> Any:
    for step in field:
        if isinstance(step, _Named):
            tree = next((child for _, child in children(tree) if dig(child, "name") == step.name), None)
        else:
            tree = dig(tree, step)
    return tree
