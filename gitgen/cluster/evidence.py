"""The verdict on one workload: the first row of EVIDENCE that has something to say.

`passed` and `running` each have a row that asks for evidence. What no row explains is stuck.
"""

from collections.abc import Callable
from datetime import timedelta

from msgspec.structs import replace

from gitgen.cluster import delays, kueue
from gitgen.cluster.facts import Facts
from gitgen.cluster.pods import PodFacts, first_failure, place_of
from gitgen.cluster.timing import timed
from gitgen.core.model import UNDER_WAY, Cause, Outcome, State, Times, Workload
from gitgen.core.text import one_line

_RUNNING = Outcome(State.RUNNING, "running")
_PAST_GRACE = timedelta(seconds=30)  # a kubelet that is there reports well within this
_LONGEST_CRASH_BACKOFF = timedelta(minutes=6)


def _passed(facts: Facts) -> Outcome | None:
    if not facts.has_passed():
        return None
    kept_alive = facts.live and not facts.over
    return Outcome(State.PASSED, "the test passed, and a sidecar keeps its pod alive" if kept_alive else "passed")


def _deleted(facts: Facts) -> Outcome | None:
    metadata, ended = facts.metadata, facts.ended
    if not metadata.leaving:
        return None
    left = metadata.deletion_timestamp or metadata.vanished
    if left and ended and facts.ttl is not None and (left - ended).total_seconds() >= facts.ttl - 1:
        return None  # it expired, which is nobody's decision
    if metadata.vanished:
        return Outcome(State.MISSING, "someone deleted it")
    return Outcome(State.CANCELLED, f"its {facts.kind} is being deleted")


def _deactivated(facts: Facts) -> Outcome | None:
    return kueue.deactivated(facts.queued)


def _suspended(facts: Facts) -> Outcome | None:
    if not facts.suspended:
        return None
    if not (facts.queue or facts.queued):
        return Outcome(State.CANCELLED, f"someone {facts.stop_verb} its {facts.kind}")
    return None if facts.over else _in_queue(facts)


def _in_queue(facts: Facts) -> Outcome:
    index, queued, place = facts.index, facts.queued, f"queued in {facts.queue or 'Kueue'}"
    if queued is None:
        if index.knows_queues and index.is_overdue(facts.last_activity):
            return Outcome(State.STUCK, f"{place}, and Kueue has made no Workload for it", Cause.QUEUE)
        return Outcome(State.WAITING, place)
    pending = queued.status.condition("QuotaReserved", status="False")
    if pending and kueue.never_fits(pending.message or ""):
        since = pending.last_transition_time or queued.metadata.creation_timestamp
        return index.waiting_or_stuck(Cause.QUEUE, one_line(f"{place}: {pending.message}"), since)
    why = queued.status.condition("Evicted") or pending
    detail = ": ".join(filter(None, (why.reason, why.message))) if why else ""
    return Outcome(State.WAITING, one_line(f"{place} ({detail})" if detail else place))


def _ended(facts: Facts) -> Outcome | None:
    return facts.ending()


def _lost_with_its_node(facts: Facts) -> Outcome | None:
    """No kubelet confirms the end of such a pod, and its controller waits for that for ever."""
    margin = min(_PAST_GRACE, facts.index.stuck_after) + facts.pause
    for pod in facts.pods:
        metadata = pod.pod.metadata
        due = metadata.deletion_timestamp
        if due is None or metadata.vanished or pod.pod.status.phase in ("Succeeded", "Failed"):
            continue
        stop = pod.stop
        if stop is None or pod.passed or facts.index.now - due <= margin or _is_replaced(pod, facts):
            continue
        if stop.cause is Cause.POD_GONE and _node_went_quiet(pod):
            stop = replace(stop, cause=Cause.DISRUPTED, reason="its node is not ready")
        outcome = pod.failure() or stop.outcome
        return replace(outcome, reason=f"{outcome.reason}; its pod is past its grace period", pod=pod.name)
    return None


def _is_replaced(pod: PodFacts, facts: Facts) -> bool:
    told = pod.stop and pod.stop.at
    return any(other.created and told and other.created >= told for other in facts.live)


def _node_went_quiet(pod: PodFacts) -> bool:
    """The node controller marks such a pod unready, and leaves what the kubelet last said of its containers."""
    status = pod.pod.status
    unready = status.condition("Ready", status="False")
    marked = unready and not unready.reason
    told = marked and (status.condition("ContainersReady") or any(e.reason == "NodeNotReady" for e in pod.events))
    return bool(told) or status.phase == "Unknown"


def _test_died(facts: Facts) -> Outcome | None:
    """Its controller never learns of that while another container keeps the pod alive."""
    # If the other container ends soon, the controller will make a new pod by itself.
    dead = [p for p in facts.live if (end := p.dead_test) and (facts.final or facts.index.is_overdue(end.finished_at))]
    outcome = first_failure(dead) if dead else None
    return outcome and replace(outcome, reason=f"{outcome.reason}, and another container keeps its pod alive")


