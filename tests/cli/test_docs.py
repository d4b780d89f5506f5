"""The docs' commands run, their examples load, and what is shipped for deployment is sound."""

import json
import os
import re
import shlex
import subprocess
import sys

import jsonschema
import pytest
import typer
import yaml

from gitgen.cli.main import app
from gitgen.commands import demo
from gitgen.config.descriptions import DESCRIPTIONS
from gitgen.config.loading import load_environment
from gitgen.config.schema import json_schema
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.docs import EXAMPLES, PAGES, anchors, blocks, commands
from tests.support.generate_docs import generated
from tests.support.processes import run
from tests.support.programs import need
from tests.support.repos import ROOT, Repo

GENERATED = re.compile("^<!-- generated|^```console", re.MULTILINE)
# What each command says when it has done its work on the demo's repository.
SAYS = {
    "init": "Nothing new to write",
    "doctor": "ok +staging/soak +9 scenarios",
    "status": r"large-batch +failed \(oom\)",
    "why": r"distinct errors?\.|attempt 0: failed",
    "retry": r"(Would commit:|Pushed \w{7}\.)\n  Retry \d of 9 scenarios in soak",
    "try": r"Pushed \w{7}\.\n  Try [\w-]+ of soak as soak-try\d",
    "cancel": r"Committed \w{7}.*\n  Cancel ",
    "history": r"soak-retry1  \w{7}",
    "snapshot": "Wrote cluster.json",
    "report": r"Wrote \w+\.(html|xml)|Error rate at first",
    "verify": "No retry to verify|: safe",
}


@pytest.fixture
def example(tmp_path, renderers):
    demo.build_repository(tmp_path / "demo")
    repo = Repo(tmp_path / "demo")
    repo.commit({"source.yaml": samples.source(name="flux-system", namespace="flux-system", ref={"branch": "main"})})
    repo.publish(tmp_path / "remote.git")
    repo.cluster_flags = ["--snapshot", demo.DATA / "cluster-1.json"]
    return repo


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_of_a_page_run_in_order(example, page):
    for words in commands(page):
        ran = example.gitgen(*words)
        assert re.search(SAYS[words[0]], ran.out + ran.err), (words, ran.out, ran.err)


@pytest.mark.parametrize("page", [page for page, path in PAGES.items() if GENERATED.search(path.read_text())])
def test_a_page_shows_what_the_program_prints(renderers, tmp_path, page):
    def steady(text):
        """A commit's id also rests on the version of git."""
        return re.sub(r"\b[0-9a-f]{7}\b", "COMMIT", text)

    assert steady(generated(page, tmp_path)) == steady(PAGES[page].read_text()), "run `make docs`"


def test_the_manual_stays_short():
    texts = [path.read_text() for path in (ROOT / "docs").rglob("*.md")]
    assert 0 < len(texts) <= 33
    assert sum(len(text.split()) for text in texts) <= 21_000


def test_the_tutorial_goes_from_a_failed_run_to_green():
    first, *_, last = re.findall(r"^\d+ (?:failed|passed)[^.]*\.", PAGES["tutorial.md"].read_text(), re.MULTILINE)
    assert (first, last) == ("4 failed, 4 running, 1 passed.", "9 passed.")


def test_every_key_is_described_and_every_refusal_has_its_entry():
    definitions = {name: each["properties"] for name, each in json_schema()["$defs"].items() if "properties" in each}
    assert {name: set(keys) for name, keys in definitions.items()} == {n: set(k) for n, k in DESCRIPTIONS.items()}
    assert set(re.findall(r"generated: (\w+)", PAGES["configuration.md"].read_text())) == definitions.keys()
    assert set(anchors(PAGES["refusals.md"])[1:]) == set(RefusalKind)


def test_the_python_example_runs(example):
    example.gitgen("snapshot", "cluster.json")
    said = run(sys.executable, "-c", blocks("api.md", "python")[0], cwd=example.root)
    assert said.endswith("committed ('receive', 'large-batch', 'cold-start')\n1\n")


def test_every_example_configuration_loads_and_fits_the_published_schema(tmp_path):
    schema = json.loads((ROOT / "docs/gitgen.schema.json").read_text())
    assert schema == Repo(tmp_path).gitgen("schema").json, "run `make docs`"
    texts = [block for page in PAGES for block in blocks(page, "yaml") if block.startswith("version:")]
    files = [*ROOT.glob("environments/*/gitgen.yaml"), ROOT / "docs/examples/links.yaml"]
    texts += [path.read_text() for path in files]
    assert len(texts) > 6
    for text in texts:
        (tmp_path / "gitgen.yaml").write_text(text)
        assert load_environment(tmp_path, "gitgen.yaml").config.releases
        jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(samples.config(policy={"maxRetrys": 1}), schema)


def test_every_link_leads_somewhere():
    for page in PAGES.values():
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", page.read_text())):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            assert not anchor or anchor in anchors(path), (page.name, anchor)
    sources = (path.read_text() for path in (ROOT / "gitgen").rglob("*.py"))
    named = {page for text in sources for page in re.findall(r"docs/([\w/-]+\.md)", text)}
    assert set() < named <= PAGES.keys()
    index = PAGES["README.md"].read_text()
    assert [page for page in PAGES if f"{page})" not in index] == ["README.md"]


def test_each_command_has_an_example_and_every_example_parses():
    lines = [re.search(r"Example: (gitgen [^>\n]*)", each.callback.__doc__)[1] for each in app.registered_commands]
    for path in EXAMPLES:
        lines += re.findall(r"(?:run: |- |^ +)(gitgen [^>\n]*)", path.read_text(), re.MULTILINE)
    program = typer.main.get_command(app)

    def parse(line):
        """The options as the command would get them. Unlike --help, this checks values and required arguments."""
        _, name, *words = shlex.split(line)
        return program.commands[name].make_context(name, words).params

    assert {line.split()[1] for line in lines} == program.commands.keys()
    for line in lines:
        given = {word for word in shlex.split(line)[2:] if not word.startswith("-")}
        assert all(word in str(parse(line)) for word in given), line
    for wrong in ("gitgen cancel soak a", "gitgen finish", "gitgen status -o xml"):
        with pytest.raises(Exception, match=r"(?i)missing|not one of"):
            parse(wrong)


def test_help_version_and_completion_load_neither_kubernetes_nor_git():
    asks = [(["--help"], {}, "retry"), (["--version"], {}, "gitgen 0.")]
    asks += [([], {"_GITGEN_COMPLETE": "complete_bash", "COMP_WORDS": "gitgen his", "COMP_CWORD": "1"}, "history")]
    for arguments, env, said in asks:
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "gitgen", *arguments],
            capture_output=True,
            text=True,
            env={**os.environ, **env},
        )
        assert said in done.stdout
        assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"git", "kubernetes"}


def test_the_workflows_pass_actionlint():
    need("actionlint")
    assert (
        run("actionlint", *(path for path in EXAMPLES if "gitlab" not in path.name), ROOT / ".github/workflows/ci.yml")
        == ""
    )
