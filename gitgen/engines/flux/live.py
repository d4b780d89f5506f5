"""A HelmRelease in the cluster: where to find it, and what it says of itself."""

from gitgen.cluster.engine import EngineResource, LiveRelease
from gitgen.cluster.metadata import Part, Time
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.model import Sync
from gitgen.core.troubles import TroubleKind
from gitgen.engines.flux import live_objects, marks
from gitgen.engines.flux.helm_release import GROUP, KIND
from gitgen.engines.flux.live_objects import Condition, FluxObject, FluxSpec, FluxStatus, SourceReference


class _HelmRevision(Part, frozen=True):
    version: int | None = None
    status: str | None = None
    chart_version: str | None = None
    oci_digest: str | None = None
    last_deployed: Time | None = None


class _Spec(FluxSpec, frozen=True):
    chart_ref: SourceReference | None = None


class _Status(FluxStatus, frozen=True):
    history: tuple[_HelmRevision, ...] = ()  # newest first
    helm_chart: str = ""  # as NAMESPACE/NAME


class LiveHelmRelease(FluxObject, LiveRelease, frozen=True):
    """A HelmRelease, with the part of it that gitgen reads."""

    spec: _Spec = _Spec()
    status: _Status = _Status()

    @property
    def source(self) -> ObjectName | None:
        if self.spec.chart_ref:
            return self._named_by(self.spec.chart_ref)
        namespace, _, name = self.status.helm_chart.partition("/")
        return ObjectName("HelmChart", namespace, name) if name else None

    @property
    def cause(self) -> Condition:
        # Ready does not name a failure while Flux tries again, or once it has rolled back or uninstalled.
        ready = self.status.condition("Ready")
        released = self.status.condition("Released")
        hides_it = ready.status == "Unknown" or ready.reason == self.status.condition("Remediated").reason
        return released if released.status == "False" and hides_it else ready

    def _remedy(self, kind: TroubleKind) -> str:
        if kind is not TroubleKind.STALLED:
            return super()._remedy(kind)
        reset = f"flux reconcile helmrelease {self.metadata.name} -n {self.metadata.namespace} --reset"
        return f"Mend the cause, and then change the release or run `{reset}`. Either can restart the jobs that it has."

    def sync(self) -> Sync:
        history = self.status.history
        newest = history[0] if history else _HelmRevision()
        was_deployed = any(revision.status in ("deployed", "superseded") for revision in history)
        ready = self.status.condition("Ready")
        upgrades = [revision for revision in history if (revision.version or 1) > 1]
        return Sync(
            applied=ready.status == "True" or was_deployed,
            attempt=self.attempt,
            revision=str(newest.version) if newest.version else None,
            chart_version=newest.chart_version,
            chart_digest=newest.oci_digest,
            suspended=self.spec.suspend,
            deployed=newest.last_deployed,
            upgraded=upgrades[-1].last_deployed if upgrades else None,
            trouble=self.trouble(ObjectName(KIND, self.metadata.namespace, self.metadata.name)),
        )


RESOURCE = EngineResource(
    kind=KIND,
    plural="helmreleases",
    api_versions=(f"{GROUP}/v2", f"{GROUP}/v2beta2"),
    shape=LiveHelmRelease,
    marks_of=marks.marks_of,
    labels=marks.LABELS,
    annotations=marks.ANNOTATIONS,
    further_kinds=live_objects.KINDS,
)
