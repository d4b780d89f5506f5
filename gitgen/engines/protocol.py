"""What the rest of gitgen may ask of Flux or Argo CD."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from gitgen.cluster.engine import EngineObject, EngineResource
from gitgen.cluster.whole_objects import ObjectName
from gitgen.config.schema import ReleaseConfig
from gitgen.core.as_built import ReportedChart
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity, Sync
from gitgen.core.signing import SigningRule
from gitgen.core.values import Values
from gitgen.engines.rollout import InGit, Rollout
from gitgen.engines.volumes import Volumes
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.model import Applier, Document, Finding, Layout, ResolvedRelease, RetryFiles, RetrySpec
from gitgen.system.tree import Files, Tree


class NoChart(UsageError):
    """The manifest deploys something other than one Helm chart."""


class Risk(Enum):
    """What a setting can lead to."""

    NOT_APPLIED = auto()  # the engine would not pick up a retry written at `layout`
    NEVER_STARTS = auto()  # it would apply this retry, which would then not start
    RESTARTS_ON_COMMIT = auto()  # any commit at all restarts the release's jobs
    RERUNS = auto()  # jobs are run again, or a release that is merely slow fails
    RERUNS_SOON = auto()  # a release that is not yet ready gets all its jobs run again if it fails
    REVIVES_ON_COMMIT = auto()  # any commit at all brings back a workload that is missing
    MAY_REVIVE = auto()  # the guard against that holds only some of the time
    FOLLOWS_A_CHART = auto()  # a change to a chart that is not this retry's own would reach it
    KEEPS_OLD_RUN = auto()  # a fresh run would not begin, or would leave the old workloads beside the new
    MAY_NEVER_SYNC = auto()  # a change in git may not reach it, for a reason that gitgen cannot see
    # Asking for these renders the release, and raises UsageError if that cannot be done.
    RENDER_RESTARTS_ON_COMMIT = auto()  # any commit at all restarts its jobs, because of what it renders
    RENDER_NEVER_STARTS = auto()  # the engine would apply this retry, and find nothing in its render to start
    RENDER_RERUNS = auto()  # a sync suspends its jobs or runs them again, because of what it renders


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


@dataclass(frozen=True, kw_only=True)
class WatcherSpec:
    """What the release of gitgen's own chart is to be, before an engine turns it into files."""

    name: str
    namespace: str  # where it runs
    repository: str  # this one's URL, for an engine whose own is not in git
    branch: str | None
    chart: str  # its folder in this repository
    values: Values
    comment: str


LookUp = Callable[[ObjectName], EngineObject | None]  # reads one of an engine's objects from the cluster
RiskFinders = Mapping[Risk, Callable[[Subject], Iterator[Finding]]]


def find_risks(finders: RiskFinders, subject: Subject, wanted: Iterable[Risk]) -> list[Finding]:
    """Run an engine's finder for each wanted risk. A risk with no finder cannot arise under that engine."""
    findings: list[Finding] = []
    for risk in wanted:
        if risk in finders:
            findings.extend(finders[risk](subject))
    return findings


def follows_a_chart(retry: ResolvedRelease) -> Finding:
    """The finding of `Risk.FOLLOWS_A_CHART`, which reads the same under each engine."""
    problem = f'once built, "{retry.identity.name}" is not pinned, so a later change to its chart would reach it.'
    return Finding(problem, "Name its chart as gitgen did, or by another commit, version or digest.", retry.file)


