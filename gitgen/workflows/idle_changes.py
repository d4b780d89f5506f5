"""Finding the changes that change nothing, such as a misspelt path: undo each in turn, and compare the renders."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from gitgen.core.paths import Path, drop_path, format_path, get_path, set_path
from gitgen.core.values import Values, differences
from gitgen.delivery.model import Deployment, Document
from gitgen.delivery.objects import scenario_of
from gitgen.delivery.release import Release
from gitgen.delivery.rendering import Renderer, RenderFailed
from gitgen.workflows.planning import Carried

MOST_RENDERS = 8
# Paths by scenario, with None for the root of the values.
Idle = dict[str | None, list[str]]


def _undo(new: Any, old: Any, path: Path) -> Any:
    value = get_path(old, path)
    return drop_path(new, path) if value is None else set_path(new, path, value)


@dataclass(frozen=True)
class Trial:
    renderer: Renderer
    release: Release
    retry: Deployment
    assemble: Callable[[Values, Values], Values]  # a values file, from its root and its entries

    def _render(self, root: Values, entries: Values) -> list[Document]:
        written = self.retry.resolve(self.assemble(root, entries))
        deployment = replace(self.retry, resolved=written)
        return self.renderer.start(self.release.site.checkout, deployment, whole=True).result().objects

    @staticmethod
    def _undone(start: Carried, root: Values, entries: Values) -> Iterator[tuple[str, list[str], Values, Values]]:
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
                entries | {n: _undo(entries[n], start.entries[n], path) for n in names},
            )
        for path, _, _ in differences(start.root, root):
            yield f"/{format_path(path)}", [], _undo(root, start.root, path), entries

    def idle_changes(self, start: Carried, root: Values, entries: Values) -> Idle:
        idle: Idle = {}
        for path, names, *without in islice(self._undone(start, root, entries), MOST_RENDERS):
            try:
                real, undone = self._render(root, entries), self._render(*without)
            except RenderFailed:
                continue
            differing = {scenario_of(a, self.release.spec.label) for a, b in zip(real, undone, strict=False) if a != b}
            if len(real) != len(undone) or None in differing:
                continue
            for name in (name for name in names if name not in differing):
                idle.setdefault(name, []).append(path)
            if not names and not differing:
                idle.setdefault(None, []).append(path)
        return idle
