"""Making the Timeline of the run that a cluster holds."""

from collections.abc import Collection

from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.live_attempts import live_attempts, operators_usage
from gitgen.assess.plan import Plan
from gitgen.assess.quarantines import standing_quarantines
from gitgen.assess.recorded_runs import RecordedRuns, subject_of
from gitgen.assess.trials import live_trials
from gitgen.core.attempts import RunAttempts, failures_of_dropped
from gitgen.core.excerpt import DEFAULT_LINES
from gitgen.core.next_steps import next_steps
from gitgen.core.records import Retried
from gitgen.core.timeline import Timeline
from gitgen.core.timeline_scenarios import judged_failures, judged_scenarios, recorded_scenarios, with_outcomes
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace


class Timelines:
    """Gives the Timelines of one release. What it has read from a commit serves until another commit is assessed."""

    def __init__(self, workspace: Workspace, target: Target) -> None:
        self._workspace = workspace
        self._target = target
        self._last_read: RecordedRuns | None = None

    def live(
        self,
        assessment: Assessment,
        planned: Plan,
        text: JobText = JobText.NONE,
        *,
        only: Collection[str] = (),
        lines: int = DEFAULT_LINES,
    ) -> Timeline:
        """The Timeline of the assessed run. `text` says what it holds of the jobs' own words, for `only` or for all."""
        judgement = assessment.judgement
        records = judgement.run.records
        recorded = self._recorded(assessment)
        summary = recorded.summary(judgement.run.id) if records.has_finish else None

        live = live_attempts(assessment.cluster, judgement, text, only=only, lines=lines)
        attempts = RunAttempts(records, summary, live, unrecorded=failures_of_dropped(judgement))
        scenarios = judged_scenarios(judgement, attempts, next_steps(planned.decisions, judgement, planned.reviews))
        judged_names = {scenario.name for scenario in scenarios}
        dropped = recorded_scenarios(records, attempts, [name for name in attempts.names if name not in judged_names])

        return Timeline(
            subject=recorded.subject,
            run=assessment.run,
            scenarios=scenarios,
            dropped=dropped,
            retries=with_outcomes(recorded.commits.retries(records, judgement.run.id), [*scenarios, *dropped]),
            events=recorded.commits.events(records, judgement.run.id),
            last_attempt=assessment.records.last_attempt,
            is_finished=judgement.finished,
            is_restarting=judgement.restarting,
            recorded_endings=assessment.records.endings(),
            operators=operators_usage(assessment.cluster, summary),
            read_at=assessment.cluster.objects.current_at or assessment.observation.now,
            is_unseen=assessment.is_unseen,
            other_cluster=assessment.other_cluster,
            quarantines=standing_quarantines(assessment),
            open_pull_requests=[retry.url for retry in planned.reviews.open],
            trials=live_trials(assessment.copies, assessment.cluster.endings, text, lines),
            strays=judgement.strays,
            troubles=judgement.troubles,
        )

    def failures(self, assessment: Assessment) -> list[Retried]:
        """The `failure` of each scenario that has one, with its signature, for a caller that has no plan yet."""
        judgement = assessment.judgement
        records = judgement.run.records
        summary = self._recorded(assessment).summary(judgement.run.id) if records.has_finish else None
        live = live_attempts(assessment.cluster, judgement, JobText.PUBLISHED)
        return judged_failures(judgement, RunAttempts(records, summary, live))

    def before(self, assessment: Assessment) -> list[Timeline]:
        """The runs before the assessed one, oldest first, from git alone."""
        return self._recorded(assessment).before(assessment.run)

    def _recorded(self, assessment: Assessment) -> RecordedRuns:
        if self._last_read is None or self._last_read.store is not assessment.store:
            release = assessment.release
            subject = subject_of(self._workspace.repo, self._target, release.name, release.namespace)
            environment = self._target.environment
            self._last_read = RecordedRuns(self._workspace.releases, environment, assessment.store, subject)
        return self._last_read
