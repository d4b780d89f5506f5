"""The outcome of one workload: what the first row of EVIDENCE says that has something to say.

`passed` and `running` each have a row that asks for evidence. What no row explains is stuck.
"""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from gitgen.cluster import delays, kueue, restarts
from gitgen.cluster.delays import Delay
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.pod_failures import failure_of, root_failure
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.stops import Stop, with_colons
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line

_PAST_GRACE = timedelta(seconds=30)  # a kubelet that is there reports well within this
_LONGEST_CRASH_BACKOFF = timedelta(minutes=6)


def _passed(facts: Facts) -> Outcome | None:
    """Its tests have passed."""
    if not facts.has_passed():
        return None
    if not facts.end_condition and any(pod.is_kept_alive for pod in facts.live_pods):
        return Outcome(State.PASSED, "the test passed, and a sidecar keeps its pod alive")
    return Outcome(State.PASSED, "passed")


def _deleted(facts: Facts) -> Outcome | None:
    """A person has deleted it."""
    if facts.deleted_at is None or _has_expired(facts):
        return None
    if facts.metadata.vanished:
        return Outcome(State.MISSING, "someone deleted it")
    return Outcome(State.CANCELLED, f"its {facts.kind} is being deleted")


def _has_expired(facts: Facts) -> bool:
    """Whether it was deleted as its time to live ran out, which is nobody's decision."""
    if facts.deleted_at is None or facts.ended is None or facts.ttl_seconds is None:
        return False
    # Both times are kept to the second.
    return (facts.deleted_at - facts.ended).total_seconds() >= facts.ttl_seconds - 1


def _deactivated(facts: Facts) -> Outcome | None:
    """A person, or Kueue itself, has switched off its Workload."""
    return kueue.deactivated(facts.queued)


def _suspended(facts: Facts) -> Outcome | None:
    """A person has suspended it, or Kueue has until there is room for it."""
    if not facts.suspended:
        return None
    if not facts.is_under_kueue:
        return Outcome(State.CANCELLED, f"someone {facts.suspension_verb} its {facts.kind}")
    return None if facts.end_condition else _in_queue(facts)


def _in_queue(facts: Facts) -> Outcome:
    """The outcome of a workload that Kueue holds back."""
    where = f"queued in {facts.queue or 'Kueue'}"
    queued = facts.queued
    if queued is None:
        if facts.index.knows_queues and facts.index.is_overdue(facts.last_activity):
            return Outcome(State.STUCK, f"{where}, and Kueue has made no Workload for it", Cause.QUEUE)
        return Outcome(State.WAITING, where)
    pending = queued.status.condition("QuotaReserved", status="False")
    if pending and kueue.never_fits(pending.message or ""):
        delay = Delay(Cause.QUEUE, one_line(f"{where}: {pending.message}"))
        return facts.index.waiting_or_stuck(delay, pending.last_transition_time or queued.metadata.creation_timestamp)
    why = queued.status.condition("Evicted") or pending
    detail = with_colons(why.reason, why.message) if why else ""
    return Outcome(State.WAITING, one_line(f"{where} ({detail})" if detail else where))


def _ended(facts: Facts) -> Outcome | None:
    """It has ended without passing, by the rules of its kind."""
    return facts.ending()


def _lost_with_its_node(facts: Facts) -> Outcome | None:
    """A deleted pod is long past its grace period. No kubelet confirms its end, and its controller waits for ever."""
    if not facts.fails_with_a_pod:
        return None
    for pod in facts.pods:
        stop = pod.stop if _is_past_grace(pod, facts) else None
        if stop is None or pod.passed or _was_replaced(stop, facts.live_pods):
            continue
        if not stop.is_explained and pod.node_went_quiet:
            stop = replace(stop, cause=Cause.DISRUPTED, reason="its node is not ready")
        outcome = failure_of(pod) or stop.outcome
        return replace(outcome, reason=f"{outcome.reason}; its pod is past its grace period", pod=pod.name)
    return None


def _is_past_grace(pod: PodFacts, facts: Facts) -> bool:
    due = pod.pod.metadata.deletion_timestamp
    if due is None or pod.pod.metadata.vanished or pod.pod.status.has_ended:
        return False
    margin = min(_PAST_GRACE, facts.index.settings.stuck_after) + facts.backoff
    return facts.index.now - due > margin


def _was_replaced(stop: Stop, live_pods: Sequence[PodFacts]) -> bool:
    """Whether a pod was made after this stop."""
    return any(pod.created and stop.at and pod.created >= stop.at for pod in live_pods)


def _test_died(facts: Facts) -> Outcome | None:
    """A test has died. Its controller never learns of that while another container keeps the pod alive."""
    dead = [pod for pod in facts.live_pods if _is_dead_for_good(pod, facts)]
    outcome = root_failure(dead) if dead and facts.fails_with_a_pod else None
    if outcome is None or not any(pod.is_kept_alive for pod in dead):
        return outcome  # a pod's phase follows its last container's end, sometimes by a minute
    return replace(outcome, reason=f"{outcome.reason}, and another container keeps its pod alive")


def _is_dead_for_good(pod: PodFacts, facts: Facts) -> bool:
    end = pod.dead_test
    if end is None:
        return False
    # If the other container ends soon, the controller will make a new pod by itself.
    return not facts.replaces_failed_pods or facts.index.is_overdue(end.finished_at)


