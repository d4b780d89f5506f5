"""`gitgen retry`: the whole way from a cluster to a commit."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from gitgen.assess.assess import Depth, assess
from gitgen.assess.assessment import Assessment
from gitgen.assess.named_scenarios import scenarios_for
from gitgen.assess.noted_failures import NotedFailures
from gitgen.assess.plan import Plan, plan
from gitgen.assess.recorded_runs import subject_of
from gitgen.checks.imitation import Imitation, compare_base
from gitgen.core.errors import GitgenError, Refused, UsageError
from gitgen.core.next_steps import too_late
from gitgen.core.patterns import is_signature, pick
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.verdicts import may_be_retried
from gitgen.publish.merged_pulls import with_merged_pull_requests
from gitgen.publish.protocol import Publisher
from gitgen.publish.registry import publisher_for
from gitgen.publish.result import Action, Result, Via, bare_result
from gitgen.publish.result_comments import ResultComments
from gitgen.publish.upstream import Upstream
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.commit import change_of
from gitgen.retry.draft import Draft
from gitgen.retry.parts import add_in_parts
from gitgen.retry.refused_scenarios import RefusedScenarios
from gitgen.retry.request import named_scenarios, parse_request, with_matches
from gitgen.retry.steps import steps_for
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def retry(
    scope: Scope,
    *,
    via: Via = Via.COMMIT,
    dry_run: bool = False,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    force: bool = False,
    settings: Iterable[str] = (),
    settings_for: Iterable[str] = (),
    chart: str | None = None,
    render: bool = True,
    on_result: Callable[[Result], object] = lambda _: None,
) -> list[Result]:
    """Commit the next retry of each release.

    One release's error is raised after the others have had their turn. `on_result` hears of those all the same.
    """
    request = parse_request(
        scope.release, only=only, skip=skip, force=force, settings=settings, settings_for=settings_for, chart=chart
    )
    workspace = Workspace(scope)
    words = named_scenarios(request)
    signatures = frozenset(filter(is_signature, words))
    targets = [workspace.one_target()] if force else workspace.targets()
    if signatures and len(targets) > 1:
        # It is looked for on the commit that is planned on, by when other releases would have had their retries.
        raise UsageError(f"{min(signatures)} works on one release; name it, and give --env if several have it")
    _check_scenarios_exist(workspace, targets, words - signatures)

    results = []
    errors = []
    for target in targets:
        try:
            publisher = publisher_for(workspace, target, via, dry_run=dry_run, render=render)
            comments = None if dry_run or via is Via.COMMIT else ResultComments(Upstream(workspace, target))
            result = retry_release(workspace, target, publisher, request, render=render, comments=comments)
            if result.commit and not dry_run:
                # A person has got past what held `watch` up.
                NotedFailures(workspace.repo, target).forget()
            results.append(result)
            on_result(result)
        except GitgenError as error:
            errors.append(error)
    for later in errors[1:]:
        log.error("%s", later)
    if errors:
        raise errors[0]
    return results


def _check_scenarios_exist(workspace: Workspace, targets: Sequence[Target], words: frozenset[str]) -> None:
    """Reject a name or a glob that none of the releases has, before any of them gets a retry."""
    if not words:
        return
    scenarios: dict[str, None] = {}
    for target in targets:
        release = workspace.releases.get(target, workspace.repo.head())
        if not release.spec.naming_label and not words <= release.entries.keys():
            # The engine may have built it from a chart that gives other names.
            release = assess(workspace, target, workspace.repo.head()).release
        scenarios |= dict.fromkeys(release.entries)
    pick(words, scenarios, workspace.scope.release or "this environment")


def _with_scenarios(workspace: Workspace, assessment: Assessment, request: Request) -> Request:
    """The request, with the scenarios that its patterns stand for in the assessed release."""
    words = named_scenarios(request)
    scenarios = scenarios_for(workspace, assessment, words)
    pick(list(filter(is_signature, words)), scenarios, assessment.release.name)
    return with_matches(request, scenarios)


def retry_release(
    workspace: Workspace,
    target: Target,
    publisher: Publisher,
    request: Request,
    *,
    render: bool,
    refused: RefusedScenarios | None = None,
    comments: ResultComments | None = None,
) -> Result:
    """Assess one release, plan its next retry, and publish that. With `refused`, a refusal stops only its scenarios."""

    def steps() -> Result:
        assessment, imitation = _with_reviews_followed(workspace, target, publisher, render=render)
        whole_request = publisher.with_open_retry(assessment, _with_scenarios(workspace, assessment, request))
        reviews = publisher.reviews(assessment.judgement)
        _warn_of_late_unticks(assessment, reviews)
        planned = plan(workspace, assessment, whole_request, reviews, render=render)
        if planned.chosen:
            assessment = with_merged_pull_requests(workspace, assessment)
        make = partial(_change, workspace, assessment, request=whole_request, imitation=imitation, render=render)
        try:
            change = refused.change_without_them(assessment, planned, make) if refused else make(planned)
        except Refused:
            if comments:
                comments.after_a_retry(assessment, planned, None)
            raise
        result = publisher.publish(assessment, change, whole_request)
        if comments:
            comments.after_a_retry(assessment, planned, result)
        return result

    return publisher.run(steps)


def take_out_unticked(workspace: Workspace, target: Target, publisher: Publisher, *, render: bool) -> None:
    """Take what a reviewer has unticked out of the open pull request, and add no new failure to it."""

    def steps() -> Result:
        assessment, _ = _with_reviews_followed(workspace, target, publisher, render=render)
        return bare_result(assessment, Action.NOTHING)

    publisher.run(steps)


def _with_reviews_followed(
    workspace: Workspace, target: Target, publisher: Publisher, *, render: bool
) -> tuple[Assessment, Imitation]:
    """Assess the release, and bring its open pull requests up to date with their branches and their boxes."""
    commit = publisher.catch_up(retrying=True)
    assessment = assess(workspace, target, commit, Depth.RETRY)
    assessment.check_in_step()
    publisher.mend(assessment)
    failed = [verdict.name for verdict in may_be_retried(assessment.judgement.verdicts)]
    imitation = compare_base(assessment, failed if render else ())
    assessment = replace(assessment, release=imitation.release)

    def replan(request: Request) -> Change | NothingToDo:
        planned = plan(workspace, assessment, request, publisher.reviews(assessment.judgement), render=render)
        with_merges = with_merged_pull_requests(workspace, assessment)
        return _change(workspace, with_merges, planned, request, imitation, render=render)

    publisher.take_out_unticked(assessment, replan)
    return assessment, imitation


def _warn_of_late_unticks(assessment: Assessment, reviews: Reviews) -> None:
    for verdict in assessment.judgement.verdicts:
        if verdict.under_way and verdict.name in reviews.unticked_too_late:
            log.warning("%s: %s", verdict.name, too_late(reviews.unticked_too_late[verdict.name]))


def _change(
    workspace: Workspace, assessment: Assessment, planned: Plan, request: Request, imitation: Imitation, *, render: bool
) -> Change | NothingToDo:
    """Build, check and record what was planned."""
    release = assessment.release
    if not planned.chosen:
        return NothingToDo(planned.nothing_summary(release.name), planned.nothing_details())
    with steps_for(workspace.releases, assessment, planned, request, imitation, render=render) as steps:

        def add_retry(draft: Draft, part: Plan) -> Draft:
            checked, record = steps.make(draft, part, request)
            return draft.adding(record, checked.retry.files)

        draft = add_in_parts(steps.empty_draft, planned, add_retry)
    subject = subject_of(workspace.repo, assessment.target, release.name, release.namespace)
    return change_of(draft, planned, request, subject, workspace.repo.root)
