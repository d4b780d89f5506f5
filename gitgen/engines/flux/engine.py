"""Flux as an Engine."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from gitgen.cluster.objects import EngineObject, Report, Revision
from gitgen.cluster.source import EngineResource
from gitgen.config.schema import ReleaseConfig
from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity, Sync
from gitgen.core.naming import HELM_NAME_LIMIT, short_hash
from gitgen.core.paths import get_path
from gitgen.core.text import one_line, some
from gitgen.engines.flux import encrypted, retry, risks, sources, values
from gitgen.engines.flux.appliers import find_appliers
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.substitution import Variables, escape, switched_off, unquoted
from gitgen.engines.protocol import Risk, Subject, Vetted
from gitgen.manifests import kustomizations, objects
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, name_of, namespace_of, without
from gitgen.manifests.model import Applier, Checkout, Document, Finding, Layout, ResolvedRelease, RetrySpec
from gitgen.system.tree import Files, Tree
from gitgen.system.yaml_read import load_map
from gitgen.system.yaml_write import dump


def _identity(built: BuiltOverlay, manifest: Document, file: str) -> Identity:
    name, namespace = name_of(manifest), namespace_of(manifest) or built.config.namespace
    view = HelmRelease(manifest)
    target, release = view.target_namespace, view.release_name
    if (
        namespace is None
        or "${" in f"{name}{release}"
        or ("${" in f"{namespace}{target}" and not built.config.namespace)
    ):
        raise UsageError(
            f'{file}: git does not say in which namespace, or under which name, "{name}" runs. '
            "Set `namespace` in gitgen.yaml, or commit the Kustomization and the variables that decide it."
        )
    if len(release) > HELM_NAME_LIMIT:
        release = f"{release[:40]}-{short_hash(release, 12)}"
    namespace, target = (built.config.namespace if "${" in str(n) else n for n in (namespace, target or namespace))
    return Identity("flux", name, str(namespace), release, str(target))


def _substituted(bare: Document, layers: values.Layers) -> list[Any]:
    """The parts of a release in which Flux fills in variables. `bare` is its manifest without the values."""
    parts = [] if switched_off(bare) else [bare["spec"]]
    return [*parts, layers.merged] if layers.substituted else parts


def _unseen(
    built: BuiltOverlay, references: list[Document], variables: list[str], has_ciphertext: bool
) -> Iterator[str]:
    """Each source of values that gitgen cannot read, in words."""
    for entry in references:
        yield f"the {entry.get('kind')} {encrypted.as_written(built, entry).get('name')}"
    if variables:
        yield f"postBuild variables ({some(variables)})"
    if has_ciphertext:
        yield "its encrypted values"


class Flux:
    title = "Flux"
    applier_title = "Flux Kustomization"
    home_for_secrets = (
        "move them to a Secret that SOPS encrypts, under the key values.yaml, and name that in the HelmRelease, "
        "as in `valuesFrom: [{kind: Secret, name: soak-secrets}]`."
    )
    kind = "HelmRelease"
    spec_defaults: Mapping[str, object] = MappingProxyType(
        {"reconcileStrategy": "ChartVersion", "version": "*", "deletionPropagation": "background"}
    )
    spec_states = frozenset(
        {"ChartVersion", "Revision", "*", "background", "enabled", "warn", "disabled", "RetryOnFailure"}
    )
    group = "helm.toolkit.fluxcd.io"
    resource = EngineResource(kind, "helmreleases", (f"{group}/v2", f"{group}/v2beta2"))
    generator_kind: str | None = None
    home_namespace = "flux-system"
    bootstrap_folder: str | None = "flux-system"
    hook_annotations: tuple[str, ...] = ("helm.sh/hook",)
    builds_plain_folders = True
    installs_with_helm = True
    patches_renders = True

    def defines_release(self, document: Document) -> bool:
        view = HelmRelease(document)
        return bool(view.chart_ref or view.chart_template.get("chart"))

    def installs(self, item: Document) -> bool:
        return not objects.is_hook(item)  # Helm keeps no record of a hook in its release

    def runs_on_removal(self, item: Document) -> bool:
        return not objects.hook_events(item).isdisjoint(objects.DELETE_HOOKS)

    def adds_label(self, key: str) -> bool:
        return key.startswith(f"{self.group}/")

    def vet(self, built: BuiltOverlay, definition: Document, manifest: Document) -> Vetted:
        return Vetted(manifest)  # a HelmRelease is always built from git

    def marks(self, identity: Identity) -> tuple[str, ...]:
        helm = f"helm:{identity.target_namespace}/{identity.release_name}"
        return helm, f"flux:{identity.namespace}/{identity.name}"

    def sync(self, live: EngineObject) -> Sync:
        history = live.status.history
        newest = history[0] if history else Revision()
        ready = next((condition for condition in live.status.conditions if condition.type == "Ready"), Report())
        failing = ready if ready.status == "False" else Report()
        return Sync(
            applied=ready.status == "True" or any(each.status in ("deployed", "superseded") for each in history),
            attempt=live.attempt,
            revision=str(newest.version) if newest.version else None,
            chart_version=newest.chart_version,
            chart_digest=newest.oci_digest,
            problem=one_line(failing.reason),
            error_text=one_line(failing.message),
        )

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        return find_appliers(checkout, root)

    def templated(self, checkout: Checkout, config: ReleaseConfig, folder: str) -> list[Document] | None:
        return None

    def read(self, built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease:
        variables = Variables.of(built)
        bare = {**manifest, "spec": without(mapping(manifest, "spec"), "values")}
        filled = bare if switched_off(manifest) else variables.fill(unquoted(bare))
        identity, view = _identity(built, filled, file), HelmRelease(filled)
        chart = sources.origin(built, filled, identity.namespace, file).chart
        layers = values.read(built, manifest, identity.namespace, chart, variables)
        resolve = variables.fill if layers.substituted else Variables(None).fill
        top = layers.stack[layers.top]
        helm_values = layers.with_placeholders(resolve(layers.merged), built.config.scenarios.at)
        references = [layer.entry for layer in layers.stack if isinstance(layer, values.Reference)]
        # SOPS keeps its own data, encrypted, in every document of a file. A retry does not copy that.
        has_ciphertext = is_encrypted([layers.merged, without(bare, "sops")])
        unseen = tuple(_unseen(built, references, variables.lacking(_substituted(bare, layers)), has_ciphertext))
        # Finding those reads the whole repository, and matters only if the scenarios may be in one.
        encrypted_sources = (encrypted.is_in_git(built, entry, identity.namespace) for entry in references)
        lacks_scenarios = not get_path(layers.merged, built.config.scenarios.at)
        # A schema may require what only a Secret holds.
        unchecked = unseen or view.skips_schema
        as_written = variables.known is None or switched_off(manifest)
        return ResolvedRelease(
            identity=identity,
            marks=self.marks(identity),
            file=file,
            manifest=manifest,
            applied_spec=mapping(manifest if as_written else variables.fill(unquoted(manifest)), "spec"),
            chart=chart,
            values=layers.merged,
            start=top if isinstance(top, dict) else {},
            helm_values=helm_values,
            resolve=resolve,
            literal=escape if layers.escapes else Variables(None).fill,
            helm_flags=("--no-hooks",) if view.skips_hooks else (),
            check_schema=not unchecked,
            post_renderers=view.post_renderers,
            paused="suspend: true" if view.suspended else None,
            unseen=unseen,
            ciphertext_in=file if has_ciphertext else None,
            has_encrypted_source=lacks_scenarios and any(encrypted_sources),
            unknown_hashes=tuple(encrypted.names_as_written(built)),
            takes_ownership=any(action.takes_ownership for action in view.actions),
            runs_delete_hooks=not view.skips_delete_hooks,
        )

    def tracked_branch(self, built: BuiltOverlay, base: ResolvedRelease) -> str | None:
        origin = sources.origin(built, base.manifest, base.identity.namespace, base.file)
        return origin.branch if origin.follows_commits else None

    def layout(self, tree: Tree, folder: str, name: str) -> Layout:
        return retry.layout(folder, name)

    def patches_in(self, built: BuiltOverlay, text: str, file: str) -> list[Document]:
        steps = Variables.of(built).fill(list(HelmRelease(load_map(text, file)).post_renderers))
        return [patch for step in steps for patch in items(step, "kustomize", "patches")]

    def retry_files(self, built: BuiltOverlay, base: ResolvedRelease, spec: RetrySpec) -> tuple[Identity, Files]:
        return retry.files(built, base, spec)

    def records_only(self, folder: str) -> Files:
        comment = "This folder holds records only. Without this file, Flux would read them as manifests."
        return {f"{folder}/kustomization.yaml": dump({**kustomizations.HEADER, "resources": []}, comment).encode()}

    def risks(self, subject: Subject, *wanted: Risk) -> list[Finding]:
        return [finding for risk in wanted if risk in risks.FINDERS for finding in risks.FINDERS[risk](subject)]
