"""What `verify` says about a merge."""

from enum import StrEnum

from gitgen.core.model import Output
from gitgen.core.records import Unchecked
from gitgen.core.text import some
from gitgen.manifests.model import Finding


class EffectKind(StrEnum):
    """What happens to a scenario's workloads."""

    RESTARTS = "restarts"
    ADDS = "adds"
    STOPS = "stops"
    REJECTED = "rejected"  # a Job keeps its name and changes a field that cannot change, so the engine fails
    EDITS = "edits"  # a workload's spec is changed in place
    REVIVES = "revives"  # a Job that has expired is made again


class Excuse(StrEnum):
    """Why an effect is no cause for a warning."""

    RETRY = "retry"  # the pull request brings this retry or trial, with its record
    FINISH = "finish"  # it finishes the run, which removes the retries
    START = "start"  # it starts the next run
    FINISHED = "finished"  # the branch says that the run is over


_WHAT_IT_WOULD_DO = {
    EffectKind.RESTARTS: "restart {}",
    EffectKind.ADDS: "add {}",
    EffectKind.STOPS: "stop {}",
    EffectKind.REJECTED: "fail on an immutable field of {}",
    EffectKind.EDITS: "change the spec of {}",
    EffectKind.REVIVES: "run {} again, if expired,",
}


class Effect(Output, frozen=True, kw_only=True):
    """One thing that the merge does to some scenarios of the base or of one retry."""

    kind: EffectKind
    release: str  # the name of the HelmRelease or Application
    attempt: int | None  # None for a copy of a trial
    scenarios: tuple[str, ...]
    workloads: tuple[str, ...] = ()  # those that belong to no scenario
    why: str
    file: str
    excuse: Excuse | None = None

    def __str__(self) -> str:
        what = _WHAT_IT_WOULD_DO[self.kind].format(some((*self.scenarios, *self.workloads), 20))
        return f'merging this would {what} in "{self.release}": {self.why}'


class MergePreview(Output, frozen=True, kw_only=True):
    """What the merge does to one release and its retries."""

    name: str
    environment: str
    effects: tuple[Effect, ...] = ()
    notes: tuple[str, ...] = ()
    not_checked: tuple[Unchecked, ...] = ()
    warnings: tuple[Finding, ...] = ()  # about the effects that have no excuse, and about what was not checked
    findings: tuple[Finding, ...] = ()  # with --strict they are here instead
