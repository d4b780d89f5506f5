"""The parts of the docs that are made from the program: `make docs` writes them, and a test holds them true.

A part stands between `<!-- generated: NAME -->` and `<!-- end -->`. In a `console` block, each line that starts
with `$` is run in the tutorial's repository, and what it prints follows it.
"""

import contextlib
import inspect
import json
import os
import re
import shlex
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import typer.main

from gitgen.cli.main import app
from gitgen.commands import demo
from gitgen.config.descriptions import DESCRIPTIONS
from gitgen.config.schema import json_schema
from gitgen.discovery.new_workflows import SERVICES, retry_workflow, verify_workflow
from gitgen.discovery.unattended import Unattended
from gitgen.views.report import prometheus
from tests.support import forges
from tests.support.docs import PAGES
from tests.support.processes import run
from tests.support.repos import ROOT, Repo

SHARED = ("--env", "--kubeconfig", "--context", "--snapshot", "--trust-cluster", "--dry-run", "--push", "--pr")
SHARED += ("--no-render", "--output")
# So that the same page always makes the same commits.
FIXED = {f"GIT_{who}_DATE": "2026-12-25T16:00:00Z" for who in ("AUTHOR", "COMMITTER")}


def _item(name, meaning):
    return f"- {name}: {meaning}\n"


def _parameter_item(parameter):
    """An argument or an option, with its meaning."""
    if parameter.param_type_name == "option":
        name = " ".join([", ".join(parameter.opts), parameter.metavar or ""]).strip()
    else:
        name = parameter.metavar
    meaning = parameter.help
    if parameter.default and "Default" not in meaning:
        meaning += f" Default: `{parameter.default}`."
    return _item(f"`{name}`", meaning)


@cache
def _commands():
    return typer.main.get_command(app).commands


def _is_shared(parameter):
    usual = _commands()["retry"].params
    return parameter.opts[0] in SHARED and any((p.opts, p.help) == (parameter.opts, parameter.help) for p in usual)


def _usage(name, command):
    words = ["gitgen", name]
    for argument in command.params:
        if argument.param_type_name == "argument":
            word = argument.metavar.strip("[].") + ("..." if argument.nargs < 0 else "")
            words.append(word if argument.required else f"[{word}]")
    return " ".join(words)


def commands():
    sections = []
    for name, command in _commands().items():
        about, _, _example = inspect.cleandoc(command.help).partition("Example: ")
        own = [each for each in command.params if not _is_shared(each) and each.metavar != "RELEASE"]
        parts = [f"### `{_usage(name, command)}`\n", " ".join(about.split()) + "\n"]
        if own:
            parts.append("".join(map(_parameter_item, own)))
        sections.append("\n".join(parts))
    return "\n".join(sections)


def _takes(command, option):
    return any(option in parameter.opts for parameter in command.params)


def _takers(option):
    """The commands that have this option, in the fewest words."""
    having = [name for name, command in _commands().items() if _takes(command, option)]
    lacking = [name for name in _commands() if name not in having]
    if len(having) <= len(lacking):
        return ", ".join(having)
    return f"All but {', '.join(lacking)}"


def shared_options():
    rows = ["| Option | Meaning | Commands |", "|---|---|---|"]
    for option in filter(_is_shared, _commands()["retry"].params):
        rows.append(f"| `{', '.join(option.opts)}` | {option.help} | {_takers(option.opts[0])} |")
    return "\n".join(rows) + "\n"


def keys(name):
    definition = json_schema()["$defs"][name]

    def with_default(key):
        if key in definition.get("required", ()):
            return f"`{key}` (required)"
        value = definition["properties"][key].get("default")
        if value in (None, [], ()) or isinstance(value, dict):
            return f"`{key}`"
        shown = value if isinstance(value, str) else json.dumps(value).replace('"', "")
        return f"`{key}` (default `{shown}`)"

    return "".join(_item(with_default(key), meaning) for key, meaning in DESCRIPTIONS[name].items())


