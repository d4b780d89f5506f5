"""The sources of a retry's Application: how it reaches its chart and its values."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from gitgen.core.errors import Refused, TooLarge
from gitgen.core.paths import Path, format_path, parse_path
from gitgen.core.pins import Pin, PinKind
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.urls import same_repository
from gitgen.engines.argo import main_source
from gitgen.engines.argo.application import GROUP, Application, AppSource
from gitgen.engines.argo.layers import Layers
from gitgen.engines.argo.layout import manifests_file, values_file
from gitgen.engines.argo.main_source import MainSource
from gitgen.engines.argo.retry_chart import RetryChart, retry_chart, secret_entries
from gitgen.engines.retry_manifest import in_order, without_empty
from gitgen.engines.set_values import large_numbers
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, without
from gitgen.manifests.model import ChartSource, Document, Layout, ResolvedRelease, RetrySpec
from gitgen.system.yaml_write import dump

# Argo CD applies an Application with a copy of it in an annotation, and those hold 256 KiB.
INLINE_LIMIT = 230 * 1024
_VALUE_KEYS = ("valueFiles", "values", "valuesObject", "parameters", "fileParameters", "ignoreMissingValueFiles")


@dataclass(frozen=True)
class RetrySources:
    """A retry's sources, with the main one first."""

    chart: RetryChart
    sources: list[Document]
    watched_paths: list[str]  # those whose changes alone may sync it again
    # Argo CD honours the watched paths on every kind of refresh only for `sources`, even if that is a list of one.
    as_list: bool = True

    @property
    def spec(self) -> Document:
        """The `source` or `sources` of the Application's spec."""
        if self.as_list:
            return {"sources": self.sources}
        return {"source": self.sources[0]}

    @property
    def has_inline_values(self) -> bool:
        return bool(AppSource(self.sources[0]).helm.get("values"))


def retry_sources(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, where: Layout) -> RetrySources:
    """Choose the sources of a retry: its own folder if it is committed as rendered, or else the base's chart."""
    main = main_source.read(built, base.manifest, base.file)
    if retry.manifests is not None:
        return _own_folder(built, base, main, where)
    chart = retry_chart(built, base, main, retry, where)
    return _chart_with_own_values(built, base, main, chart, retry, values_file(where))


def _own_folder(built: BuiltOverlay, base: ResolvedRelease, main: MainSource, where: Layout) -> RetrySources:
    repository: Document | None
    if base.chart.in_this_commit:
        repository = {"repoURL": main.source.url, "targetRevision": main.source.revision}
    else:
        repository = _this_repository(built, base, main.layers)
    if repository is None:
        raise Refused(
            f"{base.file}: a retry by workload is an Application of a folder in this repository, and git does not show "
            "by which URL the base's project may read it.",
            RefusalKind.CANNOT_WRITE,
            remedy="Commit the parent Application, and the AppProject with that URL in its sourceRepos.",
        )
    source = {**repository, "path": where.folder}
    rendered = RetryChart(ChartSource("git", where.folder, is_folder=True), Pin(PinKind.RENDER))
    return RetrySources(rendered, [source], [f"/{manifests_file(where)}", f"/{where.patches}"])


def _chart_with_own_values(
    built: BuiltOverlay, base: ResolvedRelease, main: MainSource, chart: RetryChart, retry: RetrySpec, values_path: str
) -> RetrySources:
    """The base's chart, with the retry's values from its own source, from a second source, or inline."""
    _check_changes_no_secret_list(retry, main.layers)
    refs = _refs_to_secrets(Application(base.manifest), main.layers)
    if retry.chart:
        _check_chart_may_move(main.source, refs, base.file)
    source = _chart_source(main, chart.source, retry, large_numbers(built, base, retry))
    in_git = base.chart.kind == "git"
    chart_paths = [f"/{chart.source.name}"] if in_git else []
    watched_paths = [*chart_paths, f"/{values_path}"]

    if chart.source.in_this_commit:
        return RetrySources(chart, [_with_values_file(source, f"/{values_path}"), *refs], watched_paths)

    # One repository cannot appear at two revisions, and a pinned one cannot see the new file.
    is_this_repository = in_git and base.chart.url is None
    repository = None if is_this_repository else _this_repository(built, base, main.layers)
    if repository:
        name = _free_ref_name(refs)
        source = _with_values_file(source, f"${name}/{values_path}")
        return RetrySources(chart, [source, *refs, {**repository, "ref": name}], watched_paths)

    source = _with_inline_values(source, retry, values_path)
    follows_a_branch = in_git and not AppSource(source).is_pinned
    if refs or follows_a_branch:
        return RetrySources(chart, [source, *refs], chart_paths)
    return RetrySources(chart, [source], [], as_list=False)


