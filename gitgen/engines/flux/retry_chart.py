"""How a retry's HelmRelease names its chart, so that nothing upgrades it later.

It shares no source that says which revision is meant, even an exact one, since a person may edit that for the base.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from gitgen.core.errors import Refused, Unavailable, UsageError
from gitgen.core.paths import dig, set_path
from gitgen.core.pins import CannotPin, Pin, PinKind, not_pinned
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.engines import chart_copy, packaged
from gitgen.engines.flux import own_source, source_ignore
from gitgen.engines.flux.git_repository import git_ref
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.reported import published_version
from gitgen.engines.flux.sources import ChartOrigin, origin_of
from gitgen.engines.retry_manifest import in_order, without_empty
from gitgen.manifests import pointers
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, without
from gitgen.manifests.model import Applier, Document, Layout, ResolvedRelease, RetrySpec
from gitgen.system.tree import inside, is_under

# A commit never changes, and Flux clones the whole repository each time that it looks for one.
_INTERVAL_OF_A_COMMIT = "24h"
_SUBMODULES_MOVE = "Flux takes a submodule as the branch has it, whichever commit its source names"


@dataclass(frozen=True)
class RetryChart:
    """A retry's chart."""

    spec: Document  # the `chart` or the `chartRef` of its HelmRelease
    pin: Pin
    source: Document | None = None  # a source of its own, if it has one
    copy: Mapping[str, bytes] = field(default_factory=dict)  # the files of a chart of its own, if it has one


def retry_chart(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, where: Layout) -> RetryChart:
    """Give the retry the base's chart, or the one that was asked for, and pin it if that can be done."""
    origin = origin_of(built, base)
    chooser = _Chooser(built, base, retry, origin)
    if base.chart.kind == "git":
        return chooser.from_git(where)
    if origin.template:
        return chooser.from_helm_repository()
    return chooser.from_oci_repository()


