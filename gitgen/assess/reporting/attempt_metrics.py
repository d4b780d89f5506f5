"""Every attempt at every scenario of a run, from the cluster where it still has them, and else from git."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from gitgen.assess.assess import Assessment
from gitgen.core.model import UNDER_WAY, Cause, State, Times, Usage
from gitgen.core.records import AttemptMetrics, ReleaseRecords, SummaryRecord


def from_records(records: ReleaseRecords, summary: SummaryRecord | None) -> list[AttemptMetrics]:
    """A record's "running" is old news, so it counts as unknown."""
    times = {(r.name, r.attempt): r.times for attempt in records.attempts for r in attempt.record.scenarios}
    known = records.remembered()
    keys = dict.fromkeys(
        [*known, *((name, a.record.attempt) for a in records.attempts for name in sorted(a.scenarios))]
    )
    summed = list(summary.attempts) if summary else []
    covered = {(one.scenario, one.attempt) for one in summed}
    for name, attempt in (key for key in keys if key not in covered):
        state, cause = known.get((name, attempt), (None, None))
        summed.append(
            AttemptMetrics(
                name, attempt, None if state in UNDER_WAY else state, cause, times.get((name, attempt)) or Times()
            )
        )
    verdicts = {
        (name, attempt): (None if state in UNDER_WAY else state, cause)
        for name, (attempt, state, cause) in records.verdicts().items()
    }
    return _deciding(summed, verdicts)


def from_cluster(assessment: Assessment, summary: SummaryRecord | None) -> list[AttemptMetrics]:
    records = assessment.judgement.run.records
    usage = {
        u.pod: u
        for u in assessment.contents.usage
        if u.operator is None and u.namespace == assessment.release.namespace
    }
    recorded = from_records(records, summary)
    before = {(one.scenario, one.attempt): one for one in recorded}
    retried = {(r.name, r.attempt) for attempt in records.attempts for r in attempt.record.scenarios}
    verdicts: dict[tuple[str, int], tuple[State | None, Cause | None]]
    verdicts = {(v.name, v.attempt): (v.outcome.state, v.outcome.cause) for v in assessment.judgement.verdicts}
    if assessment.judgement.restarting:  # the verdicts are about the next run, and these attempts are not
        verdicts = {(one.scenario, one.attempt): (one.state, one.cause) for one in recorded if one.decides}
    live = []
    for attempt in (0, *(attempt.record.attempt for attempt in records.attempts)):
        for workload in assessment.judgement.workloads.get(attempt, ()):
            key, outcome = (workload.scenario, attempt), workload.outcome
            if key[0] not in assessment.release.entries:
                continue
            state, cause, old = outcome.state, outcome.cause, before.get(key)
            # A record knows why it ended, even if its pod is gone or it was stopped afterwards.
            if old and old.state and (cause is Cause.POD_GONE or (state is State.CANCELLED and key in retried)):
                state, cause = old.state, old.cause
            pods: Sequence[Usage] = [usage[pod] for pod in workload.pods if pod in usage]
            cpu = max((pod.cpu_peak for pod in pods), default=old.cpu_peak if old else None)
            memory = max((pod.memory_peak for pod in pods), default=old.memory_peak if old else None)
            live.append(
                AttemptMetrics(
                    *key,
                    state,
                    cause,
                    times=workload.times,
                    workers=workload.workers or None,
                    figures=workload.figures,
                    cpu_peak=cpu,
                    memory_peak=memory,
                )
            )
    seen = {(one.scenario, one.attempt) for one in live}
    past = [
        one
        for one in recorded
        if (one.scenario, one.attempt) not in seen and (one.state or (one.scenario, one.attempt) not in verdicts)
    ]
    seen |= {(one.scenario, one.attempt) for one in past}
    absent = [AttemptMetrics(*key, *verdict) for key, verdict in verdicts.items() if key not in seen]
    order = {name: index for index, name in enumerate(assessment.release.entries)}
    judged = _deciding([*live, *past, *absent], verdicts)
    return sorted(judged, key=lambda one: (order.get(one.scenario, len(order)), one.attempt))


def _deciding(
    attempts: Sequence[AttemptMetrics], verdicts: Mapping[tuple[str, int], tuple[State | None, Cause | None]]
) -> list[AttemptMetrics]:
    """A scenario has one verdict, so its deciding attempt shows that and no other."""
    return [
        replace(one, state=verdict[0], cause=verdict[1], decides=True)
        if (verdict := verdicts.get((one.scenario, one.attempt)))
        else replace(one, decides=False)
        for one in attempts
    ]


def operators_of(assessment: Assessment, summary: SummaryRecord | None) -> tuple[Usage, ...]:
    return tuple(usage for usage in assessment.contents.usage if usage.operator) or (
        summary.operators if summary else ()
    )
