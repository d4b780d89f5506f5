"""`gitgen history`."""

import logging

from gitgen.assess.past_trials import past_trials
from gitgen.assess.recorded_runs import every_recorded_release
from gitgen.core.history import History
from gitgen.core.periods import Moment, parse_period
from gitgen.views.history import history_of
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def history(scope: Scope, *, scenario: str | None = None, since: Moment = None, until: Moment = None) -> History:
    """Every retry and trial, oldest first, from git alone. `since` and `until` are days or times, for the commits."""
    period = parse_period(since, until)
    workspace = Workspace(scope)
    timelines = []
    trials = []
    for recorded in every_recorded_release(workspace, period):
        if scope.release in (None, recorded.subject.release):
            timelines += recorded.history()
            trials += past_trials(recorded.store, recorded.subject)
    if scope.release and not (timelines or trials):
        # This raises an error for an unknown name, which must not pass for an empty history.
        workspace.targets(reads_cluster=False)
    if workspace.repo.shallow:
        log.warning(
            "this clone is shallow, so older retries have no commit, author or date, and removed ones may be absent; "
            "run `git fetch --unshallow`"
        )
        if period:
            log.warning("what has no date is left out of the period")
    return history_of(timelines, trials, scenario=scenario, period=period, is_shallow=workspace.repo.shallow)
