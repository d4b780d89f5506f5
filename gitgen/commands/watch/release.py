"""One release under `gitgen watch`: a look, perhaps a retry, and what to tell people."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from gitgen.assess.assess import Depth, assess
from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.plan import Plan, plan
from gitgen.assess.timelines import Timelines
from gitgen.commands.retry import retry_release
from gitgen.core.durations import parse_duration
from gitgen.core.notices import Notice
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
        self._last_result: Result | None = None
        self._notifier = None
        if notify_urls():
            memory = upstream.repo.common_dir / "gitgen-notified"
            self._notifier = Notifier(memory, self._target.environment.config.notify.events, timing)

    def step(self, on_result: Callable[[Result], None]) -> float | None:
        """Look, and retry if it is time. Return the seconds until it has more to do, or None if nothing is left."""
        now = time.monotonic()
        if self._schedule.fetch_is_due(now):
            self._fetch(now)
        depth = Depth.REPORT if self._has_page else Depth.VERDICTS
        assessment = assess(self._workspace, self._target, self._commit, depth)
        self.assessment = assessment
        planned = plan(self._workspace, assessment, Request(), self._reviews_of(assessment.judgement))
        timeline = self._show(assessment, planned)

        is_mass_failure = not self._only_follows and self._holds_as_mass_failure(assessment.release.name, planned)
        situation = self._situation(assessment, planned, may_act=not self._only_follows and not is_mass_failure)
        self._schedule, step = self._schedule.next(situation, now)
        wait = step.wait
        if step.act:
            result = self._retry()
            if result.action not in (Action.NOTHING, Action.UNCHANGED):
                on_result(result)
                wait = 0

        if self._notifier:
            news = self._news(timeline, is_retrying=bool(planned.chosen))
            if is_mass_failure:
                news.append(notices.of_mass_failure(timeline))
            elif wait is None and assessment.run:
                news.append(notices.of_the_end(timeline))
            subject = f"{assessment.release.name} in {self._target.environment.name}"
            self._notifier.update(subject, news, time.monotonic())
        return wait

    def fetch_next_time(self) -> None:
        self._schedule = self._schedule.fetched_at(NEVER)

    def send_waiting_notices(self) -> None:
        if self._notifier:
            self._notifier.send()

    def _fetch(self, now: float) -> None:
        if self._only_follows:
            self._commit = following.newest_here_or_there(self._upstream)
        else:
            self._commit = following.newest_applied(self._upstream)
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

    def _show(self, assessment: Assessment, planned: Plan) -> Timeline:
        """Make the status and the page anew, and return the timeline that they show."""
        # The page has no login and a notification goes anywhere, so they get no more of a job's text than git does.
        job_text = JobText.PUBLISHED if self._has_page or self._notifier else JobText.NONE
        timeline = self._timelines.live(assessment, planned, job_text)
        self.status = status_of(timeline)
        if self._has_page:
            self.page = page_of(timeline, self._timelines.before(assessment), made=datetime.now(UTC))
        return timeline

    def _retry(self) -> Result:
        result = retry_release(self._workspace, self._target, self._way, Request(), render=self._upstream.render)
        self._last_result = result
        self._reviews = None  # it may have opened or closed a pull request
        self._schedule = self._schedule.acted_at(time.monotonic())
        if result.held_up:
            log.warning("%s holds up the retries of %s, since %s", result.pull_request, result.release, result.held_up)
        return result

    def _news(self, timeline: Timeline, *, is_retrying: bool) -> list[Notice]:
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
        return Situation(
            standings=frozenset(map(_standing_of, judgement.verdicts)),
            wanted=frozenset(_standing_of(decision.verdict) for decision in planned.chosen),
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
