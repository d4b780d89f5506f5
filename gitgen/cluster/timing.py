"""When a workload's pods were placed and ran, and the figures that they reported."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.cluster import pods as pod_facts
from gitgen.cluster.objects import Pod
from gitgen.core.model import Span, State, Times, Workload


def _figures(message: str | None) -> dict[str, float] | None:
    try:
        data = json.loads(message) if message and message.lstrip().startswith("{") else {}
        numbers = {key: float(value) for key, value in data.items() if type(value) in (int, float)}
    except (ValueError, OverflowError, RecursionError):
        return None
    return {key: value for key, value in numbers.items() if math.isfinite(value)} or None


def timed(workload: Workload, pods: Sequence[Pod], size: int, container: str | None) -> Workload:
    spans: list[Span] = []
    figures: dict[str, list[float]] = defaultdict(list)
    starts: dict[str, datetime] = {}
    for pod in pods:
        test, _ = pod_facts.test_container(pod, container)
        phase = test and (test.state.terminated or test.state.running)
        if phase and phase.started_at:
            spans.append((phase.started_at, phase.finished_at or pod.metadata.annotations.vanished))
            # A second pod for one index is the same worker.
            worker = (workload.kind == "Job" and pod.metadata.annotations.completion_index) or pod.metadata.name
            starts[worker] = min(phase.started_at, starts.get(worker, phase.started_at))
            for name, value in (_figures(phase.message) or {}).items():
                figures[name].append(value)
    placed = [c.last_transition_time for pod in pods if (c := pod.status.condition("PodScheduled"))]
    ordered, ended = sorted(starts.values()), workload.times.ended
    if ended is None and workload.outcome.state in (State.FAILED, State.PASSED):
        ended = max(filter(None, map(pod_facts.ended_at, pods)), default=None)
    times = Times(
        workload.created,
        workload.times.admitted,
        min(filter(None, placed), default=None),
        ordered[0] if ordered else None,
        ordered[size - 1] if 0 < size <= len(ordered) else None,
        ended,
    )
    return replace(
        workload,
        times=times,
        pods=tuple(pod.metadata.name for pod in pods),
        workers=tuple(sorted(spans, key=lambda span: span[0])),
        figures={name: sum(values) / len(values) for name, values in figures.items()} or None,
    )
