"""By when each commit had landed that the engine has yet to apply."""

import dataclasses
from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.attribution import ByAttempt
from gitgen.core.copy_records import record_name, side_of
from gitgen.core.model import Sync
from gitgen.core.records import StartRecord
from gitgen.core.release_records import Attempt
from gitgen.core.runs import Run
from gitgen.ledger import arrivals
from gitgen.ledger.record_store import RecordStore
from gitgen.picking.release import Release
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import Releases


def followed_branch(release: Release) -> str | None:
    """The branch that the engine follows, if the manifests name it."""
    applier = release.built.overlay.applier
    if applier and applier.branch:
        return applier.branch
    return release.engine.tracked_branch(release.built, release.base)


class Landings:
    """Looks up the times for one release. Each costs several calls of git, so only what is awaited is asked about."""

    def __init__(self, releases: Releases, target: Target, release: Release, store: RecordStore) -> None:
        self._branches = releases.branches
        self._target = target
        self._release = release
        self._store = store

    def added_to(self, run: Run, workloads: ByAttempt, syncs: Mapping[str, Sync]) -> Run:
        """The run, with the times of its retries that are not applied, and of the start that has ended it."""
        attempts = []
        for attempt in run.records.attempts:
            sync = syncs.get(attempt.record.deployed_as.name, Sync(applied=False))
            is_awaited = attempt.deployed and not sync.applied and attempt.record.attempt not in workloads
            attempts.append(self._with_landing(attempt, sync) if is_awaited else attempt)
        records = dataclasses.replace(run.records, attempts=tuple(attempts))
        return self._with_start(replace(run, records=records))

    def _with_landing(self, attempt: Attempt, sync: Sync) -> Attempt:
        # The engine cannot have made its HelmRelease or Application before it landed.
        signs = [sync.created, self._seen_since(f"{attempt.folder}/{record_name(side_of(attempt.record))}")]
        return replace(attempt, landed=min(filter(None, signs), default=None))

    def _with_start(self, run: Run) -> Run:
        store = self._store
        events = run.records.events
        starts = {
            event.number: path
            for path, event in store.events.items()
            if isinstance(event, StartRecord) and event in events
        }
        if not starts:
            return run
        # A start that did not begin a run may have been followed by another.
        path = starts[max(starts)]
        written = arrivals.last_written(store.repo, store.commit, path)
        return replace(run, start_made=written.date, start_landed=self._seen_since(path))

    def _seen_since(self, path: str) -> datetime | None:
        repo = self._store.repo
        branch = self._target.environment.config.branch or followed_branch(self._release)
        refs = arrivals.applied_refs(repo, branch, self._branches.defaults)
        times = [arrivals.seen_since(repo, ref, self._store.commit, path) for ref in refs]
        return min(filter(None, times), default=None)
