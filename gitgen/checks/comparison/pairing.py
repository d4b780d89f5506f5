"""Pairing the workloads of one render with those of another, and finding the fields in which a pair differs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gitgen.core.differences import Field, fields_that_differ
from gitgen.manifests import defaults
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document

KIND = "kind"


@dataclass(frozen=True)
class Slot:
    """One workload of a scenario. Names change from release to release, so it is known by its place among them."""

    scenario: str
    index: int


def in_order(workloads: Iterable[Document]) -> list[Document]:
    """Sort a scenario's workloads into the order that their slots count in."""
    return sorted(workloads, key=lambda workload: (str(workload.get(KIND)), name_of(workload)))


class Workloads:
    """The workloads of one render, by slot."""

    def __init__(self, by_scenario: Mapping[str, Sequence[Document]]) -> None:
        self._by_scenario = {scenario: in_order(workloads) for scenario, workloads in by_scenario.items()}

    def of(self, scenario: str) -> list[Document]:
        return self._by_scenario.get(scenario, [])

    def at(self, slot: Slot) -> Document | None:
        workloads = self.of(slot.scenario)
        return workloads[slot.index] if slot.index < len(workloads) else None


@dataclass(frozen=True)
class Differ:
    """Compares two workloads, apart from what the API server, a controller or the engine adds to them."""

    engine_adds_label: defaults.LabelTest

    def fields(self, old: Document | None, new: Document | None) -> list[Field]:
        """The fields in which the two differ. If either is absent, the one field is the kind."""
        if old is not None and new is not None:
            return list(fields_that_differ(self._comparable(old), self._comparable(new)))
        old_kind = old[KIND] if old else None
        new_kind = new[KIND] if new else None
        return [Field.at_top(KIND, old_kind, new_kind)]

    def paths(self, old: Document | None, new: Document | None) -> list[str]:
        return [field.path for field in self.fields(old, new)]

    def _comparable(self, workload: Document) -> Document:
        return defaults.comparable(workload, self.engine_adds_label)


def overlaps_any(field: Field, paths: Iterable[str]) -> bool:
    return any(map(field.overlaps, paths))
