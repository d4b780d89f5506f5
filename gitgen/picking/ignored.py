"""The workloads under `scenarios.ignore`, which serve the tests and never end, and which of them a retry needs."""

from collections.abc import Collection

from gitgen.manifests import objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document
from gitgen.manifests.relations.surroundings import Surroundings
from gitgen.manifests.relations.ties import selections_of
from gitgen.picking.base import BuiltBase


def of_other_tests(base: BuiltBase, tests: Collection[str]) -> set[str]:
    """The names of the base's ignored workloads whose Services lead only to tests other than these.

    A retry keeps all the rest. `tests` are named as in the base.
    """
    rendered = base.render(base.deployed).objects
    everything = Surroundings(rendered, [], base.resolved.identity.target_namespace)
    all_tests = set(map(name_of, base.workloads_among(rendered)))
    names = set()
    for workload in base.ignored_among(rendered):
        served = all_tests & _reached_by(workload, everything)
        if served and served.isdisjoint(tests):
            names.add(name_of(workload))
    return names


def _reached_by(workload: Document, everything: Surroundings) -> set[str]:
    """The names of the objects whose pods are behind a Service that the workload names."""
    words = objects.words(workload.get("spec"))
    reached: set[str] = set()
    for item in everything.own:
        if item["kind"] == "Service" and objects.mentions(words, item):
            for selection in selections_of(item):
                reached.update(map(name_of, everything.selected_by(selection)))
    return reached
