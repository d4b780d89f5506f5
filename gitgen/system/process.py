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

from gitgen.core.redaction import HIDDEN

log = logging.getLogger(__name__)
TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN")

NOTIFY_VARIABLE = "GITGEN_NOTIFY"


@dataclass(frozen=True)
class Finished:
    output: bytes
    errors: str
    failure: str | None  # None on success

    @property
    def complaint(self) -> str:
        lines = [line.strip() for line in self.errors.splitlines() if line.strip() and "--debug" not in line]
        return " ".join(lines[-8:])[:1500] or self.failure or ""


def _tokens() -> list[str]:
    given = [*(os.environ.get(name, "").strip() for name in TOKEN_VARIABLES), *notify_urls()]
    return [token for token in given if len(token) >= 6]


def notify_urls() -> list[str]:
    return os.environ.get(NOTIFY_VARIABLE, "").split()


def hide_tokens(text: str) -> str:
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
    log.debug("run %s", " ".join([Path(command[0]).name, *command[1:2]]))
    tokens = _tokens()
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in (*TOKEN_VARIABLES, "CI_JOB_TOKEN") and not any(token in value for token in tokens)
    }
    # Files, not pipes: a child that outlives the program cannot then keep us waiting.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                command, stdin=given, stdout=out, stderr=err, cwd=cwd, env=environment, start_new_session=True
            )
        except OSError as error:
            return Finished(b"", "", f"it could not be started ({error.strerror})")
        deadline, failure = time.monotonic() + timeout, None
        try:
            while failure is None:
                ended = process.poll() is not None
                if os.fstat(out.fileno()).st_size + os.fstat(err.fileno()).st_size > most_output:
                    failure = f"it printed more than {most_output:,} bytes"
                elif ended:
                    break
                elif time.monotonic() > deadline or (stop and stop.is_set()):
                    failure = f"it timed out after {timeout:g}s"
                else:
                    time.sleep(0.005)
        finally:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if failure is None and process.returncode:
            failure = f"it exited with {process.returncode}"
        out.seek(0)
        err.seek(max(0, os.fstat(err.fileno()).st_size - 20_000))
        return Finished(out.read(most_output), err.read(20_000).decode(errors="replace"), failure)
