"""An Application in the cluster: where to find it, and what it says of itself."""

import re
from dataclasses import dataclass
from typing import Self

import msgspec
from msgspec.structs import replace

from gitgen.cluster.engine import EngineKind, EngineObject, EngineResource, LiveRelease
from gitgen.cluster.metadata import Part, Time
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.model import Sync
from gitgen.core.text import one_line
from gitgen.core.troubles import Trouble, TroubleKind
from gitgen.engines.argo import marks
from gitgen.engines.argo.application import GROUP, KIND
from gitgen.engines.argo.history import PastSync, SourceName

PROJECT_KIND = "AppProject"
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_DIGEST = re.compile(r"sha\d+:(?P<hash>[0-9a-f]+)")
_SHORT_HASH_LENGTH = 7
_REMEDIES = {
    TroubleKind.STALLED: (
        "Argo CD does not try the same revision again by itself. Mend the cause, and then sync it, "
        "unless a Job failed: a sync runs every hook again, and brings back deleted Jobs."
    ),
    TroubleKind.FAILED: "Mend the cause, and Argo CD goes on by itself.",
}


class _Condition(Part, frozen=True):
    type: str = ""
    message: str = ""


class _Applied(Part, frozen=True):
    name: str = ""


class _Result(Part, frozen=True):
    resources: tuple[_Applied, ...] = ()  # it grows wave by wave


class _Operation(Part, frozen=True):
    phase: str = ""
    message: str = ""
    retry_count: int = 0
    started_at: Time | None = None
    sync_result: _Result | None = None

    @property
    def applied_so_far(self) -> frozenset[str] | None:
        if self.phase not in ("Running", "Failed") or self.sync_result is None:
            return None
        return frozenset(resource.name for resource in self.sync_result.resources)


class _ComparedTo(Part, frozen=True):
    sources: tuple[SourceName, ...] = ()


class _Comparison(Part, frozen=True):
    status: str = ""
    compared_to: _ComparedTo = _ComparedTo()


class _Status(Part, frozen=True):
    history: tuple[PastSync, ...] = ()  # newest last
    conditions: tuple[_Condition, ...] = ()
    operation_state: _Operation = _Operation()
    sync: _Comparison = _Comparison()
    controller_namespace: str = ""


class _Automated(Part, frozen=True):
    prune: bool = False


class _SyncPolicy(Part, frozen=True):
    automated: _Automated | None = None


class _Spec(Part, frozen=True):
    project: str = ""
    sync_policy: _SyncPolicy = _SyncPolicy()


class LiveApplication(LiveRelease, frozen=True):
    """An Application, with the part of it that gitgen reads."""

    spec: _Spec = _Spec()
    status: _Status = _Status()

    @property
    def applier(self) -> ObjectName | None:
        parent = marks.parent_of(self.metadata)
        if not parent:
            return None
        namespace, _, name = parent.rpartition("_")
        return ObjectName(KIND, namespace or self._argo_namespace, name)

    @property
    def project(self) -> ObjectName | None:
        return ObjectName(PROJECT_KIND, self._argo_namespace, self.spec.project) if self.spec.project else None

    @property
    def links(self) -> tuple[ObjectName, ...]:
        return tuple(name for name in (self.applier, self.project) if name)

    @property
    def _argo_namespace(self) -> str:
        return self.status.controller_namespace or self.metadata.namespace

    @property
    def prunes(self) -> bool:
        automated = self.spec.sync_policy.automated
        return automated is None or automated.prune

    def trouble(self, name: ObjectName) -> Trouble | None:
        said = _first_trouble(self.status)
        if said is None:
            return None
        return Trouble(
            kind=said.kind,
            subject=name.title,
            reason=one_line(said.reason),
            error_text=one_line(said.message),
            remedy=_REMEDIES.get(said.kind, ""),
            since=self.status.operation_state.started_at,
            is_being_tried=said.kind is TroubleKind.FAILED and self.status.operation_state.phase == "Running",
        )

    def sync(self) -> Sync:
        status = self.status
        deployed = _deployed(status)
        has_synced = bool(status.history) or status.operation_state.phase == "Succeeded"
        later_syncs = [past for past in status.history if past.id > 0]
        return Sync(
            applied=has_synced or status.sync.status == "Synced",
            attempt=self.attempt,
            revision=deployed.revision,
            chart_version=deployed.chart_version,
            chart_digest=deployed.chart_digest,
            source_revisions=_last_synced(status),
            applied_so_far=status.operation_state.applied_so_far,
            drifted=status.sync.status == "OutOfSync",
            deployed=status.history[-1].deploy_started_at if status.history else None,
            upgraded=later_syncs[0].deploy_started_at if later_syncs else None,
            trouble=self.trouble(ObjectName(KIND, self.metadata.namespace, self.metadata.name)),
        )

    def without_errors(self) -> Self:
        conditions = tuple(replace(condition, message="") for condition in self.status.conditions)
        operation = replace(self.status.operation_state, message="")
        if operation.applied_so_far is None:
            operation = replace(operation, sync_result=None)
        # A source's URL can hold a password.
        history = tuple(past.in_order_of(self.status.sync.compared_to.sources) for past in self.status.history)
        comparison = replace(self.status.sync, compared_to=_ComparedTo())
        status = replace(self.status, conditions=conditions, operation_state=operation)
        return replace(self, status=replace(status, history=history, sync=comparison))


