"""Running one git process."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gitgen.core.errors import GitgenError, Unavailable
from gitgen.core.text import redact
from gitgen.system.process import hide_tokens

try:
    import git
except ImportError:  # GitPython looks for the program as it is imported
    raise Unavailable("git is not on PATH; install it") from None

log = logging.getLogger(__name__)
LONGEST_GIT_CALL = 600
_OWN_SETTINGS = {
    # These would change the output that gitgen reads.
    "core.quotePath": "false",
    "log.showSignature": "false",
    "color.ui": "false",
    # A detached process would outlive its call, and stay a zombie where gitgen is a container's first process.
    "maintenance.autoDetach": "false",
    "gc.autoDetach": "false",
}


class GitFailed(GitgenError):
    """git ended with an error. `detail` is what it said, in English whatever the user's language."""

    def __init__(self, verb: str, detail: str) -> None:
        self.detail = hide_tokens(redact(detail)).strip()
        super().__init__(f"git {verb} failed: {self.detail}")


def run_git(
    folder: Path,
    arguments: Sequence[str],
    *,
    stdin: bytes,
    env: Mapping[str, str],
    config: Mapping[str, str],
    timeout: float,
) -> bytes:
    """Run git in a folder, and return its output."""
    log.debug("git %s", " ".join(arguments)[:300])
    verb = arguments[0]
    command = ["git"]
    for name, value in {**_OWN_SETTINGS, **config}.items():
        command += ["-c", f"{name}={value}"]
    command += arguments
    if not (sys.stdin and sys.stdin.isatty()):
        env = {"GIT_TERMINAL_PROMPT": "0", **env}
    with tempfile.TemporaryFile() as input_file:
        input_file.write(stdin)
        input_file.seek(0)
        handle: Any = git.Git(folder).execute(command, as_process=True, istream=input_file, env=dict(env))
        try:
            output, errors = handle.proc.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            handle.proc.terminate()
            raise GitFailed(verb, f"no answer within {timeout:g}s") from None
    if handle.proc.returncode:
        raise GitFailed(verb, (output[-2000:] + errors[-4000:]).decode(errors="replace"))
    return bytes(output)