@dataclass(frozen=True)
class _Chooser:
    """Chooses the chart of one retry, for each kind of source."""

    built: BuiltOverlay
    base: ResolvedRelease
    retry: RetrySpec
    origin: ChartOrigin

    # From git

    def from_git(self, where: Layout) -> RetryChart:
        """Pin it to a commit, or else to a copy."""
        if self.retry.chart:
            return self._at_the_commit_asked_for(self.retry.chart)
        try:
            return self._at_a_lasting_commit()
        except CannotPin as no_commit:
            why_no_commit = no_commit.reason
        try:
            return self._as_a_copy(where, why_no_commit)
        except CannotPin as no_copy:
            return RetryChart(self._inline(), not_pinned(why_no_commit, no_copy.reason))

    def _at_the_commit_asked_for(self, commit: str) -> RetryChart:
        if not replace(self.base.chart, revision=commit).is_exact:
            raise UsageError(f'--chart "{commit}" is not a revision of the chart\'s git repository')
        if self._has_submodules(commit):
            raise Refused(
                f"--chart cannot choose this chart, since {_SUBMODULES_MOVE}.",
                RefusalKind.CANNOT_WRITE,
                remedy="Commit the submodule at the fix, with the chart's version as it is, and retry without --chart.",
            )
        return self._with_own_git_repository(self._source_for_a_fix(), {"commit": commit})

    def _at_a_lasting_commit(self) -> RetryChart:
        self.retry.check_may_pin_by(PinKind.COMMIT)
        source = self._git_repository()
        if dig(source, "spec", "verify") and not self.base.chart.is_exact:
            raise CannotPin("the chart's source verifies signatures, which an earlier commit may not pass")
        commit = self.retry.lasting_commit([source_ignore.FILE_NAME])
        if self._has_submodules(self.base.chart.revision):
            raise CannotPin(_SUBMODULES_MOVE)
        branch = git_ref(source).branch or dig(source, "spec", "ref", "branch")
        # With a branch, Flux does not need the remote to have a default one.
        ref = without_empty({"branch": branch, "commit": commit})
        chart = self._with_own_git_repository(source, ref)
        own_source.check_can_be_applied(self.built, chart.source or {}, self.origin, self.base)
        return chart

    def _has_submodules(self, revision: str | None) -> bool:
        """Whether a submodule holds any of the chart at a revision. One that cannot be fetched shows none."""
        chart = replace(self.base.chart, revision=revision)
        may_have_some = not chart.without_submodules
        try:
            return may_have_some and bool(pointers.submodules_of(self.built.checkout.tree_of(chart), chart))
        except Unavailable:
            return False

    def _git_repository(self) -> Document:
        """The base's GitRepository, if it alone gives the chart."""
        kind = dig(self.origin.template, "sourceRef", "kind")
        if kind != "GitRepository":
            raise CannotPin(f"the chart comes from a source of the kind {kind}, which has no commits")
        source = own_source.as_applied(self.built, self.origin)
        chart = self.base.chart.name
        for include in items(source, "spec", "include"):
            folder = _from_the_top(dig(include, "toPath") or dig(include, "repository", "name"))
            if is_under(chart, folder) or is_under(folder, chart):
                raise CannotPin("the chart's source includes files of another GitRepository in the chart")
        return source

    def _with_own_git_repository(self, source: Document, ref: Document) -> RetryChart:
        commit = ref["commit"]
        copy = own_source.copy_of(source, ref, self.origin, self.base, self.retry)
        copy["spec"]["interval"] = _INTERVAL_OF_A_COMMIT
        if folders := items(source, "spec", "sparseCheckout"):
            copy["spec"]["sparseCheckout"] = self._those_in(commit, folders)
        reference = own_source.reference_to(self.built, copy, self.base)
        spec = set_path(self._inline(), ("chart", "spec", "sourceRef"), reference)
        return RetryChart(spec, Pin(PinKind.COMMIT, commit), copy)

    def _those_in(self, commit: str, folders: list[str]) -> list[str]:
        """The folders that a commit has. Flux fails a sparse checkout of any other."""
        try:
            tree = self.built.checkout.tree_at(self.base.chart.url, commit)
        except Unavailable:  # only the commit that the base itself names has not been read yet
            return folders
        return [folder for folder in folders if tree.under(_from_the_top(folder))]

    def _as_a_copy(self, where: Layout, why_no_commit: str) -> RetryChart:
        """A copy of the chart, which the base's own source hands on with the rest of the retry's folder."""
        source = self._git_repository()
        if not self.base.chart.in_this_commit:
            raise CannotPin("the chart's source would not hold a copy of it, being on another branch or repository")
        files = chart_copy.copy(self.built, self.base.chart, self.retry, where)
        if not self._hands_on(source, list(files), chart_copy.folder_of(where)):
            raise CannotPin("the chart's source would leave out a copy of the chart")
        chart = self._inline()["chart"]
        # The copy's values.yaml is what `valuesFiles` add up to.
        template = without(chart["spec"], "valuesFiles", "ignoreMissingValuesFiles")
        template["chart"] = f"./{chart_copy.folder_of(where)}"
        if self.base.chart.values_files:
            # With these, Flux gives the chart's version the suffix that the base's has.
            template["valuesFiles"] = [f"{template['chart']}/{VALUES_NAME}"]
        return RetryChart({"chart": {**chart, "spec": template}}, Pin(PinKind.COPY, reason=why_no_commit), copy=files)

    def _hands_on(self, source: Document, copies: list[str], folder: str) -> bool:
        """Whether a GitRepository's artifact would have all that it has of the chart in this folder too."""
        checked_out = [_from_the_top(path) for path in items(source, "spec", "sparseCheckout")] or [""]
        if not any(is_under(folder, path) for path in checked_out):
            return False
        ignore = dig(source, "spec", "ignore")
        reader = Applier("source", source, "", ignore=None if ignore is None else str(ignore))
        is_ignored = partial(source_ignore.ignored_by, self.built.tree, reader)
        originals = [self.base.chart.name + copy.removeprefix(folder) for copy in copies if is_ignored(copy)]
        return all(map(is_ignored, originals))

    # From a Helm repository

    def from_helm_repository(self) -> RetryChart:
        """Pin it to a version."""
        try:
            version = self.retry.chart or self._version()
        except CannotPin as no_version:
            return RetryChart(self._inline(), not_pinned(no_version.reason))
        spec = set_path(self._inline(), ("chart", "spec", "version"), version)
        return RetryChart(spec, packaged.pin_at(self.base.chart, version))

    def _version(self) -> str:
        return packaged.version_for(self.built, self.base.chart, self.retry, self._deployed_version())

    def _deployed_version(self) -> str | None:
        """The base's chart version as the cluster says."""
        version = self.retry.deployed_version
        return published_version(self.base, version) if version else None

    # From an OCIRepository

    def from_oci_repository(self) -> RetryChart:
        """Pin it to a digest, or else to the tag of a version."""
        if self.retry.chart:
            return self._with_own_oci_repository(self._source_for_a_fix(), self.retry.chart)
        try:
            source = own_source.as_applied(self.built, self.origin)
            chart = self._with_own_oci_repository(source, self._oci_revision())
            self.retry.check_may_pin_by(chart.pin.kind)
            own_source.check_can_be_applied(self.built, chart.source or {}, self.origin, self.base)
        except CannotPin as no_source:
            return RetryChart({"chartRef": HelmRelease(self.base.manifest).chart_ref}, not_pinned(no_source.reason))
        return chart

    def _oci_revision(self) -> str:
        """The digest that the base runs, since any tag can be pushed again. Failing that, the nearest thing to it."""
        chart = self.base.chart
        runs_what_git_names = not chart.is_exact or chart.revision == self._deployed_version()
        if self.retry.deployed_digest and runs_what_git_names:
            return self.retry.deployed_digest
        if chart.is_tag and not chart.is_exact:
            return packaged.digest_for(chart, self.retry)
        return self._version()

    def _with_own_oci_repository(self, source: Document, revision: str) -> RetryChart:
        pin = packaged.pin_at(self.base.chart, revision)
        ref = {"digest": revision} if ":" in revision else {"tag": revision}
        copy = own_source.copy_of(source, ref, self.origin, self.base, self.retry)
        return RetryChart({"chartRef": own_source.reference_to(self.built, copy, self.base)}, pin, copy)

    # For any of them

    def _source_for_a_fix(self) -> Document:
        """The source to copy for --chart, which cannot do without one."""
        if self.origin.source is None:
            raise Refused(
                "--chart has to copy the chart's source, and git does not hold that manifest; "
                "commit it as the cluster has it",
                RefusalKind.CANNOT_WRITE,
            )
        try:
            return own_source.as_applied(self.built, self.origin)
        except CannotPin:
            return self.origin.source

    def _inline(self) -> Document:
        """A `chart` for the base's chart, which no commit upgrades and which is not suspended."""
        release = HelmRelease(self.base.manifest)
        template = without(self.origin.template, "reconcileStrategy", "suspend")
        if "chartRef" in release.spec:
            # A HelmChart's source is in the HelmChart's namespace, which need not be the release's.
            template = set_path(template, ("sourceRef", "namespace"), self.origin.source_namespace)
        spec = in_order(template, "chart", "version", "sourceRef")
        return {"chart": {**mapping(release.spec, "chart"), "spec": spec}}


def _from_the_top(path: object) -> str:
    return inside("", str(path).lstrip("/")) or ""
