"""What a tree would bring to the applied branch: new or edited retries, and new cancels, finishes and starts."""

from collections.abc import Iterator
from functools import cached_property

from gitgen.checks import not_stopped
from gitgen.core.quarantines import Quarantine
from gitgen.core.record_paths import RECORD_NAME, VALUES_NAME, runs_folder
from gitgen.core.records import RetryRecord, RunRecord
from gitgen.engines.definition import Definition, define, unrecorded
from gitgen.ledger.quarantine_files import quarantines_in
from gitgen.ledger.record_store import RecordStore, StoredRetry, of_the_same_run
from gitgen.ledger.trial_store import result_files, stored_copies
from gitgen.manifests.model import Finding
from gitgen.system.tree import Tree, is_under
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

# A person's notes beside a retry change nothing that runs.
_NOTES = (".md", ".txt")


class Incoming:
    """For one release, what `tree` would bring to the branch whose newest commit is `against`."""

    def __init__(
        self, workspace: Workspace, target: Target, tree: Tree, against: str | None, *, head: str | None = None
    ) -> None:
        """`head` is the commit whose history the tree has, if that is not the one that is checked out."""
        repo = workspace.repo
        head = head or repo.head()
        self._releases = workspace.releases
        self.target = target
        self.tree = tree
        self.records = RecordStore(repo, head, tree, target.config.folder)
        # Both are None if there is no branch to compare with.
        self.applied: RecordStore | None = None  # the records on that branch
        self.fork: Tree | None = None  # the repository where the tree's history left that branch
        if against:
            self.applied = RecordStore(repo, against, repo.tree(against), target.config.folder)
            # A shallow clone may hold no common ancestor.
            self.fork = repo.tree(repo.merge_base(against, head) or against)

    @cached_property
    def _definition(self) -> Definition:
        return define(self._releases.checkout(self.target.environment, self.tree), self.target.config)

    def retries_in(self, store: RecordStore) -> list[StoredRetry]:
        """This release's retries, among those of all the releases in its folder."""
        return [stored for stored in store.retries if self._is_of_this_release(stored.record)]

    def _is_of_this_release(self, record: RetryRecord) -> bool:
        name = self._definition.name
        # A name with a variable in it is recorded as it was filled in.
        return record.release == name or ("${" in name and record.base.manifest == self.target.config.manifest)

    def manifest_of(self, record: RetryRecord) -> str:
        """The path of the retry's HelmRelease or Application."""
        return self._definition.engine.layout(self.tree, self.target.config.folder, record.name).manifest

    @cached_property
    def retries(self) -> list[StoredRetry]:
        """The retries that the tree adds or edits. Without a branch to compare with, the newest run's."""
        deployed = [stored for stored in self.retries_in(self.records) if self._has_files(stored)]
        if self.fork:
            return [stored for stored in deployed if self._differs(stored, self.fork)]
        # An older run's base has rightly changed since.
        return of_the_same_run(deployed[-1].record, deployed) if deployed else []

    @property
    def finished_retries(self) -> list[StoredRetry]:
        """The retries of which the tree brings only the record, since a finish in it has removed the rest."""
        finished = [stored for stored in self.retries_in(self.records) if not self._has_files(stored)]
        return [stored for stored in finished if not stored.removed and self._changes(f"{stored.folder}/{RECORD_NAME}")]

    @cached_property
    def _all_copies(self) -> list[StoredRetry]:
        stored_here = stored_copies(self.tree, self.target.config.folder)
        return [stored for stored in stored_here if self._is_of_this_release(stored.record)]

    @cached_property
    def copies(self) -> list[StoredRetry]:
        """The trials' copies that the tree adds or edits. Without a branch to compare with, all."""
        deployed = list(filter(self._has_files, self._all_copies))
        return [stored for stored in deployed if self.fork is None or self._differs(stored, self.fork)]

    def _has_files(self, stored: StoredRetry) -> bool:
        return self.tree.has(self.manifest_of(stored.record)) or self.tree.has(f"{stored.folder}/{VALUES_NAME}")

    def _differs(self, stored: StoredRetry, fork: Tree) -> bool:
        paths = {self.manifest_of(stored.record), *self.tree.under(stored.folder), *fork.under(stored.folder)}
        return any(self._changes(path) for path in paths if not path.endswith(_NOTES))

    def _changes(self, path: str) -> bool:
        """Whether the tree adds, edits or removes the file. With no branch to compare with, every file counts."""
        return self.fork is None or self.tree.blobs.get(path) != self.fork.blobs.get(path)

    @property
    def unrecorded_retries(self) -> list[str]:
        """The new or edited manifests of retries that have no record."""
        recorded = {stored.record.name for stored in (*self.retries_in(self.records), *self._all_copies)}
        files = unrecorded(self.tree, self.target.config.folder, self._definition, recorded)
        return [file for file in files if self._changes(file)]

    @cached_property
    def new_stops(self) -> dict[str, RunRecord]:
        """The cancels, finishes and starts that the tree adds, by path."""
        if self.applied is None:
            return {}
        folder = runs_folder(self.target.config.folder, self._definition.name)
        known = self.applied.events
        stops = self.records.events
        return {path: stop for path, stop in stops.items() if path not in known and is_under(path, folder)}

    @cached_property
    def new_trial_results(self) -> dict[str, int]:
        """By the path of its result, the number of each trial that a finish in the tree removes."""
        files = result_files(self.records, self._definition.name)
        return {file.path: file.number for file in files if self.fork and not self.fork.has(file.path)}

    def is_finished_trial(self, number: int) -> bool:
        """Whether a trial of this number would have a result once the tree is merged."""
        name = self._definition.name
        theirs = result_files(self.applied, name) if self.applied else []
        since_the_fork = [file for file in theirs if not (self.fork and self.fork.has(file.path))]
        return any(file.number == number for file in (*result_files(self.records, name), *since_the_fork))

    def stops_of(self, stored: StoredRetry) -> Iterator[Finding]:
        """Find the cancels, finishes, starts and quarantines, on either side, that forbid a part of the retry."""
        is_new = self.fork is not None and not self.fork.has(f"{stored.folder}/{RECORD_NAME}")
        other_retries = [other.record for other in self.retries_in(self.records) if other is not stored]
        yield from not_stopped.findings(stored.record, self._stops_once_merged(), other_retries, is_new=is_new)
        if is_new:
            yield from not_stopped.quarantined(stored.record, self._quarantines_once_merged(stored.record.release))

    def _quarantines_once_merged(self, release: str) -> dict[str, Quarantine]:
        """Those of either side, without any that one side has lifted."""
        assert self.applied and self.fork, "only a branch to compare with makes a retry new"
        ours = quarantines_in(self.tree, self.target.config.folder, release)
        theirs = quarantines_in(self.applied.tree, self.target.config.folder, release)
        lifted = {path for path in ours.keys() ^ theirs.keys() if self.fork.has(path)}
        return {path: quarantine for path, quarantine in {**theirs, **ours}.items() if path not in lifted}

    def _stops_once_merged(self) -> dict[str, RunRecord]:
        if self.applied is None or self.fork is None:
            return dict(self.records.events)
        stops = {**self.applied.events, **self.records.events}
        # What a revert takes back no longer stops anything.
        reverted = {path for path in stops if self.fork.has(path) and path not in self.records.events}
        return {path: stop for path, stop in stops.items() if path not in reverted}
