# FORWARD: this whole file goes once the engines supply all of this themselves.
"""Flux's and Argo CD's own labels and status fields."""

from collections.abc import Sequence
from typing import Self

from msgspec.structs import replace

from gitgen.cluster.engine import EngineResource, Engines, LiveRelease
from gitgen.cluster.metadata import Metadata, Part
from gitgen.core.model import Sync
from gitgen.core.text import one_line


class Revision(Part, frozen=True):
    version: int | None = None  # Flux
    status: str | None = None  # Flux
    chart_version: str | None = None  # Flux
    oci_digest: str | None = None  # Flux
    revision: str | None = None  # Argo CD
    revisions: tuple[str, ...] = ()  # Argo CD


class Operation(Part, frozen=True):
    phase: str = ""
    message: str = ""


class Report(Part, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class EngineStatus(Part, frozen=True):
    history: tuple[Revision, ...] = ()
    conditions: tuple[Report, ...] = ()
    operation_state: Operation = Operation()  # Argo CD
    sync: Report = Report()  # Argo CD


class EngineObject(LiveRelease, frozen=True):
    status: EngineStatus = EngineStatus()

    def without_errors(self) -> Self:
        status = replace(
            self.status,
            conditions=tuple(replace(condition, message="") for condition in self.status.conditions),
            operation_state=replace(self.status.operation_state, message=""),
            sync=replace(self.status.sync, message=""),
        )
        return replace(self, status=status)


class LiveHelmRelease(EngineObject, frozen=True):
    def sync(self) -> Sync:
        history = self.status.history
        newest = history[0] if history else Revision()
        ready = next((condition for condition in self.status.conditions if condition.type == "Ready"), Report())
        failing = ready if ready.status == "False" else Report()
        return Sync(
            applied=ready.status == "True" or any(each.status in ("deployed", "superseded") for each in history),
            attempt=self.attempt,
            revision=str(newest.version) if newest.version else None,
            chart_version=newest.chart_version,
            chart_digest=newest.oci_digest,
            problem=one_line(failing.reason),
            error_text=one_line(failing.message),
        )


class LiveApplication(EngineObject, frozen=True):
    def sync(self) -> Sync:
        status, operation = self.status, self.status.operation_state
        last = status.history[-1] if status.history else None
        revision = (last.revision or next(iter(last.revisions), None)) if last else None
        problems = [Report(reason=c.type, message=c.message) for c in status.conditions if c.type.endswith("Error")]
        if operation.phase in ("Failed", "Error", "Running"):
            problems.append(Report(reason=f"its sync is in the phase {operation.phase}", message=operation.message))
        failing = problems[0] if problems else Report()
        return Sync(
            applied=bool(last) or operation.phase == "Succeeded" or status.sync.status == "Synced",
            attempt=self.attempt,
            revision=revision[:7] if revision and len(revision) >= 40 else revision or None,
            chart_version=revision if revision and len(revision) < 40 else None,
            drifted=status.sync.status == "OutOfSync",
            problem=one_line(failing.reason),
            error_text=one_line(failing.message),
        )


_HELM_NAME = "meta.helm.sh/release-name"
_HELM_NAMESPACE = "meta.helm.sh/release-namespace"
_FLUX_NAME = "helm.toolkit.fluxcd.io/name"
_FLUX_NAMESPACE = "helm.toolkit.fluxcd.io/namespace"
_TRACKING_ID = "argocd.argoproj.io/tracking-id"
_ARGO_INSTANCE = "argocd.argoproj.io/instance"
_INSTANCE = "app.kubernetes.io/instance"


def _flux_marks(metadata: Metadata) -> tuple[str, ...]:
    marks = []
    if helm_name := metadata.annotation(_HELM_NAME):
        marks.append(f"helm:{metadata.annotation(_HELM_NAMESPACE) or metadata.namespace}/{helm_name}")
    if name := metadata.label(_FLUX_NAME):
        marks.append(f"flux:{metadata.label(_FLUX_NAMESPACE)}/{name}")
    return tuple(marks)


def _tracking_marks(metadata: Metadata) -> tuple[str, ...]:
    tracking_id = metadata.annotation(_TRACKING_ID)
    if not tracking_id:
        return ()
    # A copy of a Job carries an id that names the original. It gets a mark, so that its labels do not count either.
    if not tracking_id.endswith(f"/{metadata.name}"):
        return ("copy",)
    application, _, _ = tracking_id.partition(":")
    return (f"argo:{application}",)


def _instance_marks(metadata: Metadata) -> tuple[str, ...]:
    instance = metadata.label(_ARGO_INSTANCE) or metadata.label(_INSTANCE)
    return (f"instance:{instance}",) if instance else ()


FLUX = EngineResource(
    kind="HelmRelease",
    plural="helmreleases",
    api_versions=("helm.toolkit.fluxcd.io/v2", "helm.toolkit.fluxcd.io/v2beta2"),
    shape=LiveHelmRelease,
    marks_of=_flux_marks,
    labels=(_FLUX_NAME, _FLUX_NAMESPACE),
    annotations=(_HELM_NAME, _HELM_NAMESPACE),
)
ARGO = EngineResource(
    kind="Application",
    plural="applications",
    api_versions=("argoproj.io/v1alpha1",),
    shape=LiveApplication,
    marks_of=_tracking_marks,
    weak_marks_of=_instance_marks,
    labels=(_ARGO_INSTANCE, _INSTANCE),
    annotations=(_TRACKING_ID,),
    has_generators=True,
)


def completed(resources: Sequence[EngineResource]) -> Engines:
    supplied = {resource.kind: resource for resource in resources if resource.shape is not LiveRelease}
    return Engines(tuple(supplied.get(resource.kind, resource) for resource in (FLUX, ARGO)))
