"""The summary that `finish` commits, so that a run's times and figures outlive its workloads."""

from gitgen.assess.assessment import Assessment
from gitgen.assess.live_attempts import live_attempts, operators_usage
from gitgen.core.attempts import RunAttempts
from gitgen.core.records import AttemptMetrics, SummaryRecord
from gitgen.core.timeline_scenarios import judged_attempts


def summary_of(assessment: Assessment) -> SummaryRecord:
    """The measurements of every attempt, as the Timeline has them. A run's earlier summary fills the gaps."""
    name = assessment.release.name
    run = assessment.judgement.run
    earlier = assessment.store.summary_of_run(name, run.id, run.records.last_finish)
    attempts = RunAttempts(run.records, earlier, live_attempts(assessment.cluster, assessment.judgement))

    measurements: list[AttemptMetrics] = []
    for own_attempts in judged_attempts(assessment.judgement, attempts).values():
        for attempt in own_attempts:
            measurements += attempt.measurements
    operators = operators_usage(assessment.cluster, earlier)
    return SummaryRecord(name, assessment.target.environment.name, run.id, tuple(measurements), operators)
