"""One release under `gitgen watch`: a look, perhaps a retry, and what to tell people."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from gitgen.assess.assess import Depth, assess
from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.noted_failures import NotedFailures
from gitgen.assess.plan import Plan, plan
from gitgen.assess.timelines import Timelines
from gitgen.commands.retry import retry_release
from gitgen.commands.watch.failures import Failures
from gitgen.core.durations import parse_duration
from gitgen.core.errors import GitgenError
from gitgen.core.failures_to_act import Act
from gitgen.core.held_by_failures import with_failures_to_act
from gitgen.core.notices import Notice, NoticeEvent
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.schedule import NEVER, Schedule, Situation, Standing, Timing
from gitgen.core.timeline import Timeline
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.publish import following
from gitgen.publish.notifier import Notifier, of_result
from gitgen.publish.registry import WAYS
from gitgen.publish.result import Action, Result, Via
from gitgen.publish.reviews import reviews_if_reachable
from gitgen.publish.upstream import Upstream
from gitgen.retry.refused_scenarios import AllRefused, RefusedScenarios
from gitgen.system.process import notify_urls
from gitgen.views import notices
from gitgen.views.report.page import Page, page_of
from gitgen.views.status import ReleaseStatus, status_of

log = logging.getLogger(__name__)


def _standing_of(verdict: Verdict) -> Standing:
    return Standing(verdict.name, verdict.attempt, verdict.outcome.state, verdict.outcome.cause)


class WatchedRelease:
    """What `watch` last saw of one release, and when it is to act on it."""

    def __init__(self, upstream: Upstream, via: Via, timing: Timing, *, has_page: bool) -> None:
        self.assessment: Assessment | None = None
        self.status: ReleaseStatus | None = None
        self.page: Page | None = None
        self.has_worked = False  # a look has ended without an error
        self._upstream = upstream
        self._workspace = upstream.workspace
        self._target = upstream.target
        self._way = WAYS[via](upstream)
        # A commit that nobody pushes would start nothing.
        self._only_follows = not self._way.reaches_remote
        self._has_page = has_page
        self._timelines = Timelines(self._workspace, self._target)
        self._schedule = Schedule(timing=timing, began=time.monotonic())
        self._commit = ""
        self._reviews: Reviews | None = None  # read once after each fetch or retry
        self._timeline: Timeline | None = None  # of the last look, without the failures to act
        self._earlier_runs: list[Timeline] = []
        self._last_result: Result | None = None
        self._refused = RefusedScenarios()
        self._all_refused: frozenset[Standing] | None = None  # what was wanted, if none of it could be retried
        self._noted = NotedFailures(upstream.repo, self._target)
        self._failures = Failures(self._noted.failures())
        self._news: list[Notice] = []  # of the last whole look, without the failures to act
        self._notifier = None
        if notify_urls():
            memory = upstream.repo.common_dir / "gitgen-notified"
            self._notifier = Notifier(memory, self._target.environment.config.notify.events, timing)

    def step(self, on_result: Callable[[Result], None]) -> float | None:
        """Look, and retry if it is time. Return the seconds until it has more to do, or None if nothing is left."""
        try:
            return self._look_and_act(on_result)
        finally:
            self._show_and_tell()

    def fetch_next_time(self) -> None:
        self._schedule = self._schedule.fetched_at(NEVER)

    def send_last_notices(self, *, has_timed_out: bool) -> None:
        if self._notifier is None:
            return
        has_ended = any(notice.event is NoticeEvent.FINISHED for notice in self._news)
        if has_timed_out and not has_ended:
            self._notifier.send_last([notices.of_the_timeout(self._timeline, self._name, datetime.now(UTC))])
        else:
            self._notifier.send_last()

    @property
    def _name(self) -> str:
        """The release's name, or its file while that has never been read."""
        return self.assessment.release.name if self.assessment else self._target.config.manifest

    def _look_and_act(self, on_result: Callable[[Result], None]) -> float | None:
        now = time.monotonic()
        with self._failures.needing(Act.READ):
            assessment, planned, timeline = self._look(now)
        self._failures.note(Act.READ, [])
        self._failures.keep_to({decision.verdict.name for decision in planned.chosen})
        self.has_worked = True

        is_mass_failure = not self._only_follows and self._holds_as_mass_failure(assessment.release.name, planned)
        situation = self._situation(assessment, planned, may_act=not self._only_follows and not is_mass_failure)
        self._schedule, step = self._schedule.next(situation, now)
        wait = step.wait
        try:
            if step.act and self._retry(situation.wanted, on_result):
                wait = 0
        finally:
            self._news = self._news_of(timeline, is_retrying=bool(planned.chosen))
        if is_mass_failure:
            self._news.append(notices.of_mass_failure(timeline))
        elif wait is None and assessment.run:
            self._news.append(notices.of_the_end(timeline))
        return wait

    def _look(self, now: float) -> tuple[Assessment, Plan, Timeline]:
        """Assess and plan. An error of the remote or the forge is raised last, so that the page stays current."""
        errors: list[GitgenError] = []
        try:
            self._fetch_if_due(now)
        except GitgenError as error:
            errors.append(error)
        depth = Depth.REPORT if self._has_page else Depth.VERDICTS
        assessment = assess(self._workspace, self._target, self._commit or self._workspace.repo.head(), depth)
        self.assessment = assessment
        reviews = Reviews()
        try:
            reviews = self._reviews_of(assessment.judgement)
        except GitgenError as error:
            errors.append(error)
        planned = plan(self._workspace, assessment, Request(), reviews)

        # The page has no login and a notification goes anywhere, so they get no more of a job's text than git does.
        job_text = JobText.PUBLISHED if self._has_page or self._notifier else JobText.NONE
        self._timeline = self._timelines.live(assessment, planned, job_text)
        if self._has_page:
            self._earlier_runs = self._timelines.before(assessment)
        if errors:
            raise errors[0]
        return assessment, planned, self._timeline

    def _fetch_if_due(self, now: float) -> None:
        if not self._schedule.fetch_is_due(now):
            return
        if self._only_follows:
            commit = following.newest_here_or_there(self._upstream)
        else:
            commit = following.newest_applied(self._upstream)
        if commit != self._commit:
            self._all_refused = None  # it may have mended the cause
        self._commit = commit
        self._reviews = None
        self._schedule = self._schedule.fetched_at(now)

    def _reviews_of(self, judgement: Judgement) -> Reviews:
        if self._reviews is not None:
            return self._reviews
        if self._only_follows:
            self._reviews = reviews_if_reachable(self._upstream, judgement)
        else:
            self._reviews = self._way.reviews(judgement)
        return self._reviews

    def _retry(self, wanted: frozenset[Standing], on_result: Callable[[Result], None]) -> bool:
        """Retry all that is not refused. Say whether that changed anything, so that the next look is due at once."""
        was_all_refused = self._all_refused == wanted
        render = self._upstream.render
        result = None
        with self._failures.needing(Act.RETRY, sorted(standing.name for standing in wanted)), suppress(AllRefused):
            result = retry_release(
                self._workspace, self._target, self._way, Request(), render=render, refused=self._refused
            )
        self._failures.note(Act.RETRY, self._refused.failures)
        self._last_result = result
        self._all_refused = wanted if result is None else None
        self._reviews = None  # it may have opened or closed a pull request
        self._schedule = self._schedule.acted_at(time.monotonic())
        if result is None:
            return not was_all_refused
        if result.held_up:
            log.warning("%s holds up the retries of %s, since %s", result.pull_request, result.release, result.held_up)
        if result.action in (Action.NOTHING, Action.UNCHANGED):
            return False
        on_result(result)
        return True

    def _show_and_tell(self) -> None:
        """Make the status and the page anew, and hand on the news, however the round has ended."""
        failures = self._failures.current
        if self._timeline and self.assessment:
            timeline = with_failures_to_act(self._timeline, failures)
            failures = list(timeline.failures_to_act)
            self.status = status_of(timeline)
            if self._has_page:
                self.page = page_of(timeline, self._earlier_runs, made=datetime.now(UTC))
            if not self._only_follows:
                self._noted.write(self.assessment.commit, timeline.run, failures)
        if self._notifier:
            news = [*notices.of_failures_to_act(failures, self._name), *self._news]
            self._notifier.update(f"{self._name} in {self._target.environment.name}", news, time.monotonic())

    def _news_of(self, timeline: Timeline, *, is_retrying: bool) -> list[Notice]:
        """The scenarios that need a person, and the retry that was last published."""
        news = list(notices.needing_a_person(timeline))
        result = self._last_result
        if result is None or not result.name or not is_retrying:
            return news
        if result.pull_request or result.action is Action.PUSHED:
            forge = self._target.environment.config.forge
            news.append(of_result(result, auto_merges=bool(forge and forge.auto_merge)))
        return news

    def _situation(self, assessment: Assessment, planned: Plan, *, may_act: bool) -> Situation:
        judgement = assessment.judgement
        backoff_ends = [decision.not_before for decision in planned.decisions if decision.not_before]
        has_active_stray = any(stray.workload.active for stray in judgement.strays)
        wanted = frozenset(_standing_of(decision.verdict) for decision in planned.chosen)
        return Situation(
            standings=frozenset(map(_standing_of, judgement.verdicts)),
            wanted=wanted,
            all_refused=wanted == self._all_refused,
            unconfirmed=any(verdict.workload and verdict.workload.lingering for verdict in judgement.verdicts),
            may_act=may_act,
            has_pull_requests=self._way.opens_pull_requests,
            backoffs=tuple((end - assessment.observation.now).total_seconds() for end in backoff_ends),
            under_way=has_active_stray or any(verdict.under_way for verdict in judgement.verdicts),
            not_deployed=not (judgement.workloads or assessment.sync.applied or judgement.finished),
            behind_cluster=bool(assessment.unknown_retry),
            stuck_after=parse_duration(self._target.config.policy.stuck_after).total_seconds(),
        )

    def _holds_as_mass_failure(self, name: str, planned: Plan) -> bool:
        """Whether too many scenarios failed at once to retry them unattended. If so, it warns."""
        limit = self._target.config.policy.mass_failure
        failed = len(planned.chosen)
        total = len(planned.decisions)
        if failed < max(limit.at_least, 1) or failed * 100 <= limit.percent * total:
            return False
        log.warning(
            "holding %s: %d of its %d scenarios failed at once, so the cause is unlikely to be the jobs. "
            "`gitgen retry` goes ahead all the same, and policy.massFailure sets the threshold.",
            name,
            failed,
            total,
        )
        return True
