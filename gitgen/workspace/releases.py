"""The releases and the records that git holds at a commit."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from gitgen.config.schema import Environment
from gitgen.core.errors import UsageError
from gitgen.engines.release import Release, load
from gitgen.ledger.branches import Branches
from gitgen.ledger.record_store import RecordStore
from gitgen.ledger.repository import Repository
from gitgen.ledger.revisions import Revisions
from gitgen.manifests.charts import Chart
from gitgen.manifests.model import ChartSource, Checkout, Document
from gitgen.manifests.rendering import Rendered
from gitgen.system.tree import Tree
from gitgen.workspace.clusters import Clusters
from gitgen.workspace.environments import Environments, Target, targets_of

log = logging.getLogger(__name__)
# How many runs' records are read: for a verdict, and to say whether an error is new or to draw a trend.
RUNS_JUDGED, RUNS_SHOWN = 3, 30


@dataclass(frozen=True, kw_only=True)
class Others:
    """The other releases that a commit could reach."""

    same_environment: Sequence[Release] = ()
    other_environments: Sequence[Release] = ()
    unreadable: Sequence[str] = ()  # their manifests
    unreadable_here: Sequence[str] = ()  # those of them in the same environment


class Releases:
    """Each release and each folder's records are kept for the last commit asked about.

    Charts and values from outside that commit are kept until `refresh`, or for good if their revision is exact.
    Renders are kept until `refresh`.
    """

    def __init__(self, repo: Repository, environments: Environments, clusters: Clusters) -> None:
        self._repo, self._environments, self._clusters = repo, environments, clusters
        self.branches, self.revisions = Branches(repo), Revisions(repo)
        self._charts: dict[ChartSource, Chart] = {}
        self._renders: dict[Any, Rendered] = {}
        self._loaded: dict[tuple[Target, bool], tuple[str, Release]] = {}
        self._stores: dict[tuple[str, int | None], RecordStore] = {}

    def refresh(self) -> bool:
        """Forget what rests on a branch, a tag or a range of versions. False if there was nothing of that kind."""
        self._renders.clear()
        moving = [source for source in self._charts if not source.is_exact]
        for source in moving:
            del self._charts[source]
        if forgot := self.revisions.refresh() or bool(moving):
            self._loaded.clear()
        return forgot

    def checkout(self, environment: Environment | None, at: str | Tree) -> Checkout:
        branch = environment and environment.config.branch
        return Checkout(
            tree=self._repo.tree(at) if isinstance(at, str) else at,
            remotes=tuple(self.revisions.remotes.values()),
            branches=frozenset([branch]) if branch else self.branches.likely,
            tree_at=lambda url, name: self.revisions.get(url, name)[1],
            charts=self._charts,
            renders=self._renders,
            cache_folder=self._repo.common_dir / "gitgen" / "renders",
            possible_branches=frozenset() if branch else self.branches.possible,
        )

    def get(self, target: Target, commit: str, *, run_kustomize: bool = False) -> Release:
        def find(namespace: str, name: str) -> Document | None:
            return self._clusters.source(target.environment).application(namespace, name)

        key = target, run_kustomize
        if key not in self._loaded or self._loaded[key][0] != commit:
            checkout = self.checkout(target.environment, commit)
            self._loaded[key] = commit, load(checkout, target.config, find, run_kustomize=run_kustomize)
        return self._loaded[key][1]

    def from_git_alone(self, target: Target, at: str | Tree, *, run_kustomize: bool = False) -> Release:
        return load(self.checkout(target.environment, at), target.config, lambda *_: None, run_kustomize=run_kustomize)

    def records(self, folder: str, commit: str, most_runs: int | None = None) -> RecordStore:
        key = folder, most_runs
        if key not in self._stores or self._stores[key].commit != commit:
            self._stores[key] = RecordStore(self._repo, commit, self._repo.tree(commit), folder, most_runs)
        return self._stores[key]

    def other_releases(self, target: Target, commit: str) -> list[Release]:
        return self._each(target.other_releases, partial(self.get, commit=commit), logging.WARNING)[0]

    def others(self, target: Target, at: str | Tree, *, with_retries: bool = False) -> Others:
        """The other releases that a commit could reach. One that is broken is no reason to hold this one up."""

        def load_other(other: Target) -> Release:
            if not isinstance(at, str):
                return self.from_git_alone(other, at, run_kustomize=with_retries)
            return self._with_retries(other, at) if with_retries else self.get(other, at)

        environments = [each for each in self._environments.every if each is not target.environment]
        same, broken_here = self._each(target.other_releases, load_other, logging.WARNING)
        rest, broken = self._each(targets_of(environments), partial(self.from_git_alone, at=at), logging.DEBUG)
        unread = sorted(set(self._environments.files) - {each.file for each in self._environments.every})
        return Others(
            same_environment=same,
            other_environments=rest,
            unreadable=[*broken_here, *broken, *unread],
            unreadable_here=broken_here,
        )

    @staticmethod
    def _each(targets: list[Target], get: Callable[[Target], Release], level: int) -> tuple[list[Release], list[str]]:
        found, broken = [], []
        for target in targets:
            try:
                found.append(get(target))
            except UsageError as error:
                log.log(level, "%s is left out of the checks: %s", target.config.manifest, error)
                broken.append(target.config.manifest)
        return found, broken

    def _with_retries(self, target: Target, commit: str) -> Release:
        """Retries show only in a real build, which is slow, so that is done only where there are some."""
        release, retries = self.get(target, commit), self.records(target.config.folder, commit, RUNS_SHOWN).retries
        ours = (each.record.name for each in retries if each.record.release == release.name)
        has_retries = any(release.built.tree.has(release.layout(name).manifest) for name in ours)
        return self.get(target, commit, run_kustomize=True) if has_retries else release
