"""Finding the changes that change nothing, such as a misspelt path: undo each in turn, and compare the renders."""

from collections.abc import Iterator
from itertools import islice

from gitgen.checks.candidate import Candidate, Stage
from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, format_path, restore_path
from gitgen.core.values import Values, differences
from gitgen.engines.ownership import ByScenario
from gitgen.manifests.model import Document
from gitgen.manifests.objects import scenario_of, workloads
from gitgen.retry.build import BuiltRetry
from gitgen.workspace.last_values import LastValues

MOST_RENDERS = 8
# Paths by scenario, with None for the root of the values.
UnusedChanges = dict[str | None, list[str]]


def _undone(start: LastValues, root: Values, entries: Values) -> Iterator[tuple[str, list[str], Values, Values]]:
    """Each changed path, the scenarios that it was changed in, and the root and entries without that change."""
    owners: dict[Path, list[str]] = {}
    for name, entry in entries.items():
        for path, _, _ in differences(start.entries[name], entry):
            owners.setdefault(path, []).append(name)
    for path, names in owners.items():
        yield (
            format_path(path),
            names,
            root,
            entries | {n: restore_path(entries[n], start.entries[n], path) for n in names},
        )
    for path, _, _ in differences(start.root, root):
        yield f"/{format_path(path)}", [], restore_path(root, start.root, path), entries


def unused_changes(candidate: Candidate, start: LastValues, built: BuiltRetry) -> UnusedChanges:
    def render(root: Values, entries: Values) -> tuple[ByScenario, list[Document]]:
        """The workloads, and the other objects."""
        stage, release = Stage(None, built.assemble(root, entries), entries), candidate.after
        every = candidate.need_renderer().start(release.built.checkout, candidate.variant(stage), whole=True).result()
        others = [item for item in every.objects if not workloads([item], release.config.known_kinds)]
        return candidate.workloads_at(stage), others

    unused: UnusedChanges = {}
    label = candidate.after.spec.naming_label
    for path, names, *without in islice(_undone(start, built.root, built.entries), MOST_RENDERS):
        try:
            (real, others), (undone, others_undone) = render(built.root, built.entries), render(*without)
        except UsageError:
            continue
        differing = {name or None for name in real.keys() | undone.keys() if real.get(name) != undone.get(name)}
        differing |= {label and scenario_of(a, label) for a, b in zip(others, others_undone, strict=False) if a != b}
        if len(others) != len(others_undone) or None in differing:
            continue
        for name in (name for name in names if name not in differing):
            unused.setdefault(name, []).append(path)
        if not names and not differing:
            unused.setdefault(None, []).append(path)
    return unused
