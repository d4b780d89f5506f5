"""Starting, waiting for and stopping servers."""

import os
import subprocess
import time
from pathlib import Path
from typing import ClassVar

import ephemeral_port_reserve

from tests.support.repeated_renders import template_key

_RENDERED = {}
LAST_WORDS_LENGTH = 2000


def free_port():
    """A port that Linux gives to nobody else for a minute, which is time for a server to start on it."""
    return ephemeral_port_reserve.reserve()


def until(condition, what, seconds=90):
    """The condition's first true result. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    last = None
    while (asked := time.monotonic()) < deadline:
        try:
            if last := condition():
                return last
        except Exception as error:
            last = error
        # A costly condition is asked less often, which leaves the CPU to what it waits for.
        time.sleep(min(0.1 + 2 * (time.monotonic() - asked), 1))
    raise AssertionError(f"gave up waiting for {what}: {last!r}")


def run(*command, stdin=None, env=None, cwd=None):
    """The output of a program that must succeed. Helm is not asked twice to render the same chart and values."""
    words = [str(word) for word in command]
    key = None if env or cwd else template_key(words, stdin or "")
    if key is None:
        return _run(words, stdin, env, cwd)
    if key not in _RENDERED:
        _RENDERED[key] = _run(words, stdin, env, cwd)
    return _RENDERED[key]


def _run(command, stdin, env, cwd):
    done = subprocess.run(
        command,
        input=stdin,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def end_of(log):
    return log.read_text(errors="replace")[-LAST_WORDS_LENGTH:]


class Servers:
    go_settings: ClassVar = {}  # variables that tune the Go runtime of every server

    def __init__(self, folder: Path):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.running = {}

    def start(self, name, *command, env=None):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env={**os.environ, "TMPDIR": str(self.folder), **self.go_settings, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def stop(self, name):
        process = self.running.pop(name)
        process.kill()
        process.wait()

    def last_words(self):
        """The end of each server's log, under a heading that says whether it still runs."""
        words = {}
        for name, process in self.running.items():
            state = "runs" if process.poll() is None else f"ended with {process.returncode}"
            words[f"{name}, which {state}"] = end_of(self.folder / f"{name}.log")
        return words

    def __enter__(self):
        try:
            self.boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in reversed(list(self.running)):
            self.stop(name)
