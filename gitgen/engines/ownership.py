"""Old names."""  # FORWARD

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gitgen.manifests.model import ResolvedRelease
from gitgen.picking.protocol import ByScenario
from gitgen.picking.release import Release

__all__ = ["ByScenario", "Ownership"]


@dataclass(frozen=True)
class Ownership:
    release: Release
    renderer: object

    def of(self, resolved: ResolvedRelease, *, whole: bool = True, again: bool = False) -> ByScenario:
        return self.release.picking.workloads_of(resolved, outline=not whole, again=again)

    def with_entries(
        self, resolved: ResolvedRelease, entries: Mapping[str, Any], *, whole: bool = True, again: bool = False
    ) -> ByScenario:
        return self.release.picking.workloads_with(resolved, entries, outline=not whole, again=again)
