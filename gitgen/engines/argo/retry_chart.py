"""Which chart a retry's Application names, so that no later commit or version changes what it runs.

Argo CD does not read one repository at two revisions. So a retry that names a commit of this repository cannot have a
values file, which came later. To keep that file, it gets a copy of the chart beside it instead.
"""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gitgen.core.pins import CannotPin, Pin, PinKind, not_pinned
from gitgen.core.urls import same_repository
from gitgen.engines import chart_copy, packaged
from gitgen.engines.argo.application import GENERATOR_KIND, GROUP, Application
from gitgen.engines.argo.encrypted import FileEntry
from gitgen.engines.argo.generators import git_generators
from gitgen.engines.argo.layers import Layers
from gitgen.engines.argo.main_source import MainSource
from gitgen.engines.argo.reported import synced_revision
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import search
from gitgen.manifests.model import ChartSource, Layout, ResolvedRelease, RetrySpec
from gitgen.system.tree import inside

# What these set is written into the retry's own source.
_OVERRIDES = ".argocd-source*.yaml"
_HOW_TO_PIN = "setting pinByCommit in gitgen.yaml pins it, at the price of a second copy of its values"


@dataclass(frozen=True)
class RetryChart:
    """A retry's chart."""

    source: ChartSource
    pin: Pin
    copy: Mapping[str, bytes] = field(default_factory=dict)  # the files of a chart of its own, if it has one


def retry_chart(
    built: BuiltOverlay, base: ResolvedRelease, main: MainSource, retry: RetrySpec, where: Layout
) -> RetryChart:
    """Give the retry the base's chart, or the one that was asked for, and pin it if that can be done."""
    chart = base.chart
    try:
        if chart.kind != "git":
            revision = retry.chart or _packaged_revision(built, base, main, retry)
            return RetryChart(replace(chart, revision=revision), packaged.pin_at(chart, revision))
        if chart.in_this_commit and not retry.chart and not built.config.pin_by_commit:
            return _as_a_copy(built, main, retry, where)
        commit = retry.chart or _lasting_commit(base, main, retry)
    except CannotPin as obstacle:
        return RetryChart(chart, not_pinned(obstacle.reason))
    return RetryChart(replace(chart, revision=commit), Pin(PinKind.COMMIT, commit))


def _packaged_revision(built: BuiltOverlay, base: ResolvedRelease, main: MainSource, retry: RetrySpec) -> str:
    """The version or the digest that the base has."""
    chart = base.chart
    deployed = synced_revision(built, base, retry.deployed_revisions)
    is_an_image = main.source.url.startswith("oci://")
    if is_an_image and deployed and ":" in deployed:
        return deployed
    is_a_tag = is_an_image and not chart.is_exact and not main.source.is_pinned
    if is_a_tag:
        return packaged.digest_for(chart, retry)
    return packaged.version_for(built, chart, retry, deployed)


def _lasting_commit(base: ResolvedRelease, main: MainSource, retry: RetrySpec) -> str:
    retry.check_may_pin_by(PinKind.COMMIT)
    if not base.chart.is_exact and _reads_secrets_beside_the_chart(Application(base.manifest), main):
        raise CannotPin("its encrypted values come from the chart's repository, and would be held back with the chart")
    return retry.lasting_commit(())


def secret_entries(layers: Layers) -> list[FileEntry]:
    """Each encrypted file that a source names."""
    parameter_files = [FileEntry.parse(str(parameter["path"])) for parameter in layers.secret_parameters]
    return [*layers.secret_files, *parameter_files]


def _reads_secrets_beside_the_chart(base: Application, main: MainSource) -> bool:
    """Whether an encrypted file is in the chart's repository, and outside the chart's own folder."""
    urls = {source.ref: source.url for source in base.sources if source.ref}
    for entry in secret_entries(main.layers):
        if entry.ref is None and inside("", entry.path) is None:
            return True
        if entry.ref and same_repository(urls.get(entry.ref, ""), main.source.url):
            return True
    return False


def _as_a_copy(built: BuiltOverlay, main: MainSource, retry: RetrySpec, where: Layout) -> RetryChart:
    if any(not entry.path.startswith(("/", "$")) for entry in secret_entries(main.layers)):
        raise CannotPin("its encrypted values are named by a path from the chart, which a copy would not find")
    try:
        _check_no_parent_reads_subfolders(built)
        files = chart_copy.copy(built, main.chart, retry, where, without=_OVERRIDES)
        _check_no_generator_catches(built, list(files), where)
    except CannotPin as obstacle:
        raise CannotPin(f"{obstacle.reason}; {_HOW_TO_PIN}") from None
    return RetryChart(replace(main.chart, name=chart_copy.folder_of(where)), Pin(PinKind.COPY), files)


def _check_no_parent_reads_subfolders(built: BuiltOverlay) -> None:
    """Raise unless the copy is surely safe from a parent, which would take its templates for broken manifests."""
    overlay = built.overlay
    if not overlay.appliers:
        raise CannotPin("git does not show the parent Application, which may read a copy of the chart as manifests")
    for parent in overlay.appliers:
        if "plugin" in Application(parent.document).sources[0].document:
            raise CannotPin(f"the plugin of the parent in {parent.file} may read a copy of the chart as manifests")
        if parent.recursive and not kustomizations.file_in(built.tree, parent.path):
            raise CannotPin(f"the parent in {parent.file} recurses, and would read a copy of the chart as manifests")


def _check_no_generator_catches(built: BuiltOverlay, files: list[str], where: Layout) -> None:
    """Raise if an ApplicationSet might deploy the copy, which would run the chart's own scenarios."""
    folders = sorted({chart_copy.folder_of(where), *map(posixpath.dirname, files)})
    for file, application_set in search(built.tree, GENERATOR_KIND, GROUP):
        for generator in git_generators(application_set):
            catches_a_folder = any(rule.folders_among(folders) for rule in generator.folder_rules if not rule.excludes)
            catches_a_file = any(rule.files_among(files) for rule in generator.file_rules if not rule.excludes)
            if catches_a_folder or catches_a_file:
                raise CannotPin(f"the {GENERATOR_KIND} in {file} may deploy a copy of the chart")
