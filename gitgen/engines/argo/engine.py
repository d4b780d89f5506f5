"""Argo CD as an Engine."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType

import msgspec

from gitgen.cluster.objects import EngineObject, Report
from gitgen.cluster.source import EngineResource
from gitgen.config.schema import ReleaseConfig
from gitgen.core.encryption import is_encrypted
from gitgen.core.model import Identity, Sync
from gitgen.core.text import one_line
from gitgen.engines.argo import generated, hooks, main_source, retry, risks, sources, values
from gitgen.engines.argo.application import Application
from gitgen.engines.protocol import Risk, Subject, Vetted
from gitgen.manifests import overlay
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, name_of, namespace_of
from gitgen.manifests.model import Applier, ChartSource, Checkout, Document, Finding, Layout, ResolvedRelease, RetrySpec
from gitgen.manifests.rendering import Renderer
from gitgen.system.tree import Files, Tree
from gitgen.system.yaml_read import load_map


def _helm_flags(helm: Document) -> tuple[str, ...]:
    flags = [f"--api-versions={version}" for version in items(helm, "apiVersions")]
    if helm.get("kubeVersion"):
        flags.append(f"--kube-version={helm['kubeVersion']}")
    if helm.get("namespace"):
        flags.append(f"--namespace={helm['namespace']}")
    return tuple(flags)


class Argo:
    title = "Argo CD"
    applier_title = "parent Application"
    home_for_secrets = (
        "move them to a file of their own that SOPS encrypts, and list that after the plain ones, "
        "as in `valueFiles: [soak.yaml, secrets://secrets.yaml]`."
    )
    kind = "Application"
    spec_defaults: Mapping[str, object] = MappingProxyType({"project": "default"})
    spec_states = frozenset({"default", "Replace=true", "Force=true", "$ARGOCD_APP_REVISION", "${ARGOCD_APP_REVISION}"})
    group = sources.GROUP
    resource = EngineResource(kind, "applications", (f"{group}/v1alpha1",))
    generator_kind: str | None = "ApplicationSet"
    home_namespace = "argocd"
    bootstrap_folder: str | None = None
    hook_annotations: tuple[str, ...] = ("helm.sh/hook", "argocd.argoproj.io/hook")
    builds_plain_folders = False
    installs_with_helm = False
    patches_renders = False

    def defines_release(self, document: Document) -> bool:
        return bool(Application(document).spec.get("destination"))

    def installs(self, item: Document) -> bool:
        return hooks.is_synced(item)

    def runs_on_removal(self, item: Document) -> bool:
        return hooks.runs_on_removal(item)

    def adds_label(self, key: str) -> bool:
        return key == "argocd.argoproj.io/instance"

    def vet(self, built: BuiltOverlay, definition: Document, manifest: Document) -> Vetted:
        if definition.get("kind") != self.generator_kind:
            return Vetted(manifest)
        layers = main_source.read(built, manifest, built.config.manifest).layers
        return generated.vet(built, definition, manifest, layers.files_found)

    def marks(self, identity: Identity) -> tuple[str, ...]:
        names = (identity.name, f"{identity.namespace}_{identity.name}")
        return tuple(f"{how}:{name}" for how in ("argo", "instance") for name in names)

    def sync(self, live: EngineObject) -> Sync:
        status, operation = live.status, live.status.operation_state
        last = status.history[-1] if status.history else None
        revision = (last.revision or next(iter(last.revisions), None)) if last else None
        problems = [Report(reason=c.type, message=c.message) for c in status.conditions if c.type.endswith("Error")]
        if operation.phase in ("Failed", "Error", "Running"):
            problems.append(Report(reason=f"its sync is in the phase {operation.phase}", message=operation.message))
        failing = problems[0] if problems else Report()
        return Sync(
            applied=bool(last) or operation.phase == "Succeeded" or status.sync.status == "Synced",
            attempt=live.attempt,
            revision=revision[:7] if revision and len(revision) >= 40 else revision or None,
            chart_version=revision if revision and len(revision) < 40 else None,
            drifted=status.sync.status == "OutOfSync",
            problem=one_line(failing.reason),
            error_text=one_line(failing.message),
        )

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        return sources.appliers(checkout, root)

    def templated(self, checkout: Checkout, config: ReleaseConfig, folder: str) -> list[Document] | None:
        tree = checkout.tree
        if not tree.has(posixpath.join(folder, "Chart.yaml")):
            return None
        place = overlay.locate(tree, folder, config.manifest, partial(self.appliers, checkout), always_kustomize=False)
        source = {"repoURL": "", "path": folder or "."}
        unknown = {"metadata": {"name": "parent"}, "spec": {"source": source, "destination": {"namespace": "argocd"}}}
        file, parent = (place.applier.file, place.applier.document) if place.applier else (config.manifest, unknown)
        built = BuiltOverlay(checkout, msgspec.structs.replace(config, namespace="argocd"), place, [])
        resolved = replace(self.read(built, parent, file), chart=ChartSource("git", folder))
        with Renderer() as renderer:
            return renderer.start(checkout, resolved, whole=True).result().objects

    def read(self, built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease:
        application = Application(manifest)
        name = name_of(manifest)
        applier = built.overlay.applier
        generated.check_is_whole(application, file)
        source, chart, layers, target = main_source.read(built, manifest, file)
        helm = source.helm
        home = namespace_of(manifest) or (applier and Application(applier.document).destination_namespace) or "argocd"
        portable = values.without_variables(layers)
        ciphertext_in = layers.mixed_file or (file if is_encrypted([layers.merged, application.spec]) else None)
        unseen = (*layers.unseen, *(["its encrypted values"] if ciphertext_in else []))
        identity = Identity("argo", name, str(home), str(helm.get("releaseName") or name), str(target))
        return ResolvedRelease(
            identity=identity,
            marks=self.marks(identity),
            file=file,
            manifest=manifest,
            applied_spec=application.spec,
            chart=chart,
            values=portable,
            start=portable,
            helm_values=layers.with_stand_ins(),
            helm_flags=_helm_flags(helm),
            cluster=application.other_cluster,
            folder_options=sources.folder_options(source) if chart.is_folder else {},
            check_schema=not (helm.get("skipSchemaValidation") or unseen),
            paused=None if application.automated else "no automated sync",
            follows_commits=layers.follows_commits,
            values_copied=bool(helm.get("values")) and not (helm.get("parameters") or layers.unseen),
            unseen=unseen,
            other_stand_ins=layers.other_stand_ins(),
            ciphertext_in=ciphertext_in,
        )

    def tracked_branch(self, built: BuiltOverlay, base: ResolvedRelease) -> str | None:
        revisions = (source.revision for source in Application(base.manifest).sources)
        return next((revision for revision in revisions if base.follows_commits and revision in built.branches), None)

    def layout(self, tree: Tree, folder: str, name: str) -> Layout:
        return retry.layout(tree, folder, name)

    def patches_in(self, built: BuiltOverlay, text: str, file: str) -> list[Document]:
        return items(load_map(text, file), "patches")

    def retry_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: RetrySpec) -> tuple[Identity, Files]:
        return retry.files(built, base, spec)

    def records_only(self, folder: str) -> Files:
        return {}

    def risks(self, subject: Subject, *wanted: Risk) -> list[Finding]:
        return [finding for risk in wanted if risk in risks.FINDERS for finding in risks.FINDERS[risk](subject)]
