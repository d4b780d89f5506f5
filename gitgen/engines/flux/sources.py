"""Where a HelmRelease's chart comes from."""

from dataclasses import dataclass, replace

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.engines.flux.git_repository import SOURCE_GROUP, GitRef, git_ref, is_another_repository
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.chart import chart_path
from gitgen.manifests.documents import items, mapping
from gitgen.manifests.model import ChartSource, Document, ResolvedRelease

_FOR_SUBMODULES = "Set `recurseSubmodules: true` on its GitRepository."
_FOR_LFS = "Flux cannot read Git LFS. Commit the archive as a plain file, or have Flux fetch it from a Helm repository."


@dataclass(frozen=True)
class ChartOrigin:
    """A chart, and the manifests that lead Flux to it."""

    chart: ChartSource
    template: Document  # the chart's spec, inline or from a HelmChart; empty for an OCIRepository
    source: Document | None  # None if git does not hold it
    branch: str | None = None
    follows_commits: bool = False  # the source moves with each commit that gitgen makes
    source_namespace: str = ""

    @property
    def upgrades_on_each_revision(self) -> bool:
        """Whether any new revision of the source upgrades the release, and not only a new version of the chart."""
        return self.template.get("reconcileStrategy") == "Revision"


def origin_of(built: BuiltOverlay, release: ResolvedRelease) -> ChartOrigin:
    """The origin of a release's chart, as its manifest is written."""
    return origin(built, release.manifest, release.identity.namespace, release.file)


def origin(built: BuiltOverlay, manifest: Document, namespace: str, file: str) -> ChartOrigin:
    """Follow the `chart` or `chartRef` of a HelmRelease in this namespace to its source."""
    release = HelmRelease(manifest)
    reference = release.chart_ref
    if not reference:
        return _from_template(built, release.chart_template, namespace, file)
    target_namespace = _namespace_named_by(reference, namespace)
    target = _find(built, reference, namespace)
    if reference.get("kind") == "HelmChart" and target is not None:
        return _from_template(built, mapping(target, "spec"), target_namespace, file)
    return replace(_from_oci_repository(target, str(reference.get("name"))), source_namespace=target_namespace)


def _namespace_named_by(reference: Document, own_namespace: str) -> str:
    return str(reference.get("namespace") or own_namespace)


def _find(built: BuiltOverlay, reference: Document, own_namespace: str) -> Document | None:
    """The manifest that a `chartRef` or a `sourceRef` names, if git holds it."""
    namespace = _namespace_named_by(reference, own_namespace)
    return built.find(str(reference.get("kind")), SOURCE_GROUP, str(reference.get("name")), namespace)


def _from_oci_repository(repository: Document | None, name: str) -> ChartOrigin:
    url = dig(repository, "spec", "url")
    ref = mapping(repository, "spec", "ref")
    digest_or_range = ref.get("digest") or ref.get("semver")
    revision = digest_or_range or ref.get("tag")
    if url and not revision:
        revision = "latest"
    chart = ChartSource(
        kind="oci",
        name="" if url else name,  # the URL names the chart, and without one a message still needs a name
        url=url,
        revision=str(revision) if revision else None,
        plain_http=bool(dig(repository, "spec", "insecure")),
        is_tag=not digest_or_range,
    )
    return ChartOrigin(chart, {}, repository)


def _from_template(built: BuiltOverlay, template: Document, namespace: str, file: str) -> ChartOrigin:
    if not template.get("chart"):
        raise UsageError(f"{file}: the HelmRelease names no chart; point `manifest` at its definition, not at a patch")
    reference = mapping(template, "sourceRef")
    source = _find(built, reference, namespace)
    if reference.get("kind") == "HelmRepository":
        found = _from_helm_repository(template, source, file)
    else:
        found = _from_files(built, template, source, file)
    return replace(found, source_namespace=_namespace_named_by(reference, namespace))


def _from_helm_repository(template: Document, repository: Document | None, file: str) -> ChartOrigin:
    url = dig(repository, "spec", "url")
    chart = ChartSource(
        kind="oci" if str(url).startswith("oci://") else "helm",
        name=str(template["chart"]),
        url=url,
        revision=str(template.get("version") or "*"),
        values_files=_values_files(template, file),
        plain_http=bool(dig(repository, "spec", "insecure")),
    )
    return ChartOrigin(chart, template, repository)


def _from_files(built: BuiltOverlay, template: Document, source: Document | None, file: str) -> ChartOrigin:
    """A chart at a path of a GitRepository. Any other source of files is taken for a copy of this repository."""
    values_files = _values_files(template, file)
    path = chart_path(template["chart"], file)
    url = dig(source, "spec", "url")
    is_git = dig(template, "sourceRef", "kind") == "GitRepository"
    ref = git_ref(source) if is_git else GitRef()
    is_here = bool(built.tree.submodules_at(path) or built.tree.has(path) or built.tree.under(path))
    chart = ChartSource("git", path, values_files=values_files)
    if is_git:
        without_submodules = "" if _may_have_submodules(source) else _FOR_SUBMODULES
        chart = replace(chart, without_submodules=without_submodules, without_lfs=_FOR_LFS)
    if is_git and url and _is_foreign(built, url, has_the_chart=is_here):
        return ChartOrigin(replace(chart, url=url, revision=ref.revision), template, source)

    may_be_our_branch = ref.pin is None and (ref.branch is None or ref.branch in built.branches)
    follows_commits = may_be_our_branch and (is_here or bool(url))
    revision = None if follows_commits else ref.revision
    return ChartOrigin(replace(chart, revision=revision), template, source, ref.branch, follows_commits)


def _may_have_submodules(repository: Document | None) -> bool:
    """Whether Flux may fill in a GitRepository's submodules. Another one may be included in a submodule's place."""
    if not repository:
        return True
    return bool(dig(repository, "spec", "recurseSubmodules") or dig(repository, "spec", "include"))


def _is_foreign(built: BuiltOverlay, url: str, *, has_the_chart: bool) -> bool:
    """Whether a URL is another repository's. If this one has the chart too, it takes a sign to say so."""
    if built.is_ours(url):
        return False
    applier = built.overlay.applier
    our_url_is_known = bool(applier and applier.url)
    return not has_the_chart or our_url_is_known or is_another_repository(built.checkout, url)


def _values_files(template: Document, file: str) -> tuple[str, ...]:
    return tuple(chart_path(path, file) for path in items(template, "valuesFiles"))
