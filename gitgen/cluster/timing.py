"""When a workload's pods were placed and ran, and the figures that they reported."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import mean
from typing import NamedTuple

from msgspec.structs import replace

from gitgen.cluster.pods import PodFacts
from gitgen.cluster.times import earliest, latest
from gitgen.core.model import State, Times, Workload
from gitgen.core.text import one_line


class _TestRun(NamedTuple):
    """The run of one pod's test."""

    worker: str
    started: datetime
    ended: datetime | None
    message: str | None
    exit_code: int | None


def figures_in(message: str | None) -> dict[str, float] | None:
    """The numbers in a termination message that is a JSON object."""
    if not message or not message.lstrip().startswith("{"):
        return None
    try:
        fields = json.loads(message)
        numbers = {one_line(key): float(value) for key, value in fields.items() if type(value) in (int, float)}
    except (ValueError, OverflowError, RecursionError):
        return None
    return {key: value for key, value in numbers.items() if math.isfinite(value)} or None


def with_timing(workload: Workload, pods: Sequence[PodFacts], size: int) -> Workload:
    """The workload with its pods' names, times and figures. `size` is how many workers run at once."""
    runs = _test_runs(workload, pods)
    oldest_first = sorted(runs, key=lambda run: run.started)
    starts = _first_start_of_each_worker(oldest_first)
    ended = workload.times.ended
    if ended is None and workload.outcome.state in (State.FAILED, State.PASSED):
        ended = latest(pod.ended for pod in pods)
    times = Times(
        created=workload.created,
        admitted=workload.times.admitted,
        scheduled=earliest(map(_scheduled_at, pods)),
        first_running=starts[0] if starts else None,
        all_running=starts[size - 1] if 0 < size <= len(starts) else None,
        ended=ended,
    )
    return replace(
        workload,
        times=times,
        pods=tuple(pod.name for pod in pods),
        workers=tuple((run.started, run.ended) for run in oldest_first),
        figures=_mean_figures(_behind_the_outcome(runs, workload.outcome.state)) or None,
    )


def _test_runs(workload: Workload, pods: Iterable[PodFacts]) -> list[_TestRun]:
    runs = []
    for pod in pods:
        phase = next((test.state.terminated or test.state.running for test in pod.tests), None)
        if phase and phase.started_at:
            # An index names a worker only within one Job.
            worker = pod.worker if workload.kind == "Job" else pod.name
            ended = phase.finished_at or pod.pod.metadata.vanished
            runs.append(_TestRun(worker, phase.started_at, ended, phase.message, phase.exit_code))
    return runs


def _first_start_of_each_worker(oldest_first: Iterable[_TestRun]) -> list[datetime]:
    starts: dict[str, datetime] = {}
    for run in oldest_first:
        starts.setdefault(run.worker, run.started)
    return list(starts.values())


def _scheduled_at(pod: PodFacts) -> datetime | None:
    scheduled = pod.pod.status.condition("PodScheduled")
    return scheduled.last_transition_time if scheduled else None


def _behind_the_outcome(runs: list[_TestRun], state: State) -> list[_TestRun]:
    """The runs whose figures count. A workload that passed is not measured by the pods that it had to replace."""
    if state is State.PASSED:
        return [run for run in runs if not run.exit_code]
    return runs


def _mean_figures(runs: Iterable[_TestRun]) -> dict[str, float]:
    reported: dict[str, list[float]] = defaultdict(list)
    for run in runs:
        for name, value in (figures_in(run.message) or {}).items():
            reported[name].append(value)
    return {name: mean(values) for name, values in reported.items()}
