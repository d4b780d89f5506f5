"""An immutable set of files: a commit, a chart archive, or either with changes on top."""

import hashlib
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from gitgen.core.errors import UsageError
from gitgen.system.files import check_size, decode

# New contents by path; None removes the file.
Files = Mapping[str, bytes | None]


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def inside(folder: str, path: str) -> str | None:
    """The path from the root, which is "", or None if it leaves the root."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return None if joined.split("/")[0] in ("", "..") else "" if joined == "." else joined


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


class Tree:
    def __init__(
        self,
        blobs: Mapping[str, str],
        load: Callable[[list[str]], Mapping[str, bytes]],
        links: Iterable[str] = (),
        contents: dict[str, bytes] | None = None,
    ) -> None:
        self.blobs = blobs
        self._load, self._links = load, frozenset(links)
        self._contents = {} if contents is None else contents

    @staticmethod
    def of(files: Files) -> "Tree":
        return Tree({}, lambda _: {}).changed(files)

    def changed(self, files: Files) -> "Tree":
        blobs = dict(self.blobs)
        for path, data in files.items():
            if data is None:
                blobs.pop(path, None)
            else:
                blobs[path] = blob_id(data)
                self._contents[blobs[path]] = data
        return Tree(blobs, self._load, self._links - files.keys(), self._contents)

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self.blobs)

    def real(self, path: str, hops: int = 0) -> str:
        """The path with its symbolic links followed. They may not leave the tree."""
        parts = path.split("/") if self._links else []
        for count in range(1, len(parts) + 1):
            if (link := "/".join(parts[:count])) in self._links:
                target = inside(posixpath.dirname(link), self._blob(link).decode(errors="replace"))
                if target is None or hops > 20:
                    raise UsageError(f"{link} is a symbolic link that leads outside the repository; use a real file")
                return self.real(posixpath.join(target, *parts[count:]), hops + 1)
        return path

    def has(self, path: str) -> bool:
        return self.real(path) in self.blobs

    def under(self, folder: str, hops: int = 0) -> list[str]:
        """The files below a folder, through the links that stay inside the tree."""
        real = self.real(folder)
        prefix = real + "/" if real else ""
        end = bisect_left(self.paths, real + "0") if real else None  # "0" follows "/"
        found = []
        for path in self.paths[bisect_left(self.paths, prefix) : end]:
            shown = posixpath.join(folder, path[len(prefix) :])
            try:
                if path not in self._links or self.has(path):
                    found.append(shown)
                elif hops < 3 and not is_under(path, self.real(path)):
                    found += self.under(shown, hops + 1)
            except UsageError:
                continue
        return found

    def prefetch(self, paths: Iterable[str]) -> None:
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
            if inside("", path) == path:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(self.read(path))
