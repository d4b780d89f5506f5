"""What a retry runs beyond its record, as every view gives it."""

from collections import defaultdict
from collections.abc import Iterable

from gitgen.core.model import Cause, Output, State, tally
from gitgen.core.strays import StrayKind
from gitgen.core.text import some
from gitgen.core.timeline import Timeline

_WHAT_IT_DID = {
    StrayKind.OTHER_SCENARIO: "has scenarios of the base that its record does not list",
    StrayKind.UNKNOWN_SCENARIO: "has scenarios that neither its record nor the base lists",
    StrayKind.EXTRA_WORKLOAD: "has workloads that its record does not list",
    StrayKind.MADE_AGAIN: "has made workloads again since it was first applied",
}


class StrayStatus(Output, frozen=True, kw_only=True):
    """One workload that a retry runs, or ran, beyond its record."""

    kind: StrayKind
    retry: str
    attempt: int
    scenario: str | None  # None where nothing names one
    workload: str
    state: State
    cause: Cause | None
    stop_command: str | None  # None once it has ended

    @property
    def title(self) -> str:
        return self.scenario or self.workload


def strays_of(timeline: Timeline) -> tuple[StrayStatus, ...]:
    """The Timeline's strays, as programs get them."""
    statuses = []
    for stray in timeline.strays:
        workload = stray.workload
        can_run = workload.active or workload.lingering
        status = StrayStatus(
            kind=stray.kind,
            retry=stray.retry,
            attempt=stray.attempt,
            scenario=stray.scenario,
            workload=workload.name,
            state=workload.outcome.state,
            cause=workload.outcome.cause,
            stop_command=workload.stop_command if can_run else None,
        )
        statuses.append(status)
    return tuple(statuses)


def what_happened(stray: StrayStatus) -> str:
    """What the stray's retry did, as the start of a sentence."""
    return f"{stray.retry} {_WHAT_IT_DID[stray.kind]}"


def warnings_of(strays: Iterable[StrayStatus]) -> list[str]:
    """A sentence for each kind of stray in each retry."""
    alike = defaultdict(list)
    for stray in strays:
        alike[what_happened(stray)].append(stray)
    warnings = []
    for start, group in alike.items():
        titles = list(dict.fromkeys(stray.title for stray in group))
        warnings.append(f"{start}: {some(titles)} ({tally(stray.state for stray in group)}).")
    return warnings
