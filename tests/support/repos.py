"""Real git repositories, built inline, and gitgen run in them."""

import contextlib
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from gitgen.cli.main import run as run_cli
from tests.support.processes import run, until

ROOT = Path(__file__).parent.parent.parent
FIXTURES = ROOT / "tests" / "fixtures"


class Plain(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def to_yaml(data):
    return yaml.dump_all(data if isinstance(data, tuple) else [data], Dumper=Plain, sort_keys=False)


def files_in(folder, to=""):
    """A fixture's config.yaml is its gitgen.yaml, which under that name would be an environment of this repository."""
    names = {
        path: path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    return {
        os.path.join(to, name.replace("config.yaml", "gitgen.yaml")): path.read_bytes() for path, name in names.items()
    }


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Repo:
    def __init__(self, root: Path, files=None):
        self.root, self.cluster_flags = root, []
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
                text = content if isinstance(content, str | bytes) else to_yaml(content)
                path.write_bytes(text.encode() if isinstance(text, str) else text)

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
        return yaml.safe_load(self.text(name))

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def state(self):
        """All that a user could lose."""
        files = {
            path: path.read_bytes() for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts
        }
        return self.head, self.git("ls-files", "--stage"), files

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
        self.cluster_flags = ["--kubeconfig", getattr(cluster, "kubeconfig", cluster)]

    def see(self, *items, **header):
        """Have later commands read these objects as the cluster."""
        path = self.root.parent / f"{self.root.name}-dump.json"
        flat = [item for each in items for item in (each if isinstance(each, list) else [each])]
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": flat, **header}))
        self.cluster_flags = ["--snapshot", path]
        return path

    def _words(self, arguments):
        offline = arguments[0] in ("history", "verify", "init", "demo", "schema") or {
            "--snapshot",
            "--kubeconfig",
            "--run",
        } & set(arguments)
        return [str(word) for word in (*arguments, *([] if offline else self.cluster_flags))]

    def gitgen(self, *arguments, code=0):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        with contextlib.chdir(self.root), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            ran = Ran(run_cli(self._words(arguments)), out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert code is None or ran.code == code, f"exit {ran.code}\n{ran.out}\n{ran.err}"
        return ran

    def spawn(self, *arguments, env=None, **options):
        command = [sys.executable, "-m", "gitgen", *self._words(arguments)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, cwd=self.root, env={**os.environ, **(env or {})}, text=True, **{**streams, **options}
        )

    def refuses(self, *arguments, kind=None, code=3):
        """The message of a command that must fail and change nothing."""
        before = self.state()
        ran = self.gitgen(*arguments, code=code)
        assert self.state() == before
        assert code != 3 or "See docs/refusals.md#" in ran.err, ran.err
        assert kind is None or f"docs/refusals.md#{kind} " in ran.err, ran.err
        return ran.err

    def status(self, *arguments):
        return {s["name"]: s for s in self.gitgen("status", "-o", "json", *arguments).json["releases"][0]["scenarios"]}

    def verdicts(self, *arguments):
        return {name: "/".join(filter(None, (s["state"], s["cause"]))) for name, s in self.status(*arguments).items()}

    def retry(self, *arguments):
        """The scenarios of the retry that was made, if any."""
        retries = self.gitgen("retry", "-o", "json", *arguments).json["retries"]
        return retries[0]["scenarios"] if retries else []
