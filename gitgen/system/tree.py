"""An immutable set of files: a commit, a chart archive, or either with changes on top."""

import hashlib
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gitgen.core.errors import UsageError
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


class Tree:
    """Files by path, whose contents are loaded when they are first wanted.

    `blobs` has each path's blob ID, `load` fetches contents by those IDs, and `links` are the symbolic links.
    `contents` is the cache of what has been loaded, which trees may share.
    """

    def __init__(
        self,
        blobs: Mapping[str, str],
        load: Callable[[list[str]], Mapping[str, bytes]],
        links: Iterable[str] = (),
        contents: dict[str, bytes] | None = None,
    ) -> None:
        self.blobs = blobs
        self._load = load
        self._links = frozenset(links)
        self._contents = {} if contents is None else contents

    @staticmethod
    def of(files: Files) -> "Tree":
        """A tree of just these files."""
        return Tree({}, lambda _: {}).changed(files)

    def changed(self, files: Files) -> "Tree":
        """A copy with these files written or removed."""
        blobs = dict(self.blobs)
        for path, data in files.items():
            if data is None:
                blobs.pop(path, None)
            else:
                blobs[path] = blob_id(data)
                self._contents[blobs[path]] = data
        return Tree(blobs, self._load, self._links - files.keys(), self._contents)

    def with_files_of(self, other: "Tree", paths: frozenset[str]) -> "Tree":
        """A copy that has what another tree of the same repository has at these paths, be that nothing."""
        blobs = {path: blob for path, blob in self.blobs.items() if path not in paths}
        blobs.update({path: blob for path, blob in other.blobs.items() if path in paths})
        links = (self._links - paths) | (other._links & paths)
        # Only the other tree's cache has the files that were never committed.
        return Tree(blobs, self._load, links, other._contents)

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
        return self.real(path) in self.blobs

    def under(self, folder: str, hops: int = 0) -> list[str]:
        """The files below a folder, through the links that stay inside the tree."""
        real_folder = self.real(folder)
        files = []
        for path in self._paths_below(real_folder):
            name = path.removeprefix(real_folder).removeprefix("/")
            as_reached = posixpath.join(folder, name)
            if path in self._links:
                files += self._through_link(path, as_reached, hops)
            else:
                files.append(as_reached)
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
        wanted = {self.blobs[path] for path in paths if path in self.blobs} - self._contents.keys()
        if wanted:
            self._contents.update(self._load(sorted(wanted)))

    def _blob(self, path: str) -> bytes:
        self.prefetch([path])
        return self._contents[self.blobs[path]]

    def read(self, path: str) -> bytes:
        if not self.has(path):
            raise UsageError(f"{path} is not in git; check the path, and commit the file")
        return self._blob(self.real(path))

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
