"""The releases and the records that git holds at a commit."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from gitgen.config.schema import Environment
from gitgen.core.errors import UsageError
from gitgen.ledger.branches import Branches
from gitgen.ledger.record_store import RecordStore
from gitgen.ledger.repository import Repository
from gitgen.ledger.revisions import Revisions
from gitgen.ledger.trial_store import copy_files
from gitgen.manifests.chart import Chart
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.model import ChartSource, Document
from gitgen.manifests.renders import Renders
from gitgen.picking.release import Release, load
from gitgen.system.tree import Tree
from gitgen.workspace.clusters import Clusters
from gitgen.workspace.environments import Environments, Target, targets_of

log = logging.getLogger(__name__)

RUNS_JUDGED = 3  # how many runs' records are read for a verdict
RUNS_SHOWN = 30  # and how many to say whether an error is new, or to draw a trend


@dataclass(frozen=True, kw_only=True)
class Others:
    """The other releases that a commit could reach."""

    same_environment: Sequence[Release] = ()
    other_environments: Sequence[Release] = ()
    unreadable: Sequence[str] = ()  # their manifests
    unreadable_here: Sequence[str] = ()  # those of them in the same environment


@dataclass(frozen=True)
class _AtCommit:
    """A release, and the commit that it was loaded from."""

    commit: str
    release: Release


@dataclass(frozen=True)
class _Loaded:
    """The releases that could be loaded, and the manifests of those that could not."""

    releases: list[Release]
    unreadable: list[str]


class Releases:
    """Loads releases and records, and keeps each for the last commit asked about.

    Charts and values from outside that commit are kept until `refresh`, or for good if their revision is exact.
    """

    def __init__(self, repo: Repository, environments: Environments, clusters: Clusters, renders: Renders) -> None:
        self._repo = repo
        self._environments = environments
        self._clusters = clusters
        self._renders = renders
        self.branches = Branches(repo)
        self.revisions = Revisions(repo)
        self._fetched_charts: dict[ChartSource, Chart] = {}
        self._releases: dict[tuple[Target, bool], _AtCommit] = {}
        self._stores: dict[tuple[str, int | None], RecordStore] = {}

    def refresh(self) -> None:
        """Forget what rests on a branch, a tag or a range of versions."""
        moving_charts = [source for source in self._fetched_charts if not source.is_exact]
        for source in moving_charts:
            del self._fetched_charts[source]
        forgot_revisions = self.revisions.refresh()
        if forgot_revisions or moving_charts:
            self._releases.clear()

    def forget(self, file: str) -> None:
        """Forget the releases that were loaded as this gitgen.yaml had them."""
        for target, run_kustomize in list(self._releases):
            if target.environment.file == file:
                del self._releases[target, run_kustomize]

    def checkout(self, environment: Environment | None, at: str | Tree) -> Checkout:
        """The repository at a commit or a tree, with the branches that the environment's commits may be meant for."""
        branch = environment.config.branch if environment else None
        return Checkout(
            tree=self._repo.tree(at) if isinstance(at, str) else at,
            remotes=tuple(self.revisions.remotes.values()),
            branches=frozenset([branch]) if branch else self.branches.likely,
            possible_branches=frozenset() if branch else self.branches.possible,
            tree_at=self._tree_at,
            renders=self._renders,
            fetched_charts=self._fetched_charts,
        )

    def get(self, target: Target, commit: str, *, run_kustomize: bool = False) -> Release:
        """Load a release at a commit. One that a generator makes is read from the cluster."""

        def find_generated(namespace: str, name: str) -> Document | None:
            return self._clusters.source(target.environment).generated_release(namespace, name)

        key = target, run_kustomize
        if key not in self._releases or self._releases[key].commit != commit:
            checkout = self.checkout(target.environment, commit)
            release = load(checkout, target.config, find_generated, run_kustomize=run_kustomize)
            self._releases[key] = _AtCommit(commit, release)
        return self._releases[key].release

    def from_git_alone(self, target: Target, at: str | Tree, *, run_kustomize: bool = False) -> Release:
        """Load a release without asking a cluster, which fails for one that a generator makes."""
        return load(self.checkout(target.environment, at), target.config, lambda *_: None, run_kustomize=run_kustomize)

    def as_of(self, target: Target, commit: str, time: datetime) -> Release | None:
        """A release as a commit's branch had it at a time. None if that is this commit, or there was none yet."""
        earlier = self._repo.last_commit_by(commit, time)
        return self.from_git_alone(target, earlier) if earlier and earlier != commit else None

    def records(self, folder: str, commit: str, most_runs: int | None = None) -> RecordStore:
        """The records in an overlay's folder: those of all runs, or of only the latest."""
        key = folder, most_runs
        if key not in self._stores or self._stores[key].commit != commit:
            self._stores[key] = RecordStore(self._repo, commit, self._repo.tree(commit), folder, most_runs)
        return self._stores[key]

    def other_releases(self, target: Target, commit: str) -> list[Release]:
        """The other releases of the target's environment, as far as they can be read."""
        return _load_each(target.other_releases, partial(self.get, commit=commit), logging.WARNING).releases

    def others(self, target: Target, at: str | Tree, *, with_retries: bool = False) -> Others:
        """The other releases that a commit could reach. One that is broken is no reason to hold this one up."""

        def load_neighbour(neighbour: Target) -> Release:
            if isinstance(at, Tree):
                return self.from_git_alone(neighbour, at, run_kustomize=with_retries)
            if with_retries:
                return self._with_retries(neighbour, at)
            return self.get(neighbour, at)

        readable = self._environments.every
        other_environments = [environment for environment in readable if environment is not target.environment]
        here = _load_each(target.other_releases, load_neighbour, logging.WARNING)
        elsewhere = _load_each(targets_of(other_environments), partial(self.from_git_alone, at=at), logging.DEBUG)
        unreadable_configs = set(self._environments.files) - {environment.file for environment in readable}
        return Others(
            same_environment=here.releases,
            other_environments=elsewhere.releases,
            unreadable=[*here.unreadable, *elsewhere.unreadable, *sorted(unreadable_configs)],
            unreadable_here=here.unreadable,
        )

    def _tree_at(self, url: str | None, revision: str) -> Tree:
        _commit, tree = self.revisions.get(url, revision)
        return tree

    def _with_retries(self, target: Target, commit: str) -> Release:
        """Load a release with its retries. They show only in a real build, which is slow, so only if it has some."""
        release = self.get(target, commit)
        if copy_files(release.built.tree, target.config.folder):
            return self.get(target, commit, run_kustomize=True)
        for stored in self.records(target.config.folder, commit, RUNS_SHOWN).retries:
            record = stored.record
            if record.release == release.name and release.built.tree.has(release.layout(record.name).manifest):
                return self.get(target, commit, run_kustomize=True)
        return release


def _load_each(targets: list[Target], load_one: Callable[[Target], Release], log_level: int) -> _Loaded:
    releases = []
    unreadable = []
    for target in targets:
        try:
            releases.append(load_one(target))
        except UsageError as error:
            log.log(log_level, "%s is left out of the checks: %s", target.config.manifest, error)
            unreadable.append(target.config.manifest)
    return _Loaded(releases, unreadable)
