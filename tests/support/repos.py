"""Real git repositories, built inline, and gitgen run in them."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from gitgen.cli.main import run as run_cli
from tests.support.forked import run_forked
from tests.support.processes import run, until

ROOT = Path(__file__).parent.parent.parent
FIXTURES = ROOT / "tests" / "fixtures"


# What reads no cluster, or says by itself which to read.
_OFFLINE_COMMANDS = ("history", "verify", "init", "demo", "schema")
_OWN_SOURCE = ("--snapshot", "--kubeconfig", "--run")


class WithoutAnchors(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def to_yaml(data):
    """A tuple as several documents, and anything else as one."""
    documents = data if isinstance(data, tuple) else [data]
    return yaml.dump_all(documents, Dumper=WithoutAnchors, sort_keys=False)


def documents_in(text):
    """The documents of a YAML text, without the empty ones."""
    return [document for document in yaml.load_all(text, Loader=yaml.CSafeLoader) if document]


def to_bytes(content):
    """What a file holds: text and bytes as they are, and anything else as YAML."""
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return content.encode()
    return to_yaml(content).encode()


def to_dump(items, **header):
    """What `kubectl get -o json` prints. Each item is an object or a list of objects."""
    objects = []
    for item in items:
        objects += item if isinstance(item, list) else [item]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects, **header})


def files_in(folder, to=""):
    """The content of each file under a folder, by its path from there, below `to`.

    A fixture's config.yaml is its gitgen.yaml, which under that name would be an environment of this repository.
    """
    files = {}
    for path in folder.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            name = path.relative_to(folder).as_posix().replace("config.yaml", "gitgen.yaml")
            files[os.path.join(to, name)] = path.read_bytes()
    return files


def kinds(kind):
    """One kind of refusal, or several, as a set."""
    return {kind} if isinstance(kind, str) else set(kind)


def kinds_named_in(text):
    """The kinds of refusal to whose entries in the docs a text points."""
    return set(re.findall(r"docs/refusals\.md#([\w-]+)", text))


def verdict_of(fields):
    """The state and the cause in a piece of gitgen's JSON, as in "passed" or "failed/oom"."""
    return f"{fields['state']}/{fields['cause']}" if fields["cause"] else fields["state"]


@dataclass
class Ran:
    """How a command ended, and what it printed."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class State(NamedTuple):
    """All that a user could lose."""

    head: str
    index: str
    files: dict[Path, bytes]


class Repo:
    """A working tree. With `files` it is made anew, with those as its first commit."""

    def __init__(self, root: Path, files=None):
        self.root = root
        self.cluster_flags = []
        if files is not None:
            root.mkdir(parents=True)
            self.git("init", "-q", "-b", "main")
            self.commit(files)

    def git(self, *arguments):
        return run("git", *arguments, cwd=self.root).strip()

    def write(self, files):
        """Text and bytes as they are, a tuple as several documents, None to delete, and anything else as YAML."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(to_bytes(content))

    def commit(self, files, message="Edit"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def edit(self, name, old, new):
        assert old in self.text(name)
        self.commit({name: self.text(name).replace(old, new)})

    def text(self, name):
        return (self.root / name).read_text()

    def yaml(self, name):
        return yaml.load(self.text(name), Loader=yaml.CSafeLoader)

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def state(self):
        files = {
            path: path.read_bytes() for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts
        }
        return State(self.head, self.git("ls-files", "--stage"), files)

    def publish(self, remote):
        """Push to a forge's project, or to a new bare repository at a path."""
        if isinstance(remote, Path):
            run("git", "init", "-q", "--bare", "-b", "main", remote)
        for name, value in getattr(remote, "git_settings", {}).items():
            self.git("config", "--global", name, value)
        self.git("remote", "add", "origin", getattr(remote, "remote", remote))
        self.git("push", "-q", "-u", "origin", "main")
        if hasattr(remote, "gitea"):  # it takes a repository for empty until it has dealt with the first push
            until(lambda: not remote.call("GET", "")["empty"], "Gitea")
        return remote

    def clone(self, path, *flags):
        url = self.git("config", "remote.origin.url")
        run("git", "clone", "-q", *flags, f"file://{url}" if url.startswith("/") else url, path)
        other = Repo(path)
        other.cluster_flags = self.cluster_flags
        return other

    def use(self, cluster):
        """Have later commands read this cluster, or the one that this kubeconfig names."""
        self.cluster_flags = ["--kubeconfig", getattr(cluster, "kubeconfig", cluster)]

    def see(self, *items, **header):
        """Have later commands read these objects as the cluster."""
        path = self.root.parent / f"{self.root.name}-dump.json"
        path.write_text(to_dump(items, **header))
        self.cluster_flags = ["--snapshot", path]
        return path

    def _words(self, arguments):
        """The command line, with the flags that name the cluster if it needs them."""
        words = [str(word) for word in arguments]
        if words[0] in _OFFLINE_COMMANDS or any(word in _OWN_SOURCE for word in words):
            return words
        return words + [str(flag) for flag in self.cluster_flags]

    def gitgen(self, *arguments, code=0):
        """Run a command in this process. It must exit with `code`, unless that is None."""
        out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
        err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
        with contextlib.chdir(self.root), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            exit_code = run_cli(self._words(arguments))
        ran = Ran(exit_code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert code is None or ran.code == code, f"exit {ran.code}\n{ran.out}\n{ran.err}"
        return ran

    def spawn(self, *arguments, env=None, **options):
        """Start a command as a process of its own."""
        command = [sys.executable, "-m", "gitgen", *self._words(arguments)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, cwd=self.root, env={**os.environ, **(env or {})}, text=True, **{**streams, **options}
        )

    def fork(self, *arguments, env):
        """Run a command to its end as a process of its own, more quickly than `spawn`."""
        code, said = run_forked(self.root, self._words(arguments), {**os.environ, **env})
        return Ran(code, said, "")

    def refuses(self, *arguments, kind=None, code=3):
        """The message of a command that must fail and change nothing.

        It must name exactly this kind of refusal, or this set of kinds. With exit code 3 there is always one.
        """
        assert kind or code != 3, "say which kind of refusal is expected"
        before = self.state()
        ran = self.gitgen(*arguments, code=code)
        assert self.state() == before
        assert kinds_named_in(ran.err) == kinds(kind or ()), ran.err
        return ran.err

    def status(self, *arguments):
        """What `status` says of each scenario of the first release, by name."""
        release = self.gitgen("status", "-o", "json", *arguments).json["releases"][0]
        return {scenario["name"]: scenario for scenario in release["scenarios"]}

    def verdicts(self, *arguments):
        """Each scenario's verdict, as in "passed" or "failed/oom"."""
        return {name: verdict_of(scenario) for name, scenario in self.status(*arguments).items()}

    def diagnosis(self, name, level, code=0):
        """The detail of the one thing that `doctor` says about a name, which must be of this level."""
        checks = self.gitgen("doctor", "-o", "json", code=code).json["checks"]
        about_it = [check for check in checks if name in check["detail"]]
        assert [check["level"] for check in about_it] == [level], checks
        return about_it[0]["detail"]

    def findings(self, *arguments):
        """What a `verify` that must fail has found."""
        verified = self.gitgen("verify", "-o", "json", *arguments, code=1).json["retries"]
        return [finding for verification in verified for finding in verification["findings"]]

    def retry(self, *arguments):
        """The scenarios of the retry that was made, if any."""
        retries = self.gitgen("retry", "-o", "json", *arguments).json["retries"]
        return retries[0]["scenarios"] if retries else []
