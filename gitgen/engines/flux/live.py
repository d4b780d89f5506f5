"""A HelmRelease in the cluster: where to find it, and what it says of itself."""

from typing import Self

from msgspec.structs import replace

from gitgen.cluster.engine import EngineResource, LiveRelease
from gitgen.cluster.metadata import Part, Time
from gitgen.core.model import Sync
from gitgen.core.text import one_line
from gitgen.engines.flux import marks
from gitgen.engines.flux.helm_release import GROUP, KIND


class _HelmRevision(Part, frozen=True):
    version: int | None = None
    status: str | None = None
    chart_version: str | None = None
    oci_digest: str | None = None
    last_deployed: Time | None = None


class _Condition(Part, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class _Status(Part, frozen=True):
    history: tuple[_HelmRevision, ...] = ()  # newest first
    conditions: tuple[_Condition, ...] = ()


class LiveHelmRelease(LiveRelease, frozen=True):
    """A HelmRelease, with the part of its status that gitgen reads."""

    status: _Status = _Status()

    def sync(self) -> Sync:
        history = self.status.history
        newest = history[0] if history else _HelmRevision()
        was_deployed = any(revision.status in ("deployed", "superseded") for revision in history)
        ready = next((condition for condition in self.status.conditions if condition.type == "Ready"), _Condition())
        trouble = ready if ready.status == "False" else _Condition()
        upgrades = [revision for revision in history if (revision.version or 1) > 1]
        return Sync(
            applied=ready.status == "True" or was_deployed,
            attempt=self.attempt,
            revision=str(newest.version) if newest.version else None,
            chart_version=newest.chart_version,
            chart_digest=newest.oci_digest,
            upgraded=upgrades[-1].last_deployed if upgrades else None,
            problem=one_line(trouble.reason),
            error_text=one_line(trouble.message),
        )

    def without_errors(self) -> Self:
        conditions = tuple(replace(condition, message="") for condition in self.status.conditions)
        return replace(self, status=replace(self.status, conditions=conditions))


RESOURCE = EngineResource(
    kind=KIND,
    plural="helmreleases",
    api_versions=(f"{GROUP}/v2", f"{GROUP}/v2beta2"),
    shape=LiveHelmRelease,
    marks_of=marks.marks_of,
    labels=marks.LABELS,
    annotations=marks.ANNOTATIONS,
)
