"""`gitgen history`."""

import logging
from collections import defaultdict
from datetime import datetime

from msgspec.structs import replace

from gitgen.assess.reporting.past import read_past
from gitgen.core.history import History, PastRetry
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def history(scope: Scope, *, scenario: str | None = None) -> History:
    """Every retry, oldest first, from git alone."""
    workspace = Workspace(scope)
    places = [
        (e, folder)
        for e in workspace.environments.chosen
        for folder in dict.fromkeys(r.folder for r in e.config.releases)
    ]
    head = workspace.repo.head()
    found = [read_past(workspace, e, workspace.releases.records(folder, head), scope.release) for e, folder in places]
    retries, events = [past for each, _ in found for past in each], [event for _, each in found for event in each]
    if scope.release and not retries and not events:
        workspace.targets(reads_cluster=False)  # an unknown name is an error, not an empty history
    if scenario:
        retries = [past for past in (_only(scenario, past) for past in retries) if past.scenarios]
        events = [event for event in events if scenario in event.scenarios]
    if workspace.repo.shallow:
        log.warning(
            "this clone is shallow, so older retries have no commit, author or date, and removed ones may be absent; "
            "run `git fetch --unshallow`"
        )
    return History(tuple(_oldest_first(retries)), tuple(events), workspace.repo.shallow)


def _only(scenario: str, past: PastRetry) -> PastRetry:
    differences = (replace(each, scenarios=(scenario,)) for each in past.differences if scenario in each.scenarios)
    return replace(
        past, scenarios=tuple(each for each in past.scenarios if each.name == scenario), differences=tuple(differences)
    )


def _oldest_first(retries: list[PastRetry]) -> list[PastRetry]:
    """By date across releases, and never out of order within one, whatever clocks and rebases did."""
    latest: dict[tuple[str, str], float] = defaultdict(float)
    keyed = []
    for past in retries:
        key = past.environment, past.release
        latest[key] = max(latest[key], datetime.fromisoformat(past.date).timestamp() if past.date else 0)
        keyed.append((latest[key], past))
    return [past for _, past in sorted(keyed, key=lambda pair: pair[0])]
