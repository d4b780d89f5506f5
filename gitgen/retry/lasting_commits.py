"""Which commit a retry is pinned to: one that holds the chart that was proven, and that its engine can always fetch."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gitgen.core.errors import Unavailable
from gitgen.core.pins import CannotPin
from gitgen.ledger.published import Published
from gitgen.manifests.chart import paths_read
from gitgen.manifests.model import ChartSource
from gitgen.manifests.pointers import submodules_of
from gitgen.retry.draft import Draft


@dataclass(frozen=True)
class LastingCommits:
    """Finds the commit for the base's chart in git."""

    draft: Draft

    def find(self, rule_files: Sequence[str]) -> str:
        """Return the commit, or raise CannotPin.

        `rule_files` name the files that change what an engine reads of a folder, from any folder above it.
        """
        chart = self._chart
        if chart.is_exact:
            return str(chart.revision)
        if chart.url and not self.draft.render:
            raise CannotPin("--no-render fetches nothing from the chart's repository")
        try:
            for commit in self._candidates(self._paths(rule_files)):
                if self._holds_the_chart(commit):
                    return commit
        except Unavailable:  # its words are left out, since they could quote anything
            raise CannotPin("the history of the chart's repository cannot be read") from None
        raise CannotPin("the chart has changes that the remote's branch does not hold")

    @property
    def _chart(self) -> ChartSource:
        return self.draft.committed.base.chart

    def _paths(self, rule_files: Sequence[str]) -> list[str]:
        """All that the chart is made from."""
        chart = self._chart
        tree = self.draft.committed.built.checkout.tree_of(chart)
        paths = [*paths_read(tree, chart.name), *chart.values_files, *submodules_of(tree, chart)]
        folders = {folder for path in paths for folder in _folders_above(path)}
        return paths + [posixpath.join(folder, name) for folder in sorted(folders) for name in rule_files]

    def _candidates(self, paths: Sequence[str]) -> list[str]:
        """The commits that may do, best first. The tip comes last, since any commit to the branch moves it."""
        chart = self._chart
        if chart.in_this_commit:
            published = self._last_fetched()
            tip = self._last_pushed(published)
            return [published.last_change(tip, paths), tip]
        revision = chart.revision or "HEAD"
        commits = [] if chart.url else _commits_for(self._last_fetched(), revision, paths)
        # CI's clones hold one branch, so the remote may know more than this clone does.
        commits = commits or _commits_for(self.draft.releases.revisions.published_at(chart.url), revision, paths)
        if not commits:
            raise CannotPin(f'no branch of the remote holds "{revision}", so its commit may not last')
        return commits

    def _last_fetched(self) -> Published:
        """The branches of this repository's remote, as this clone knows them."""
        revisions = self.draft.releases.revisions
        if not revisions.remotes:
            raise CannotPin("this clone has no remote")
        applier = self.draft.committed.built.overlay.applier
        return revisions.published_here(applier.url if applier else None)

    def _last_pushed(self, published: Published) -> str:
        """The newest commit that both the plan and the remote's applied branch have."""
        for branch in self._applied_branch_names():
            tip = published.tip(branch)
            if tip and (shared := published.repo.merge_base(tip, self.draft.commit)):
                return shared
        raise CannotPin("this clone has not fetched the branch that is applied")

    def _applied_branch_names(self) -> list[str]:
        """The branch that the chart is read from. It is never guessed from the checkout, which may be squashed."""
        release = self.draft.committed
        applier = release.built.overlay.applier
        named = release.engine.tracked_branch(release.built, release.base)
        named = named or self.draft.target.environment.config.branch or (applier.branch if applier else None)
        return [named] if named else ["HEAD", "main", "master"]

    def _holds_the_chart(self, commit: str) -> bool:
        checkout = self.draft.committed.built.checkout
        proven = checkout.chart(self._chart)
        try:
            return checkout.chart(replace(self._chart, revision=commit)).digest == proven.digest
        except Unavailable:  # the chart came later
            return False


def _commits_for(published: Published, revision: str, paths: Sequence[str]) -> list[str]:
    """The commits that may stand for a branch, or the one of a tag if a branch holds that too."""
    if tip := published.tip(revision):
        return [published.last_change(tip, paths), tip]
    tagged = published.repo.commit_of(revision)
    return [tagged] if tagged and published.holds(tagged) else []


def _folders_above(path: str) -> list[str]:
    """Each folder on the way to a path, from the top of the repository."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts))]
