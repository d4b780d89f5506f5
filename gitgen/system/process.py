"""Running other programs: no shell, a time limit, and no forge token in their environment."""

import contextlib
import logging
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gitgen.core.redaction import HIDDEN

log = logging.getLogger(__name__)
TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN")
NOTIFY_VARIABLE = "GITGEN_NOTIFY"
_SHORTEST_TOKEN = 6  # a shorter text would be found in ordinary words
_KEPT_ERROR_BYTES = 20_000
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Finished:
    """What a program printed, and why it failed if it did."""

    output: bytes
    errors: str
    failure: str | None  # None on success

    @property
    def complaint(self) -> str:
        """The end of its errors on one line, without Helm's advice to use --debug."""
        lines = [line.strip() for line in self.errors.splitlines() if line.strip() and "--debug" not in line]
        last_words = " ".join(lines[-8:])[:1500]
        return last_words or self.failure or ""


def _tokens() -> list[str]:
    """The secrets in gitgen's own environment."""
    forge_tokens = [os.environ.get(name, "").strip() for name in TOKEN_VARIABLES]
    return [token for token in forge_tokens + notify_urls() if len(token) >= _SHORTEST_TOKEN]


def notify_urls() -> list[str]:
    return os.environ.get(NOTIFY_VARIABLE, "").split()


def hide_tokens(text: str) -> str:
    """The text without the forge tokens and the notification URLs that gitgen was given."""
    for token in _tokens():
        text = text.replace(token, HIDDEN)
    return text


def find_tool(name: str) -> str | None:
    return shutil.which(name)


def run(
    command: Sequence[str],
    *,
    timeout: float,
    cwd: Path | None = None,
    stdin: bytes = b"",
    most_output: int = 2**30,
    stop: threading.Event | None = None,
) -> Finished:
    """Run a program until it ends, takes too long or prints too much, or until `stop` is set."""
    log.debug("run %s", " ".join([Path(command[0]).name, *command[1:2]]))
    # Files, not pipes: a child that outlives the program cannot then keep us waiting.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                command, stdin=given, stdout=output, stderr=errors, cwd=cwd, env=_environment(), start_new_session=True
            )
        except OSError as error:
            return Finished(b"", "", f"it could not be started ({error.strerror})")
        except UnicodeEncodeError:
            return Finished(b"", "", "this locale cannot spell its arguments (set LC_ALL=C.UTF-8)")
        try:
            failure = _wait(process, [output, errors], timeout, most_output, stop)
        finally:
            _kill_if_running(process)
        output.seek(0)
        errors.seek(max(0, _size(errors) - _KEPT_ERROR_BYTES))
        last_errors = errors.read(_KEPT_ERROR_BYTES).decode(errors="replace")
        return Finished(output.read(most_output), last_errors, failure)


def _environment() -> dict[str, str]:
    """gitgen's environment, without any variable that holds a token."""
    tokens = _tokens()
    environment = {}
    for name, value in os.environ.items():
        is_secret = name in (*TOKEN_VARIABLES, "CI_JOB_TOKEN") or any(token in value for token in tokens)
        if not is_secret:
            environment[name] = value
    return environment


def _wait(
    process: subprocess.Popen[bytes],
    printed: Sequence[IO[bytes]],
    timeout: float,
    most_output: int,
    stop: threading.Event | None,
) -> str | None:
    """Wait for the program, and say why it failed if it did."""
    deadline = time.monotonic() + timeout
    while True:
        # This is asked before the size, so that the size of an ended program's output is final.
        exit_code = process.poll()
        if sum(_size(file) for file in printed) > most_output:
            return f"it printed more than {most_output:,} bytes"
        if exit_code is not None:
            return f"it exited with {exit_code}" if exit_code else None
        if time.monotonic() > deadline or (stop and stop.is_set()):
            return f"it timed out after {timeout:g}s"
        time.sleep(_POLL_SECONDS)


def _kill_if_running(process: subprocess.Popen[bytes]) -> None:
    """End the program, with all that it has started."""
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
