"""Argo CD as an Engine."""

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType

from gitgen.config.schema import ReleaseConfig
from gitgen.core.as_built import ReportedChart
from gitgen.core.model import Identity, Sync
from gitgen.core.signing import SigningRule
from gitgen.engines.argo import hooks, parent_chart, retry, vetting, watcher
from gitgen.engines.argo.application import GENERATOR_KIND, GROUP, HOME_NAMESPACE, KIND, Application
from gitgen.engines.argo.appliers import find_appliers
from gitgen.engines.argo.layout import layout
from gitgen.engines.argo.live import RESOURCE
from gitgen.engines.argo.marks import INSTANCE_LABEL, marks_for
from gitgen.engines.argo.reported import reported_chart
from gitgen.engines.argo.resolve import resolve
from gitgen.engines.argo.risks import FINDERS
from gitgen.engines.argo.rollout import outlives_removal, rollout
from gitgen.engines.argo.signing import signing_rules
from gitgen.engines.argo.volumes import ArgoVolumes
from gitgen.engines.protocol import LookUp, Risk, Subject, Vetted, WatcherSpec, find_risks
from gitgen.engines.rollout import InGit, Rollout
from gitgen.engines.volumes import Volumes
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import items
from gitgen.manifests.model import Applier, Document, Finding, Layout, ResolvedRelease, RetryFiles, RetrySpec
from gitgen.system.tree import Files, Tree
from gitgen.system.yaml_read import load_map


class Argo:
    """Argo CD, whose releases are Applications. `Engine` says what each member does."""

    title = "Argo CD"
    applier_title = "parent Application"
    home_for_secrets = (
        "move them to a file of their own that SOPS encrypts, and list that after the plain ones, "
        "as in `valueFiles: [soak.yaml, secrets://secrets.yaml]`."
    )

    kind = KIND
    group = GROUP
    generator_kind: str | None = GENERATOR_KIND
    home_namespace = HOME_NAMESPACE
    bootstrap_folder: str | None = None
    resource = RESOURCE
    spec_defaults: Mapping[str, object] = MappingProxyType({"project": "default"})
    spec_states = frozenset({"default", "Replace=true", "Force=true", "$ARGOCD_APP_REVISION", "${ARGOCD_APP_REVISION}"})

    builds_plain_folders = False
    installs_with_helm = False
    patches_renders = False
    volumes: Volumes = ArgoVolumes()

    def installs(self, item: Document) -> bool:
        return hooks.is_synced(item)

    def runs_on_removal(self, item: Document) -> bool:
        return hooks.runs_on_removal(item)

    def adds_label(self, key: str) -> bool:
        return key == INSTANCE_LABEL

    def defines_release(self, document: Document) -> bool:
        return bool(Application(document).spec.get("destination"))

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        return find_appliers(checkout, root)

    def templated(self, checkout: Checkout, config: ReleaseConfig, folder: str) -> list[Document] | None:
        return parent_chart.render(checkout, config, folder)

    def read(self, built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease:
        return resolve(built, manifest, file)

    def vet(self, built: BuiltOverlay, definition: Document, manifest: Document) -> Vetted:
        if definition.get("kind") == GENERATOR_KIND:
            return vetting.vet(built, definition, manifest)
        return Vetted(manifest)

    def tracked_branch(self, built: BuiltOverlay, base: ResolvedRelease) -> str | None:
        if not base.follows_commits:
            return None
        for source in Application(base.manifest).sources:
            if source.revision in built.branches:
                return source.revision
        return None

    def risks(self, subject: Subject, *wanted: Risk) -> list[Finding]:
        return find_risks(FINDERS, subject, wanted)

    def rollout(self, before: InGit, after: InGit, *, moves_branch: bool) -> Rollout:
        return rollout(before, after, moves_branch=moves_branch)

    def outlives_removal(self, release: InGit) -> str | None:
        return outlives_removal(release)

    def marks(self, identity: Identity) -> tuple[str, ...]:
        return marks_for(identity)

    def reported_chart(self, built: BuiltOverlay, base: ResolvedRelease, sync: Sync) -> ReportedChart | None:
        return reported_chart(built, base, sync)

    def signing_rules(self, built: BuiltOverlay, base: ResolvedRelease, live: LookUp) -> Iterator[SigningRule]:
        return signing_rules(built, base, live)

    def layout(self, tree: Tree, folder: str, name: str) -> Layout:
        return layout(tree, folder, name)

    def retry_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: RetrySpec) -> RetryFiles:
        return retry.files(built, base, spec)

    def patches_in(self, built: BuiltOverlay, text: str, file: str) -> list[Document]:
        return items(load_map(text, file), "patches")

    def records_only(self, folder: str) -> Files:
        return {}  # a parent passes over each record by its comment

    def watcher_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: WatcherSpec) -> Files:
        return watcher.files(built, base, spec)

    def source_namespaces(self, built: BuiltOverlay, base: ResolvedRelease, appliers: Iterable[Applier]) -> set[str]:
        return set()  # an Application holds its sources itself
