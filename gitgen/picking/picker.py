"""Old names."""  # FORWARD

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gitgen.core.model import Identity
from gitgen.core.values import Values
from gitgen.manifests.model import ResolvedRelease
from gitgen.picking.protocol import Picked, Wanted
from gitgen.picking.release import Release

__all__ = ["Picked", "Picker"]


@dataclass(frozen=True, kw_only=True)
class Picker:
    release: Release
    renderer: object
    identity: Identity
    attempt: int
    root: Values
    entries: Mapping[str, Any]
    idle: frozenset[str] = frozenset()
    chart: str | None = None

    @property
    def _wanted(self) -> Wanted:
        return Wanted(
            identity=self.identity,
            attempt=self.attempt,
            root=self.root,
            entries=self.entries,
            idle=self.idle,
            chart=self.chart,
        )

    def pick(self) -> Picked:
        return self.release.picking.pick(self._wanted)

    def as_rendered(self, picked: Picked) -> ResolvedRelease:
        return self.release.picking.sample(self._wanted)
