"""Repositories that only point to a part of their chart: in a submodule, or in Git LFS."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import run
from tests.support.programs import need
from tests.support.repos import to_bytes
from tests.support.samples import chart

ARCHIVE = "charts/own/charts/sub-0.1.0.tgz"
# git clones a submodule from a path only if it is told that it may.
_FROM_PATHS = ("-c", "protocol.file.allow=always")


def below(folder, files):
    """The files in a folder, by their paths from there."""
    return {
        path.removeprefix(f"{folder}/"): content for path, content in files.items() if path.startswith(f"{folder}/")
    }


def outside(folder, files):
    return {path: content for path, content in files.items() if not path.startswith(f"{folder}/")}


def add_submodule(repo, url, path):
    repo.git(*_FROM_PATHS, "submodule", "add", "-q", url, path)
    repo.commit({})


def move_submodule(repo, path, other, files):
    """Push these files to the submodule's own repository, and commit a pointer to that."""
    other.commit(files)
    other.git("push", "-q")
    repo.git(*_FROM_PATHS, "submodule", "update", "-q", "--remote", path)
    repo.commit({})


def packaged_subchart(template):
    """The archive of a chart named sub, with this template."""
    with tempfile.TemporaryDirectory() as folder:
        for path, content in chart(template, name="sub").items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(to_bytes(content))
        run("helm", "package", "charts/sub", cwd=folder)
        return Path(folder, "sub-0.1.0.tgz").read_bytes()


@contextmanager
def lfs_installed():
    """Have the tests' own git configuration, which Argo CD reads too, know of Git LFS."""
    need("git-lfs")
    run("git", "lfs", "install", "--skip-repo")
    try:
        yield
    finally:
        run("git", "config", "--global", "--remove-section", "filter.lfs")


def commit_to_lfs(repo, files, pattern):
    """Commit files, of which Git LFS takes those that match the pattern."""
    repo.git("lfs", "track", pattern)
    repo.commit(files)
