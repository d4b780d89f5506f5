"""The owner of the question which chart the engine built the base from.

Argo CD names the revision. For a chart in git, Flux names only the version, and goes on using its first build of that
version whatever is edited later. So there may be several candidates, among which the live workloads choose.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gitgen.core.as_built import AsBuilt, ReportedChart, plain_version
from gitgen.core.errors import Refused, UsageError
from gitgen.core.model import Sync
from gitgen.ledger.published import Published
from gitgen.manifests.chart import Chart, paths_read
from gitgen.picking.release import Release
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)

MOST_CHARTS = 20  # of one version, that are tried


@dataclass(frozen=True)
class _Candidates:
    """The revisions of the chart that the engine may have built, likeliest first. None is the one that git names."""

    revisions: Sequence[str | None] = ()
    is_whole: bool = False  # the engine built one of them


@dataclass(frozen=True)
class Builds:
    """The ways in which the engine may have built one base. Git's history is read only if the first does not fit."""

    workspace: Workspace
    target: Target
    commit: str
    release: Release
    sync: Sync

    @cached_property
    def reported(self) -> ReportedChart | None:
        """What the engine says of the chart, if anything."""
        return self.release.engine.reported_chart(self.release.built, self.release.base, self.sync)

    def __iter__(self) -> Iterator[Release]:
        """The release from git's own chart, and then from each other that the engine may have built."""
        if self.reported is None:
            return
        suffix = self.reported.version_suffix
        from_git = AsBuilt(version_suffix=None if suffix == self.release.base.version_suffix else suffix)
        yield self.release.with_build(from_git)
        for revision in self._candidates.revisions:
            if revision:
                yield self.release.with_build(AsBuilt(revision, from_git.version_suffix))

    def likelihood(self, release: Release) -> int:
        """The key that sorts the likeliest first, where the workloads do not tell two apart."""
        revisions = [*self._candidates.revisions, None]
        return revisions.index(release.as_built.revision)

    def best_fit(self, misfits: Callable[[Release], int]) -> Release | None:
        """The first with no misfit, or else the likeliest of those with the fewest. None if none can be rendered."""
        tried = []
        for release in self:
            try:
                count = misfits(release)
            except (UsageError, Refused) as error:
                log.debug("cannot render %s from %s: %s", release.name, release.as_built.revision, error)
                continue
            if not count:
                return release
            tried.append((release, count))
        if not tried:
            return None
        fewest = min(count for _, count in tried)
        return min((release for release, count in tried if count == fewest), key=self.likelihood)

    @property
    def are_all_known(self) -> bool:
        """Whether the engine surely built one of these, and from the values that git holds now."""
        return self._candidates.is_whole and self._has_kept_its_values()

    def _has_kept_its_values(self) -> bool:
        """Whether git gave the base the same values when it was deployed."""
        try:
            commit = self._commit_when_deployed()
            if commit is None:
                return False
            if commit == self.commit:
                return True
            earlier = self.workspace.releases.from_git_alone(self.target, commit)
        except UsageError as error:
            log.debug("cannot read %s as it was deployed: %s", self.release.name, error)
            return False
        return earlier.base.helm_values == self.release.base.helm_values

    def _commit_when_deployed(self) -> str | None:
        if self.reported and self.reported.revision and self.release.base.chart.in_this_commit:
            return self._commit_of(self.reported.revision)
        if self.sync.deployed is None:
            return None
        return self._this_clone.tip_at(self.commit, self.sync.deployed)

    @cached_property
    def _candidates(self) -> _Candidates:
        reported = self.reported or ReportedChart()
        try:
            if reported.revision:
                return _Candidates([self._unless_gits_own(reported.revision)], is_whole=True)
            return self._with_version(str(reported.version))
        except UsageError as error:
            log.debug("cannot get the chart that %s was built from: %s", self.release.name, error)
            return _Candidates()

    def _unless_gits_own(self, revision: str) -> str | None:
        """The revision in full, or None if it holds the very chart that git names."""
        source = self.release.base.chart
        if source.kind == "git":
            revision = self._commit_of(revision)
        is_the_same = self._chart_at(revision).digest == self._chart_at(source.revision).digest
        return None if is_the_same else revision

    def _with_version(self, version: str) -> _Candidates:
        """Each distinct chart of this version that git held before the base was deployed, newest first."""
        source = self.release.base.chart
        if source.is_exact:
            return _Candidates([None], is_whole=_version_of(self._chart_at(source.revision)) == version)
        commits = self._changes_to_the_chart()
        by_digest: dict[str, str | None] = {}
        is_whole = len(commits) <= MOST_CHARTS
        for commit in commits[:MOST_CHARTS]:
            try:
                chart = self._chart_at(commit)
            except UsageError:  # it was elsewhere then
                continue
            if _version_of(chart) == version:
                by_digest.setdefault(chart.digest, self._unless_gits_own(commit))
            elif by_digest:
                is_whole = True  # this one is from before the version was set
        return _Candidates(list(by_digest.values()), is_whole and bool(by_digest))

    def _changes_to_the_chart(self) -> list[str]:
        source = self.release.base.chart
        revisions = self.workspace.releases.revisions
        paths = [*paths_read(self.release.built.checkout.tree_of(source), source.name), *source.values_files]
        tip = self.commit if source.in_this_commit else self._commit_of(source.revision or "HEAD")
        history = self._this_clone
        if source.url or self.workspace.repo.shallow or not history.repo.commit_of(tip):
            history = revisions.published_at(source.url)
        return history.changes(tip, paths, until=self.sync.deployed, most=MOST_CHARTS + 1)

    @property
    def _this_clone(self) -> Published:
        return Published(self.workspace.repo, "refs/heads/")

    def _commit_of(self, revision: str) -> str:
        commit, _ = self.workspace.releases.revisions.get(self.release.base.chart.url, revision)
        return commit

    def _chart_at(self, revision: str | None) -> Chart:
        return self.release.built.checkout.chart(replace(self.release.base.chart, revision=revision))


def _version_of(chart: Chart) -> str:
    return plain_version(chart.metadata.get("version"))
