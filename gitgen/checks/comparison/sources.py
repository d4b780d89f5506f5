"""Each field in which a scenario's retry differs from what failed, and who or what caused that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from gitgen.checks.candidate import Failed
from gitgen.checks.comparison.live_fields import RENDERED_REVISION, Renaming, differs_only_by_revision, live_fields
from gitgen.checks.comparison.pairing import KIND, Differ, Slot, in_order, overlaps_any
from gitgen.checks.comparison.variants import Variants
from gitgen.core.differences import Field, Origin
from gitgen.core.model import Identity
from gitgen.manifests.model import Document


@dataclass(frozen=True)
class ChangedField:
    """A field that differs from what ran, with its source."""

    field: Field
    source: Origin


@dataclass(frozen=True)
class _ChangedPath:
    """A path that a stage changed."""

    path: str
    source: Origin


@dataclass(frozen=True)
class Comparison:
    """The comparison of one scenario's retry with the attempt that failed."""

    scenario: str
    failed: Failed
    retry: Identity
    variants: Variants
    differ: Differ
    ignored: Sequence[str]  # the patterns of ignoreDifferences, which silence only what is unexplained

    def changed_fields(self) -> Iterator[ChangedField]:
        """Compare each workload of the scenario with the one in its place in the retry."""
        pairs = zip_longest(self._workloads_that_ran(), self.variants.final.of(self.scenario))
        for index, (ran, new) in enumerate(pairs):
            yield from self._compare(Slot(self.scenario, index), ran, new)

    @property
    def _renaming(self) -> Renaming:
        return Renaming(self.retry, self.failed.identity, self.failed.revision)

    def _workloads_that_ran(self) -> list[Document]:
        """The live workloads. Without those, git's own account of them still shows what was changed on purpose."""
        if self.failed.specs:
            return in_order(self.failed.specs)
        stages = self.variants.stages
        if self.failed.is_newest:
            for stage in stages:
                if stage.source is Origin.EARLIER_RETRY:
                    return stage.workloads.of(self.scenario)
        return stages[0].workloads.of(self.scenario)

    def _compare(self, slot: Slot, ran: Document | None, new: Document | None) -> Iterator[ChangedField]:
        if self.failed.specs:
            from_git = [stage.workloads.at(slot) for stage in self.variants.stages]
            from_git.append(self.variants.as_built.at(slot))
            fields = live_fields(ran, new, from_git, self._renaming, self.differ)
        else:
            fields = self.differ.fields(ran, new)
        if not fields:
            return
        changed_paths = self._changed_paths(slot)
        without_source = []
        for field in self._without_random(slot, fields):
            if source := _source_of(field, changed_paths):
                yield ChangedField(field, source)
            else:
                without_source.append(field)
        if self.failed.specs:
            for field in self._unexplained(slot, ran, without_source):
                yield ChangedField(field, Origin.UNEXPLAINED)

    def _changed_paths(self, slot: Slot) -> list[_ChangedPath]:
        """Each path that a stage changed, in the order of the stages."""
        # What an earlier retry changed explains nothing about a live workload that already had those changes.
        ran_with_earlier_changes = self.failed.is_newest and bool(self.failed.specs)
        changed = []
        for before, after in pairwise(self.variants.stages):
            if after.source is None or (after.source is Origin.EARLIER_RETRY and ran_with_earlier_changes):
                continue
            for path in self.differ.paths(before.workloads.at(slot), after.workloads.at(slot)):
                changed.append(_ChangedPath(path, after.source))
        return changed

    def _without_random(self, slot: Slot, fields: Sequence[Field]) -> list[Field]:
        """Drop the fields that differ between two renders of the retry itself. A lost workload is never dropped."""
        paths = self.differ.paths(self.variants.final.at(slot), self.variants.second_render.at(slot))
        random_paths = [path for path in paths if path != KIND]
        return [field for field in fields if not overlaps_any(field, random_paths)]

    def _unexplained(self, slot: Slot, live: Document | None, fields: Sequence[Field]) -> Iterator[Field]:
        """Keep what still differs when the retry's values are rendered under the name of the release that failed."""
        fields = [field for field in fields if not field.matches(self.ignored)]
        if not fields:
            return
        renamed = self.variants.named(self.failed.identity).at(slot)
        still_differing = [field.path for field in live_fields(live, renamed, [renamed], self._renaming, self.differ)]
        paths_with_name = self.differ.paths(renamed, self.variants.final.at(slot))
        for field in fields:
            if overlaps_any(field, still_differing) and not self._follows_the_revision(field, paths_with_name):
                yield field

    def _follows_the_revision(self, field: Field, paths_with_name: Sequence[str]) -> bool:
        """Whether the field differs because what failed was a later revision, while a render is always the first."""
        revision = self.failed.revision
        if revision == RENDERED_REVISION:
            return False
        # Beside the release's name the revision may have been hashed or cut, so that the number does not show.
        may_hold_it = overlaps_any(field, paths_with_name) or differs_only_by_revision(field, revision)
        return may_hold_it and self.variants.follows_revision


def _source_of(field: Field, changed_paths: Sequence[_ChangedPath]) -> Origin | None:
    """The source of the last stage that changed the field."""
    for changed in reversed(changed_paths):
        if field.overlaps(changed.path):
            return changed.source
    return None
