"""What the rest of gitgen may ask of Flux or Argo CD."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from gitgen.cluster.objects import EngineObject
from gitgen.cluster.source import EngineResource
from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity, Sync
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import Applier, Checkout, Document, Finding, Layout, ResolvedRelease, RetrySpec
from gitgen.system.tree import Files, Tree


class NoChart(UsageError):
    """The manifest deploys something other than one Helm chart."""


class Risk(Enum):
    """What a setting can lead to."""

    NOT_APPLIED = auto()  # the engine would not pick up a retry written at `layout`
    NEVER_STARTS = auto()  # it would apply this retry, which would then not start
    RESTARTS_ON_COMMIT = auto()  # any commit at all restarts the release's jobs
    RERUNS = auto()  # jobs are run again, or a release that is merely slow fails
    REVIVES_ON_COMMIT = auto()  # any commit at all brings back a workload that is missing
    MAY_REVIVE = auto()  # the guard against that holds only some of the time
    KEEPS_OLD_RUN = auto()  # a fresh run would leave the old workloads beside the new


@dataclass(frozen=True)
class Subject:
    """The release whose risks are asked about."""

    built: BuiltOverlay
    resolved: ResolvedRelease
    layout: Layout  # of this retry, or of the next one
    sync: Sync | None = None


@dataclass(frozen=True)
class Vetted:
    """A release's manifest, as far as it may enter git."""

    manifest: Document
    withheld: tuple[str, ...] = ()  # the names of the values that were taken out


RiskFinders = Mapping[Risk, Callable[[Subject], Iterator[Finding]]]


class Engine(Protocol):
    title: str  # for messages
    applier_title: str
    home_for_secrets: str  # how to keep encrypted values so that a retry can refer to them
    kind: str
    group: str
    resource: EngineResource
    spec_defaults: Mapping[str, object]  # by key, what the API server or the controller fills in
    spec_states: frozenset[str]  # the fixed words that a setting can be, which are states and no secrets
    generator_kind: str | None  # a kind that makes releases which git does not hold
    builds_plain_folders: bool  # it runs kustomize even on a folder with no kustomization
    installs_with_helm: bool  # so there is a stored Helm release, with a revision and a chart version
    patches_renders: bool  # so a retry can leave objects out, without committing what is rendered

    def defines_release(self, document: Document) -> bool:
        """Whether the manifest is a whole release, and not a patch for one."""

    def installs(self, item: Document) -> bool:
        """Whether a rendered object is part of the installed release, as some hooks are not."""

    def runs_on_removal(self, item: Document) -> bool:
        """Whether a rendered object is a hook that runs when its release is removed."""

    def vet(self, built: BuiltOverlay, definition: Document, manifest: Document) -> Vetted:
        """A release's manifest, without the values that its definition in git cannot be shown to give."""

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        """What applies this folder, as far as the repository says."""

    def templated(self, checkout: Checkout, config: ReleaseConfig, folder: str) -> list[Document] | None:
        """The manifests of a folder that is itself a Helm chart, if it is one and the engine can apply such."""

    def read(self, built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease: ...

    def marks(self, identity: Identity) -> tuple[str, ...]:
        """The marks by which a release's workloads are known, as `cluster.namespace_index.marks_of` writes them."""

    def sync(self, live: EngineObject) -> Sync: ...

    def tracked_branch(self, built: BuiltOverlay, base: ResolvedRelease) -> str | None: ...

    def layout(self, tree: Tree, folder: str, name: str) -> Layout: ...

    def patches_in(self, built: BuiltOverlay, text: str, file: str) -> list[Document]:
        """The kustomize patches in a retry's `Layout.patches`."""

    def retry_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: RetrySpec) -> tuple[Identity, Files]: ...

    def records_only(self, folder: str) -> Files:
        """What a folder needs so that records alone in it break no build."""

    def risks(self, subject: Subject, *wanted: Risk) -> list[Finding]:
        """The settings that lead to any of these risks."""
