"""Running Helm and kustomize in scratch folders, so that all of them can be stopped at once."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gitgen.core.errors import Unavailable
from gitgen.system import process

_MOST_SECONDS_TO_STOP = 5


class Programs:
    """The programs that one command runs, from any of its threads."""

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._folder_removed = threading.Condition()
        self._folder_count = 0

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """Give an empty folder for one call's files, and remove it afterwards."""
        with self._folder_removed:
            if self._stopped.is_set():
                raise Unavailable("nothing can be rendered once the command's workspace is gone")
            self._folder_count += 1
        try:
            with tempfile.TemporaryDirectory(prefix="gitgen-") as name:
                yield Path(name).resolve()
        finally:
            with self._folder_removed:
                self._folder_count -= 1
                self._folder_removed.notify_all()

    def run(
        self, command: Sequence[str], *, timeout: float, stdin: bytes = b"", cwd: Path | None = None
    ) -> process.Finished:
        """Run a program on the files in a scratch folder."""
        return process.run(command, timeout=timeout, stdin=stdin, cwd=cwd, stop=self._stopped)

    def stop(self) -> None:
        """Kill what still runs, start nothing more, and wait until the scratch folders are gone."""
        with self._folder_removed:
            self._stopped.set()
            self._folder_removed.wait_for(lambda: self._folder_count == 0, _MOST_SECONDS_TO_STOP)