class _SignatureKey(Part, frozen=True):
    id: str = msgspec.field(default="", name="keyID")


class _ProjectSpec(Part, frozen=True):
    signature_keys: tuple[_SignatureKey, ...] = ()


class LiveProject(EngineObject, frozen=True):
    """An AppProject."""

    spec: _ProjectSpec = _ProjectSpec()

    def without_errors(self) -> Self:
        return self


@dataclass(frozen=True)
class _Deployed:
    """What was synced last. Argo CD has one field for a commit, an OCI digest and a chart's version."""

    revision: str | None = None  # for people and for `retryName`, so a hash is shortened and has no prefix
    chart_version: str | None = None
    chart_digest: str | None = None


def _last_synced(status: _Status) -> tuple[str, ...]:
    """The revision at the last sync of each source that it has now."""
    if not status.history:
        return ()
    last_sync = status.history[-1].in_order_of(status.sync.compared_to.sources)
    return (last_sync.revision,) if last_sync.revision else last_sync.revisions


def _deployed(status: _Status) -> _Deployed:
    revision = next(filter(None, _last_synced(status)), None)
    if not revision:
        return _Deployed()
    if _COMMIT.fullmatch(revision):
        return _Deployed(revision[:_SHORT_HASH_LENGTH])
    if digest := _DIGEST.fullmatch(revision):
        return _Deployed(digest["hash"][:_SHORT_HASH_LENGTH], chart_digest=revision)
    return _Deployed(revision, chart_version=revision)


@dataclass(frozen=True)
class _Said:
    kind: TroubleKind
    reason: str = ""
    message: str = ""


def _first_trouble(status: _Status) -> _Said | None:
    """An error that keeps it from syncing, or else a sync that has not succeeded, or else a difference from git."""
    for condition in status.conditions:
        # A SyncError only repeats how the last sync ended.
        if condition.type.endswith("Error") and condition.type != "SyncError":
            return _Said(TroubleKind.FAILED, condition.type, condition.message)
    operation = status.operation_state
    if operation.phase in ("Failed", "Error"):
        return _Said(TroubleKind.STALLED, "SyncError", operation.message)
    if operation.phase == "Running" and operation.retry_count:
        return _Said(TroubleKind.FAILED, "SyncError", operation.message)
    if operation.phase == "Running":
        return _Said(TroubleKind.PROGRESSING, message=operation.message)
    if status.sync.status == "OutOfSync":
        refusals = (condition for condition in status.conditions if condition.type == "SyncError")
        refusal = next(refusals, _Condition())  # as of a sync that would prune everything
        return _Said(TroubleKind.OUT_OF_SYNC, refusal.type, refusal.message)
    return None


RESOURCE = EngineResource(
    kind=KIND,
    plural="applications",
    api_versions=(f"{GROUP}/v1alpha1",),
    shape=LiveApplication,
    marks_of=marks.marks_of,
    weak_marks_of=marks.weak_marks_of,
    labels=marks.LABELS,
    annotations=marks.ANNOTATIONS,
    has_generators=True,
    further_kinds=(EngineKind(PROJECT_KIND, "appprojects", (f"{GROUP}/v1alpha1",), LiveProject),),
)
