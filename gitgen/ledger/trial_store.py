"""The trials in a folder: the copies that are still there, and the results of those that were removed."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from gitgen.core.copy_records import CopyRecord, side_of
from gitgen.core.record_paths import COPY_RECORD_NAME, TRIAL_RESULT, VALUES_NAME, runs_folder
from gitgen.core.sides import in_order
from gitgen.core.trials import TrialRecord
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.system.tree import Tree


class ResultFile(NamedTuple):
    """Where a trial's result is, and what the file's name says."""

    path: str
    run: str
    number: int


def copy_files(tree: Tree, folder: str) -> list[str]:
    """The paths of the copies' records, of all the releases in an overlay."""
    return [path for path in tree.under(folder) if _is_copy_file(path, folder)]


def _is_copy_file(path: str, folder: str) -> bool:
    return path.endswith(f"/{COPY_RECORD_NAME}") and posixpath.dirname(posixpath.dirname(path)) == folder


def stored_copies(tree: Tree, folder: str) -> list[StoredRetry]:
    """The copies that an overlay holds, in the order of their numbers."""
    paths = copy_files(tree, folder)
    tree.prefetch(paths)
    copies = []
    for path in paths:
        record = decode_record(tree.read(path), path)
        if isinstance(record, CopyRecord):
            own_folder = posixpath.dirname(path)
            blobs = {name: tree.blobs.get(f"{own_folder}/{name}") for name in record.other_blobs or ()}
            values_blob = tree.blobs.get(f"{own_folder}/{VALUES_NAME}")
            copies.append(StoredRetry(record, own_folder, values_blob=values_blob, other_blobs=blobs))
    return sorted(copies, key=lambda stored: in_order(side_of(stored.record)))


def result_files(store: RecordStore, release: str) -> list[ResultFile]:
    """The files with the results of a release's removed trials."""
    files = []
    for path in store.tree.under(runs_folder(store.folder, release)):
        if name := TRIAL_RESULT.fullmatch(path):
            files.append(ResultFile(path, name["run"], int(name["number"])))
    return files


def read_results(store: RecordStore, files: Iterable[ResultFile]) -> list[TrialRecord]:
    paths = [file.path for file in files]
    store.tree.prefetch(paths)
    records = [decode_record(store.tree.read(path), path) for path in paths]
    return [record for record in records if isinstance(record, TrialRecord)]


def names_ever_had(store: RecordStore) -> set[str]:
    """The name of each copy that the folder holds or once held, of any release."""
    paths = [path for path in store.paths_ever_held if _is_copy_file(path, store.folder)]
    return {posixpath.basename(posixpath.dirname(path)) for path in paths}
