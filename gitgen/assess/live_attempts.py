"""What the cluster shows of each attempt of a run: how it ended, and its times and figures."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from gitgen.assess.endings import JobText
from gitgen.assess.reading import ClusterReading
from gitgen.core.attempts import LiveAttempt
from gitgen.core.excerpt import DEFAULT_LINES
from gitgen.core.model import Usage, Workload
from gitgen.core.records import AttemptMetrics, SummaryRecord
from gitgen.core.remembered import AttemptKey
from gitgen.core.verdicts import Judgement, Verdict, decisive_attempts


def live_attempts(
    cluster: ClusterReading,
    judgement: Judgement,
    text: JobText = JobText.NONE,
    *,
    only: Collection[str] = (),
    lines: int = DEFAULT_LINES,
) -> dict[AttemptKey, LiveAttempt]:
    """The attempts that have workloads. With `only`, just those scenarios get the job's text."""
    # Logs are read for many scenarios at once, and come back by scenario, so each attempt has its own turn.
    turns: dict[tuple[int, JobText], list[Verdict]] = defaultdict(list)
    for attempt in decisive_attempts(judgement):
        own_text = text if not only or attempt.name in only else JobText.NONE
        turns[attempt.attempt, own_text].append(attempt)

    usage = _usage_by_pod(cluster)
    live = {}
    for (number, own_text), attempts in turns.items():
        endings = cluster.endings.of(attempts, own_text, lines)
        for attempt in attempts:
            measurements = tuple(_measurement(workload, number, usage) for workload in attempt.workloads)
            live[attempt.name, number] = LiveAttempt(endings[attempt.name], measurements)
    return live


def operators_usage(cluster: ClusterReading, summary: SummaryRecord | None) -> tuple[Usage, ...]:
    """What the operators' pods used, as sampled for this reading, or else as the run's summary has it."""
    sampled = tuple(usage for usage in cluster.objects.usage if usage.operator)
    if sampled or summary is None:
        return sampled
    return summary.operators


def _usage_by_pod(cluster: ClusterReading) -> dict[tuple[str, str], Usage]:
    """What each pod used, by its namespace and its name."""
    return {(usage.namespace, usage.pod): usage for usage in cluster.objects.usage if not usage.operator}


def _measurement(workload: Workload, attempt: int, usage: Mapping[tuple[str, str], Usage]) -> AttemptMetrics:
    pods = [usage[workload.namespace, pod] for pod in workload.pods if (workload.namespace, pod) in usage]
    return AttemptMetrics(
        workload.scenario,
        attempt,
        workload.outcome.state,
        workload.outcome.cause,
        times=workload.times,
        workers=workload.workers or None,
        figures=workload.figures,
        images=workload.images,
        cpu_peak=max((pod.cpu_peak for pod in pods), default=None),
        memory_peak=max((pod.memory_peak for pod in pods), default=None),
    )