def metrics():
    return "".join(_item(f"`gitgen_{name}`", meaning) for name, meaning in prometheus.HELP.items())


def pull_request(scratch):
    """The top of the one that the demo's first retry opens, on the stand-in for GitHub."""
    repo = Repo(demo.prepare(scratch / "reviewed"))
    (scratch / "gitconfig").write_text("")
    with forges.GitHub(scratch) as forge:
        with mock.patch.dict(os.environ, GITHUB_TOKEN=forge.token, GIT_CONFIG_GLOBAL=str(scratch / "gitconfig")):
            repo.commit({"staging/gitgen.yaml": repo.text("staging/gitgen.yaml") + "forge: {type: github}\n"})
            repo.publish(forge)
            repo.gitgen("retry", "--pr", "--snapshot", "cluster-1.json")
        (pull,) = forge.all
    _marker, _, body = pull["body"].partition("-->")
    top, _, _ = re.sub("<!--.*?-->", "", body).partition("### Held")
    return "".join(f"> {line}".rstrip() + "\n" for line in [f"**{pull['title']}**", "", *top.strip().splitlines()])


class Terminal:
    """It starts in the tutorial's repository, unless the page makes that itself."""

    def __init__(self, scratch, text):
        self.repo = Repo(scratch if "$ gitgen demo --prepare" in text else demo.prepare(scratch / "tutorial"))

    def block(self, match):
        lines = re.findall(r"^\$ (.*)", match[1], re.MULTILINE)
        return "```console\n" + "".join(f"$ {line}\n{self.output(shlex.split(line))}" for line in lines) + "```"

    def output(self, words):
        if words[0] == "cd":
            self.repo = Repo(self.repo.root / words[1])
            return ""
        if words[0] != "gitgen":
            return run(*words, cwd=self.repo.root)
        ran = self.repo.gitgen(*words[1:], code=None)
        assert ran.code in (0, 3), ran.err
        return ran.err + ran.out

    def play(self, lines):
        """Steps that a page takes for granted."""
        for line in lines.strip().splitlines():
            self.repo.gitgen(*shlex.split(line)[1:])


def generated(page, scratch):
    """The page's text, with each such part made afresh."""
    text = PAGES[page].read_text()
    parts = {"commands": commands, "shared options": shared_options, "metrics": metrics}
    parts["pull request"] = lambda: pull_request(scratch)

    def made_afresh(match):
        name = match["name"]
        part = parts[name]() if name in parts else keys(name)
        return f"<!-- generated: {name} -->\n\n{part}\n<!-- end -->"

    with mock.patch.dict(os.environ, FIXED):
        text = re.sub(r"(?s)<!-- generated: (?P<name>.*?) -->\n.*?<!-- end -->", made_afresh, text)
        if "```console" not in text:
            return text
        terminal = Terminal(scratch, text)
        terminal.play("".join(re.findall(r"(?s)<!-- first:\n(.*?)-->", text)))
        return re.sub(r"(?s)```console\n(.*?)```", terminal.block, text)


def workflows():
    """By the name of its file under docs/examples, each workflow as `init --ci` writes it for an example."""
    wanted = Unattended(
        watcher=True, image="registry.example.com/gitgen:TAG", gitgen_url="https://git.example.com/gitgen.git"
    )
    note = "# `gitgen init --ci {}` writes this, filled in for your repository.\n"
    texts = {}
    for service in SERVICES:
        retry = retry_workflow(service, wanted, name="staging", selector="staging", branch="main")
        texts[f"{service}-retry.yml"] = note.format(service) + retry
        texts[f"{service}-verify.yml"] = note.format(service) + verify_workflow(service, wanted)
    return texts


def main():
    for name, text in workflows().items():
        (ROOT / "docs/examples" / name).write_text(text)
    (ROOT / "docs/gitgen.schema.json").write_text(json.dumps(json_schema(), indent=2) + "\n")
    for page, path in PAGES.items():
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            path.write_text(generated(page, Path(scratch)))


if __name__ == "__main__":
    main()
