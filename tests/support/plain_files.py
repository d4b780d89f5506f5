"""Verdicts, plans and proofs as functions of some files and some cluster objects, with no git and no command line.

Helm and kustomize are real. Nothing is ever committed, so a test of history, or of a second retry, needs a `Repo`.
"""

import logging
import posixpath
from collections import deque
from contextlib import contextmanager
from itertools import takewhile
from unittest.mock import patch

import msgspec
import pytest
import yaml

from gitgen import api
from gitgen.ledger.repository import Repository
from gitgen.system.tree import Tree
from gitgen.workspace.workspace import Workspace
from tests.support.repos import kinds, to_bytes, to_dump, verdict_of

COMMIT = "c0ffee00" * 5
# Where there is no remote, no other branch, no history and no uncommitted file, git has nothing to say to these.
EMPTY_LISTS = ("config", "for-each-ref", "log", "rev-list", "status")
_WORKSPACES = deque(maxlen=4)  # a release can be rendered only while its workspace lives


class OneTree(Repository):
    """A repository that is one tree on main, and nothing more."""

    def __init__(self, root, files):
        super().__init__(root)
        self._tree = Tree.of(files)

    @property
    def common_dir(self):
        return self.root / ".git"

    def head(self):
        return COMMIT

    def branch(self):
        return "main"

    def tree(self, commit):
        assert commit == COMMIT
        return self._tree

    def find(self, *file_names):
        return [path for path in self._tree.paths if posixpath.basename(path) in file_names]

    def run(self, *arguments, **options):
        assert arguments[0] in EMPTY_LISTS, f"this needs git, so test it with a Repo: git {' '.join(arguments)}"
        return b""


class PlainFiles:
    """Files, as `Repo.write` takes them, and the objects that stand for the cluster. Results are gitgen's JSON."""

    def __init__(self, folder, files, *objects):
        self._root = folder / "ops"
        self._snapshot = folder / "dump.json"
        self._files = {name: to_bytes(content) for name, content in files.items() if content is not None}
        self.warnings = []  # those of the last call
        # gitgen reads its configuration and scripts from the working tree, and charts from the commit.
        for name, data in self._files.items():
            if not name.startswith("charts/"):
                (self._root / name).parent.mkdir(parents=True, exist_ok=True)
                (self._root / name).write_bytes(data)
        self.see(*objects)

    def see(self, *objects, **header):
        """Have later calls read these objects as the cluster."""
        self._snapshot.write_text(to_dump(objects, **header))

    @property
    def release(self):
        """The release soak, as the files define it."""
        with patch.object(Repository, "open", return_value=OneTree(self._root.resolve(), self._files)):
            workspace = Workspace(api.Scope(self._root, "soak", snapshot=self._snapshot))
        _WORKSPACES.append(workspace)
        return workspace.releases.from_git_alone(workspace.one_target(), COMMIT)

    def status(self):
        """What `status` says of each scenario of the first release, by name."""
        release, *_ = self._call(api.status)
        return {scenario["name"]: scenario for scenario in release["scenarios"]}

    def verdicts(self):
        """Each scenario's verdict, as in "passed" or "failed/oom"."""
        return {name: verdict_of(scenario) for name, scenario in self.status().items()}

    def proof(self, release=None, **options):
        """The result of a dry run of `api.retry`, with its scenarios, checks, notChecked, differences and diff."""
        (result,) = self._call(api.retry, release, dry_run=True, **options)
        return result

    def refusal(self, kind, release=None, **options):
        """The error with which `api.retry` refuses. It must be of exactly this kind, or this set of kinds."""
        with pytest.raises(api.Refused) as raised:
            self.proof(release, **options)
        assert set(raised.value.kinds) == kinds(kind), raised.value
        return raised.value

    def _call(self, command, release=None, **options):
        scope = api.Scope(self._root, release, snapshot=self._snapshot)
        repository = OneTree(self._root.resolve(), self._files)
        with patch.object(Repository, "open", return_value=repository), _warnings() as self.warnings:
            result = command(scope, **options)
        return msgspec.json.decode(msgspec.json.encode(result))


def new_file(proof, path):
    """The YAML of a file that a dry run would add, read from its diff."""
    lines = proof["diff"].splitlines()
    _hunk_header, *rest = lines[lines.index(f"+++ b/{path}") + 1 :]
    added = takewhile(lambda line: line.startswith("+"), rest)
    return yaml.safe_load("".join(line.removeprefix("+") + "\n" for line in added))


@contextmanager
def _warnings():
    """Collect what gitgen logs, whatever an earlier command has done to its logger."""
    logger = logging.getLogger("gitgen")
    messages = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: messages.append(record.getMessage())
    logger.setLevel(logging.INFO)
    with patch.object(logger, "handlers", [handler]):
        yield messages
