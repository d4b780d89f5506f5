"""One release under `gitgen watch`: a look, perhaps a retry, and what to tell people."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from gitgen.assess.assess import Assessment, assess
from gitgen.assess.endings import to_publish
from gitgen.assess.plan import Declined, Plan, plan
from gitgen.assess.reporting import pages
from gitgen.assess.reporting.describe import ReleaseStatus, describe
from gitgen.assess.reporting.recorded_runs import RecordedRuns
from gitgen.commands.retry import retry_release
from gitgen.core.durations import parse_duration
from gitgen.core.notices import Notice
from gitgen.core.policy import Request
from gitgen.core.schedule import Schedule, Situation, Timing
from gitgen.publish import notifier
from gitgen.publish.notifier import Notifier
from gitgen.publish.publisher import Publisher
from gitgen.publish.result import Result, Via
from gitgen.system.process import notify_urls
from gitgen.views.page import Page

log = logging.getLogger(__name__)


class WatchedRelease:
    def __init__(
        self, publisher: Publisher, timing: Timing, on_result: Callable[[Result], None], *, reports: bool
    ) -> None:
        self.publisher, self.on_result, self._reports = publisher, on_result, reports
        self.page: Page | None = None
        self._recorded: RecordedRuns | None = None
        self.schedule = Schedule(timing=timing, began=time.monotonic())
        self.assessment: Assessment | None = None
        self.status: ReleaseStatus | None = None
        self._commit = ""
        self._declined: Declined | None = None
        self._last: Result | None = None
        memory, config = publisher.workspace.repo.common_dir / "gitgen-notified", publisher.target.environment.config
        self.notifier = Notifier(memory, config.notify.events, timing) if notify_urls() else None

    def step(self) -> float | None:
        """Look, and retry if it is time. The seconds until it has more to do, or None if it has nothing left."""
        publisher, now = self.publisher, time.monotonic()
        if fetches := self.schedule.fetch_is_due(now):
            self._commit, self.schedule = publisher.newest(), self.schedule.fetched_at(now)
        assessment = self.assessment = assess(
            publisher.workspace, publisher.target, self._commit, everything=self._reports
        )
        if fetches or self._declined is None:
            self._declined = publisher.declined(assessment)
        planned = plan(publisher.workspace, assessment, declined=self._declined)
        self.status = describe(assessment, planned)
        if self._reports:
            self._report(assessment, planned)
        too_many = publisher.via is not Via.COMMIT and self._too_many(assessment, planned)
        self.schedule, step = self.schedule.next(self._situation(assessment, planned, too_many=too_many), now)
        wait = self._act(step.wait) if step.act else step.wait
        if self.notifier:
            subject = f"{assessment.release.name} in {publisher.target.environment.name}"
            news = self._news(assessment, planned, too_many=too_many, has_ended=wait is None)
            self.notifier.update(subject, list(news), time.monotonic())
        return wait

    def _report(self, assessment: Assessment, planned: Plan) -> None:
        if self._recorded is None or self._recorded.store is not assessment.store:
            self._recorded = RecordedRuns.from_assessment(self.publisher.workspace, assessment)
        waiting = [self._last.pull_request] if self._last and self._last.pull_request and planned.chosen else []
        # The page has no login, so it gets no more than git does.
        page = pages.from_cluster(self._recorded, assessment, planned, partial(to_publish, self.publisher.workspace))
        self.page = replace(page, open_pull_requests=waiting)

    def _act(self, wait: float | None) -> float | None:
        old: Any = self.publisher  # FORWARD
        result = self._last = retry_release(old.workspace, old.target, old, Request(), render=old.render)
        self.schedule = self.schedule.acted_at(time.monotonic())
        if result.held_up:
            log.warning("%s holds up the retries of %s, since %s", result.pull_request, result.release, result.held_up)
        if result.action in ("nothing", "unchanged"):
            return wait
        self.on_result(result)
        return 0

    def _news(self, assessment: Assessment, planned: Plan, *, too_many: bool, has_ended: bool) -> Iterator[Notice]:
        forge, last = self.publisher.target.environment.config.forge, self._last
        yield from notifier.needing_a_person(self.publisher.workspace, assessment, planned, too_many=too_many)
        if last and last.name and planned.chosen and (last.pull_request or last.action == "pushed"):
            yield notifier.of_result(last, auto_merges=bool(forge and forge.auto_merge))
        if has_ended and assessment.run and not too_many:
            yield notifier.of_the_end(assessment)

    def _situation(self, assessment: Assessment, planned: Plan, *, too_many: bool) -> Situation:
        judgement, via = assessment.judgement, self.publisher.via
        return Situation(
            wanted=frozenset((decision.verdict.name, decision.verdict.attempt) for decision in planned.chosen),
            may_act=via is not Via.COMMIT and not too_many,
            has_pull_requests=via is Via.PULL_REQUEST,
            backoffs=tuple(
                (d.not_before - assessment.seen.now).total_seconds() for d in planned.decisions if d.not_before
            ),
            under_way=any(verdict.under_way for verdict in judgement.verdicts),
            not_deployed=not (judgement.workloads or assessment.sync.applied or judgement.finished),
            behind_cluster=bool(assessment.unknown_retry),
            stuck_after=parse_duration(assessment.release.config.policy.stuck_after).total_seconds(),
        )

    def _too_many(self, assessment: Assessment, planned: Plan) -> bool:
        limit, count, total = assessment.release.config.policy.mass_failure, len(planned.chosen), len(planned.decisions)
        if count < max(limit.at_least, 1) or count * 100 <= limit.percent * total:
            return False
        log.warning(
            "holding %s: %d of its %d scenarios failed at once, so the cause is unlikely to be the jobs. "
            "`gitgen retry` goes ahead all the same, and policy.massFailure sets the threshold.",
            *(assessment.release.name, count, total),
        )
        return True
