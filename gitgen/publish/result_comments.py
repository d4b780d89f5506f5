"""Telling each merged pull request how its retry ended."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.plan import Plan, plan
from gitgen.assess.timelines import Timelines
from gitgen.core.errors import GitgenError
from gitgen.core.naming import short_hash
from gitgen.core.request import Request
from gitgen.core.retry_results import RetryResult, ended_retries, sight_of
from gitgen.core.reviews import OpenRetry, Reviews
from gitgen.core.runs import start_of
from gitgen.core.timeline import Timeline
from gitgen.forges.model import PullRequest
from gitgen.publish.kept_comments import Statement, keep_comment
from gitgen.publish.pull_requests import PullRequests
from gitgen.publish.result import Result
from gitgen.publish.reviews import may_have_a_forge
from gitgen.publish.upstream import Upstream
from gitgen.views import retry_results

log = logging.getLogger(__name__)


class ResultComments:
    """The comments of one release. A file in the clone notes what each was written for, which spares the forge."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._timelines = Timelines(upstream.workspace, upstream.target)
        self._memory = upstream.repo.common_dir / "gitgen-commented"

    def after_a_retry(self, assessment: Assessment, planned: Plan, result: Result | None) -> None:
        """Update them, with a link to the pull request that the call has left open. An error is only a warning."""
        if result:
            left_open = (OpenRetry(result.pull_request, result.scenarios),) if result.pull_request else ()
            planned = replace(planned, reviews=replace(planned.reviews, open=left_open))
        with _only_a_warning():
            self.update(assessment, planned)

    def after_a_finish(self, assessment: Assessment) -> None:
        """Update them for the last time. An error is only a warning."""
        with _only_a_warning():
            if self._may_have_any(assessment):
                self.update(assessment, plan(self._upstream.workspace, assessment, Request(), Reviews()))

    def update(self, assessment: Assessment, planned: Plan, timeline: Timeline | None = None) -> None:
        """Bring the comments up to date. A caller that has the run's Timeline saves the making of another."""
        if not self._may_have_any(assessment):
            return
        run = assessment.judgement.run.id
        ended = ended_retries(timeline or self._timelines.live(assessment, planned))
        due = {result.name for result in ended if self._told.get(self._key(run, result)) != _mark(result)}
        if not due or self._upstream.pull_requests is None:
            return
        # Logs are read only now. They give the signatures, which tell whether an error is the same.
        names = {scenario.name for result in ended if result.name in due for scenario in result.scenarios}
        with_logs = self._timelines.live(assessment, planned, JobText.PUBLISHED, only=names)
        self._tell(self._upstream.pull_requests, run, [one for one in ended_retries(with_logs) if one.name in due])

    def _may_have_any(self, assessment: Assessment) -> bool:
        if assessment.other_cluster or assessment.unknown_retry:
            return False
        return bool(assessment.judgement.run.records.attempts) and may_have_a_forge(assessment.target)

    def _tell(self, pull_requests: PullRequests, run: str, results: Sequence[RetryResult]) -> None:
        """Comment on each. The first error is raised last, so that one locked pull request holds up no other."""
        next_retries = {scenario.next_retry for result in results for scenario in result.scenarios}
        names = {result.name for result in results}.union(filter(None, next_retries))
        merged = pull_requests.merged(names, start_of(run))
        errors = []
        for result in results:
            try:
                # A retry that was pushed has no pull request.
                if result.name in merged:
                    keep_comment(pull_requests.forge, merged[result.name], _statement(result, merged))
                self._remember(self._key(run, result), _mark(result))
            except GitgenError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    @cached_property
    def _told(self) -> dict[str, str]:
        """By key, the mark of what was last told."""
        told = {}
        with suppress(OSError):
            for line in self._memory.read_text("ascii", "replace").splitlines():
                key, _, mark = line.partition(" ")
                told[key] = mark
        return told

    def _remember(self, key: str, mark: str) -> None:
        self._told[key] = mark
        with suppress(OSError), self._memory.open("a", encoding="ascii") as file:
            file.write(f"{key} {mark}\n")

    def _key(self, run: str, result: RetryResult) -> str:
        return short_hash(f"{self._upstream.target.environment.name} {run} {result.name}", 16)


@contextmanager
def _only_a_warning() -> Iterator[None]:
    try:
        yield
    except GitgenError as error:
        log.warning("a merged pull request could not be told how its retry ended: %s", error)


def _mark(result: RetryResult) -> str:
    """What stands for a result. It holds nothing that needs a log."""
    facts = []
    for scenario in result.scenarios:
        ending = scenario.ending
        how = (ending.state, ending.cause, ending.workload) if ending else None
        facts.append((scenario.name, how, scenario.next_retry, scenario.next_pull_request))
    return short_hash(repr(facts), 16)


def _statement(result: RetryResult, merged: Mapping[str, PullRequest]) -> Statement:
    urls = []
    for scenario in result.scenarios:
        if scenario.next_retry and scenario.next_retry in merged:
            urls.append(merged[scenario.next_retry].url)
        elif scenario.next_pull_request:
            urls.append(scenario.next_pull_request)
    return Statement(
        text=retry_results.comment_on(result),
        sights=[sight_of(scenario.ending) for scenario in result.scenarios],
        footer=retry_results.next_pull_requests(sorted(set(urls))),
    )