def _working(facts: Facts) -> Outcome | None:
    working = [pod for pod in facts.live if pod.working]
    if not working:
        return None
    if all(map(_node_went_quiet, working)):
        unready = working[0].pod.status.condition("Ready", status="False")
        if facts.index.is_overdue(unready.last_transition_time if unready else facts.last_activity):
            return Outcome(
                State.STUCK, "its node has stopped reporting, and its pod is not being evicted", Cause.UNKNOWN
            )
    remarks = [facts.remark, *dict.fromkeys(said for pod in working for said in pod.others_dead)]
    if all(not pod.certain and pod.tests and pod.tests[0].state.terminated for pod in working):
        remarks.append("its first container has ended, and another still runs")
    if delay := next(filter(None, (delays.of_pod(pod) for pod in facts.live if not pod.working)), None):
        remarks.append(f"one of its pods has not started: {delay[1]}")
    return Outcome(State.RUNNING, "; ".join(["running", *filter(None, remarks)])) if any(remarks) else _RUNNING


def _cannot_start(facts: Facts) -> Outcome | None:
    index = facts.index
    for pod in facts.live:
        if delay := delays.of_pod(pod):
            return index.waiting_or_stuck(*delay, pod.created)
        gate = pod.pod.status.condition("PodScheduled", status="False")
        if gate and gate.reason == "SchedulingGated":
            if facts.queue or facts.queued:
                return _in_queue(facts)
            return index.waiting_or_stuck(Cause.UNKNOWN, "its pod waits at a scheduling gate", pod.created)
    delay = None if facts.live else delays.of_creation(facts.events)
    return delay and index.waiting_or_stuck(*delay, facts.last_activity)


def _restarting(facts: Facts) -> Outcome | None:
    for pod in facts.live:
        for status in pod.statuses:
            if not (status.state.waiting and status.state.waiting.reason == "CrashLoopBackOff"):
                continue
            index, crash = facts.index, status.last_state.terminated
            crashed = crash and crash.finished_at
            if not facts.limits_restarts and index.is_overdue(pod.created):
                return Outcome(
                    State.STUCK, f"{status.name} keeps crashing, and nothing limits its restarts", Cause.UNKNOWN
                )
            if not (crashed and index.is_overdue(crashed + _LONGEST_CRASH_BACKOFF)):
                return Outcome(State.RUNNING, f"{status.name} has crashed, and is being restarted")
    return None


def _recent_start(facts: Facts) -> Outcome | None:
    if any(pod.working and not pod.present and not pod.pod.metadata.vanished for pod in facts.pods) and not facts.live:
        return Outcome(State.RUNNING, "its pod is stopping")
    last = facts.last_activity
    if last is None or facts.index.is_overdue(last + facts.pause):
        return None
    return Outcome(State.RUNNING, "; ".join(filter(None, ("starting", facts.remark))))


EVIDENCE: tuple[Callable[[Facts], Outcome | None], ...] = (
    _passed,
    _deleted,
    _deactivated,
    _suspended,
    _ended,
    _lost_with_its_node,
    _test_died,
    _working,
    _cannot_start,
    _restarting,
    _recent_start,
)


def outcome_of(facts: Facts) -> Outcome:
    for row in EVIDENCE:
        if outcome := row(facts):
            return outcome
    return Outcome(State.STUCK, delays.best_guess(facts.live, facts.events), Cause.UNKNOWN)


def judged(facts: Facts) -> Workload | None:
    """None for a remembered workload that someone deleted, which is as good as missing."""
    outcome, index, metadata = outcome_of(facts), facts.index, facts.metadata
    if outcome.state is State.MISSING:
        return None
    failed = outcome.state is State.FAILED
    # A failure that its controller has not heard of leaves the other workers at work.
    others_work = failed and not facts.over and any(pod.working and not pod.dead_test for pod in facts.live)
    unreleased = failed and not facts.over and kueue.is_unfinished(facts.queued)
    priorities = [pod.pod.spec.priority for pod in facts.live]
    workload = Workload(
        kind=facts.kind,
        name=facts.name,
        namespace=index.namespace,
        uids=facts.uids,
        labels=metadata.labels or {},
        marks=index.contents.engines.marks_of(metadata),
        outcome=outcome,
        times=Times(admitted=facts.started, ended=facts.ended),
        created=metadata.creation_timestamp or index.now,
        active=outcome.state in UNDER_WAY or others_work,
        lingering=outcome.state is State.STUCK or unreleased or _can_go_on(facts, outcome),
        leaving=facts.leaving,
        holds_quota=unreleased and kueue.holds_quota(facts.queued),
        priority=None if None in priorities else min((p for p in priorities if p is not None), default=None),
        stop_command=facts.stop_command,
        place=place_of(facts.pods, outcome) if index.query.everything or outcome.cause else None,
    )
    # Most of a large suite is running, and only a report asks how long that took to start.
    return timed(workload, facts.pods, facts.size) if index.query.everything or not workload.active else workload


def _can_go_on(facts: Facts, outcome: Outcome) -> bool:
    if outcome.state not in (State.FAILED, State.PASSED):
        return False
    unaware = outcome.state is State.FAILED and not (facts.over or facts.suspended or facts.final or facts.leaving)
    return bool(facts.live) or unaware
