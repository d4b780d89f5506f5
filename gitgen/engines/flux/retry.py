"""The files of a Flux retry."""

import posixpath
from dataclasses import replace
from typing import Any

from gitgen.core.errors import Refused, TooLarge, UsageError
from gitgen.core.model import Identity
from gitgen.core.paths import dig, format_path, get_path, parse_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import some
from gitgen.engines.flux import encrypted, sources, values
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.substitution import SWITCH, Variables, escape, has_variables
from gitgen.engines.retry_manifest import in_order, retry_metadata
from gitgen.manifests import charts, kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, namespace_of, without
from gitgen.manifests.model import Document, Layout, ResolvedRelease, RetrySpec
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump

CONFIG_MAP_LIMIT = 2**20
# These name objects in the source's own namespace.
_IN_ITS_NAMESPACE = ("secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "verify", "include")
_ORDER = (
    "interval",
    "timeout",
    "releaseName",
    "targetNamespace",
    "storageNamespace",
    "serviceAccountName",
    "chart",
    "chartRef",
)


def layout(folder: str, name: str) -> Layout:
    home = posixpath.join(folder, name)
    manifest = f"{home}/helmrelease.yaml"
    return Layout(home, manifest, home, manifest, generated=(VALUES_NAME, "values-below-[0-9]*.yaml", "source.yaml"))


def _own_source(origin: sources.ChartOrigin, retry: RetrySpec, base: Document, ref: Document) -> Document:
    """A copy of the base's source, pinned, beside the retry."""
    if origin.source is None:
        raise Refused(
            "--chart has to copy the chart's source, and git does not hold that manifest; "
            "commit it as the cluster has it",
            RefusalKind.CANNOT_WRITE,
        )
    spec = {**without(mapping(origin.source, "spec"), "suspend"), "ref": ref}
    private = [key for key in _IN_ITS_NAMESPACE if key in spec]
    namespace = namespace_of(origin.source) if private else namespace_of(base)
    metadata = {"name": retry.name, **({"namespace": namespace} if namespace else {})}
    return {
        "apiVersion": origin.source["apiVersion"],
        "kind": origin.source["kind"],
        "metadata": metadata,
        "spec": spec,
    }


def _deployed_version(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> str | None:
    """As the cluster says, or else the one that the range gives now. Flux adds a suffix that no registry holds."""
    if retry.deployed_version is None:
        return str(charts.get(built.checkout, base.chart).metadata.get("version")) if retry.rendered else None
    suffixed = base.chart.values_files or HelmRelease(base.manifest).chart_ref
    return retry.deployed_version.partition("+")[0] if suffixed else retry.deployed_version


def _oci_ref(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> Document | None:
    """The `ref` of an OCIRepository that holds the retry at one chart, if the base's own would not."""
    if retry.chart:
        return {"digest" if ":" in retry.chart else "tag": retry.chart}
    if base.chart.is_exact:
        return None
    if not base.chart.is_tag and (version := _deployed_version(built, base, retry)):
        return {"tag": version}
    from gitgen.manifests import registry  # which loads an HTTP library

    digest = retry.deployed_digest or (registry.digest_of(base.chart) if retry.rendered else None)
    return {"digest": digest} if digest else None


def _chart(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> tuple[Document, Document | None]:
    """The retry's `chart` or `chartRef`, and the source that it needs of its own."""
    spec, place = mapping(base.manifest, "spec"), built.overlay
    origin = sources.origin(built, base.manifest, base.identity.namespace, base.file)
    kept: Document = {key: spec[key] for key in ("chart", "chartRef") if key in spec}
    template = without(origin.template, "reconcileStrategy", "suspend")
    if "chartRef" in kept and template:
        template = set_path(
            template, ("sourceRef", "namespace"), dig(kept, "chartRef", "namespace") or base.identity.namespace
        )
    inline = {"chart": {**mapping(spec, "chart"), "spec": in_order(template, "chart", "version", "sourceRef")}}
    if base.chart.kind != "git" and template:
        # A range would upgrade the retry, and so restart it, when a new chart is published.
        version = retry.chart or (None if base.chart.is_exact else _deployed_version(built, base, retry))
        return (
            set_path(inline, ("chart", "spec", "version"), version) if version else inline if "chart" in kept else kept
        ), None
    pin = _oci_ref(built, base, retry) if base.chart.kind == "oci" and origin.source else None
    if retry.chart is None and pin is None:
        return (inline if "chart" in kept or origin.template.get("reconcileStrategy") == "Revision" else kept), None
    if base.chart.kind == "git":
        if not replace(base.chart, revision=retry.chart).is_exact:
            raise UsageError(f'--chart "{retry.chart}" is not a revision of the chart\'s git repository')
        source = _own_source(origin, retry, base.manifest, {"commit": retry.chart})
    else:
        source = _own_source(origin, retry, base.manifest, pin or {})
    reference = {"kind": source["kind"], "name": place.built_name(retry.name)}
    reference |= {"namespace": namespace_of(source)} if namespace_of(source) != namespace_of(base.manifest) else {}
    return (
        set_path(inline, ("chart", "spec", "sourceRef"), reference) if template else {"chartRef": reference}
    ), source


def _spec(base: ResolvedRelease, retry: RetrySpec, chart: Document, values_from: list[Document]) -> Document:
    old = HelmRelease(base.manifest)
    # Each of these overrides the values file, recreates Jobs, or keeps the retry from starting.
    dropped = (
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
    spec: dict[str, Any] = {**without(old.spec, *dropped), **chart, "releaseName": retry.release_name}
    if others := old.other_dependencies:
        spec["dependsOn"] = others
    for action in old.actions:
        spec[action.name] = {
            **without(action.settings, "remediation", "strategy", "force", "replace", "preserveValues"),
            "disableWait": True,
        }
        if (retry.has_unseen_values or not retry.rendered) and old.can_refuse_ownership:
            # No render has shown that it shares no object, so have Helm fail rather than take one.
            spec[action.name]["disableTakeOwnership"] = True
        if retry.without_hooks:
            spec[action.name]["disableHooks"] = True
    if retry.without_hooks:
        spec["uninstall"] = {**mapping(old.spec, "uninstall"), "disableHooks": True}
    steps = [*old.post_renderers, *([{"kustomize": {"patches": list(retry.patches)}}] * bool(retry.patches))]
    return {**in_order(spec, *_ORDER), "valuesFrom": values_from, **({"postRenderers": steps} if steps else {})}


def _retargeted(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, entry: Document) -> list[Document]:
    """A targetPath within a scenario follows that scenario, or goes if the retry does not hold it."""
    spec, path = built.config.scenarios, parse_path(str(entry["targetPath"])) if entry.get("targetPath") else ()
    depth = len(spec.at)
    if not path or path[:depth] != spec.at[: len(path)]:
        return [entry]
    chosen, old = get_path(retry.values, spec.at), get_path(base.values, path[: depth + 1])
    if len(path) <= depth or old is None or dig(old, "copies") or dig(old, "matrix"):
        raise Refused(
            f'{base.file}: the targetPath "{entry["targetPath"]}" would put scenarios into the retry that gitgen '
            "cannot see.\n"
            "  Between runs, put the scenarios in git, and aim the Secret at a value outside them.",
            RefusalKind.CANNOT_WRITE,
        )
    if isinstance(chosen, dict):
        return [entry] if dig(chosen, path[depth]) is not None else []
    places = [index for index, item in enumerate(chosen) if dig(item, spec.key) == dig(old, spec.key)]
    return [{**entry, "targetPath": format_path((*spec.at, index, *path[depth + 1 :]))} for index in places]


def files(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> tuple[Identity, Files]:
    if retry.has_unseen_values and not HelmRelease(base.manifest).can_refuse_ownership:
        raise Refused(
            f"{base.file}: gitgen cannot see {some(base.unseen) or 'the values of a release beside it'}. "
            "So the retry must be unable to take over an object, and "
            f"{base.manifest['apiVersion']} has no setting for that.\n"
            "  Between runs, change the apiVersion to helm.toolkit.fluxcd.io/v2, under Flux 2.5 or later.",
            RefusalKind.SHARED_OBJECT,
        )
    place, variables = built.overlay, Variables.of(built)
    where = layout(place.folder, retry.name)
    layers = values.read(built, base.manifest, base.identity.namespace, base.chart, variables)
    config_map = f"{retry.name}-values"
    ours = {"kind": "ConfigMap", "name": place.built_name(config_map)}
    texts = {
        VALUES_NAME: dump(retry.values, f"The values of {retry.name}. An edit made before the merge takes effect.")
    }
    values_from = []
    for index, layer in enumerate(layers.stack):
        if isinstance(layer, values.Reference):
            values_from += _retargeted(built, base, retry, encrypted.as_written(built, layer.entry))
        elif index == layers.top:
            values_from.append(ours)
        elif lower := without_scenarios(built.config.scenarios, layer):
            name = f"values-below-{len(texts)}.yaml"
            texts[name] = dump(lower, "These stay apart from values.yaml, because a Secret may override them.")
            values_from.append({**ours, "valuesKey": name})
    if (size := sum(len(text.encode()) for text in texts.values())) > CONFIG_MAP_LIMIT - 2048:
        raise TooLarge(
            f"{where.folder}/{VALUES_NAME} would take {size:,} bytes, and a ConfigMap holds 1 MiB.\n"
            "  Between runs, make the values smaller.",
            RefusalKind.TOO_LARGE,
        )
    if variables.known is not None:
        retry = replace(retry, patches=tuple(escape(list(retry.patches))))
    chart, source = _chart(built, base, retry)
    metadata = retry_metadata(base.manifest, retry)
    options: Document = {"disableNameSuffixHash": True}
    if not layers.substituted and (variables.known is not None or has_variables(texts)):
        options["annotations"] = {SWITCH: "disabled"}
    generator = {"name": config_map, "namespace": metadata.get("namespace"), "files": list(texts), "options": options}
    manifest = {"apiVersion": base.manifest["apiVersion"], "kind": "HelmRelease", "metadata": metadata}
    texts["helmrelease.yaml"] = dump({**manifest, "spec": _spec(base, retry, chart, values_from)})
    if len(texts["helmrelease.yaml"]) > CONFIG_MAP_LIMIT:
        raise TooLarge(
            f"{where.manifest} would take more than the 1 MiB that one object should.\n"
            "  Between runs, make it smaller.",
            RefusalKind.TOO_LARGE,
        )
    if source:
        texts["source.yaml"] = dump(source)
    texts["kustomization.yaml"] = dump(
        {
            **kustomizations.HEADER,
            "resources": ["helmrelease.yaml", *(["source.yaml"] if source else [])],
            "configMapGenerator": [{key: value for key, value in generator.items() if value}],
        }
    )
    built_name = place.built_name(retry.name)
    identity = Identity("flux", built_name, base.identity.namespace, retry.release_name, base.identity.target_namespace)
    return identity, {f"{where.folder}/{name}": text.encode() for name, text in texts.items()}
