"""An immutable set of files: a commit, a chart archive, or either with changes on top."""

import hashlib
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from gitgen.core.errors import UsageError
from gitgen.system import lfs
from gitgen.system.files import check_size, decode

# New contents by path; None removes the file.
Files = Mapping[str, bytes | None]
_MOST_LINKS_IN_A_PATH = 20
_MOST_LINKED_FOLDERS = 3


def blob_id(data: bytes) -> str:
    """The ID that git gives to a file with these contents."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def inside(folder: str, path: str) -> str | None:
    """Join a path to a folder, and give it from the root, which is "". None if it leaves the root."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined == ".." or joined.startswith(("/", "../")):
        return None
    return "" if joined == "." else joined


def is_under(path: str, folder: str) -> bool:
    """Whether the path is the folder, or below it."""
    return not folder or path == folder or path.startswith(folder + "/")


def _holder_of(path: str, folders: Iterable[str]) -> str | None:
    return next((folder for folder in folders if is_under(path, folder)), None)


class Elsewhere(Protocol):
    """Gets what a repository only points to, or raises Unavailable."""

    def submodule(self, tree: "Tree", path: str) -> "Tree":
        """The files of the commit that a tree has at this path."""

    def large_file(self, pointer: bytes, path: str) -> bytes:
        """The content of a file in Git LFS."""


class _Place(NamedTuple):
    """A path in a submodule."""

    tree: "Tree"
    path: str


