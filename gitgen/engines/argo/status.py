"""What an Application in the cluster says of itself."""

import re
from dataclasses import dataclass

from gitgen.cluster.objects import EngineObject, EngineStatus, Report
from gitgen.core.model import Sync
from gitgen.core.text import one_line

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_DIGEST = re.compile(r"sha\d+:(?P<hash>[0-9a-f]+)")
_SHORT_HASH_LENGTH = 7
_UNFINISHED_PHASES = ("Failed", "Error", "Running")


@dataclass(frozen=True)
class _Deployed:
    """What was synced last. Argo CD has one field for a commit, an OCI digest and a chart's version."""

    revision: str | None = None  # for people and for `retryName`, so a hash is shortened and has no prefix
    chart_version: str | None = None
    chart_digest: str | None = None


def sync_of(live: EngineObject) -> Sync:
    """Read what the Application has deployed, and any trouble that it reports."""
    status = live.status
    deployed = _deployed(status)
    trouble = _first_trouble(status)
    has_synced = bool(status.history) or status.operation_state.phase == "Succeeded"
    return Sync(
        applied=has_synced or status.sync.status == "Synced",
        attempt=live.attempt,
        revision=deployed.revision,
        chart_version=deployed.chart_version,
        chart_digest=deployed.chart_digest,
        drifted=status.sync.status == "OutOfSync",
        problem=one_line(trouble.reason),
        error_text=one_line(trouble.message),
    )


def _deployed(status: EngineStatus) -> _Deployed:
    if not status.history:
        return _Deployed()
    last_sync = status.history[-1]
    revision = last_sync.revision or next(iter(last_sync.revisions), None)
    if not revision:
        return _Deployed()
    if _COMMIT.fullmatch(revision):
        return _Deployed(revision[:_SHORT_HASH_LENGTH])
    if digest := _DIGEST.fullmatch(revision):
        return _Deployed(digest["hash"][:_SHORT_HASH_LENGTH], chart_digest=revision)
    return _Deployed(revision, chart_version=revision)


def _first_trouble(status: EngineStatus) -> Report:
    """The first error, or else a sync that has not succeeded. It is blank if there is neither."""
    for condition in status.conditions:
        if condition.type.endswith("Error"):
            return Report(reason=condition.type, message=condition.message)
    operation = status.operation_state
    if operation.phase in _UNFINISHED_PHASES:
        return Report(reason=f"its sync is in the phase {operation.phase}", message=operation.message)
    return Report()