def _working(facts: Facts) -> Outcome | None:
    """A pod is at work, or was when its node last reported."""
    working = [pod for pod in facts.live_pods if pod.working]
    if not working:
        return None
    if all(facts.index.is_overdue(_quiet_since(pod, facts)) for pod in working):
        reason = "its node has stopped reporting, and its pod is not being evicted"
        return Outcome(State.STUCK, reason, Cause.UNKNOWN)
    return _running("running", facts.remark, *_remarks_on(working, facts.live_pods))


def _quiet_since(pod: PodFacts, facts: Facts) -> datetime | None:
    """When a pod's node stopped reporting, if it has."""
    unready = pod.pod.status.condition("Ready", status="False")
    if pod.node_went_quiet:
        return unready.last_transition_time if unready else facts.last_activity
    # A pod that was not ready anyway, as in an init step, is given no sign of its own.
    return facts.index.quiet_nodes.get(pod.pod.spec.node_name or "") if unready else None


def _remarks_on(working: Sequence[PodFacts], live_pods: Sequence[PodFacts]) -> list[str]:
    """What is amiss in a workload that runs."""
    if len(working) == len(live_pods) and all(pod.knows_its_test for pod in working):
        return []  # as in most of a large suite
    deaths = [end.description for pod in working for end in pod.others_dead]
    remarks = list(dict.fromkeys(deaths))
    if all(map(_guessed_test_has_ended, working)):
        remarks.append("its first container has ended, and another still runs")
    for pod in live_pods:
        delay = None if pod.working else delays.of_pod(pod)
        if delay:
            remarks.append(f"one of its pods has not started: {delay.reason}")
            break
    return remarks


def _guessed_test_has_ended(pod: PodFacts) -> bool:
    return not pod.knows_its_test and bool(pod.tests and pod.tests[0].state.terminated)


def _running(*parts: str) -> Outcome:
    return Outcome(State.RUNNING, "; ".join(filter(None, parts)))


def _cannot_start(facts: Facts) -> Outcome | None:
    """Something keeps a pod from starting, or its controller from making one."""
    index = facts.index
    if not facts.live_pods:
        delay = delays.of_creation(facts.events)
        return index.waiting_or_stuck(delay, facts.last_activity) if delay else None
    for pod in facts.live_pods:
        if delay := delays.of_pod(pod):
            return index.waiting_or_stuck(delay, pod.created)
        unscheduled = pod.pod.status.condition("PodScheduled", status="False")
        if unscheduled and unscheduled.reason == "SchedulingGated":
            if facts.is_under_kueue:
                return _in_queue(facts)
            return index.waiting_or_stuck(Delay(Cause.UNKNOWN, "its pod waits at a scheduling gate"), pod.created)
    return None


def _restarting(facts: Facts) -> Outcome | None:
    """A container has crashed, and waits to be restarted."""
    for pod in facts.live_pods:
        for status in pod.restarting:
            is_limited = facts.limits_restarts and not restarts.are_uncounted(pod.pod, status)
            if status.is_in_a_crash_loop and not is_limited and facts.index.is_overdue(pod.created):
                reason = f"{status.name} keeps crashing, and nothing limits its restarts"
                return Outcome(State.STUCK, reason, Cause.UNKNOWN)
            crash = status.ending
            restart_due = crash.finished_at + _LONGEST_CRASH_BACKOFF if crash and crash.finished_at else None
            if not facts.index.is_overdue(restart_due):
                return _running(f"{status.name} has crashed, and is being restarted")
    return None


def _stopping(facts: Facts) -> Outcome | None:
    """Its only pods are being deleted, and one is still at work."""
    if facts.live_pods:
        return None
    for pod in facts.pods:
        if pod.working and not pod.present and not pod.pod.metadata.vanished:
            return _running("its pod is stopping")
    return None


def _by_its_status(facts: Facts) -> Outcome | None:
    """It has no live pod here, and its kind says that this is in order."""
    return None if facts.live_pods else facts.without_pods()


def _recent_start(facts: Facts) -> Outcome | None:
    """Something happened so recently that the next step may be on its way."""
    last_activity = facts.last_activity
    if last_activity is None or facts.index.is_overdue(last_activity + facts.backoff):
        return None
    if facts.pods and not facts.live_pods:
        return _running("its pod has ended, and its controller has yet to take the next step", facts.remark)
    return _running("starting", facts.remark)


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
    _stopping,
    _by_its_status,
    _recent_start,
)


def _with_its_cluster(outcome: Outcome, facts: Facts) -> Outcome:
    """Say where the evidence is, for a workload that MultiKueue has sent to another cluster."""
    if facts.suspended:
        return outcome
    name = facts.queued.status.cluster_name if facts.queued else None
    cluster = f"the worker cluster {name}" if name else "a worker cluster"
    return replace(outcome, reason=one_line(f"{outcome.reason}; MultiKueue put its pods and their logs on {cluster}"))


def outcome_of(facts: Facts) -> Outcome:
    """The outcome of a workload of any kind."""
    for row in EVIDENCE:
        if outcome := row(facts):
            return _with_its_cluster(outcome, facts) if facts.runs_elsewhere else outcome
    return Outcome(State.STUCK, delays.best_guess(facts.live_pods, facts.events), Cause.UNKNOWN)