class Tree:
    """Files by path, whose contents are loaded when they are first wanted.

    `blobs` has each path's blob ID, `load` fetches contents by those IDs, and `links` are the symbolic links.
    `contents` is the cache of what has been loaded, which trees may share.

    `submodules` are the paths whose ID is a commit's. `blobs` and `paths` lack the files in those, which are
    fetched only when a path leads there.
    """

    def __init__(
        self,
        blobs: Mapping[str, str],
        load: Callable[[list[str]], Mapping[str, bytes]],
        links: Iterable[str] = (),
        contents: dict[str, bytes] | None = None,
        submodules: Iterable[str] = (),
        elsewhere: Elsewhere | None = None,
    ) -> None:
        self.blobs = blobs
        self._load = load
        self._links = frozenset(links)
        self._contents = {} if contents is None else contents
        self._submodules = frozenset(submodules)
        self._elsewhere = elsewhere

    @staticmethod
    def of(files: Files) -> "Tree":
        """A tree of just these files."""
        return Tree({}, lambda _: {}).changed(files)

    def changed(self, files: Files) -> "Tree":
        """A copy with these files written or removed."""
        blobs = dict(self.blobs)
        submodules = self._submodules - files.keys()
        for path, data in files.items():
            if holder := _holder_of(path, submodules):
                raise UsageError(
                    f"{holder} is a submodule, and gitgen commits only to this repository; "
                    "run gitgen in that one, or set `overlay` in gitgen.yaml to a folder of this one"
                )
            if data is None:
                blobs.pop(path, None)
            else:
                blobs[path] = blob_id(data)
                self._contents[blobs[path]] = data
        return Tree(blobs, self._load, self._links - files.keys(), self._contents, submodules, self._elsewhere)

    def with_files_of(self, other: "Tree", paths: frozenset[str]) -> "Tree":
        """A copy that has what another tree of the same repository has at these paths, be that nothing."""
        blobs = {path: blob for path, blob in self.blobs.items() if path not in paths}
        blobs.update({path: blob for path, blob in other.blobs.items() if path in paths})
        links = (self._links - paths) | (other._links & paths)
        submodules = (self._submodules - paths) | (other._submodules & paths)
        # Only the other tree's cache has the files that were never committed.
        return Tree(blobs, self._load, links, other._contents, submodules, self._elsewhere)

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self.blobs)

    def real(self, path: str, hops: int = 0) -> str:
        """The path with its symbolic links followed. They may not leave the tree."""
        if not self._links:
            return path
        parts = path.split("/")
        for count in range(1, len(parts) + 1):
            link = "/".join(parts[:count])
            if link not in self._links:
                continue
            target = inside(posixpath.dirname(link), self._blob(link).decode(errors="replace"))
            if target is None or hops > _MOST_LINKS_IN_A_PATH:
                raise UsageError(f"{link} is a symbolic link that leads outside the repository; use a real file")
            return self.real(posixpath.join(target, *parts[count:]), hops + 1)
        return path

    def has(self, path: str) -> bool:
        """Whether there is a file, and not a folder, at the path."""
        real_path = self.real(path)
        if real_path in self._submodules:
            return False
        if place := self._in_a_submodule(real_path):
            return place.tree.has(place.path)
        return real_path in self.blobs

    def submodules_at(self, path: str) -> list[str]:
        """The submodule that holds a path, or else those below it."""
        real_path = self.real(path)
        return sorted(each for each in self._submodules if is_under(real_path, each) or is_under(each, real_path))

    def _in_a_submodule(self, real_path: str) -> _Place | None:
        holder = _holder_of(real_path, self._submodules)
        if holder is None or self._elsewhere is None:
            return None
        return _Place(self._elsewhere.submodule(self, holder), real_path.removeprefix(holder).removeprefix("/"))

    def under(self, folder: str, hops: int = 0, *, with_submodules: bool = False) -> list[str]:
        """The files below a folder, through the links that stay inside the tree.

        The submodules below it are left out unless they are asked for, since each may have to be fetched.
        """
        real_folder = self.real(folder)
        if place := self._in_a_submodule(real_folder):
            inner = place.tree.under(place.path, hops, with_submodules=with_submodules)
            return [posixpath.join(folder, posixpath.relpath(path, place.path or ".")) for path in inner]
        files = []
        for path in self._paths_below(real_folder):
            name = path.removeprefix(real_folder).removeprefix("/")
            as_reached = posixpath.join(folder, name)
            if path in self._links:
                files += self._through_link(path, as_reached, hops)
            elif path not in self._submodules:
                files.append(as_reached)
            elif with_submodules:
                files += self.under(as_reached, hops, with_submodules=True)
        return files

    def _paths_below(self, folder: str) -> list[str]:
        if not folder:
            return self.paths
        start = bisect_left(self.paths, folder + "/")
        end = bisect_left(self.paths, folder + "0")  # "0" follows "/"
        return self.paths[start:end]

    def _through_link(self, link: str, as_reached: str, hops: int) -> list[str]:
        """The files that a link stands for. One that leaves the tree, or that leads to a folder above it, has none."""
        with suppress(UsageError):
            if self.has(link):
                return [as_reached]
            if hops < _MOST_LINKED_FOLDERS and not is_under(link, self.real(link)):
                return self.under(as_reached, hops + 1)
        return []

    def prefetch(self, paths: Iterable[str]) -> None:
        """Load these files in one go, which is far quicker than one at a time."""
        paths = set(paths) - self._submodules
        for submodule in self._submodules:
            inner = [path.removeprefix(f"{submodule}/") for path in paths if is_under(path, submodule)]
            if inner and (place := self._in_a_submodule(submodule)):
                place.tree.prefetch(inner)
        wanted = {self.blobs[path] for path in paths if path in self.blobs} - self._contents.keys()
        if wanted:
            self._contents.update(self._load(sorted(wanted)))

    def _blob(self, path: str) -> bytes:
        self.prefetch([path])
        return self._contents[self.blobs[path]]

    def read(self, path: str) -> bytes:
        if not self.has(path):
            raise UsageError(f"{path} is not in git; check the path, and commit the file")
        real_path = self.real(path)
        place = self._in_a_submodule(real_path)
        return place.tree.read(place.path) if place else self._blob(real_path)

    def read_large(self, path: str) -> bytes:
        """Read a file, from Git LFS if git holds only a pointer to it."""
        data = self.read(path)
        return self._elsewhere.large_file(data, path) if self._elsewhere and lfs.id_in(data) else data

    def text(self, path: str) -> str:
        data = self.read(path)
        check_size(len(data), path)
        return decode(data, path)

    def export(self, paths: Iterable[str], folder: Path) -> None:
        """Write plain copies, so that no tool ever follows one of the repository's links."""
        paths = list(paths)
        self.prefetch(paths)
        for path in paths:
            if inside("", path) != path:  # an archive can name any path
                continue
            copy = folder / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self.read(path))
