"""Making the Timelines of a release's runs from git alone."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from msgspec import structs

from gitgen.assess.past import PastCommits
from gitgen.assess.past_quarantines import quarantine_events, quarantined_releases
from gitgen.assess.past_trials import tried_releases
from gitgen.config.schema import Environment
from gitgen.core.attempts import RunAttempts
from gitgen.core.costs import costs_of, recorded_measurements, with_costs
from gitgen.core.errors import UsageError
from gitgen.core.history import PastEvent
from gitgen.core.periods import Period
from gitgen.core.records import RetryCost, RunRecord, SummaryRecord
from gitgen.core.release_records import Attempt, RecordedEnding, ReleaseRecords
from gitgen.core.remembered import is_open
from gitgen.core.text import some
from gitgen.core.timeline import Subject, Timeline
from gitgen.core.timeline_scenarios import recorded_scenarios, with_outcomes
from gitgen.core.urls import parse_url
from gitgen.engines.definition import define
from gitgen.ledger.record_store import RecordStore
from gitgen.ledger.remotes import Remote
from gitgen.ledger.repository import Repository
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import RUNS_SHOWN, Releases
from gitgen.workspace.workspace import Workspace

LAST_RUN = "last"  # in the place of a run's id


class RecordedRuns:
    """The runs of one release that one commit has records of."""

    def __init__(self, releases: Releases, environment: Environment, store: RecordStore, subject: Subject) -> None:
        self.store = store
        self.subject = subject
        self.commits = PastCommits(releases, environment, store)
        self._timelines: dict[str, Timeline] = {}

    @cached_property
    def runs(self) -> dict[str, ReleaseRecords]:
        """Each run's records by its id, oldest first."""
        attempts: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in self._records.attempts:
            attempts[self._records.name_of(attempt.record.run)].append(attempt)
        events: dict[str, list[RunRecord]] = defaultdict(list)
        for event in self._records.events:
            events[self._records.name_of(event.run)].append(event)
        return {run: ReleaseRecords(tuple(attempts[run]), tuple(events[run])) for run in sorted({*attempts, *events})}

    def has(self, run_id: str) -> bool:
        """Whether there are records of a run that has had this id."""
        return self._records.has_run(run_id)

    def find(self, wanted: str) -> str | None:
        """The id of the run that a person has named. None if that is "last", and there is no run."""
        if wanted == LAST_RUN:
            return max(self.runs, default=None)
        if not self.has(wanted):
            newest_first = some(list(reversed(self.runs))) or "none"
            raise UsageError(f'git has no run "{wanted}" of {self.subject.release}; it has: {newest_first}')
        return self._records.name_of(wanted)

    def named(self, wanted: str) -> Timeline:
        """The Timeline of the run that a person has named. "last" is not the newest once `start` has asked for more."""
        run = self.find(wanted)
        is_superseded = wanted == LAST_RUN and run is not None and self.runs[run].has_start
        return replace(self.timeline(run), is_restarting=is_superseded)

    def timeline(self, run: str | None) -> Timeline:
        """The whole Timeline of a run."""
        if run is None:
            return Timeline(subject=self.subject, run=None)
        if run not in self._timelines:
            summary = self.summary(run)
            attempts = RunAttempts(self.runs[run], summary)
            self._timelines[run] = self._timeline(run, attempts, attempts.names, summary)
        return self._timelines[run]

    def history(self) -> list[Timeline]:
        """What `history` needs of each run, with its quarantines. A run that has only those is in no other view."""
        timelines = {run: self._timeline_of_retries(run) for run in self.runs}
        for event in reversed(quarantine_events(self.store, self.subject)):
            run = self._records.name_of(event.run)
            timeline = timelines.get(run) or Timeline(subject=self.subject, run=run)
            events = [structs.replace(event, run=run), *timeline.events]
            timelines[run] = replace(timeline, events=sorted(events, key=_time_of))
        return [timelines[run] for run in sorted(timelines)]

    def _timeline_of_retries(self, run: str) -> Timeline:
        """A run's Timeline with the retries' costs and only their scenarios, which is quicker for a large suite."""
        records = self.runs[run]
        attempts = RunAttempts(records, summary=None)
        names: set[str] = set()
        has_open_attempt = False
        for retry in records.attempts:
            names |= retry.scenarios
            for name in retry.scenarios:
                has_open_attempt |= is_open(attempts.remembered.get((name, retry.record.attempt)))
        if has_open_attempt and records.has_finish:
            attempts = RunAttempts(records, self.summary(run))
        timeline = self._timeline(run, attempts, sorted(names), summary=None)
        return replace(timeline, retries=with_costs(timeline.retries, records, self._costs(run)))

    def _costs(self, run: str) -> Sequence[RetryCost]:
        """What a run's retries cost. `finish` records that, since a summary is slow to read, but once did not."""
        records = self.runs[run]
        if records.last_finish and records.last_finish.costs:
            return records.last_finish.costs
        summary = self.summary(run) if records.has_finish and records.attempts else None
        return costs_of(records, summary.attempts if summary else recorded_measurements(records))

    def before(self, run: str | None) -> list[Timeline]:
        """The Timelines of the last few runs before this one, oldest first."""
        earlier = [other for other in self.runs if run is None or other < run]
        return [self.timeline(other) for other in earlier[-(RUNS_SHOWN - 1) :]]

    def summary(self, run: str) -> SummaryRecord | None:
        """The summary that `finish` wrote of a run, if it did."""
        finish = self.runs.get(run, ReleaseRecords()).last_finish
        return self.store.summary_of_run(self.subject.release, run, finish)

    @cached_property
    def _records(self) -> ReleaseRecords:
        release = self.subject.release
        attempts = [self.commits.attempt(stored) for stored in self.store.retries if stored.record.release == release]
        events = [event for event in self.store.events.values() if event.release == release]
        return ReleaseRecords(tuple(attempts), tuple(events))

    @cached_property
    def _endings(self) -> list[RecordedEnding]:
        return self._records.endings()

    def _timeline(
        self, run: str, attempts: RunAttempts, names: Collection[str], summary: SummaryRecord | None
    ) -> Timeline:
        records = self.runs[run]
        scenarios = recorded_scenarios(records, attempts, names)
        return Timeline(
            subject=self.subject,
            run=run,
            scenarios=scenarios,
            retries=with_outcomes(self.commits.retries(records, run), scenarios),
            events=self.commits.events(records, run),
            last_attempt=records.last_attempt,
            is_finished=records.has_finish,
            recorded_endings=self._endings,
            operators=summary.operators if summary else (),
        )


