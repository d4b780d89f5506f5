"""Gathering what a report shows of one release, from an assessment or from git alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gitgen.assess.assess import Assessment
from gitgen.assess.plan import Plan
from gitgen.assess.reporting import attempt_metrics, explain
from gitgen.assess.reporting.recorded_runs import RecordedRuns
from gitgen.core.explanations import Explained
from gitgen.core.model import UNDER_WAY
from gitgen.core.records import AttemptMetrics, FinishRecord
from gitgen.core.text import plural
from gitgen.core.urls import parse_url
from gitgen.ledger.remotes import Remote, remote_urls
from gitgen.views.metrics import Measured, measure
from gitgen.views.page import Page
from gitgen.workspace.releases import RUNS_SHOWN


def from_cluster(
    recorded: RecordedRuns, assessment: Assessment, planned: Plan, read_endings: explain.ReadEndings
) -> Page:
    run, verdicts = assessment.run, assessment.judgement.verdicts
    summary = recorded.summaries(run).get(run or "")
    names = {verdict.name for verdict in verdicts}
    explained = explain.from_cluster(assessment, planned, recorded.retries(run), names, read_endings)
    given = replace(
        _measured(recorded, run, attempt_metrics.from_cluster(assessment, summary), explained),
        operators=attempt_metrics.operators_of(assessment, summary),
        now=assessment.seen.now,
    )
    page = _page(recorded, given, explained, list(_notes(assessment)))
    return replace(page, to_retry={decision.verdict.name for decision in planned.chosen})


def _notes(assessment: Assessment) -> Iterator[str]:
    judgement = assessment.judgement
    if assessment.other_cluster:
        yield f"Check the context: {assessment.other_cluster}."
    if judgement.restarting:
        yield "The next run is committed, and not yet applied. The attempts and figures are those of the run before it."
    elif going := sum(verdict.outcome.state in UNDER_WAY for verdict in judgement.verdicts):
        yield f"This run is still under way, with {plural(going, 'scenario')} to go, so its figures will change."
    elif assessment.run is None:
        yield "The cluster shows nothing of this release."


def from_git(recorded: RecordedRuns, run: str | None) -> Page:
    if run is None:
        nothing = Measured(name=recorded.name, environment=recorded.target.environment.name, run=None, runs={})
        return _page(recorded, nothing, Explained((), ()), ["Git holds no run of this release."])
    records, summary = recorded.runs[run], recorded.summaries(run).get(run)
    explained = explain.from_records(recorded.context(run), run, recorded.runs, records.verdicts())
    given = _measured(recorded, run, attempt_metrics.from_records(records, summary), explained)
    finished = any(isinstance(event, FinishRecord) for event in records.events)
    unknown = any(each.state is None for each in explained.scenarios)
    notes = ["This is from git alone, and no record says how some scenarios ended."] * unknown
    notes += ["This run was never finished, so git holds few of its times."] * (not finished)
    return _page(recorded, replace(given, operators=summary.operators if summary else ()), explained, notes)


def _measured(
    recorded: RecordedRuns, run: str | None, attempts: Sequence[AttemptMetrics], explained: Explained
) -> Measured:
    summaries, environment = recorded.summaries(run), recorded.target.environment
    earlier = [key for key in recorded.runs if run is None or key < run][1 - RUNS_SHOWN :]
    runs = {key: attempt_metrics.from_records(recorded.runs[key], summaries.get(key)) for key in earlier}
    return Measured(
        name=recorded.name,
        environment=environment.name,
        run=run,
        runs={**runs, run or "": attempts},
        retries=[past for key in (*earlier, run) for past in recorded.retries(key)],
        verdicts={each.name: (each.state, each.cause) for each in explained.scenarios},
        failures=explained.groups,
        operator_names=[operator.name for operator in environment.config.operators],
    )


def _page(recorded: RecordedRuns, given: Measured, explained: Explained, notes: Sequence[str]) -> Page:
    repo = recorded.workspace.repo
    remote = parse_url(Remote.of(repo).url) if remote_urls(repo) else None
    return Page(
        report=measure(given),
        attempts=given.runs.get(given.run or "", ()),
        explanations={each.name: each for each in explained.scenarios},
        notes=notes,
        made=datetime.now(UTC),
        seen=given.now,
        commit_url=f"{remote.origin}/{remote.path}/commit/" if remote else None,
    )
