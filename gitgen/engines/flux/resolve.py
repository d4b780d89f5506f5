"""From a HelmRelease's manifest to the release that Flux would deploy."""

from typing import Any

from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity
from gitgen.core.naming import HELM_NAME_LIMIT, short_hash
from gitgen.core.paths import get_path
from gitgen.core.text import some
from gitgen.core.values import Values
from gitgen.engines.flux import encrypted, sources, values
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.layers import Layers, target_of
from gitgen.engines.flux.marks import marks_for
from gitgen.engines.flux.substitution import Variables, escape, switched_off, unquoted
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, namespace_of, without
from gitgen.manifests.model import DIGEST_SUFFIX, ChartSource, Document, ResolvedRelease


def resolve(built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease:
    """Work out a HelmRelease's names, chart and values."""
    variables = Variables.of(built)
    settings = {**manifest, "spec": without(mapping(manifest, "spec"), "values")}
    release = HelmRelease(_as_applied(settings, variables))
    identity = _identity(release, built.config.namespace, file)
    origin = sources.origin(built, release.document, identity.namespace, file)
    chart = origin.chart

    layers = values.read(built, manifest, identity.namespace, chart, variables)
    merged = layers.merged
    fill = variables.fill if layers.substituted else _unchanged

    def helm_values_with(other: ChartSource) -> Values:
        return _helm_values(built, values.read(built, manifest, identity.namespace, other, variables), variables)

    unseen = _unseen_sources(built, settings, layers, variables)
    # SOPS keeps its own data, encrypted, in every document of a file. A retry does not copy that.
    has_ciphertext = is_encrypted([merged, without(settings, "sops")])
    if has_ciphertext:
        unseen.append("its encrypted values")

    return ResolvedRelease(
        identity=identity,
        marks=marks_for(identity),
        file=file,
        manifest=manifest,
        applied_spec=mapping(_as_applied(manifest, variables), "spec"),
        chart=chart,
        values=merged,
        start=layers.top,
        helm_values=_helm_values(built, layers, variables),
        helm_values_with=helm_values_with if chart.values_files else None,
        set_paths=layers.targets,
        resolve=fill,
        literal=escape if layers.escapes else _unchanged,
        helm_flags=("--no-hooks",) if release.skips_hooks else (),
        check_schema=not (unseen or release.skips_schema),  # a schema may require what only a Secret holds
        post_renderers=release.post_renderers,
        common_metadata=release.common_metadata,
        version_suffix=_version_suffix(origin),
        paused="suspend: true" if release.suspended else None,
        unseen=tuple(unseen),
        unseen_paths=tuple(filter(None, map(target_of, layers.references))),
        ciphertext_in=file if has_ciphertext else None,
        has_encrypted_source=_scenarios_may_be_encrypted(built, layers, identity.namespace),
        unknown_hashes=tuple(encrypted.names_as_written(built)),
        takes_ownership=any(action.takes_ownership for action in release.actions),
        runs_delete_hooks=not release.skips_delete_hooks,
    )


def _helm_values(built: BuiltOverlay, layers: Layers, variables: Variables) -> Values:
    filled = variables.fill(layers.merged) if layers.substituted else layers.merged
    return layers.with_placeholders(filled, built.config.scenarios.at)


def _version_suffix(origin: sources.ChartOrigin) -> str:
    """What Flux puts after a `+` in the chart's version as it first installs a release."""
    if origin.chart.values_files:
        return "1"  # the generation of its HelmChart
    is_from_an_oci_repository = not origin.template
    return DIGEST_SUFFIX if is_from_an_oci_repository else ""


def _unchanged(data: Any) -> Any:
    return data


def _as_applied(manifest: Document, variables: Variables) -> Document:
    """The manifest with its variables filled in, unless it has opted out."""
    if not variables.in_use or switched_off(manifest):
        return manifest
    filled: Document = variables.fill(unquoted(manifest))
    return filled


def _identity(release: HelmRelease, configured_namespace: str | None, file: str) -> Identity:
    """The release's names. The namespace in gitgen.yaml stands in for one that git leaves open."""
    written_namespace = namespace_of(release.document)
    namespace = _settled(written_namespace, configured_namespace)
    target_namespace = _settled(release.target_namespace or written_namespace, configured_namespace)
    if namespace is None or target_namespace is None or "${" in release.name or "${" in release.release_name:
        raise UsageError(
            f'{file}: git does not say in which namespace, or under which name, "{release.name}" runs. '
            "Set `namespace` in gitgen.yaml, or commit the Kustomization and the variables that decide it."
        )
    return Identity("flux", release.name, namespace, _shortened(release.release_name), target_namespace)


def _settled(namespace: str | None, fallback: str | None) -> str | None:
    """The namespace, unless it is missing or still has a variable in it."""
    if namespace is None or "${" in namespace:
        return fallback
    return namespace


def _shortened(release_name: str) -> str:
    """Cut a name that is too long for Helm as Flux does."""
    if len(release_name) <= HELM_NAME_LIMIT:
        return release_name
    return f"{release_name[:40]}-{short_hash(release_name, 12)}"


def _unseen_sources(built: BuiltOverlay, settings: Document, layers: Layers, variables: Variables) -> list[str]:
    """Each object and variable that gitgen cannot read, in words. `settings` is the manifest without the values."""
    unseen = []
    for entry in layers.references:
        name = encrypted.as_written(built, entry).get("name")
        unseen.append(f"the {entry.get('kind')} {name}")
    substituted_parts = []
    if not switched_off(settings):
        substituted_parts.append(settings["spec"])
    if layers.substituted:
        substituted_parts.append(layers.merged)
    if names := variables.lacking(substituted_parts):
        unseen.append(f"postBuild variables ({some(names)})")
    return unseen


def _scenarios_may_be_encrypted(built: BuiltOverlay, layers: Layers, namespace: str) -> bool:
    """Whether the values lack the scenarios, and git holds an encrypted source that may have them."""
    # This comes first, since finding those sources reads the whole repository.
    if get_path(layers.merged, built.config.scenarios.at):
        return False
    return any(encrypted.is_in_git(built, entry, namespace) for entry in layers.references)
