"""What each retry cost and what it saved, in the time that workloads ran."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.history import PastRetry
from gitgen.core.model import State, Times
from gitgen.core.records import AttemptMetrics, RetryCost, RetryRecord
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.remembered import AttemptKey
from gitgen.core.stages import seconds_between


def costs_of(records: ReleaseRecords, measurements: Iterable[AttemptMetrics]) -> tuple[RetryCost, ...]:
    """The cost of each retry of a run, as far as these measurements of its workloads go."""
    times: dict[AttemptKey, list[Times]] = defaultdict(list)
    for measurement in measurements:
        times[measurement.scenario, measurement.attempt].append(measurement.times)

    costs = []
    newest_attempt: dict[str, int] = {}
    for retry in records.attempts:
        number = retry.record.attempt
        own = {name: times.get((name, number), []) for name in sorted(retry.scenarios)}
        seconds = {name: total for name, workloads in own.items() if (total := _run_time(workloads)) is not None}
        began = min((one.created for workloads in own.values() for one in workloads if one.created), default=None)

        saved = []
        for name in _spared(retry.record, State.PASSED):
            saved.append(_run_time(times.get((name, newest_attempt.get(name, 0)), ())))
        if began:
            for name in _spared(retry.record, State.RUNNING):
                saved.append(_run_time(times.get((name, newest_attempt.get(name, 0)), ()), until=began))
        known = [part for part in saved if part is not None]
        costs.append(RetryCost(number, seconds, sum(known) if known else None))
        newest_attempt.update(dict.fromkeys(retry.scenarios, number))
    return tuple(costs)


def recorded_measurements(records: ReleaseRecords) -> list[AttemptMetrics]:
    """What git holds of a run that has no summary: the times of the attempts whose end a record describes."""
    endings = {(past.ending.name, past.ending.attempt): past.ending for past in records.endings()}
    return [AttemptMetrics(*key, ending.state, times=ending.times) for key, ending in endings.items() if ending.times]


def with_costs(retries: Sequence[PastRetry], records: ReleaseRecords, costs: Sequence[RetryCost]) -> list[PastRetry]:
    """The retries of a run, each with its cost and its saving."""
    by_attempt = {cost.attempt: cost for cost in costs}
    completed: list[PastRetry] = []
    for retry, attempt in zip(retries, records.attempts, strict=True):
        cost = by_attempt.get(retry.attempt) or RetryCost(retry.attempt, {})
        scenarios = tuple(replace(one, cost_seconds=cost.seconds.get(one.name)) for one in retry.scenarios)
        own_seconds = [one.cost_seconds for one in scenarios if one.cost_seconds is not None]
        total = sum(own_seconds) if len(own_seconds) == len(scenarios) else None

        # The parts of a retry that was split spare the same scenarios, which count once.
        is_a_later_part = bool(completed) and retry.commit is not None and retry.commit == completed[-1].commit
        spared = 0 if is_a_later_part else len(_spared(attempt.record, State.PASSED, State.RUNNING))
        saved = cost.saved_seconds if spared else 0.0
        completed.append(replace(retry, scenarios=scenarios, cost_seconds=total, spared=spared, saved_seconds=saved))
    return completed


def _spared(record: RetryRecord, *states: State) -> list[str]:
    """The scenarios that a retry left alone in these states."""
    return [name for state in states for name in record.others.get(state, ())]


def _run_time(workloads: Sequence[Times], until: datetime | None = None) -> float | None:
    """How long an attempt's workloads ran in all, or up to a moment. None unless that is known of each."""
    lengths = []
    for times in workloads:
        end = min(filter(None, (times.ended, until)), default=None)
        length = seconds_between(times.admitted, end)
        if length is None:
            return None
        lengths.append(length)
    return sum(lengths) if lengths else None
