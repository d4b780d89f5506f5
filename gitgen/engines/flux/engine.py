"""Flux as an Engine."""

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType

from gitgen.config.schema import ReleaseConfig
from gitgen.core.as_built import ReportedChart
from gitgen.core.model import Identity, Sync
from gitgen.core.signing import SigningRule
from gitgen.engines.flux import retry, watcher
from gitgen.engines.flux.appliers import find_appliers
from gitgen.engines.flux.helm_release import GROUP, HOME_NAMESPACE, KIND, HelmRelease
from gitgen.engines.flux.layout import layout
from gitgen.engines.flux.live import RESOURCE
from gitgen.engines.flux.marks import marks_for
from gitgen.engines.flux.reported import reported_chart
from gitgen.engines.flux.resolve import resolve
from gitgen.engines.flux.risks import FINDERS
from gitgen.engines.flux.rollout import outlives_removal, rollout
from gitgen.engines.flux.signing import signing_rules
from gitgen.engines.flux.sources import origin_of
from gitgen.engines.flux.substitution import Variables
from gitgen.engines.flux.volumes import FluxVolumes
from gitgen.engines.protocol import LookUp, Risk, Subject, Vetted, WatcherSpec, find_risks
from gitgen.engines.rollout import InGit, Rollout
from gitgen.engines.volumes import Volumes
from gitgen.manifests import objects
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import items
from gitgen.manifests.model import Applier, Document, Finding, Layout, ResolvedRelease, RetryFiles, RetrySpec
from gitgen.system.tree import Files, Tree
from gitgen.system.yaml_read import load_map


class Flux:
    """Flux, whose releases are HelmReleases. `Engine` says what each member does."""

    title = "Flux"
    applier_title = "Flux Kustomization"
    home_for_secrets = (
        "move them to a Secret that SOPS encrypts, under the key values.yaml, and name that in the HelmRelease, "
        "as in `valuesFrom: [{kind: Secret, name: soak-secrets}]`."
    )

    kind = KIND
    group = GROUP
    generator_kind: str | None = None
    home_namespace = HOME_NAMESPACE
    bootstrap_folder: str | None = HOME_NAMESPACE
    resource = RESOURCE
    spec_defaults: Mapping[str, object] = MappingProxyType(
        {"reconcileStrategy": "ChartVersion", "version": "*", "deletionPropagation": "background"}
    )
    spec_states = frozenset(
        {"ChartVersion", "Revision", "*", "background", "enabled", "warn", "disabled", "RetryOnFailure"}
    )

    builds_plain_folders = True
    installs_with_helm = True
    patches_renders = True
    volumes: Volumes = FluxVolumes()

    def installs(self, item: Document) -> bool:
        return not objects.is_hook(item)  # Helm keeps no record of a hook in its release

    def runs_on_removal(self, item: Document) -> bool:
        return bool(objects.hook_events(item) & objects.DELETE_HOOKS)

    def adds_label(self, key: str) -> bool:
        return key.startswith(f"{GROUP}/")

    def defines_release(self, document: Document) -> bool:
        release = HelmRelease(document)
        return bool(release.chart_ref or release.chart_template.get("chart"))

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        return find_appliers(checkout, root)

    def templated(self, checkout: Checkout, config: ReleaseConfig, folder: str) -> list[Document] | None:
        return None  # a Kustomization cannot apply a chart

    def read(self, built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease:
        return resolve(built, manifest, file)

    def vet(self, built: BuiltOverlay, definition: Document, manifest: Document) -> Vetted:
        return Vetted(manifest)  # a HelmRelease is always built from git

    def tracked_branch(self, built: BuiltOverlay, base: ResolvedRelease) -> str | None:
        origin = origin_of(built, base)
        return origin.branch if origin.follows_commits else None

    def risks(self, subject: Subject, *wanted: Risk) -> list[Finding]:
        return find_risks(FINDERS, subject, wanted)

    def rollout(self, before: InGit, after: InGit, *, moves_branch: bool) -> Rollout:
        return rollout(before, after, moves_branch=moves_branch)

    def outlives_removal(self, release: InGit) -> str | None:
        return outlives_removal(release)

    def marks(self, identity: Identity) -> tuple[str, ...]:
        return marks_for(identity)

    def reported_chart(self, built: BuiltOverlay, base: ResolvedRelease, sync: Sync) -> ReportedChart | None:
        return reported_chart(base, sync)

    def signing_rules(self, built: BuiltOverlay, base: ResolvedRelease, live: LookUp) -> Iterator[SigningRule]:
        return signing_rules(built, base, live)

    def layout(self, tree: Tree, folder: str, name: str) -> Layout:
        return layout(folder, name)

    def retry_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: RetrySpec) -> RetryFiles:
        return retry.files(built, base, spec)

    def patches_in(self, built: BuiltOverlay, text: str, file: str) -> list[Document]:
        release = HelmRelease(load_map(text, file))
        patches = []
        for post_renderer in Variables.of(built).fill(list(release.post_renderers)):
            patches += items(post_renderer, "kustomize", "patches")
        return patches

    def records_only(self, folder: str) -> Files:
        return retry.records_only(folder)

    def watcher_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: WatcherSpec) -> Files:
        return watcher.files(built, base, spec)

    def source_namespaces(self, built: BuiltOverlay, base: ResolvedRelease, appliers: Iterable[Applier]) -> set[str]:
        return watcher.source_namespaces(built, base, appliers)