def _check_changes_no_secret_list(retry: RetrySpec, layers: Layers) -> None:
    in_secret_lists = [format_path(path) for path in retry.rewritten if layers.is_in_a_secret_list(path)]
    if in_secret_lists:
        raise Refused(
            f"changing {some(in_secret_lists)} would replace the whole list that an encrypted file sets.",
            RefusalKind.ENCRYPTED,
            remedy="Leave that value as it is, or change it in the encrypted file between runs.",
        )


def _check_chart_may_move(chart: AppSource, refs: list[Document], file: str) -> None:
    if any(same_repository(str(ref["repoURL"]), chart.url) for ref in refs):
        raise Refused(
            f"{file}: the encrypted values come from the chart's repository, and Argo CD cannot read that at two "
            "revisions.",
            RefusalKind.ENCRYPTED,
            remedy="Leave out --chart.",
        )


def _refs_to_secrets(base: Application, layers: Layers) -> list[Document]:
    """The base's sources through which its encrypted files are read, without any manifests that they bring."""
    names = {entry.ref for entry in secret_entries(layers) if entry.ref}
    return [{**source.repository, "ref": source.ref} for source in base.sources if source.ref in names]


def _free_ref_name(refs: list[Document]) -> str:
    is_taken = any(ref["ref"] == "values" for ref in refs)
    return "retry-values" if is_taken else "values"


def _chart_source(main: MainSource, chart: ChartSource, retry: RetrySpec, numbers: dict[Path, int]) -> Document:
    """The base's source under the retry's release name, with only those values that its file cannot hold."""
    source = in_order(without(main.source.document, "helm", "ref"), "repoURL", "chart", "path", "targetRevision")
    if chart.revision != main.chart.revision:
        source["targetRevision"] = chart.revision
    if chart.name != main.chart.name:
        source["path"] = chart.name
    number_parameters = [{"name": format_path(path), "value": str(number)} for path, number in numbers.items()]
    kept_values = {
        "parameters": [*_not_rewritten(main.layers.kept_parameters, retry), *number_parameters],
        "fileParameters": _not_rewritten(main.layers.secret_parameters, retry),
        "valueFiles": [str(entry) for entry in main.layers.secret_files],
    }
    source["helm"] = {
        "releaseName": retry.release_name,
        **without(main.source.helm, "releaseName", *_VALUE_KEYS),
        **without_empty(kept_values),
    }
    return source


def _not_rewritten(parameters: list[Document], retry: RetrySpec) -> list[Document]:
    """The parameters that would not override a value which the retry changes."""
    return [parameter for parameter in parameters if parse_path(str(parameter["name"])) not in retry.rewritten]


def _with_values_file(source: Document, entry: str) -> Document:
    """Add the retry's own values file. It goes last, and lacks whatever the encrypted files override in the base."""
    helm = source["helm"]
    value_files = [*helm.get("valueFiles", ()), entry]
    return {**source, "helm": {**helm, "valueFiles": value_files}}


def _with_inline_values(source: Document, retry: RetrySpec, values_path: str) -> Document:
    text = dump(retry.values)
    if len(text.encode()) > INLINE_LIMIT:
        raise TooLarge(
            f"{values_path} has to be copied into the Application, and is too large for that.",
            RefusalKind.TOO_LARGE,
            remedy="Between runs, make the values smaller.",
        )
    return {**source, "helm": {**source["helm"], "values": text}}


def _this_repository(built: BuiltOverlay, base: ResolvedRelease, layers: Layers) -> Document | None:
    """A source for this repository's branch, if one is known that the base's project allows."""
    if layers.ref:
        return layers.ref.repository
    parent = built.overlay.applier
    if not parent or not parent.url or not _project_allows(built, base, parent.url):
        return None
    return {"repoURL": parent.url, "targetRevision": parent.branch or "HEAD"}


def _project_allows(built: BuiltOverlay, base: ResolvedRelease, url: str) -> bool:
    """Whether the base's project surely lets it read the URL. Any rule that denies leaves a doubt."""
    name = Application(base.manifest).project
    project = built.find("AppProject", GROUP, name, base.identity.namespace)
    if not project:
        return name == "default"  # which, as installed, allows every repository
    patterns = [str(pattern) for pattern in items(project, "spec", "sourceRepos")]
    if any(pattern.startswith("!") for pattern in patterns):
        return False
    return any(fnmatchcase(url, pattern) for pattern in patterns)
