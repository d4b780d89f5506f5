"""Telling each merged pull request how its retry or its trial ended."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from gitgen.assess.assessment import Assessment
from gitgen.assess.copies import LiveCopy
from gitgen.assess.endings import JobText
from gitgen.assess.plan import Plan, plan
from gitgen.assess.timelines import Timelines
from gitgen.assess.trials import ended_trials, live_trials
from gitgen.core.boxes import unticked_in
from gitgen.core.errors import GitgenError
from gitgen.core.failure_keys import recorded_key
from gitgen.core.naming import short_hash
from gitgen.core.request import Request
from gitgen.core.retry_results import RetryResult, ended_retries, sight_of
from gitgen.core.reviews import OpenRetry, Reviews
from gitgen.core.runs import start_of
from gitgen.core.timeline import Timeline
from gitgen.core.trials import Trial
from gitgen.forges.model import PullRequest
from gitgen.ledger.trial_store import read_results, result_files
from gitgen.publish.kept_comments import Statement, keep_comment
from gitgen.publish.result import Result
from gitgen.publish.reviews import may_have_a_forge
from gitgen.publish.upstream import Upstream
from gitgen.views import retry_results, trials

log = logging.getLogger(__name__)
_REMOVED = "removed"  # the mark of a trial whose result can no longer change


@dataclass(frozen=True)
class _News:
    """A result that this clone has not told yet."""

    run: str  # in which its change was made
    name: str  # of that change
    mark: str
    statement: Callable[[Mapping[str, PullRequest]], Statement]  # given the merged pull requests, by name
    links_to: frozenset[str] = frozenset()  # the names of later changes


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

    def after_a_trial(self, assessment: Assessment) -> None:
        """Update those of the earlier trials. An error is only a warning."""
        with _only_a_warning():
            self._tell(self._of_trials(assessment))

    def after_a_finish(self, assessment: Assessment) -> None:
        """Update them for the last time. An error is only a warning."""
        with _only_a_warning():
            if _may_have_any(assessment):
                self.update(assessment, plan(self._upstream.workspace, assessment, Request(), Reviews()))
            self._tell(self._of_removed_trials(assessment))

    def update(self, assessment: Assessment, planned: Plan, timeline: Timeline | None = None) -> None:
        """Bring the comments up to date. A caller that has the run's Timeline saves the making of another."""
        self._tell([*self._of_retries(assessment, planned, timeline), *self._of_trials(assessment)])

    def _of_retries(self, assessment: Assessment, planned: Plan, timeline: Timeline | None) -> Iterator[_News]:
        if not (assessment.judgement.run.records.attempts and _may_have_any(assessment)):
            return
        run = assessment.judgement.run.id
        ended = ended_retries(timeline or self._timelines.live(assessment, planned))
        due = {result.name for result in ended if self._is_untold(run, result.name, _mark(result))}
        if not due or self._upstream.pull_requests is None:
            return
        # Logs are read only now. They give the signatures, which tell whether an error is the same.
        names = {scenario.name for result in ended if result.name in due for scenario in result.scenarios}
        with_logs = self._timelines.live(assessment, planned, JobText.PUBLISHED, only=names)
        for result in ended_retries(with_logs):
            if result.name in due:
                next_retries = frozenset(filter(None, (scenario.next_retry for scenario in result.scenarios)))
                keys = _failure_keys(assessment, result)
                yield _News(run, result.name, _mark(result), partial(_on_a_retry, result, keys), next_retries)

    def _of_trials(self, assessment: Assessment) -> Iterator[_News]:
        if not _may_have_any(assessment):
            return
        for copies in ended_trials(assessment.copies):
            first = copies[0].record
            mark = _mark_of_copies(copies)
            if self._is_untold(first.run, first.trial.name, mark) and self._upstream.pull_requests:
                (trial,) = live_trials(copies, assessment.cluster.endings, JobText.PUBLISHED)
                yield _News(first.run, trial.name, mark, partial(_on_a_trial, trial))

    def _of_removed_trials(self, assessment: Assessment) -> Iterator[_News]:
        """Those that this run's `finish` removed, and that it may have failed to tell."""
        store = assessment.store
        files = [file for file in result_files(store, assessment.release.name) if assessment.is_this_run(file.run)]
        if not (files and may_have_a_forge(assessment.target)):
            return
        first_runs = {copy.record.name: copy.record.run for copy in store.copies}
        for result in read_results(store, files):
            trial = result.trial
            run = first_runs.get(trial.name, result.run)
            if self._key(run, trial.name) not in self._told:
                yield _News(run, trial.name, _REMOVED, partial(_on_a_trial, trial))

    def _tell(self, all_news: Iterable[_News]) -> None:
        """Comment on each. The first error is raised last, so that one locked pull request holds up no other."""
        due = list(all_news)
        pull_requests = self._upstream.pull_requests if due else None
        if pull_requests is None:
            return
        names = {news.name for news in due}.union(*(news.links_to for news in due))
        merged = pull_requests.merged(names, start_of(min(news.run for news in due)))
        errors = []
        for news in due:
            try:
                # What was pushed has no pull request.
                if news.name in merged:
                    keep_comment(pull_requests.forge, merged[news.name], news.statement(merged))
                self._remember(self._key(news.run, news.name), news.mark)
            except GitgenError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _is_untold(self, run: str, name: str, mark: str) -> bool:
        return self._told.get(self._key(run, name)) != mark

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

    def _key(self, run: str, name: str) -> str:
        return short_hash(f"{self._upstream.target.environment.name} {run} {name}", 16)