class Engine(Protocol):
    """A GitOps engine: the owner of all that is Flux's or Argo CD's own."""

    # Its words

    title: str
    """The engine's name in messages."""

    applier_title: str
    """What messages call the object that applies a folder."""

    home_for_secrets: str
    """Advice on how to keep encrypted values so that a retry can refer to them."""

    # Its objects

    kind: str
    """The kind of its releases."""

    group: str
    """The API group of its releases."""

    generator_kind: str | None
    """The kind that makes releases which git does not hold, if it has one."""

    home_namespace: str
    """The namespace that it is usually installed in, where an applier or a generator that names none is."""

    bootstrap_folder: str | None
    """The name of the folder in which its installer commits the engine's own manifests, if it does."""

    resource: EngineResource
    """Where the API server keeps its releases, and how to read their status and their workloads' marks."""

    spec_defaults: Mapping[str, object]
    """By key, what the API server or the controller fills in where a release's spec says nothing."""

    spec_states: frozenset[str]
    """The fixed words that a release's setting can be, which are states and no secrets."""

    # How it deploys

    builds_plain_folders: bool
    """Whether it runs kustomize even on a folder with no kustomization."""

    installs_with_helm: bool
    """Whether it leaves a stored Helm release, with a revision and a chart version."""

    patches_renders: bool
    """Whether it can patch a render, so that a retry leaves objects out without committing what is rendered."""

    volumes: Volumes
    """How it keeps and deletes a retry's PersistentVolumeClaims."""

    def installs(self, item: Document) -> bool:
        """Whether a rendered object is part of the installed release, as some hooks are not."""

    def runs_on_removal(self, item: Document) -> bool:
        """Whether a rendered object is a hook that runs when its release is removed."""

    def adds_label(self, key: str) -> bool:
        """Whether the engine itself puts this label on what it deploys."""

    # Reading git

    def defines_release(self, document: Document) -> bool:
        """Whether the manifest is a whole release, and not a patch for one."""

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        """Find what applies this folder, as far as the repository says."""

    def templated(self, checkout: Checkout, config: ReleaseConfig, folder: str) -> list[Document] | None:
        """Render a folder that is itself a Helm chart. Give None if it is none, or the engine cannot apply such."""

    def read(self, built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease:
        """Work out a built release's names, chart and values as the engine would. `file` holds its manifest."""

    def vet(self, built: BuiltOverlay, definition: Document, manifest: Document) -> Vetted:
        """Take out of a release's manifest the values that its definition in git cannot be shown to give."""

    def tracked_branch(self, built: BuiltOverlay, base: ResolvedRelease) -> str | None:
        """The branch of this repository that the base's sources follow, if they name one."""

    def risks(self, subject: Subject, *wanted: Risk) -> list[Finding]:
        """Find the settings that lead to any of these risks."""

    def rollout(self, before: InGit, after: InGit, *, moves_branch: bool) -> Rollout:
        """Work out what it does about a change. `moves_branch` says whether gitgen's branch gains a commit."""

    def outlives_removal(self, release: InGit) -> str | None:
        """Say why a release's jobs go on once git no longer holds it, if they do."""

    # Reading the cluster

    def marks(self, identity: Identity) -> tuple[str, ...]:
        """The marks by which a release's workloads are known, as `resource` reads them from the cluster."""

    def reported_chart(self, built: BuiltOverlay, base: ResolvedRelease, sync: Sync) -> ReportedChart | None:
        """What it says of the chart that it last deployed for a base, if anything."""

    def signing_rules(self, built: BuiltOverlay, base: ResolvedRelease, live: LookUp) -> Iterator[SigningRule]:
        """Find its objects, in git or in the cluster, that check the signatures on gitgen's branch."""

    # Writing retries

    def layout(self, tree: Tree, folder: str, name: str) -> Layout:
        """Where the files of a retry of this name go, in an overlay's folder."""

    def retry_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: RetrySpec) -> RetryFiles:
        """Make the files that deploy a retry, and say how the cluster will name it and what pins it."""

    def patches_in(self, built: BuiltOverlay, text: str, file: str) -> list[Document]:
        """Read the kustomize patches from the text of a retry's `Layout.patches`."""

    def records_only(self, folder: str) -> Files:
        """The files that a folder needs so that records alone in it break no build."""

    # Deploying the watcher

    def watcher_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: WatcherSpec) -> Files:
        """Make the files that deploy the watcher as the base is deployed. They go where `layout` says."""

    def source_namespaces(self, built: BuiltOverlay, base: ResolvedRelease, appliers: Iterable[Applier]) -> set[str]:
        """The namespaces of the objects from which a base and these appliers get their files."""
