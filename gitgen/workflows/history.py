"""`gitgen history`."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from gitgen.config.schema import Environment
from gitgen.core.errors import GitgenError
from gitgen.core.model import UNDER_WAY, State
from gitgen.core.past import History, PastEvent, PastRetry, PastScenario
from gitgen.core.records import Attempt, CancelRecord, FinishRecord, Retried, RunRecord, Story
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import Change, changes
from gitgen.ledger.archive import Archive, Filed
from gitgen.system.background import in_background
from gitgen.workflows.workspace import Scope, Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edit:
    """What really ran, where someone changed the values after gitgen wrote the record."""

    scenarios: dict[str, tuple[Change, ...]]
    root: tuple[Change, ...]


def stories(archive: Archive, edited: Mapping[str, Edit] | None = None) -> dict[tuple[str, str], Story]:
    """By release and run, from the records alone."""
    attempts, events = defaultdict(list), defaultdict(list)
    for filed in archive.retries:
        record = filed.record
        edit = (edited or {}).get(filed.folder)
        names = frozenset(edit.scenarios if edit else (retried.name for retried in record.scenarios))
        attempts[record.release, record.run].append(Attempt(record, filed.folder, names, deployed=not filed.removed))
    for event in archive.events.values():
        events[event.release, event.run].append(event)
    return {key: Story(tuple(attempts[key]), tuple(events[key])) for key in dict.fromkeys([*attempts, *events])}


def _retries(
    environment: Environment, filings: list[Filed], story: Story, edited: Mapping[str, Edit], merged: dict[str, str]
) -> Iterator[PastRetry]:
    known = story.remembered()
    cancelled = {name: e.after_attempt for e in story.events if isinstance(e, CancelRecord) for name in e.scenarios}
    for filed in filings:
        record, commit, edit, scenarios = filed.record, filed.added, edited.get(filed.folder), []
        recorded = {retried.name: retried for retried in record.scenarios}
        for name, changed in (edit.scenarios if edit else {r.name: r.changes for r in record.scenarios}).items():
            why = recorded.get(name) or Retried(name, 0, State.MISSING, reason="added by a reviewer")
            state, cause = known.get((name, record.attempt), (None, None))
            if state is None or state in UNDER_WAY:
                state = State.CANCELLED if cancelled.get(name, -1) >= record.attempt else None
            scenarios.append(
                PastScenario(
                    name, why.cause, why.reason, why.attempt, why.rule, changed, str(state or "unknown"), cause
                )
            )
        branch = f"{record.environment}/{record.name}"
        yield PastRetry(
            record.name,
            environment.name,
            record.release,
            record.run,
            record.attempt,
            commit.id if commit else None,
            commit.author if commit else None,
            commit.date if commit else None,
            (commit and commit.pull_request) or merged.get(branch),
            record.base.revision,
            record.chart,
            edit.root if edit else record.changes,
            edited=filed.edited,
            removed_in=filed.removed.id if filed.removed else None,
            scenarios=tuple(scenarios),
        )


def _edit(workspace: Workspace, environment: Environment, archive: Archive, filed: Filed) -> Edit | None:
    # Imported late, since most histories hold no edit.
    from gitgen.delivery.release import load
    from gitgen.workflows.planning import carried
    from gitgen.workflows.survey import retry_values

    record, commit = filed.record, filed.edits[0] if filed.edits else filed.added
    checkout = workspace.checkout(environment, commit.id if commit else archive.commit)
    earlier = [
        Attempt(f.record, f.folder, frozenset(), checkout.tree.has(f"{f.folder}/values.yaml"))
        for f in archive.retries
        if (f.record.release, f.record.run) == (record.release, record.run) and f.record.attempt < record.attempt
    ]
    for config in (config for config in environment.config.releases if config.folder == archive.folder):
        try:
            release = load(checkout, config, lambda *_: None)
            if release.name == record.release:
                start, (values, entries) = carried(release, earlier), retry_values(release, filed.folder)
                each = {name: changes(start.entries.get(name, entry), entry) for name, entry in entries.items()}
                return Edit(each, changes(start.root, without_scenarios(release.spec, values), "/"))
        except GitgenError as error:
            log.debug("%s", error)
    log.warning("%s was edited after gitgen wrote it; `git log -p -- %s` shows how", record.name, filed.folder)
    return None


def _event(environment: Environment, archive: Archive, path: str, record: RunRecord) -> PastEvent:
    commit, names = archive.added(path), record.scenarios if isinstance(record, CancelRecord) else ()
    if isinstance(record, CancelRecord):
        kind, detail = "cancel", record.reason
    elif isinstance(record, FinishRecord):
        kind, detail = (
            "finish",
            ", ".join(
                f"{len(scenarios)} {verdict.replace('/', ': ')}" for verdict, scenarios in record.verdicts.items()
            ),
        )
    else:
        kind, detail = "start", f"run {record.number} is next"
    made, author, date = (commit.id, commit.author, commit.date) if commit else (None, None, None)
    return PastEvent(
        kind, environment.name, record.release, record.run, record.after_attempt, made, author, date, names, detail
    )


def read(
    workspace: Workspace, environment: Environment, folder: str, release: str | None
) -> tuple[list[PastRetry], list[PastEvent]]:
    archive = workspace.archive(folder, workspace.repo.head())
    merged, by_run = in_background(archive.merged_pull_requests), defaultdict(list)
    for filed in (filed for filed in archive.retries if release in (None, filed.record.release)):
        by_run[filed.record.release, filed.record.run].append(filed)
    changed = (f for filings in by_run.values() for f in filings if f.edited)
    edited = {filed.folder: edit for filed in changed if (edit := _edit(workspace, environment, archive, filed))}
    told = stories(archive, edited)
    retries = [
        past
        for key, filings in by_run.items()
        for past in _retries(environment, filings, told[key], edited, merged.result())
    ]
    events = [
        _event(environment, archive, path, e) for path, e in archive.events.items() if release in (None, e.release)
    ]
    return sorted(retries, key=lambda past: (past.release, past.attempt)), events


def history(scope: Scope, *, scenario: str | None = None) -> History:
    """Every retry, oldest first, from git alone."""
    workspace = Workspace(scope)
    places = [
        (e, folder) for e in workspace.environments for folder in dict.fromkeys(r.folder for r in e.config.releases)
    ]
    found = [read(workspace, environment, folder, scope.release) for environment, folder in places]
    retries, events = [past for each, _ in found for past in each], [event for _, each in found for event in each]
    if scope.release and not retries and not events:
        workspace.targets(reads_cluster=False)  # an unknown name is an error, not an empty history
    if scenario:
        narrowed = (replace(past, scenarios=tuple(s for s in past.scenarios if s.name == scenario)) for past in retries)
        retries = [past for past in narrowed if past.scenarios]
        events = [event for event in events if scenario in event.scenarios]
    if workspace.repo.shallow:
        log.warning(
            "this clone is shallow, so older retries have no commit, author or date, and removed ones may be absent; "
            "run `git fetch --unshallow`"
        )
    return History(tuple(_oldest_first(retries)), tuple(events), workspace.repo.shallow)


def _oldest_first(retries: list[PastRetry]) -> list[PastRetry]:
    """By date across releases, and never out of order within one, whatever clocks and rebases did."""
    latest: dict[tuple[str, str], float] = defaultdict(float)
    keyed = []
    for past in retries:
        key = past.environment, past.release
        latest[key] = max(latest[key], datetime.fromisoformat(past.date).timestamp() if past.date else 0)
        keyed.append((latest[key], past))
    return [past for _, past in sorted(keyed, key=lambda pair: pair[0])]
