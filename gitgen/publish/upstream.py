"""The remote's side of one release: the branch that is applied, and the forge."""

from dataclasses import dataclass, field
from functools import cached_property

from gitgen.assess.landings import followed_branch
from gitgen.core.errors import Refused, UsageError
from gitgen.core.record_paths import runs_folder
from gitgen.core.refusals import RefusalKind
from gitgen.forges.model import Forge
from gitgen.ledger.record_files import is_record
from gitgen.ledger.remotes import Remote
from gitgen.ledger.repository import Repository
from gitgen.publish.pull_requests import PullRequests
from gitgen.workspace.environments import Target
from gitgen.workspace.retry_names import retry_names
from gitgen.workspace.workspace import Workspace


@dataclass
class Upstream:
    """What every way to publish starts from. Nothing is asked of the remote or the forge until it is needed."""

    workspace: Workspace
    target: Target
    render: bool = True  # whether what is sent there is checked with Helm
    unattended: bool = False  # then the applied branch counts, whatever is checked out
    listed_at: str | None = None  # a commit that has the release's manifest, where HEAD may not
    tip: str | None = field(init=False, default=None)  # of the branch that is built on, when it was last fetched

    @property
    def repo(self) -> Repository:
        return self.workspace.repo

    @cached_property
    def remote(self) -> Remote:
        return Remote.of(self.repo)

    @cached_property
    def applied_branch(self) -> str:
        """The branch that the engine follows."""
        branch = (
            self.target.environment.config.branch
            or self._branch_in_manifests()
            or self.remote.default_branch()
            or self.repo.branch()
        )
        if not branch:
            raise UsageError("gitgen cannot tell which branch is applied; set `branch` in gitgen.yaml")
        return branch

    def _branch_in_manifests(self) -> str | None:
        release = self.workspace.releases.get(self.target, self.listed_at or self.repo.head())
        if branch := followed_branch(release):
            return branch
        widest = release.on_any_possible_branch
        if other := release.engine.tracked_branch(widest.built, widest.base):
            raise UsageError(
                f'{release.name} follows the branch "{other}", and gitgen cannot tell if retries belong there; '
                "set `branch` in gitgen.yaml to the one that is applied"
            )
        return None

    def fetch(self, branch: str) -> str | None:
        """Fetch the branch that is built on, and return its tip. None if the remote has no such branch."""
        self.tip = self.remote.fetch(branch)
        return self.tip

    def fetch_to_plan_on(self, branch: str, *, retrying: bool) -> str:
        """Fetch a branch, for a plan that is made on its tip and not on what is checked out."""
        tip = self.fetch(branch)
        if tip is None:
            raise UsageError(f'the remote has no branch "{branch}"; push it, or set `branch` in gitgen.yaml')
        if retrying:
            self._check_no_stop_is_unpushed(tip)
        return tip

    def _check_no_stop_is_unpushed(self, tip: str) -> None:
        """Refuse if a stop, or a change to one, is only in this clone, since a plan on the tip would miss it."""
        folder = runs_folder(self.target.config.folder, self.workspace.releases.get(self.target, tip).name)
        for path in self.repo.written_between(tip, "HEAD", folder):
            here = self.repo.tree(self.repo.head())
            is_only_here = path in here.blobs and here.blobs[path] != self.repo.tree(tip).blobs.get(path)
            if is_only_here and is_record(here.read(path), path):
                raise Refused(
                    f"{path} is committed here and not on the remote, so this retry would ignore it; push it first",
                    RefusalKind.UNPUSHED,
                )

    @cached_property
    def pull_requests(self) -> PullRequests | None:
        """The release's pull requests, or None if no forge is set up."""
        # Imported late, so that a command that asks no forge does not pay for an HTTP client.
        from gitgen.forges.connect import connect_if_set_up

        if not self.repo.remote_urls:
            return None
        forge = connect_if_set_up(self.remote.url, self.target.environment.config.forge)
        return self._pull_requests_on(forge) if forge else None

    def require_pull_requests(self) -> PullRequests:
        """The release's pull requests. A forge that is not set up is an error that says what is lacking."""
        from gitgen.forges.connect import connect

        return self._pull_requests_on(connect(self.remote.url, self.target.environment.config.forge))

    def _pull_requests_on(self, forge: Forge) -> PullRequests:
        releases = self.workspace.releases
        fetched = self.remote.last_fetched(self.applied_branch) if self.unattended else None
        commit = fetched or self.repo.head()
        release = releases.get(self.target, commit)
        names = retry_names(release, lambda: releases.other_releases(self.target, commit))
        return PullRequests(forge, self.target.environment, names, self.applied_branch)
