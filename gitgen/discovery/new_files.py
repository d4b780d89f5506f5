"""The files that `init` adds to the working tree. All are planned before any is written."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from gitgen.core.errors import UsageError
from gitgen.core.model import Output
from gitgen.engines.definition import ENGINES
from gitgen.manifests import kustomizations, overlay
from gitgen.manifests.checkout import Checkout
from gitgen.system.files import decode, read_bytes, write_atomically
from gitgen.system.tree import Files


class Outcome(StrEnum):
    """What `init` does about one file, or about the folder of a chart."""

    WRITTEN = "written"
    LISTED = "listed"  # a kustomization gains an entry
    UNCHANGED = "unchanged"
    KEPT = "kept"  # it exists, and differs from what would be written


class NewFile(Output, frozen=True):
    """What `init` says about a file or a folder."""

    path: str
    outcome: Outcome
    text: str | None = None  # what it would write in a file


class NewFiles:
    """A plan of what to write, which leaves every file that exists as it is."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.to_write: dict[str, bytes] = {}
        self.outcomes: dict[str, NewFile] = {}

    def add(self, files: Files) -> None:
        for name, data in files.items():
            self.add_together(name, {name: data or b""}, decode(data or b"", name))

    def add_together(self, path: str, files: dict[str, bytes], text: str | None = None) -> None:
        """Plan all these files, or none of them if the path that holds them exists."""
        if not self.exists(path):
            self.to_write |= files
            outcome = Outcome.WRITTEN
        elif all(self._holds(name, data) for name, data in files.items()):
            outcome = Outcome.UNCHANGED
        else:
            outcome = Outcome.KEPT
        self.outcomes[path] = NewFile(path, outcome, text)

    def add_listing(self, kustomization: str, data: bytes) -> None:
        """Plan a kustomization with one more entry."""
        if self.read(kustomization) != data:
            self.to_write[kustomization] = data
            self.outcomes[kustomization] = NewFile(kustomization, Outcome.LISTED)

    def exists(self, name: str) -> bool:
        """Whether the working tree has this path. Nothing is written through a link, or below a file."""
        path = self._root / name
        if path.resolve() != path:
            raise UsageError(f"{name} is behind a symbolic link, so gitgen does not write it; move the link")
        for parent in path.parents:
            if parent.is_file():
                raise UsageError(f"{name} cannot be written, since {parent.name} is a file; move that")
        return path.exists()

    def read(self, name: str) -> bytes:
        """What a file will hold. Empty if there will be none."""
        if name in self.to_write:
            return self.to_write[name]
        path = self._root / name
        return read_bytes(path) if self.exists(name) and path.is_file() else b""

    def holding(self, word: str, names: Iterable[str]) -> list[str]:
        """Those of the files that will hold a word."""
        return [name for name in names if word.encode() in self.read(name)]

    def write(self) -> None:
        """Make the folders first, so that one which cannot be made leaves no file half of a pair."""
        for name in self.to_write:
            try:
                (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UsageError(f"cannot make the folder of {name}: {error.strerror}; check its owner") from None
        for name, data in self.to_write.items():
            write_atomically(self._root / name, data)

    def _holds(self, name: str, data: bytes) -> bool:
        return self.read(name).splitlines() == data.splitlines()  # a checkout may have changed the line ends


def guard_files(checkout: Checkout, folder: str) -> Files:
    """The files that keep an engine from reading a plain YAML file in this folder as a manifest, if one would."""
    if kustomizations.file_in(checkout.tree, folder):
        return {}
    for engine in ENGINES:
        if not engine.builds_plain_folders:
            continue
        if any(overlay.reaches(checkout.tree, applier.path, folder) for applier in engine.appliers(checkout, folder)):
            return engine.records_only(folder)
    return {}
