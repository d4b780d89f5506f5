"""How a retry's HelmRelease names its chart, so that nothing upgrades it later."""

from dataclasses import dataclass, replace

from gitgen.core.errors import Refused, UsageError
from gitgen.core.paths import set_path
from gitgen.core.refusals import RefusalKind
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.sources import ChartOrigin, origin_of
from gitgen.engines.retry_manifest import in_order, without_empty
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, namespace_of, without
from gitgen.manifests.model import Document, ResolvedRelease, RetrySpec

# These name objects in the source's own namespace, so a copy that has one must stay there.
_IN_ITS_NAMESPACE = ("secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "verify", "include")


@dataclass(frozen=True)
class RetryChart:
    """A retry's chart."""

    spec: Document  # the `chart` or the `chartRef` of its HelmRelease
    source: Document | None = None  # a source of its own, if it needs one


def retry_chart(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> RetryChart:
    """Give the retry the base's chart, or the one that was asked for."""
    origin = origin_of(built, base)
    if base.chart.kind == "git":
        return _from_git(built, base, retry, origin)
    if origin.template:
        return _from_helm_repository(built, base, retry, origin)
    return _from_oci_repository(built, base, retry, origin)


def _from_git(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, origin: ChartOrigin) -> RetryChart:
    if retry.chart is None:
        if origin.upgrades_on_each_revision:
            return RetryChart(_inline(base, origin))
        return RetryChart(_as_the_base(base, origin))
    if not replace(base.chart, revision=retry.chart).is_exact:
        raise UsageError(f'--chart "{retry.chart}" is not a revision of the chart\'s git repository')
    source = _pinned_source(origin, {"commit": retry.chart}, retry.name, base.manifest)
    reference = _reference_to(source, built.overlay.built_name(retry.name), base.manifest)
    return RetryChart(set_path(_inline(base, origin), ("chart", "spec", "sourceRef"), reference), source)


def _from_helm_repository(
    built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, origin: ChartOrigin
) -> RetryChart:
    version = retry.chart
    if not version and not base.chart.is_exact:
        # A range would upgrade the retry, and so restart it, when a new chart is published.
        version = _deployed_version(built, base, retry)
    if not version:
        return RetryChart(_as_the_base(base, origin))
    return RetryChart(set_path(_inline(base, origin), ("chart", "spec", "version"), version))


def _from_oci_repository(
    built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, origin: ChartOrigin
) -> RetryChart:
    ref = None
    if retry.chart:
        is_digest = ":" in retry.chart
        ref = {"digest": retry.chart} if is_digest else {"tag": retry.chart}
    elif origin.source and not base.chart.is_exact:
        ref = _deployed_oci_ref(built, base, retry)
    if ref is None:
        return RetryChart(_as_the_base(base, origin))
    source = _pinned_source(origin, ref, retry.name, base.manifest)
    reference = _reference_to(source, built.overlay.built_name(retry.name), base.manifest)
    return RetryChart({"chartRef": reference}, source)


def _as_the_base(base: ResolvedRelease, origin: ChartOrigin) -> Document:
    """Name the chart in the way that the base does."""
    release = HelmRelease(base.manifest)
    if "chart" in release.spec:
        return _inline(base, origin)
    return {"chartRef": release.chart_ref}


def _inline(base: ResolvedRelease, origin: ChartOrigin) -> Document:
    """A `chart` for the base's chart, which no commit upgrades and which is not suspended."""
    release = HelmRelease(base.manifest)
    template = without(origin.template, "reconcileStrategy", "suspend")
    if "chartRef" in release.spec and template:
        # A HelmChart's source is in the HelmChart's namespace, which need not be the release's.
        namespace = release.chart_ref.get("namespace") or base.identity.namespace
        template = set_path(template, ("sourceRef", "namespace"), namespace)
    return {"chart": {**mapping(release.spec, "chart"), "spec": in_order(template, "chart", "version", "sourceRef")}}


def _deployed_version(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> str | None:
    """The base's chart version as the cluster says, or else the one that its range gives."""
    if retry.deployed_version is None:
        if not retry.rendered:
            return None
        return str(built.checkout.chart(base.chart).metadata.get("version"))
    if base.chart.values_files or HelmRelease(base.manifest).chart_ref:
        # Here Flux adds a suffix that no registry holds.
        version, _, _ = retry.deployed_version.partition("+")
        return version
    return retry.deployed_version


def _deployed_oci_ref(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> dict[str, str] | None:
    """The `ref` of an OCIRepository that stays at the chart which the base's moving one gave, if that is known."""
    if not base.chart.is_tag:
        version = _deployed_version(built, base, retry)
        if version:
            return {"tag": version}
    if retry.deployed_digest:
        return {"digest": retry.deployed_digest}
    if not retry.rendered:
        return None
    from gitgen.manifests import registry  # which loads an HTTP library

    return {"digest": registry.digest_of(base.chart)}


def _pinned_source(origin: ChartOrigin, ref: Document, name: str, base: Document) -> Document:
    """A copy of the base's source under the retry's name, at this `ref`."""
    if origin.source is None:
        raise Refused(
            "--chart has to copy the chart's source, and git does not hold that manifest; "
            "commit it as the cluster has it",
            RefusalKind.CANNOT_WRITE,
        )
    spec = {**without(mapping(origin.source, "spec"), "suspend"), "ref": ref}
    must_stay = any(key in spec for key in _IN_ITS_NAMESPACE)
    namespace = namespace_of(origin.source if must_stay else base)
    return {
        "apiVersion": origin.source["apiVersion"],
        "kind": origin.source["kind"],
        "metadata": without_empty({"name": name, "namespace": namespace}),
        "spec": spec,
    }


def _reference_to(source: Document, built_name: str, base: Document) -> Document:
    """A `sourceRef` or `chartRef` for the retry's own source."""
    reference = {"kind": source["kind"], "name": built_name}
    if namespace_of(source) != namespace_of(base):
        reference["namespace"] = namespace_of(source)
    return reference
