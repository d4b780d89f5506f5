"""What a HelmRelease in the cluster says of itself."""

from gitgen.cluster.objects import EngineObject, Report, Revision
from gitgen.core.model import Sync
from gitgen.core.text import one_line


def sync_of(live: EngineObject) -> Sync:
    """Read what the HelmRelease has deployed, and any trouble that it reports."""
    history = live.status.history
    newest = history[0] if history else Revision()
    was_deployed = any(revision.status in ("deployed", "superseded") for revision in history)
    ready = next((condition for condition in live.status.conditions if condition.type == "Ready"), Report())
    trouble = ready if ready.status == "False" else Report()
    return Sync(
        applied=ready.status == "True" or was_deployed,
        attempt=live.attempt,
        revision=str(newest.version) if newest.version else None,
        chart_version=newest.chart_version,
        chart_digest=newest.oci_digest,
        problem=one_line(trouble.reason),
        error_text=one_line(trouble.message),
    )
