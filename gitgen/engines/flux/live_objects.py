"""Flux's other objects in the cluster, through which a commit reaches a release: sources, charts and Kustomizations."""

from typing import Self

from msgspec.structs import replace

from gitgen.cluster.engine import EngineKind, EngineObject
from gitgen.cluster.metadata import Metadata, Part, Time
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.text import one_line
from gitgen.core.troubles import Trouble, TroubleKind
from gitgen.engines.flux import marks
from gitgen.engines.flux.git_repository import SOURCE_GROUP

# With these reasons, an object only waits for another. A Kustomization can wait for the releases that it applies.
_WAITS_FOR_ANOTHER = ("DependencyNotReady", "SourceNotReady", "HealthCheckFailed", "HealthCheckCanceled")
_REMEDIES = {
    TroubleKind.STALLED: "Mend it, since Flux tries again only when it or its source changes.",
    TroubleKind.FAILED: "Mend the cause, and Flux goes on by itself.",
    TroubleKind.SUSPENDED: "Once it is resumed, Flux applies all that was committed meanwhile.",
}


class Condition(Part, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    observed_generation: int = 0
    last_transition_time: Time | None = None


class FluxStatus(Part, frozen=True):
    """What the status of every Flux object has."""

    conditions: tuple[Condition, ...] = ()

    def condition(self, name: str) -> Condition:
        """The condition of this type, which is blank if there is none."""
        return next((condition for condition in self.conditions if condition.type == name), Condition())


class SourceReference(Part, frozen=True):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class FluxSpec(Part, frozen=True):
    """What gitgen reads of the spec of any Flux object."""

    suspend: bool = False
    source_ref: SourceReference | None = None


class _Metadata(Metadata, frozen=True):
    generation: int = 0


class FluxObject(EngineObject, frozen=True):
    """Any Flux object."""

    metadata: _Metadata
    spec: FluxSpec = FluxSpec()
    status: FluxStatus = FluxStatus()

    @property
    def applier(self) -> ObjectName | None:
        return marks.kustomization_of(self.metadata)

    @property
    def source(self) -> ObjectName | None:
        return self._named_by(self.spec.source_ref)

    @property
    def cause(self) -> Condition:
        """The condition that says why it is not ready."""
        return self.status.condition("Ready")

    def trouble(self, name: ObjectName) -> Trouble | None:
        kind = self._trouble_kind()
        if kind is None:
            return None
        cause = self.cause if kind is not TroubleKind.SUSPENDED and self.cause.status == "False" else Condition()
        return Trouble(
            kind=kind,
            subject=name.title,
            reason=one_line(cause.reason),
            error_text=one_line(cause.message),
            remedy=self._remedy(kind),
            since=self.status.condition("Stalled").last_transition_time,
            is_being_tried=kind is TroubleKind.FAILED and self.status.condition("Ready").status == "Unknown",
        )

    def _trouble_kind(self) -> TroubleKind | None:
        if self.spec.suspend:
            return TroubleKind.SUSPENDED
        stalled = self.status.condition("Stalled")
        if stalled.status == "True":
            is_being_tried_again = 0 < stalled.observed_generation < self.metadata.generation
            return TroubleKind.PROGRESSING if is_being_tried_again else TroubleKind.STALLED
        if self.cause.status == "False" and self.cause.reason not in _WAITS_FOR_ANOTHER:
            return TroubleKind.FAILED
        # A HelmRepository of the type oci has no conditions.
        return None if self.cause.status in ("True", "") else TroubleKind.PROGRESSING

    def _remedy(self, kind: TroubleKind) -> str:
        return _REMEDIES.get(kind, "")

    def without_errors(self) -> Self:
        conditions = tuple(replace(condition, message="") for condition in self.status.conditions)
        return replace(self, status=replace(self.status, conditions=conditions))

    def _named_by(self, reference: SourceReference | None) -> ObjectName | None:
        if reference is None:
            return None
        return ObjectName(reference.kind, reference.namespace or self.metadata.namespace, reference.name)


class _Artifact(Part, frozen=True):
    revision: str = ""  # such as main@sha1:HASH, or a chart's version


class _SourceStatus(FluxStatus, frozen=True):
    artifact: _Artifact = _Artifact()


class _Verification(Part, frozen=True):
    mode: str = "HEAD"


class _SourceSpec(FluxSpec, frozen=True):
    verify: _Verification | None = None


class LiveSource(FluxObject, frozen=True):
    """A GitRepository or another source. Its URL is not read, since one can hold a password."""

    spec: _SourceSpec = _SourceSpec()
    status: _SourceStatus = _SourceStatus()

    @property
    def source(self) -> None:
        return None  # An ExternalArtifact names what made it, which can be of any kind.


class _ChartStatus(_SourceStatus, frozen=True):
    # This follows the source even where the chart is not built again, as when its version is the same.
    observed_source_artifact_revision: str = ""


class LiveHelmChart(FluxObject, frozen=True):
    """The chart that source-controller builds for a HelmRelease."""

    status: _ChartStatus = _ChartStatus()


class _KustomizationSpec(FluxSpec, frozen=True):
    prune: bool = False


class _KustomizationStatus(FluxStatus, frozen=True):
    last_applied_revision: str = ""


class LiveKustomization(FluxObject, frozen=True):
    """A Kustomization."""

    spec: _KustomizationSpec = _KustomizationSpec()
    status: _KustomizationStatus = _KustomizationStatus()

    @property
    def prunes(self) -> bool:
        return self.spec.prune


_SOURCE_VERSIONS = (f"{SOURCE_GROUP}/v1", f"{SOURCE_GROUP}/v1beta2")
KINDS = (
    EngineKind(marks.KUSTOMIZATION, "kustomizations", (f"{marks.KUSTOMIZE_GROUP}/v1",), LiveKustomization),
    EngineKind("HelmChart", "helmcharts", _SOURCE_VERSIONS, LiveHelmChart),
    EngineKind("GitRepository", "gitrepositories", _SOURCE_VERSIONS, LiveSource),
    EngineKind("OCIRepository", "ocirepositories", _SOURCE_VERSIONS, LiveSource),
    EngineKind("HelmRepository", "helmrepositories", _SOURCE_VERSIONS, LiveSource),
    EngineKind("Bucket", "buckets", _SOURCE_VERSIONS, LiveSource),
    EngineKind("ExternalArtifact", "externalartifacts", _SOURCE_VERSIONS, LiveSource),
)
