"""Why a pod did not pass, and which of several pods' failures explains the others."""

from collections.abc import Sequence
from datetime import datetime
from enum import IntEnum, auto
from typing import NamedTuple

from msgspec.structs import replace

from gitgen.cluster.pods import ContainerEnd, PodFacts
from gitgen.cluster.stops import Stop
from gitgen.cluster.times import CLOCK_MARGIN, FAR_AHEAD
from gitgen.core.model import Cause, Outcome, State

# A process that was told to stop exits with one of these, so they do not say who told it.
SIGNAL_EXITS = (130, 137, 143)
# The kubelet's words for a container that it lost, as when the runtime or the node restarted.
_LOST = ("Unknown", "ContainerStatusUnknown")


def failure_of(pod: PodFacts) -> Outcome | None:
    """Why a pod did not pass, or None if it holds no sign of that."""
    ends = pod.ends()
    end = _first_bad_end(ends, pod.knows_its_test)
    if end is None:
        return _interrupted(pod)
    if stop := _explained_stop(pod, end):
        return replace(stop.outcome, exit_code=end.phase.exit_code, container=end.container, pod=pod.name)
    for other in ends:
        if other.ran_out_of_memory:
            return failed_by(other, Cause.OOM, other.description, pod.name)
    if not pod.present and _may_be_due_to(pod.stop, pod, end):
        reason = f"its pod was deleted, and {end.container} exited with {end.phase.exit_code}"
        return failed_by(end, Cause.POD_GONE, reason, pod.name)
    if end.phase.reason in _LOST:
        reason = f"its node lost {end.container}, as when the container runtime restarts"
        return failed_by(end, Cause.DISRUPTED, reason, pod.name)
    if end.is_init_step:
        return failed_by(end, Cause.INIT, f"init step {end.description}", pod.name)
    return failed_by(end, Cause.ERROR, end.description, pod.name)


def failed_by(end: ContainerEnd, cause: Cause, reason: str, pod_name: str) -> Outcome:
    """A failure that one container's end has decided."""
    return Outcome(State.FAILED, reason, cause, exit_code=end.phase.exit_code, container=end.container, pod=pod_name)


def _first_bad_end(ends: Sequence[ContainerEnd], knows_its_test: bool) -> ContainerEnd | None:
    """The end to blame, an init step's before any other. One container's end often brings down the others."""
    bad_ends = [end for end in ends if end.phase.exit_code]
    suspects = [end for end in bad_ends if end.is_init_step] or bad_ends
    if not suspects:
        return None
    if not knows_its_test:
        return suspects[0]
    return min(suspects, key=lambda end: end.phase.finished_at or FAR_AHEAD)


def _interrupted(pod: PodFacts) -> Outcome | None:
    """The outcome of a pod that has no bad end, if it was stopped."""
    stop = pod.interruption
    if stop is None:
        return None
    outcome = stop.outcome_after_exit_0 if pod.exited_well else stop.outcome
    return replace(outcome, pod=pod.name)


def _explained_stop(pod: PodFacts, end: ContainerEnd) -> Stop | None:
    """The stop that brought a bad end about, if anything says who gave it."""
    stop = pod.stop
    if stop is None or not stop.is_explained:
        return None
    if stop.cause is Cause.ERROR and end.ran_out_of_memory:
        return None  # a test that is running out of memory often fails its probe first
    return stop if _may_be_due_to(stop, pod, end) else None


def _may_be_due_to(stop: Stop | None, pod: PodFacts, end: ContainerEnd) -> bool:
    if _was_killed(end) and not pod.was_seen_to_end_first(end.container, stop):
        return True
    if stop is None or not (stop.is_explained or end.phase.finished_at):
        return False
    return pod.was_cut_short(end.container, stop)


def _was_killed(end: ContainerEnd) -> bool:
    return not end.ran_out_of_memory and (end.phase.exit_code in SIGNAL_EXITS or end.phase.reason in _LOST)


class _Blame(IntEnum):
    """Whose doing a failure was, in the order in which they explain the failures beside them."""

    PERSON = auto()
    CIRCUMSTANCE = auto()  # such as a limit, a deadline or a disruption
    TEST = auto()
    UNKNOWN = auto()


_BLAME_BY_CAUSE = {
    None: _Blame.PERSON,
    Cause.ERROR: _Blame.TEST,
    Cause.INIT: _Blame.TEST,
    Cause.POD_GONE: _Blame.UNKNOWN,
}


class _PodFailure(NamedTuple):
    """One pod's failure, among those of its peers."""

    pod: PodFacts
    outcome: Outcome
    ended: datetime

    @property
    def blame(self) -> _Blame:
        return _BLAME_BY_CAUSE.get(self.outcome.cause, _Blame.CIRCUMSTANCE)

    def precedence(self) -> tuple[_Blame, bool, datetime, str]:
        """Lowest for the most telling: by blame, then one that is still there, then the first to end."""
        return self.blame, not self.pod.present, self.ended, self.pod.name

    def may_have_caused(self, other: "_PodFailure") -> bool:
        """Whether this deleted pod may have ended before another, whose node may have another clock."""
        if self.pod.was_deleted_by_its_owner:
            return False
        pod = self.pod.pod
        # A controller deletes the other workers just after a failure, not always with an event. A margin blames them.
        if pod.metadata.controller or pod.spec.node_name == other.pod.pod.spec.node_name:
            return self.ended < other.ended
        return self.ended - other.ended <= CLOCK_MARGIN


def root_failure(pods: Sequence[PodFacts]) -> Outcome | None:
    """The likeliest first cause among pods that ran side by side, where one failure brings down the rest."""
    failures = _failures_among(pods)
    if not failures:
        return None
    telling = min(failures, key=_PodFailure.precedence)
    if telling.blame is _Blame.TEST:
        # A pod that was killed before any other failed is the reason that they did.
        for failure in failures:
            if failure.blame is _Blame.UNKNOWN and failure.may_have_caused(telling):
                return failure.outcome
    return telling.outcome


def _failures_among(pods: Sequence[PodFacts]) -> list[_PodFailure]:
    failures = []
    for pod in pods:
        can_go_on = pod.alive and not pod.dead_test
        if can_go_on or pod.passed:
            continue
        if outcome := failure_of(pod):
            failures.append(_PodFailure(pod, outcome, pod.ended or FAR_AHEAD))
    return failures
