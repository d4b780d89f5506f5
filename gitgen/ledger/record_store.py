"""Every record in a folder, the removed ones included."""

import logging
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gitgen.core.copy_records import CopyRecord, side_of
from gitgen.core.errors import UsageError
from gitgen.core.periods import Period
from gitgen.core.quarantines import QUARANTINE_FILE
from gitgen.core.record_order import run_names
from gitgen.core.record_paths import COPY_RECORD_NAME, RECORD_NAME, TRIAL_RESULT, VALUES_NAME, runs_folder
from gitgen.core.records import FinishRecord, RetryRecord, RunRecord, SummaryRecord
from gitgen.core.sides import in_order
from gitgen.ledger.history import Commit, FileChange, FolderHistory, merged_pull_requests
from gitgen.ledger.period_records import records_needed
from gitgen.ledger.recent_runs import RecentRuns
from gitgen.ledger.record_files import decode_record, is_named_after_a_run
from gitgen.ledger.record_headings import Heading, read_heading
from gitgen.ledger.repository import Repository
from gitgen.system.background import in_background
from gitgen.system.files import decode
from gitgen.system.tree import Tree

log = logging.getLogger(__name__)
_SUMMARY = "-summary.yaml"
_FINISH = "-finish.yaml"


@dataclass(frozen=True)
class StoredRetry:
    """A retry's record, and the commits that brought and took it."""

    record: RetryRecord
    folder: str
    added: Commit | None = None
    removed: Commit | None = None
    values_blob: str | None = None  # the last values.yaml that git held for it
    edits: list[FileChange] = field(default_factory=list)  # by people, of any of its files, oldest first
    last_written: Commit | None = None  # the last commit that wrote its values
    other_blobs: dict[str, str | None] = field(default_factory=dict)
    has_other_manifest: bool = False  # git never held one that gitgen wrote, as after an edit and a squash

    @property
    def edited(self) -> bool:
        """Whether any of its files, as git last held it, differs from what gitgen wrote."""
        if self.values_blob not in (None, self.record.values_blob):
            return True
        written = self.record.other_blobs or {}
        return any(blob not in (None, written[name]) for name, blob in self.other_blobs.items())

    @property
    def key(self) -> tuple[str, int]:
        """What tells it from the other retries of a folder."""
        return self.record.release, self.record.attempt


def of_the_same_run(record: RetryRecord, retries: Sequence[StoredRetry]) -> list[StoredRetry]:
    """Those of a release's retries that are of this record's run, whatever id each gives it."""
    names = run_names([record, *(stored.record for stored in retries)])
    return [stored for stored in retries if names[stored.record.run] == names[record.run]]


