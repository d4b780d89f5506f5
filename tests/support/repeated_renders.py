"""Answers a repeated Helm or kustomize call with what the real program printed for the same input.

Most tests render the same chart with the same values, and starting Helm is a fifth of their time.
"""

import hashlib
import pickle
import re
import shutil
from pathlib import Path

from gitgen.system.files import write_atomically

# Helm's functions that give another result each time.
CHANCE = re.compile(rb"\b(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|now|ago|shuffle|htpasswd|bcrypt|encryptAES|keys)\b")
# What kustomize fetches may change between two builds.
FETCHES = re.compile(rb"://|github\.com|helmCharts")


class RepeatedRenders:
    """A replacement for `gitgen.system.process.run`, which passes on every call that it has not seen succeed."""

    def __init__(self, run, folder):
        self._run = run
        self._folder = folder  # of the answers, which the workers share
        self._helm = shutil.which("helm")
        self._kustomize = shutil.which("kustomize")

    def __call__(self, command, **options):
        key = self._key(command, options.get("stdin", b""))
        if key is None:
            return self._run(command, **options)
        answer = self._folder / key.hex()
        if answer.exists():
            return pickle.loads(answer.read_bytes())
        finished = self._run(command, **options)
        if finished.failure is None:
            write_atomically(answer, pickle.dumps(finished))
        return finished

    def _key(self, command, stdin):
        """A digest of all that the call reads, or None if its output may differ for the same input."""
        *words, folder = command
        if words[:2] == [self._helm, "template"]:
            files = _chart_files(Path(folder), stdin)
        elif words[:2] == [self._kustomize, "build"]:
            files = _overlay_files(Path(folder))
        else:
            return None
        if not files:
            return None
        return hashlib.sha256(repr((words, stdin, files)).encode()).digest()


def template_key(words, stdin):
    """A digest of all that a test's own `helm template NAME CHART -n NAMESPACE -f -` reads. None for any other call."""
    match words:
        case ["helm", "template", name, chart, "-n", namespace, "-f", "-", *flags] if flags in ([], ["--no-hooks"]):
            files = _chart_files(Path(chart), stdin.encode())
            return hashlib.sha256(repr((name, namespace, flags, stdin, files)).encode()).digest() if files else None
    return None


def _chart_files(chart, values):
    """The files of a chart, or None if it may leave something to chance."""
    files = _files_under(chart)
    has_packed_dependency = any(name.endswith(".tgz") for name in files)
    if has_packed_dependency or any(CHANCE.search(text) for text in (values, *files.values())):
        return None
    return files


def _overlay_files(top):
    """The files that gitgen copied for a build, or None if the build may fetch more."""
    scratch = top.parent
    if not scratch.name.startswith("gitgen-"):
        return None
    files = _files_under(scratch)
    for name, text in files.items():
        if "kustomization" in name.lower() and FETCHES.search(text):
            return None
    return files


def _files_under(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
