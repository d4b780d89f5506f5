"""The commit that a retry is being put together in."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from gitgen.core.copy_records import record_name
from gitgen.core.records import RetryRecord
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.sides import Copy, Side
from gitgen.ledger import record_files
from gitgen.ledger.trial_store import copy_files
from gitgen.manifests import kustomize
from gitgen.picking.release import Release
from gitgen.system.tree import Files
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import Others, Releases


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A release as a commit holds it, and the retries that have been added on top and are not committed yet.

    A draft ends up with one retry, unless that was too large and was split into parts. Or it ends up with
    the copies of one trial.
    """

    releases: Releases
    target: Target
    commit: str
    committed: Release
    committed_records: ReleaseRecords
    render: bool  # False with --no-render
    trial: int | None = None  # its number, if the draft is of a trial's copies
    records: tuple[RetryRecord, ...] = ()  # of the retries that were added
    files: Files = field(default_factory=dict)

    def adding(self, record: RetryRecord, files: Files) -> "Draft":
        """This draft with one more retry: its files, and its record beside them."""
        about = f"Why {record.name} exists. gitgen reads this file, so keep it."
        encoded = record_files.encode(record, about, *self.release.layout(record.name).comments)
        return replace(
            self,
            records=(*self.records, record),
            files={**self.files, **files, self.record_file(record.name): encoded},
        )

    def record_file(self, name: str) -> str:
        """Where the record of the next retry or copy goes, given its name."""
        return f"{self.release.layout(name).folder}/{record_name(self.next_attempt)}"

    @property
    def next_attempt(self) -> Side:
        if self.trial:
            return Copy(self.trial, len(self.records) + 1)
        return self.committed_records.last_attempt + len(self.records) + 1

    @property
    def may_run_kustomize(self) -> bool:
        """Whether to build the overlay for real. A render insists on that, and --no-render does it if it can."""
        return self.render or bool(kustomize.tool())

    @cached_property
    def release(self) -> Release:
        """The release that the next retry is added to."""
        if not self.files:
            return self.committed
        return self.committed.after(self.files, run_kustomize=self.render)

    @cached_property
    def with_earlier_retries(self) -> Release:
        """The release with its retries. Those show only in a real build, which is slow, so it needs a reason."""
        if self.files:
            return self.release
        has_retries = any(attempt.deployed for attempt in self.committed_records.attempts)
        has_trials = bool(copy_files(self.committed.built.tree, self.target.config.folder))
        return self._committed_again(run_kustomize=(has_retries or has_trials) and self.may_run_kustomize)

    def built_by_kustomize(self) -> Release:
        """The release from a real build, even where reading the overlay's files would do."""
        if self.files:
            return self.committed.after(self.files, run_kustomize=True)
        return self._committed_again(run_kustomize=True)

    def _committed_again(self, *, run_kustomize: bool) -> Release:
        release = self.releases.get(self.target, self.commit, run_kustomize=run_kustomize)
        return release.with_build(self.committed.as_built)

    @cached_property
    def neighbours(self) -> list[Release]:
        """The other releases of its environment."""
        return self.releases.other_releases(self.target, self.commit)

    def others(self) -> Others:
        """Every other release that the commit could reach, with its retries if those can be built."""
        return self.releases.others(self.target, self.commit, with_retries=self.may_run_kustomize)