class RecordStore:
    """The records of a folder: those in `tree`, and those that the history up to `commit` once held."""

    def __init__(
        self,
        repo: Repository,
        commit: str,
        tree: Tree,
        folder: str,
        most_runs: int | None = None,
        *,
        period: Period | None = None,
    ) -> None:
        """With `most_runs`, each release's older runs are left out, but for the retries that are still deployed.

        With a `period`, the runs are left out that had nothing committed in it.
        """
        self.repo = repo
        self.commit = commit
        self.tree = tree
        self.folder = folder
        self.period = period
        self._paths = [path for path in tree.under(folder) if self._is_in_a_subfolder(path)]
        self.recent = RecentRuns(self._paths, most_runs, lambda: self._read_headings(self._retry_files))
        self._summaries: dict[str, SummaryRecord | None] = {}

    @cached_property
    def retries(self) -> list[StoredRetry]:
        """The retries, oldest first."""
        reading_history = in_background(lambda: self._history)
        if self.period:
            reading_history.result()  # it says which records to read
        present = self._present_records()
        reading_history.result()
        # A folder that was renamed is both gone and there, and what is there wins.
        retries = {stored.key: stored for stored in self._removed_retries()}
        for path, record in present.items():
            stored = self._stored(record, path, removed=None)
            retries[stored.key] = stored
        before_a_rename = self._before_a_rename.retries if self._before_a_rename else []
        for earlier in before_a_rename:
            if earlier.key in retries:
                retries[earlier.key] = replace(retries[earlier.key], added=earlier.added)
            elif earlier.removed:
                retries[earlier.key] = earlier
        return [retries[key] for key in sorted(retries)]

    @cached_property
    def copies(self) -> list[StoredRetry]:
        """The copies of trials, in the order of their numbers. A period has those that were added in it."""
        paths = sorted(path for path in self.paths_ever_held if path.endswith(f"/{COPY_RECORD_NAME}"))
        paths = [path for path in paths if self._is_in_a_subfolder(path) and self._was_added_in_period(path)]
        present = [path for path in paths if self.tree.has(path)]
        self.tree.prefetch(present)
        records = {path: decode_record(self.tree.read(path), path) for path in present}
        found = self._removed([self._history.changes[path][0] for path in paths if path not in records])
        for path, record in records.items():
            if isinstance(record, RetryRecord):
                found.append(self._stored(record, path, removed=None))
        copies = [stored for stored in found if isinstance(stored.record, CopyRecord)]
        return sorted(copies, key=lambda stored: in_order(side_of(stored.record)))

    @cached_property
    def events(self) -> dict[str, RunRecord]:
        """The cancels, finishes and starts, by path. Reverting one takes it back."""
        paths = [path for path in self._run_files if not path.endswith(_SUMMARY) and not self.recent.leaves_out(path)]
        paths = [path for path in paths if self._is_needed(path)]
        self.tree.prefetch(paths)
        records = {path: decode_record(self.tree.read(path), path) for path in paths}
        return {path: record for path, record in records.items() if isinstance(record, RunRecord)}

    def summary_of_run(self, release: str, run: str, finish: FinishRecord | None) -> SummaryRecord | None:
        """A run's summary. It is filed beside the finish, whose id may not be the one that the run goes by."""
        filed_under = finish.run if finish else run
        path = f"{runs_folder(self.folder, release)}/{filed_under}{_SUMMARY}"
        return self.summary_at(path) if path in self._run_files else None

    def summary_at(self, path: str) -> SummaryRecord | None:
        """The summary in one of `summary_paths`, which is read only once."""
        if path not in self._summaries:
            record = decode_record(self.tree.read(path), path)
            self._summaries[path] = record if isinstance(record, SummaryRecord) else None
        return self._summaries[path]

    def summary_paths(self, release: str) -> list[str]:
        """The files of a release's summaries, oldest first."""
        folder = runs_folder(self.folder, release)
        return [path for path in self._run_files if posixpath.dirname(path) == folder and _is_summary(path)]

    def last_values(self, stored: StoredRetry) -> str:
        """A retry's values, as git holds them or last held them."""
        path = f"{stored.folder}/{VALUES_NAME}"
        if self.tree.has(path):
            return self.tree.text(path)
        blob = stored.values_blob or ""
        return decode(self.repo.blobs([blob])[blob], path)

    @property
    def paths_ever_held(self) -> set[str]:
        """The files that the folder holds, and those that it once held."""
        return {*self._paths, *self._history.changes}

    def changes_of(self, path: str) -> list[FileChange]:
        """What each commit did to a file, newest first."""
        return self._history.changes.get(path, [])

    def added(self, path: str) -> Commit | None:
        """The commit that added a file, where this clone can tell."""
        if former := self._before_a_rename:
            former_path = former.folder + path.removeprefix(self.folder)
            if former_path in former.tree.blobs:
                return former.added(former_path)
        return self._history.added(path)

    def merged_pull_requests(self) -> dict[str, Commit]:
        """The commits that merged the pull requests of gitgen's branches, by environment/name."""
        return merged_pull_requests(self.repo, self.commit)

    @cached_property
    def _history(self) -> FolderHistory:
        return FolderHistory(self.repo, self.commit, self.folder)

    @cached_property
    def _run_files(self) -> list[str]:
        paths = [path for path in self._paths if posixpath.dirname(path).endswith("-runs") and path.endswith(".yaml")]
        return [path for path in paths if not (QUARANTINE_FILE.fullmatch(path) or TRIAL_RESULT.fullmatch(path))]

    @cached_property
    def _retry_files(self) -> list[str]:
        return [path for path in self._paths if self._is_retry_file(path)]

    def _is_in_a_subfolder(self, path: str) -> bool:
        """Whether a file is exactly one folder down, which is where records are."""
        return "/" in path and posixpath.dirname(posixpath.dirname(path)) == self.folder

    def _is_retry_file(self, path: str) -> bool:
        return path.endswith(f"/{RECORD_NAME}") and self._is_in_a_subfolder(path)

    def _read_headings(self, paths: Iterable[str]) -> dict[str, Heading]:
        """The headings of those of the retries' records that were ever committed, by path."""
        committed = self.repo.tree(self.commit).blobs
        found = {path: blob for path in paths if (blob := committed.get(path) or self._last_committed(path))}
        blobs = self.repo.stream_blobs(list(found.values()))
        headings = {path: read_heading(data) for path, data in zip(found, blobs, strict=True)}
        return {path: heading for path, heading in headings.items() if heading}

    def _is_needed(self, path: str) -> bool:
        return self._needed_for_period is None or path in self._needed_for_period

    @cached_property
    def _needed_for_period(self) -> set[str] | None:
        """The records that the period needs, if there is one."""
        if self.period is None:
            return None
        positions = {}
        in_period = []
        for path in (*self._run_files, *filter(self._is_retry_file, self.paths_ever_held)):
            arrival = self._history.added(path)
            positions[path] = arrival.position if arrival else None
            if self._was_added_in_period(path):
                in_period.append(path)
        return records_needed(positions, in_period, self._read_headings)

    def _was_added_in_period(self, path: str) -> bool:
        if self.period is None:
            return True
        added = self.added(path)
        return added is not None and self.period.holds(added.date)

    def _is_left_out(self, retry_file: str) -> bool:
        is_deployed = f"{posixpath.dirname(retry_file)}/{VALUES_NAME}" in self.tree.blobs
        return retry_file in self.recent.old_retries and not is_deployed

    def _present_records(self) -> dict[str, RetryRecord]:
        paths = [path for path in self._retry_files if self._is_needed(path) and not self._is_left_out(path)]
        self.tree.prefetch(paths)
        records = {path: decode_record(self.tree.read(path), path) for path in paths}
        return {path: record for path, record in records.items() if isinstance(record, RetryRecord)}

    def _removed_retries(self) -> list[StoredRetry]:
        removals: list[FileChange] = []
        for path, (last_change, *_) in self._history.changes.items():
            if self._is_retry_file(path) and path not in self.tree.blobs and self._is_needed(path):
                removals.append(last_change)
        return self._removed(removals)

    def _removed(self, removals: list[FileChange]) -> list[StoredRetry]:
        """The side releases whose records these changes were the last of."""
        blobs = self.repo.stream_blobs([removal.blob for removal in removals])
        retries = []
        for removal, data in zip(removals, blobs, strict=True):
            try:
                record = decode_record(data, removal.path)
            except UsageError:
                log.warning("%s was removed in %s, and cannot be read", removal.path, removal.commit.id[:7])
                continue
            if isinstance(record, RetryRecord):
                retries.append(self._stored(record, removal.path, removed=self._history.remover(removal)))
        return retries

    @cached_property
    def _before_a_rename(self) -> "RecordStore | None":
        """The records of the folder that this one was, if it came about by a rename."""
        former = self._history.former_folder()
        if former is None:
            return None
        return RecordStore(self.repo, former.commit, self.repo.tree(former.commit), former.folder, period=self.period)

    def _stored(self, record: RetryRecord, path: str, *, removed: Commit | None) -> StoredRetry:
        folder = posixpath.dirname(path)
        other_names = list(record.other_blobs or ())
        return StoredRetry(
            record,
            folder,
            added=self.added(path),
            removed=removed,
            values_blob=self._last_blob(f"{folder}/{VALUES_NAME}"),
            edits=self._history.edits(folder),
            last_written=self._history.last_written(f"{folder}/{name}" for name in (*other_names, VALUES_NAME)),
            other_blobs={name: self._last_blob(f"{folder}/{name}") for name in other_names},
            has_other_manifest=self._has_other_manifest(record, path),
        )

    def _has_other_manifest(self, record: RetryRecord, path: str) -> bool:
        if all(map(self._history.has_held, record.manifest_blobs)):
            return False
        # `finish` removes the manifest, so a history that is cut or renamed after that has never had it.
        changes = self._history.changes.get(path)
        return bool(changes and not self._brings_a_finish(changes[-1].commit, record))

    def _brings_a_finish(self, commit: Commit, record: RetryRecord) -> bool:
        """Whether a commit adds the finish of a retry's run, or of a later one."""
        for path in self.tree.under(runs_folder(self.folder, record.release)):
            is_finish = path.endswith(_FINISH) and posixpath.basename(path) >= record.run
            if is_finish and any(change.commit.id == commit.id for change in self._history.changes.get(path, ())):
                return True
        return False

    def _last_blob(self, path: str) -> str | None:
        return self.tree.blobs.get(path) or self._last_committed(path)

    def _last_committed(self, path: str) -> str | None:
        change = self._history.last_change(path)
        return change.blob if change else None


def _is_summary(path: str) -> bool:
    return path.endswith(_SUMMARY) and is_named_after_a_run(path)
