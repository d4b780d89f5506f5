"""When a workload's pods were placed and ran, and the figures that they reported."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.cluster.pods import PodFacts
from gitgen.core.model import Span, State, Times, Workload
from gitgen.core.text import one_line


def figures_in(message: str | None) -> dict[str, float] | None:
    """The numbers in a termination message that is a JSON object."""
    try:
        data = json.loads(message) if message and message.lstrip().startswith("{") else {}
        numbers = {one_line(key): float(value) for key, value in data.items() if type(value) in (int, float)}
    except (ValueError, OverflowError, RecursionError):
        return None
    return {key: value for key, value in numbers.items() if math.isfinite(value)} or None


def timed(workload: Workload, pods: Sequence[PodFacts], size: int) -> Workload:
    spans: list[Span] = []
    figures: dict[str, list[float]] = defaultdict(list)
    starts: dict[str, datetime] = {}
    for pod in pods:
        phase = next((test.state.terminated or test.state.running for test in pod.tests), None)
        if phase and phase.started_at:
            spans.append((phase.started_at, phase.finished_at or pod.pod.metadata.vanished))
            worker = pod.worker if workload.kind == "Job" else pod.name
            starts[worker] = min(phase.started_at, starts.get(worker, phase.started_at))
            for name, value in (figures_in(phase.message) or {}).items():
                figures[name].append(value)
    placed = [c.last_transition_time for pod in pods if (c := pod.pod.status.condition("PodScheduled"))]
    ordered, ended = sorted(starts.values()), workload.times.ended
    if ended is None and workload.outcome.state in (State.FAILED, State.PASSED):
        ended = max(filter(None, (pod.ended for pod in pods)), default=None)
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
        pods=tuple(pod.name for pod in pods),
        workers=tuple(sorted(spans, key=lambda span: span[0])),
        figures={name: sum(values) / len(values) for name, values in figures.items()} or None,
    )
