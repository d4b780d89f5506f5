"""Which attempt and which scenario each workload in a namespace belongs to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.model import Workload

# From the attempt's number and the workload. None for a workload that is no scenario's.
ScenarioOf = Callable[[int, Workload], str | None]
ByAttempt = dict[int, list[Workload]]


def by_attempt(workloads: Iterable[Workload], attempt_of_mark: Mapping[str, int], scenario_of: ScenarioOf) -> ByAttempt:
    """Sort out one release's workloads, and give each its scenario. Those of other releases are dropped."""
    owned: ByAttempt = defaultdict(list)
    for workload in workloads:
        number = _attempt_of(workload, attempt_of_mark)
        if number is None:
            continue
        name = scenario_of(number, workload)
        if name is not None:
            owned[number].append(replace(workload, scenario=name))
    return {number: _without_replaced(of_attempt) for number, of_attempt in owned.items()}


def _attempt_of(workload: Workload, attempt_of_mark: Mapping[str, int]) -> int | None:
    for mark in workload.marks:
        if mark in attempt_of_mark:
            return attempt_of_mark[mark]
    return None


def _without_replaced(workloads: list[Workload]) -> list[Workload]:
    """Drop the workloads on their way out whose place a later one has taken."""
    last_created: dict[str, datetime] = {}
    for workload in workloads:
        so_far = last_created.get(workload.scenario, workload.created)
        last_created[workload.scenario] = max(so_far, workload.created)

    def is_replaced(workload: Workload) -> bool:
        ended = workload.times.ended
        return workload.leaving and ended is not None and ended < last_created[workload.scenario]

    return [workload for workload in workloads if not is_replaced(workload)]