def _may_have_any(assessment: Assessment) -> bool:
    if assessment.other_cluster or assessment.unknown_retry:
        return False
    return bool(assessment.judgement.run.records.attempts or assessment.copies) and may_have_a_forge(assessment.target)


@contextmanager
def _only_a_warning() -> Iterator[None]:
    try:
        yield
    except GitgenError as error:
        log.warning("a merged pull request could not be told how its retry or trial ended: %s", error)


def _mark(result: RetryResult) -> str:
    """What stands for a result. It holds nothing that needs a log."""
    facts = []
    for scenario in result.scenarios:
        ending = scenario.ending
        how = (ending.state, ending.cause, ending.workload) if ending else None
        facts.append((scenario.name, how, scenario.next_retry, scenario.next_pull_request))
    return short_hash(repr(facts), 16)


def _mark_of_copies(copies: Sequence[LiveCopy]) -> str:
    outcomes = [verdict.outcome for copy in copies for verdict in copy.verdicts]
    return short_hash(repr([(outcome.state, outcome.cause) for outcome in outcomes]), 16)


def _on_a_trial(trial: Trial, _merged: Mapping[str, PullRequest]) -> Statement:
    endings = [ending for variant in trial.variants for ending in variant.endings]
    return Statement(text=trials.comment_on(trial), sights=[sight_of(ending) for ending in endings])


def _failure_keys(assessment: Assessment, result: RetryResult) -> dict[str, str]:
    """By scenario, the key that its box has in the retry's pull request."""
    records = [attempt.record for attempt in assessment.judgement.run.records.attempts]
    parts = [record for record in records if record.name in result.names]
    return {retried.name: recorded_key(retried, part.run) for part in parts for retried in part.scenarios}


def _on_a_retry(result: RetryResult, keys: Mapping[str, str], merged: Mapping[str, PullRequest]) -> Statement:
    unticked = unticked_in(merged[result.name].body)
    too_late = [scenario.name for scenario in result.scenarios if keys.get(scenario.name) in unticked]
    urls = []
    for scenario in result.scenarios:
        if scenario.next_retry and scenario.next_retry in merged:
            urls.append(merged[scenario.next_retry].url)
        elif scenario.next_pull_request:
            urls.append(scenario.next_pull_request)
    return Statement(
        text=retry_results.comment_on(result, too_late),
        sights=[sight_of(scenario.ending) for scenario in result.scenarios],
        footer=retry_results.next_pull_requests(sorted(set(urls))),
    )
