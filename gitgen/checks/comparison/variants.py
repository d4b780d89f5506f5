"""The renders of a retry that tell where a difference comes from. Each is made only when it is asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from gitgen.checks.candidate import Candidate, Stage
from gitgen.checks.comparison.pairing import Workloads
from gitgen.core.differences import Origin
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity


@dataclass(frozen=True)
class RenderedStage:
    """The retry's workloads once one more source of changes has been applied."""

    source: Origin | None  # None for the base's own
    workloads: Workloads


class Variants:
    """The retry as it is, and as it would be with one thing changed."""

    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate
        self.final = Workloads(candidate.by_scenario)
        self._renamed: dict[Identity, Workloads] = {}

    @cached_property
    def stages(self) -> list[RenderedStage]:
        """The stages that changed something. One that does not render leaves its changes to the next."""
        *earlier, last = self._changing_stages()
        for stage in earlier:  # so that they render side by side
            self._candidate.after.start_render(self._candidate.variant(stage))
        rendered = []
        for stage in earlier:
            try:
                workloads = Workloads(self._candidate.workloads_at(stage))
            except UsageError:
                continue
            rendered.append(RenderedStage(stage.source, workloads))
        return [*rendered, RenderedStage(last.source, self.final)]

    def _changing_stages(self) -> list[Stage]:
        stages = self._candidate.stages
        changing = [stages[0]]
        for previous, stage in pairwise(stages):
            if replace(previous, source=stage.source) != stage:
                changing.append(stage)
        return changing

    @cached_property
    def as_built(self) -> Workloads:
        """The base's workloads, if its engine built them from another chart than git names now."""
        before = self._candidate.before
        return Workloads(before.picking.workloads_of(before.deployed) if before.as_built.revision else {})

    @cached_property
    def second_render(self) -> Workloads:
        """The retry rendered once more. What differs from `final` is random."""
        candidate = self._candidate
        return Workloads(candidate.workloads_at(candidate.stages[-1], again=True))

    def named(self, identity: Identity) -> Workloads:
        """The retry's values under another release's name, or under its own if the chart rejects that."""
        if identity not in self._renamed:
            try:
                workloads = Workloads(self._candidate.workloads_at(self._candidate.stages[-1], identity))
            except UsageError:
                workloads = self.final
            self._renamed[identity] = workloads
        return self._renamed[identity]

    @cached_property
    def follows_revision(self) -> bool:
        """Whether the workloads would differ at another Helm revision."""
        return self._candidate.after.picking.follows_revision(self._candidate.unpatched)
