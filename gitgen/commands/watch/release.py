"""One release under `gitgen watch`: a look, and perhaps a retry."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from gitgen.assess.assessment import Assessment
from gitgen.assess.noted_failures import NotedFailures
from gitgen.assess.plan import Plan
from gitgen.commands.retry import retry_release, take_out_unticked
from gitgen.commands.watch.failures import Failures
from gitgen.commands.watch.looking import Look, Looker
from gitgen.commands.watch.news import News
from gitgen.core.durations import parse_duration
from gitgen.core.errors import GitgenError, NoRemote
from gitgen.core.failures_to_act import Act
from gitgen.core.held_by_failures import with_failures_to_act
from gitgen.core.request import Request
from gitgen.core.schedule import NEVER, Schedule, Situation, Standing, Step, Timing
from gitgen.core.timeline import Watching
from gitgen.core.verdicts import Verdict
from gitgen.core.watched_steps import with_watching
from gitgen.publish.registry import WAYS
from gitgen.publish.result import Action, Result, Via
from gitgen.publish.result_comments import ResultComments
from gitgen.publish.upstream import Upstream
from gitgen.publish.ways.pull_request import ViaPullRequest
from gitgen.retry.refused_scenarios import AllRefused, RefusedScenarios
from gitgen.system.process import notify_urls
from gitgen.views import notices
from gitgen.views.report.page import Page, page_of
from gitgen.views.status import ReleaseStatus, status_of

log = logging.getLogger(__name__)


class _Wanted(NamedTuple):
    """The failures to retry, and the commit that they are planned on."""

    commit: str
    standings: frozenset[Standing]


class _Decided(NamedTuple):
    """A look, and what follows from it."""

    look: Look
    step: Step
    is_mass_failure: bool


def _wanted_in(look: Look) -> _Wanted:
    standings = frozenset(_standing_of(decision.verdict) for decision in look.planned.chosen)
    return _Wanted(look.assessment.commit, standings)


def _standing_of(verdict: Verdict) -> Standing:
    return Standing(verdict.name, verdict.attempt, verdict.outcome.state, verdict.outcome.cause)


class WatchedRelease:
    """What `watch` last saw of one release, and when it is to act on it."""

    def __init__(self, upstream: Upstream, via: Via, timing: Timing, *, has_page: bool) -> None:
        self.status: ReleaseStatus | None = None
        self.page: Page | None = None
        self.has_worked = bool(upstream.listed_at)  # a look has ended without an error
        self._upstream = upstream
        self._workspace = upstream.workspace
        self._target = upstream.target
        self._way = WAYS[via](upstream)
        # A commit that nobody pushes would start nothing.
        self._only_follows = not self._way.reaches_remote
        self._has_page = has_page
        self._looker = Looker(upstream, self._way, has_page=has_page, tells_people=bool(notify_urls()))
        self._schedule = Schedule(timing=timing, began=time.monotonic())
        self._fetch_error: GitgenError | None = None
        self._has_just_fetched = False
        self._ended_with: frozenset[Standing] | None = None  # as fresh lists have shown
        self._follows_trials: bool | None = None  # decided at the first look
        self._refused = RefusedScenarios()
        self._all_refused: _Wanted | None = None  # if none of it could be retried
        self._noted = NotedFailures(upstream.repo, self._target)
        self._failures = Failures(self._noted.failures())
        self._news = News(upstream, timing)
        self._comments = ResultComments(upstream)

    @property
    def assessment(self) -> Assessment | None:
        return self._looker.last.assessment if self._looker.last else None

    @property
    def commit(self) -> str:
        return self._looker.commit

    @property
    def branch(self) -> str:
        """The branch that it follows, which is known once it has fetched. It is empty without a remote."""
        return self._upstream.applied_branch if self._upstream.repo.remote_urls else ""

    @property
    def is_cut_off(self) -> bool:
        """Whether the remote could not be reached when it was last tried."""
        return isinstance(self._fetch_error, NoRemote)

    def fetch_if_due(self, now: float) -> bool:
        """Say whether it has fetched. An error waits for the next step, which first brings the page up to date."""
        if not self._schedule.fetch_is_due(now):
            return False
        try:
            self._looker.fetch()
        except GitgenError as error:
            self._fetch_error = error
            if self._goes_on_unfetched:
                log.warning("going on from the commit %s, since gitgen %s", self.commit[:7], error)
                self._failures.note_error(Act.FETCH, error)
                self._schedule = self._schedule.fetched_at(now)
            return False
        self._fetch_error = None
        self._has_just_fetched = True
        self._failures.note_error(Act.FETCH, None)
        self._schedule = self._schedule.fetched_at(now)
        return True

    @property
    def _goes_on_unfetched(self) -> bool:
        return self._only_follows and self.is_cut_off

    def note_reload(self, error: GitgenError | None) -> None:
        """Say why the applied branch's gitgen.yaml is not in use, or that it is."""
        self._failures.note_error(Act.RELOAD, error)

    def step(self, on_result: Callable[[Result], None]) -> float | None:
        """Look, and retry if it is time. Return the seconds until it has more to do, or None if nothing is left."""
        had_ended = self._ended_with is not None
        try:
            wait = self._look_and_act(on_result)
        finally:
            self._show_and_tell()
        if wait is not None or not self._waits_for_a_trial:
            return wait
        if not had_ended:
            self.send_last_notices()  # as if `watch` ended here
        return self._schedule.timing.interval

    @property
    def _waits_for_a_trial(self) -> bool:
        look = self._looker.last
        return bool(self._follows_trials and look and any(trial.is_under_way for trial in look.timeline.trials))

    def fetch_next_time(self) -> None:
        self._schedule = self._schedule.fetched_at(NEVER)

    def send_last_notices(self, early_end: notices.EarlyEnd | None = None) -> None:
        timeline = self._looker.last.timeline if self._looker.last else None
        self._news.send_last(self._name, timeline, early_end)

    @property
    def _name(self) -> str:
        """The release's name, or its file while that has never been read."""
        return self.assessment.release.name if self.assessment else self._target.config.manifest

    @property
    def _watching(self) -> Watching:
        if self._only_follows:
            return Watching.FOLLOWS
        return Watching.PROPOSES if self._way.opens_pull_requests else Watching.PUSHES

    def _look_and_act(self, on_result: Callable[[Result], None]) -> float | None:
        look, step, is_mass_failure = self._look_and_decide()
        has_just_ended = step.wait is None and self._schedule.standings != self._ended_with
        if step.act or has_just_ended:
            self._list_afresh()
            look, step, is_mass_failure = self._look_and_decide()
        self._ended_with = self._schedule.standings if step.wait is None else None
        if has_just_ended:  # no later fetch may come
            self._comment(look)
        wait = step.wait
        try:
            if step.act and self._retry(_wanted_in(look), on_result):
                wait = 0
        finally:
            self._news.renew(look)
        if is_mass_failure:
            self._news.add_mass_failure(look)
        elif wait is None and look.assessment.run:
            self._news.add_the_end(look)
        return wait

    def _list_afresh(self) -> None:
        """Neither a commit nor the end of a run may rest on a stream, which can lag."""
        self._workspace.clusters.source(self._target.environment).refresh()

    def _look_and_decide(self) -> _Decided:
        now = time.monotonic()
        look = self._look()
        name = look.assessment.release.name
        is_mass_failure = self._holds_as_mass_failure(name, look.planned)
        may_act = not (self._only_follows or is_mass_failure or look.pending_start)
        situation = self._situation(look, may_act=may_act)
        if self._follows_trials is None:
            # Whoever waits for a run has more to do after it, and whoever watches one that is over wants the trials.
            self._follows_trials = situation.is_over and not self._schedule.timing.forever
        self._schedule, step = self._schedule.next(situation, now)
        return _Decided(look, step, is_mass_failure)

    def _look(self) -> Look:
        with self._failures.needing(Act.READ):
            look = self._looker.look()
            if self._fetch_error and not self._goes_on_unfetched:
                raise self._fetch_error
        self._failures.note(Act.READ, [])
        self._failures.keep_to({decision.verdict.name for decision in look.planned.chosen})
        self.has_worked = True
        if self._has_just_fetched:
            self._has_just_fetched = False
            self._mend(look)
            self._comment(look)
        return look

    def _mend(self, look: Look) -> None:
        """Keep the pull requests true to their branches and boxes, also while there is nothing that it may retry."""
        assessment = look.assessment
        if isinstance(self._way, ViaPullRequest) and not (look.pending_start or assessment.other_cluster):
            with self._failures.trying(Act.DESCRIBE):
                self._way.mend_if_pushed_to(assessment)
                if self._way.has_unticks():
                    self._list_afresh()
                    take_out_unticked(self._workspace, self._target, self._way, render=self._upstream.render)

    def _comment(self, look: Look) -> None:
        if not (self._only_follows or look.pending_start):
            with self._failures.trying(Act.COMMENT):
                self._comments.update(look.assessment, look.planned, look.timeline)

    def _retry(self, wanted: _Wanted, on_result: Callable[[Result], None]) -> bool:
        """Retry all that is not refused. Say whether that changed anything, so that the next look is due at once."""
        was_all_refused = self._all_refused == wanted
        render = self._upstream.render
        result = None
        names = sorted(standing.name for standing in wanted.standings)
        with self._failures.needing(Act.RETRY, names), suppress(AllRefused):
            result = retry_release(
                self._workspace, self._target, self._way, Request(), render=render, refused=self._refused
            )
        self._failures.note(Act.RETRY, self._refused.failures)
        self._news.last_retry = result
        self._all_refused = wanted if result is None else None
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
        if look := self._looker.last:
            timeline = with_failures_to_act(look.timeline, failures)
            timeline = with_watching(timeline, self._watching, is_mass_failure=self._is_mass_failure(look.planned))
            failures = list(timeline.failures_to_act)
            self.status = status_of(timeline)
            if self._has_page:
                self.page = page_of(timeline, look.earlier_runs, made=datetime.now(UTC))
            if not self._only_follows:
                self._noted.write(look.assessment.commit, timeline.run, failures)
        self._news.tell(self._name, failures)

    def _situation(self, look: Look, *, may_act: bool) -> Situation:
        assessment = look.assessment
        judgement = assessment.judgement
        backoff_ends = [decision.not_before for decision in look.planned.decisions if decision.not_before]
        has_active_stray = any(stray.workload.active for stray in judgement.strays)
        wanted = _wanted_in(look)
        return Situation(
            standings=frozenset(map(_standing_of, judgement.verdicts)),
            wanted=wanted.standings,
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

    def _is_mass_failure(self, planned: Plan) -> bool:
        """Whether too many scenarios failed at once to retry them unattended."""
        limit = self._target.config.policy.mass_failure
        failed = len(planned.chosen)
        is_too_many = failed >= max(limit.at_least, 1) and failed * 100 > limit.percent * len(planned.decisions)
        return is_too_many and not self._only_follows

    def _holds_as_mass_failure(self, name: str, planned: Plan) -> bool:
        """Whether it is a mass failure. If so, it warns."""
        if not self._is_mass_failure(planned):
            return False
        log.warning(
            "holding %s: %d of its %d scenarios failed at once, so the cause is unlikely to be the jobs. "
            "`gitgen retry` goes ahead all the same, and policy.massFailure sets the threshold.",
            name,
            len(planned.chosen),
            len(planned.decisions),
        )
        return True
