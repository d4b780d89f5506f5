"""A release's runs as git alone knows them, which `why` and `report` share."""

from dataclasses import dataclass, field
from functools import cached_property

from gitgen.assess.assess import Assessment
from gitgen.assess.reporting.explain import Context
from gitgen.assess.reporting.past import read_past, records_by_run
from gitgen.core.errors import UsageError
from gitgen.core.history import PastRetry
from gitgen.core.records import ReleaseRecords, SummaryRecord
from gitgen.core.text import some
from gitgen.engines.definition import define
from gitgen.ledger.record_store import RecordStore
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import RUNS_SHOWN
from gitgen.workspace.workspace import Workspace


@dataclass(frozen=True)
class RecordedRuns:
    workspace: Workspace
    target: Target
    store: RecordStore
    name: str
    _summaries: dict[str | None, dict[str, SummaryRecord]] = field(default_factory=dict)

    @staticmethod
    def from_git(workspace: Workspace, target: Target) -> "RecordedRuns":
        releases, commit = workspace.releases, workspace.repo.head()
        name = define(releases.checkout(target.environment, commit), target.config).name
        return RecordedRuns(workspace, target, releases.records(target.config.folder, commit), name)

    @staticmethod
    def from_assessment(workspace: Workspace, assessment: Assessment) -> "RecordedRuns":
        """Those that the assessment has read."""
        return RecordedRuns(workspace, assessment.target, assessment.store, assessment.release.name)

    @cached_property
    def runs(self) -> dict[str, ReleaseRecords]:
        """Oldest first."""
        return {
            run: records for (name, run), records in sorted(records_by_run(self.store).items()) if name == self.name
        }

    @cached_property
    def _retries(self) -> list[PastRetry]:
        return read_past(self.workspace, self.target.environment, self.store, self.name)[0]

    def retries(self, run: str | None) -> list[PastRetry]:
        return [past for past in self._retries if past.run == run]

    def summaries(self, until: str | None) -> dict[str, SummaryRecord]:
        if until not in self._summaries:
            self._summaries[until] = self.store.summaries(self.name, until, RUNS_SHOWN)
        return self._summaries[until]

    def find(self, run: str) -> str | None:
        """None if it is "last", and there is no run."""
        if run == "last":
            return max(self.runs, default=None)
        if run not in self.runs:
            raise UsageError(f'git has no run "{run}" of {self.name}; it has: {some(list(self.runs)[::-1]) or "none"}')
        return run

    def context(self, run: str) -> Context:
        config, attempts = self.target.config, self.runs[run].attempts
        namespace = config.namespace or (attempts[0].record.deployed_as.target_namespace if attempts else None)
        if namespace is None:
            try:
                namespace = self.workspace.releases.from_git_alone(self.target, self.store.commit).namespace
            except UsageError:  # only links need it
                namespace = ""
        return Context(
            environment=self.target.environment, release=self.name, namespace=namespace, retries=self.retries(run)
        )
