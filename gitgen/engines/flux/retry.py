"""The files of a Flux retry."""

from gitgen.core.errors import Refused, TooLarge
from gitgen.core.model import Identity
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.flux import encrypted, values, volumes
from gitgen.engines.flux.helm_release import KIND, Action, HelmRelease
from gitgen.engines.flux.layout import KUSTOMIZATION_NAME, MANIFEST_NAME, SOURCE_NAME, layout
from gitgen.engines.flux.retry_chart import retry_chart
from gitgen.engines.flux.retry_values import RetryValues, retry_values
from gitgen.engines.flux.substitution import SWITCH, Variables, escape, has_variables
from gitgen.engines.retry_manifest import in_order, retry_metadata, without_empty
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, namespace_of, without
from gitgen.manifests.model import Document, Layout, ResolvedRelease, RetryFiles, RetrySpec
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump

CONFIG_MAP_LIMIT = 2**20
_ROOM_FOR_METADATA = 2048
# Each of these overrides the values file, recreates Jobs, keeps the retry from starting, or is written afresh.
_NOT_INHERITED = (
    "values",
    "valuesFrom",
    "chart",
    "chartRef",
    "driftDetection",
    "rollback",
    "test",
    "suspend",
    "dependsOn",
    "postRenderers",
)
_NOT_INHERITED_BY_ACTIONS = ("remediation", "strategy", "force", "replace", "preserveValues")
_FIRST_KEYS = (
    "interval",
    "timeout",
    "releaseName",
    "targetNamespace",
    "storageNamespace",
    "serviceAccountName",
    "chart",
    "chartRef",
)


def files(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> RetryFiles:
    """Make the retry's HelmRelease, its values, any source of its own, and the kustomization that lists them."""
    if retry.has_unseen_values:
        _check_can_refuse_ownership(base)
    where = layout(built.overlay.folder, retry.name)
    variables = Variables.of(built)
    layers = values.read(built, base.manifest, base.identity.namespace, base.chart, variables)
    own_values = retry_values(built, base, retry, layers)
    _check_values_fit(own_values, where)

    chart = retry_chart(built, base, retry, where)
    patches = escape(list(retry.patches)) if variables.in_use else list(retry.patches)
    if retry.may_have_claims:
        patches.append(volumes.MARK)
    spec = _spec(HelmRelease(base.manifest), retry, chart.spec, own_values.values_from, patches)
    manifest = {
        "apiVersion": base.manifest["apiVersion"],
        "kind": KIND,
        "metadata": retry_metadata(base.manifest, retry),
        "spec": encrypted.as_written(built, spec),
    }
    resources = {MANIFEST_NAME: dump(manifest)}
    _check_manifest_fits(resources[MANIFEST_NAME], where)
    if chart.source:
        resources[SOURCE_NAME] = dump(chart.source)

    # Values that the base gets as they are written must reach the retry so too.
    opts_out = not layers.substituted and (variables.in_use or has_variables(own_values.texts))
    generator = _generator(own_values, namespace_of(base.manifest), opts_out_of_substitution=opts_out)
    kustomization = {**kustomizations.HEADER, "resources": list(resources), "configMapGenerator": [generator]}
    texts = {**own_values.texts, **resources, KUSTOMIZATION_NAME: dump(kustomization)}

    name = built.overlay.built_name(retry.name)
    identity = Identity("flux", name, base.identity.namespace, retry.release_name, base.identity.target_namespace)
    own_files = {f"{where.folder}/{file}": text.encode() for file, text in texts.items()}
    return RetryFiles(identity, {**own_files, **chart.copy}, chart.pin)


def records_only(folder: str) -> Files:
    """A kustomization that lists nothing, for a folder of records."""
    comment = "This folder holds records only. Without this file, Flux would read them as manifests."
    text = dump({**kustomizations.HEADER, "resources": []}, comment)
    return {f"{folder}/{KUSTOMIZATION_NAME}": text.encode()}


def _spec(
    base: HelmRelease, retry: RetrySpec, chart: Document, values_from: list[Document], patches: list[Document]
) -> Document:
    """The base's spec, made to install once and then leave its Jobs alone."""
    spec = {**without(base.spec, *_NOT_INHERITED), **chart, "releaseName": retry.release_name}
    if base.other_dependencies:
        spec["dependsOn"] = base.other_dependencies
    for action in base.actions:
        spec[action.name] = _action(action, retry, can_refuse_ownership=base.can_refuse_ownership)
    if retry.without_hooks:
        spec["uninstall"] = {**mapping(base.spec, "uninstall"), "disableHooks": True}
    spec = in_order(spec, *_FIRST_KEYS)
    spec["valuesFrom"] = values_from

    post_renderers = list(base.post_renderers)
    if patches:
        post_renderers.append({"kustomize": {"patches": patches}})
    if post_renderers:
        spec["postRenderers"] = post_renderers
    return spec


def _action(base: Action, retry: RetrySpec, *, can_refuse_ownership: bool) -> Document:
    """The retry's `install` or `upgrade`."""
    settings = without(base.settings, *_NOT_INHERITED_BY_ACTIONS)
    settings["disableWait"] = True
    may_share_objects = retry.has_unseen_values or not retry.rendered
    if may_share_objects and can_refuse_ownership:
        # No render has shown that it shares no object, so have Helm fail rather than take one.
        settings["disableTakeOwnership"] = True
    if retry.without_hooks:
        settings["disableHooks"] = True
    return settings


def _generator(own_values: RetryValues, namespace: str | None, *, opts_out_of_substitution: bool) -> Document:
    """The item of `configMapGenerator` for the retry's values."""
    options: Document = {"disableNameSuffixHash": True}
    if opts_out_of_substitution:
        options["annotations"] = {SWITCH: "disabled"}
    return without_empty(
        {
            "name": own_values.config_map,
            "namespace": namespace,
            "files": list(own_values.texts),
            "literals": own_values.literals,
            "options": options,
        }
    )


def _check_can_refuse_ownership(base: ResolvedRelease) -> None:
    if not HelmRelease(base.manifest).can_refuse_ownership:
        raise Refused(
            f"{base.file}: gitgen cannot see {some(base.unseen) or 'the values of a release beside it'}. "
            "So the retry must be unable to take over an object, and "
            f"{base.manifest['apiVersion']} has no setting for that.",
            RefusalKind.SHARED_OBJECT,
            remedy="Between runs, change the apiVersion to helm.toolkit.fluxcd.io/v2, under Flux 2.5 or later.",
        )


def _check_values_fit(own_values: RetryValues, where: Layout) -> None:
    size = sum(len(text.encode()) for text in own_values.texts.values())
    if size > CONFIG_MAP_LIMIT - _ROOM_FOR_METADATA:
        raise TooLarge(
            f"{where.folder}/{VALUES_NAME} would take {size:,} bytes, and a ConfigMap holds 1 MiB.",
            RefusalKind.TOO_LARGE,
            remedy="Between runs, make the values smaller.",
        )


def _check_manifest_fits(text: str, where: Layout) -> None:
    if len(text) > CONFIG_MAP_LIMIT:
        raise TooLarge(
            f"{where.manifest} would take more than the 1 MiB that one object should.",
            RefusalKind.TOO_LARGE,
            remedy="Between runs, make it smaller.",
        )