def recorded_runs(workspace: Workspace, target: Target) -> RecordedRuns:
    """The runs of a configured release at the current commit. No cluster is asked."""
    releases = workspace.releases
    commit = workspace.repo.head()
    name = define(releases.checkout(target.environment, commit), target.config).name
    store = releases.records(target.config.folder, commit)
    subject = subject_of(workspace.repo, target, name, _namespace(releases, target, store, name))
    return RecordedRuns(releases, target.environment, store, subject)


def every_recorded_release(workspace: Workspace, period: Period | None = None) -> list[RecordedRuns]:
    """The runs of each release that has records, even if gitgen.yaml no longer lists it, or those of a period."""
    repo = workspace.repo
    commit = repo.head()
    found = []
    for environment in workspace.environments.chosen:
        for folder in dict.fromkeys(config.folder for config in environment.config.releases):
            store = RecordStore(repo, commit, repo.tree(commit), folder, period=period)
            for name in _release_names(store):
                subject = Subject(release=name, environment=environment.name, namespace="")
                found.append(RecordedRuns(workspace.releases, environment, store, subject))
    return found


def subject_of(repo: Repository, target: Target, name: str, namespace: str) -> Subject:
    """What a Timeline says of the release that it is about."""
    environment = target.environment
    remote = parse_url(Remote.of(repo).url) if repo.remote_urls else None
    return Subject(
        release=name,
        environment=environment.name,
        namespace=namespace,
        links=environment.config.links or {},
        operator_names=[operator.name for operator in environment.config.operators],
        scenario_label=target.config.scenarios.naming_label,
        commit_url=f"{remote.origin}/{remote.path}/commit/" if remote else None,
        publishes_job_text=target.config.policy.log_lines > 0,
        figures=target.config.policy.figures or {},
    )


def _release_names(store: RecordStore) -> Sequence[str]:
    of_retries = {stored.record.release for stored in store.retries}
    of_events = {event.release for event in store.events.values()}
    return sorted(of_retries | of_events | quarantined_releases(store) | tried_releases(store))


def _time_of(event: PastEvent) -> float:
    return datetime.fromisoformat(event.date).timestamp() if event.date else 0


def _namespace(releases: Releases, target: Target, store: RecordStore, name: str) -> str:
    """Where the release's workloads ran, or "" if git cannot tell. Only links need it."""
    if target.config.namespace:
        return target.config.namespace
    for stored in reversed(store.retries):
        if stored.record.release == name:
            return stored.record.deployed_as.target_namespace
    try:
        return releases.from_git_alone(target, store.commit).namespace
    except UsageError:
        return ""
