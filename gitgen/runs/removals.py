"""Taking ended side releases out of git: what becomes of their claims, and what people are told."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gitgen.assess.assessment import Assessment
from gitgen.core.model import UNDER_WAY
from gitgen.core.records import RetryRecord
from gitgen.core.volumes import RetryVolumes
from gitgen.manifests import kustomize
from gitgen.picking.release import Release
from gitgen.retry.removal import removal
from gitgen.runs import delete_hooks, emptying, leftovers, volume_lines
from gitgen.runs.volumes import Disposal, Disposer
from gitgen.system.tree import Files
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Removal:
    """What removing some retries, or the copies of a trial, comes to."""

    disposals: Sequence[Disposal]
    staying: dict[str, str]  # by name, the warning about each that stays in the cluster
    lines: Sequence[str]  # for the commit, on hooks and claims

    @property
    def volumes(self) -> tuple[RetryVolumes, ...]:
        """What a record keeps of their claims."""
        return tuple(filter(None, (disposal.to_record for disposal in self.disposals)))

    def edits(self, release: Release, earlier: Files) -> Files:
        """Its edits, on top of earlier ones."""
        edits = removal(release, [disposal.inventory.record for disposal in self.disposals], earlier)
        for disposal in self.disposals:
            if disposal.emptied:
                edits = emptying.with_emptied(release, edits, disposal.emptied)
        return edits


@dataclass(frozen=True, kw_only=True)
class Remover:
    """Works out the removals of one `finish`."""

    workspace: Workspace
    assessment: Assessment
    delete_volumes: bool

    def of(self, records: Sequence[RetryRecord]) -> Removal:
        """Warn of all that removing these sets off. Refuse if a claim would be lost, or a scenario disturbed."""
        disposals = [self._disposer.dispose(record, delete=self.delete_volumes) for record in records]
        hooks = list(delete_hooks.warnings(self._with_retries, records, self.under_way_count)) if records else []
        staying = self._staying(disposals)
        warnings = [*staying.values(), *hooks]
        lines = list(hooks)
        for disposal in disposals:
            warnings += volume_lines.warnings(disposal, delete=self.delete_volumes)
            lines += volume_lines.describe(disposal, delete=self.delete_volumes)
        for warning in warnings:
            log.warning("%s", warning)
        return Removal(disposals=disposals, staying=staying, lines=lines)

    @property
    def under_way_count(self) -> int:
        """How many of the run's scenarios are still at work."""
        return sum(verdict.state_of_work in UNDER_WAY for verdict in self.assessment.judgement.verdicts)

    @cached_property
    def _with_retries(self) -> Release:
        """The release from a real build, which alone shows its side releases."""
        assessment = self.assessment
        return self.workspace.releases.get(assessment.target, assessment.commit, run_kustomize=bool(kustomize.tool()))

    @cached_property
    def _disposer(self) -> Disposer:
        return Disposer(self.workspace, self.assessment, self._with_retries)

    def _staying(self, disposals: Sequence[Disposal]) -> dict[str, str]:
        staying = {}
        # One that is emptied loses its workloads whether or not it is pruned.
        for record in (disposal.inventory.record for disposal in disposals if not disposal.emptied):
            if warning := leftovers.warning(self.assessment, self._with_retries, record):
                staying[record.name] = warning
        return staying
