"""From a workload's facts to the Workload that the rest of gitgen knows."""

from collections.abc import Sequence

from msgspec.structs import replace

from gitgen.cluster import kueue
from gitgen.cluster.evidence import outcome_of
from gitgen.cluster.images import images_in
from gitgen.cluster.indexes import indexes_in
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.places import place_of
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.running_tests import running_tests
from gitgen.cluster.timing import with_timing
from gitgen.core.model import UNDER_WAY, Outcome, State, Times, Workload


def judged(facts: Facts) -> Workload | None:
    """The workload with its outcome. None for a remembered one that someone deleted, which is as good as missing."""
    outcome = outcome_of(facts)
    if outcome.state is State.MISSING:
        return None
    index = facts.index
    with_details = index.settings.with_details
    # A failure that its controller has not heard of leaves the other workers at work, and Kueue waiting for them.
    failed_unnoticed = outcome.state is State.FAILED and not facts.end_condition
    others_work = failed_unnoticed and _any_works(facts.live_pods)
    still_queued = failed_unnoticed and kueue.is_unfinished(facts.queued)
    is_active = outcome.state in UNDER_WAY or others_work
    workload = Workload(
        kind=facts.kind,
        full_kind=facts.full_kind,
        name=facts.name,
        namespace=index.settings.namespace,
        uids=facts.uids,
        labels=facts.metadata.labels or {},
        marks=index.engines.marks_of(facts.metadata),
        outcome=outcome,
        times=Times(admitted=facts.started, ended=facts.ended),
        created=facts.metadata.creation_timestamp or index.now,
        active=is_active,
        lingering=still_queued or _can_go_on(facts, outcome),
        leaving=facts.leaving,
        holds_quota=still_queued and kueue.holds_quota(facts.queued),
        priority=_lowest_priority(facts.live_pods),
        stop_command=facts.stop_command,
        place=place_of(facts.pods, outcome) if with_details or outcome.cause else None,
        running=running_tests(facts.live_pods, index) if is_active else (),
        indexes=indexes_in(facts, outcome),
    )
    # Most of a large suite is running, and only a report asks how long that took to start.
    if workload.active and not with_details:
        return workload
    return replace(with_timing(workload, facts.pods, facts.size), images=images_in(facts))


def _any_works(pods: Sequence[PodFacts]) -> bool:
    return any(pod.working and not pod.dead_test for pod in pods)


def _can_go_on(facts: Facts, outcome: Outcome) -> bool:
    """Whether a workload that is stuck or has ended still holds pods, or could get new ones."""
    if outcome.state is State.STUCK:
        return True
    if outcome.state is State.PASSED:
        return bool(facts.live_pods)
    if outcome.state is State.FAILED:
        controller_has_stopped = facts.end_condition or facts.suspended or facts.leaving
        return bool(facts.live_pods) or (facts.replaces_failed_pods and not controller_has_stopped)
    return False


def _lowest_priority(pods: Sequence[PodFacts]) -> int | None:
    """The lowest priority among some pods, or None unless each has one."""
    priorities = []
    for pod in pods:
        if pod.pod.spec.priority is None:
            return None
        priorities.append(pod.pod.spec.priority)
    return min(priorities, default=None)
