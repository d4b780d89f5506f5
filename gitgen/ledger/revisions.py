"""The files at a named revision, of this repository or of another."""

import re
import shutil
import tempfile
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from gitgen.core.errors import Unavailable
from gitgen.core.naming import short_hash
from gitgen.core.text import one_line
from gitgen.core.urls import same_repository
from gitgen.ledger.elsewhere import Address, Pointers
from gitgen.ledger.git_process import GitFailed
from gitgen.ledger.published import Published
from gitgen.ledger.remotes import Remote, reason_of, run_remote
from gitgen.ledger.repository import Repository
from gitgen.system.tree import Tree

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ACCESS_SETTINGS = r"^(http|url|credential)\.|^core\.sshcommand$"


class Revisions:
    """The revisions that a command has asked for.

    A commit id is fetched once. A branch or a tag is fetched once, and again after each `refresh`.
    """

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._fetched: dict[tuple[str, str], tuple[str, Tree]] = {}  # by URL and revision
        self._own_branches: set[tuple[str, str]] = set()  # by remote and name, those that were asked for
        self._histories: dict[str, Published] = {}  # by URL
        self._lock = threading.Lock()  # renders ask from their own threads
        repo.elsewhere = Pointers(repo, self._own_address, self._tree_at)

    @property
    def remotes(self) -> dict[str, str]:
        """The URLs of this clone's remotes, by name."""
        return self._repo.remote_urls

    def get(self, url: str | None, name: str) -> tuple[str, Tree]:
        """A revision's commit and its files. A URL of None stands for this repository."""
        if url is None:
            commit = self._in_this_clone(name)
            if commit:
                return commit, self._repo.tree(commit)
        return self._fetch_once(Address(url or self._own_url(name), is_beside_ours=not url), name)

    def published_here(self, url: str | None) -> Published:
        """The branches of this clone's remote as they were last fetched: of the one with this URL, if one has it."""
        names = [name for name, own_url in self.remotes.items() if url and same_repository(url, own_url)]
        usual = Remote.of(self._repo).name
        name = usual if usual in names or not names else names[0]
        return Published(self._repo, f"refs/remotes/{name}/")

    def published_at(self, url: str | None) -> Published:
        """The branches of a remote as they are now, with their history and without their files."""
        access = {} if url else self._own_access
        url = url or self._own_url("HEAD")
        if url not in self._histories:
            folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
            _write_settings(folder / "config", access)
            arguments = ("--quiet", "--bare", "--filter=blob:none", "--", url, "clone")
            try:
                run_remote(Repository(folder), "clone", *arguments, config={"include.path": str(folder / "config")})
            except GitFailed as error:
                raise Unavailable(f"cannot fetch the history of {one_line(url)}: {reason_of(error)}") from None
            self._histories[url] = Published(Repository(folder / "clone"), "refs/heads/")
        return self._histories[url]

    def refresh(self) -> bool:
        """Let whatever can move be read again. False if nothing of that kind was in use."""
        moving = [(url, name) for url, name in self._fetched if not _COMMIT.fullmatch(name)]
        for url, name in moving:
            del self._fetched[url, name]
        while self._histories:
            _, history = self._histories.popitem()
            shutil.rmtree(history.repo.root.parent, ignore_errors=True)
        for remote, name in sorted(self._own_branches):
            Remote(self._repo, remote, self.remotes[remote]).fetch(name)
        return bool(moving or self._own_branches)

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="gitgen-")

    def _own_address(self) -> Address:
        if not self.remotes:
            raise Unavailable("this clone has no remote to fetch it from")
        return Address(self._own_url("HEAD"), is_beside_ours=True)

    def _tree_at(self, address: Address, commit: str) -> Tree:
        _commit, tree = self._fetch_once(address, commit)
        return tree

    def _fetch_once(self, address: Address, revision: str) -> tuple[str, Tree]:
        key = address.url, revision
        with self._lock:
            if key not in self._fetched:
                self._fetched[key] = self._fetch(address, revision)
            return self._fetched[key]

    def _in_this_clone(self, name: str) -> str | None:
        """The commit of a revision. A remote's branch comes before a local one, since that is what an engine reads."""
        if name != "HEAD":
            for remote in self.remotes:
                if commit := self._repo.commit_of(f"refs/remotes/{remote}/{name}"):
                    self._own_branches.add((remote, name))
                    return commit
        return self._repo.commit_of(name)

    def _own_url(self, name: str) -> str:
        """The URL to fetch a revision from that this clone lacks."""
        if not self.remotes:
            raise Unavailable(f'this repository has no revision "{name}"; check it, or fetch it')
        url = self._repo.text("remote", "get-url", "--", Remote.of(self._repo).name)
        return str(self._repo.root / url) if url.startswith(".") else url

    @cached_property
    def _own_access(self) -> dict[str, str]:
        """The settings by which this clone reaches its remote. CI keeps its token there, and makes shallow clones."""
        options = ("--local", "--includes", "-z", "--get-regexp")
        settings = (self._repo.ask("config", *options, _ACCESS_SETTINGS) or "").split("\0")
        pairs = [setting.partition("\n") for setting in settings if setting]
        return {name: value for name, _, value in pairs}

    def _fetch(self, address: Address, revision: str) -> tuple[str, Tree]:
        """Fetch a revision into a scratch repository of its own."""
        url = address.url
        access = self._own_access if address.is_beside_ours else {}
        repo = Repository(Path(self._scratch.name) / short_hash(f"{url} {revision}", 16))
        repo.elsewhere = Pointers(repo, lambda: address, self._tree_at)
        repo.root.mkdir(exist_ok=True)
        try:
            repo.run("init", "--quiet", "--bare")
            _write_settings(repo.root / "config", access)
            commit = _fetch_into(repo, url, revision)
        except GitFailed as error:
            raise Unavailable(f"cannot fetch {revision} from {one_line(url)}: {reason_of(error)}") from None
        if commit is None:
            raise Unavailable(f'{one_line(url)} has no revision "{revision}"')
        return commit, repo.tree(commit)


def _write_settings(path: Path, settings: Mapping[str, str]) -> None:
    """Add settings to a file of git's configuration, since a command line would show a token to other users."""
    lines = []
    for key, value in settings.items():
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        lines.append(f"[{section} {_quoted(subsection)}]" if subsection else f"[{section}]")
        lines.append(f"{name} = {_quoted(value)}")
    with path.open("a", errors="surrogateescape") as file:
        file.writelines(f"{line}\n" for line in lines)


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def _fetch_into(repo: Repository, url: str, revision: str) -> str | None:
    """Fetch as little as will do, and return the revision's commit."""
    try:
        run_remote(repo, "fetch", "--quiet", "--depth=1", "--", url, revision)
    except GitFailed:
        # Not every server lets a commit be fetched by its id, and none by a short one.
        run_remote(repo, "fetch", "--quiet", "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        return repo.commit_of(revision)
    return repo.commit_of("FETCH_HEAD")
