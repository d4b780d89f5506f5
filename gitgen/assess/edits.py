"""Reading from git how people edited a retry, and who they were."""

import logging
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from gitgen.config.schema import Environment
from gitgen.core.causes import RetryChanges
from gitgen.core.edits import Edit, Version, edit_of
from gitgen.core.errors import GitgenError
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.release_records import Attempt
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import changes
from gitgen.ledger.record_store import RecordStore, StoredRetry, of_the_same_run
from gitgen.picking.release import Release, load
from gitgen.system.tree import Tree
from gitgen.workspace.last_values import LastValues, last_values, retry_values
from gitgen.workspace.releases import Releases

log = logging.getLogger(__name__)


def read_edit(
    releases: Releases, environment: Environment, store: RecordStore, stored: StoredRetry, squashed: Sequence[str] = ()
) -> Edit | None:
    """What people changed in a retry's files, or None if nobody did.

    `squashed` are the people who, as the forge has said, added commits to its pull request.
    """
    if not (stored.edited or stored.edits or stored.has_other_manifest or squashed):
        return None
    # A squash merge leaves the edit in the commit that adds the retry.
    first_authors = tuple(squashed) or (stored.added.co_authors if stored.added else ())
    authors_by_commit = _writers_of_values(stored, first_authors)
    other_files = _editors_of_other_files(stored)
    if stored.has_other_manifest and not other_files:
        other_files[stored.record.name] = first_authors

    versions = []
    if stored.edited:
        versions = _versions(releases, environment, store, stored, authors_by_commit)
        if not versions:
            name = stored.record.name
            log.warning("%s was edited after gitgen wrote it; `git log -p -- %s` shows how", name, stored.folder)
            other_files[VALUES_NAME] = _each_once(chain.from_iterable(authors_by_commit.values()))
    elif not (stored.edits or stored.record.manifest_blobs):
        other_files[stored.record.name] = first_authors  # nothing shows which files they changed

    written = RetryChanges.recorded_in(stored.record)
    was_added_edited = len(versions) > 1 and versions[0].changes != written
    authors = _authors(stored, first_authors, was_added_edited=was_added_edited)
    return edit_of(written, versions, other_files, authors)


def _authors(stored: StoredRetry, first_authors: Sequence[str], *, was_added_edited: bool) -> tuple[str, ...]:
    """All who edited a retry. Those of the commit that added it count if that held an edit, or no later one did."""
    later_authors = [edit.commit.author for edit in stored.edits]
    if was_added_edited or not later_authors:
        return _each_once([*first_authors, *later_authors])
    return _each_once(later_authors)


def _writers_of_values(stored: StoredRetry, first_authors: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """The commit that added a retry and those that edited its values, oldest first, each with its people."""
    writers = {stored.added.id: first_authors} if stored.added else {}
    for edit in stored.edits:
        if _holds_values(stored, edit.path):
            writers[edit.commit.id] = (edit.commit.author,)
    return writers


def _editors_of_other_files(stored: StoredRetry) -> dict[str, tuple[str, ...]]:
    editors: dict[str, tuple[str, ...]] = {}
    for edit in stored.edits:
        if not _holds_values(stored, edit.path):
            name = posixpath.relpath(edit.path, stored.folder).removeprefix("../")
            editors[name] = _each_once([*editors.get(name, ()), edit.commit.author])
    return editors


def _holds_values(stored: StoredRetry, path: str) -> bool:
    return path.removeprefix(f"{stored.folder}/") in (VALUES_NAME, *(stored.record.other_blobs or ()))


def _each_once(people: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(people))


def _versions(
    releases: Releases,
    environment: Environment,
    store: RecordStore,
    stored: StoredRetry,
    authors_by_commit: dict[str, tuple[str, ...]],
) -> list[Version]:
    """The retry's changes after each of these commits, and as git last held them. Empty if those cannot be read."""
    record = stored.record
    last_commit = stored.last_written.id if stored.last_written else store.commit
    try:
        release = _release_at(releases, environment, store.folder, record.release, last_commit)
        before = _values_before(release, store, record)
        last = _changes_in(release.built.tree, release, record, before)
    except GitgenError as error:
        log.debug("%s", error)
        return []
    versions = []
    for commit, authors in authors_by_commit.items():
        if commit != last_commit:
            with suppress(GitgenError):  # a later commit has mended it
                versions.append(Version(_changes_in(store.repo.tree(commit), release, record, before), authors))
    return [*versions, Version(last, authors_by_commit.get(last_commit, ()))]


def _release_at(releases: Releases, environment: Environment, folder: str, name: str, commit: str) -> Release:
    """The release of that name as a commit had it, from git alone."""
    checkout = releases.checkout(environment, commit)
    for config in environment.config.releases:
        try:
            release = load(checkout, config, lambda *_: None) if config.folder == folder else None
        except GitgenError as error:
            log.debug("%s", error)
            continue
        if release and release.name == name:
            return release
    raise GitgenError(f"{name} does not build at {commit}")


def _values_before(release: Release, store: RecordStore, record: RetryRecord) -> LastValues:
    """The values that a retry's run had before it."""
    retries = [stored for stored in store.retries if stored.record.release == record.release]
    earlier = []
    for stored in of_the_same_run(record, retries):
        if stored.record.attempt < record.attempt:
            is_deployed = release.built.tree.has(f"{stored.folder}/{VALUES_NAME}")
            earlier.append(Attempt(stored.record, stored.folder, frozenset(), is_deployed))
    return last_values(release, earlier)


def _changes_in(tree: Tree, release: Release, record: RetryRecord, before: LastValues) -> RetryChanges:
    """How a retry's values in a tree differ from those that its scenarios last ran with, as a record measures that."""
    values, entries = retry_values(release, record, tree)
    of_the_base = {retried.name for retried in record.scenarios if retried.attempt == 0}
    by_scenario = {}
    for name, entry in entries.items():
        old_entries = release.entries if name in of_the_base else before.entries
        by_scenario[name] = changes(old_entries.get(name, entry), entry)
    oldest_attempt = min((retried.attempt for retried in record.scenarios), default=0)
    old_root = before.roots.get(oldest_attempt, before.root)
    return RetryChanges(by_scenario, changes(old_root, without_scenarios(release.spec, values), "/"))
