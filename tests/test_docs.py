"""The docs' commands run, their examples load, and what is shipped for deployment is sound."""

import json
import os
import re
import shlex
import subprocess
import sys

import jsonschema
import pytest
import yaml

from gitgen.cli.main import app
from gitgen.config.loading import load_environment
from gitgen.workflows import demo
from tests import samples
from tests.conftest import need
from tests.lab.processes import run, until
from tests.repos import ROOT, Repo

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
EXAMPLES = sorted((ROOT / "docs/examples").glob("*.yml"))


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    return [
        shlex.split(line, comments=True)[1:]
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if line.startswith("gitgen ")
    ]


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
        assert ran.out or "Wrote" in ran.err


def test_the_readme_shows_the_demos_real_commit(example):
    example.retry()
    assert example.git("log", "-1", "--format=%B").partition("\nGitgen-")[0] in PAGES["README.md"].read_text()
    assert all(
        path in PAGES["README.md"].read_text() for path in example.git("show", "--name-only", "--format=").split()
    )


def test_the_python_example_runs(example):
    example.gitgen("snapshot", "cluster.json")
    said = run(sys.executable, "-c", blocks("api.md", "python")[0], cwd=example.root)
    assert said.endswith("committed ('receive', 'large-batch', 'cold-start')\n1\n")


def test_every_example_configuration_loads_and_fits_the_published_schema(tmp_path):
    schema = json.loads((ROOT / "docs/gitgen.schema.json").read_text())
    assert schema == Repo(tmp_path).gitgen("schema").json, "run `make recordings`"
    texts = [block for page in PAGES for block in blocks(page, "yaml") if block.startswith("version:")]
    texts += [path.read_text() for path in ROOT.glob("environments/*/gitgen.yaml")]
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
            assert (page.parent / target).exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)


def test_each_command_has_an_example_and_every_example_parses(tmp_path):
    repo = Repo(tmp_path)
    lines = [re.search(r"Example: (gitgen [^>\n]*)", each.callback.__doc__)[1] for each in app.registered_commands]
    for path in EXAMPLES:
        lines += re.findall(r"(?:run: |- |^ +)(gitgen [^>\n]*)", path.read_text(), re.MULTILINE)
    for line in lines:
        assert "Example:" in repo.gitgen(*shlex.split(line)[1:], "--help").out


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
        run("actionlint", *(path for path in EXAMPLES if "github" in path.name), ROOT / ".github/workflows/ci.yml")
        == ""
    )


def test_the_charts_example_is_accepted_and_an_entry_overrides_the_defaults(cluster, kubelet):
    values = yaml.safe_load(blocks("chart.md", "yaml")[0])
    values["defaults"]["backoffLimit"] = 2
    values["scenarios"] += samples.entries("Same_" + "x" * 58, "same-" + "x" * 58, backoffLimit=0)
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", ROOT / "charts/stress")
    rendered = run("helm", "template", "r" * 53, ROOT / "charts/stress", "-f", "-", stdin=json.dumps(values))
    made = yaml.safe_load_all(
        cluster.kubectl(
            "create",
            "-n",
            kubelet.namespace,
            "--dry-run=server",
            "--validate=strict",
            "-o",
            "yaml",
            "-f",
            "-",
            stdin=rendered,
        )
    )
    by_name = {item["metadata"]["name"]: item for item in made}
    assert len(by_name) == 2 + 100 + 3 + 5 + 2
    assert sorted(item["spec"]["backoffLimit"] for item in by_name.values() if item["kind"] == "Job")[:3] == [0, 0, 2]


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_the_deployment_is_restricted_and_read_only_and_its_command_opens_a_pull_request(
    live, cluster, kubelet, forge, tmp_path
):
    namespace = kubelet.namespace
    live(samples.entries("a"), forge={"type": "gitea"}).publish(forge)
    forge.call("PATCH", "", {"private": True})
    kubelet.play({"a-soak-1": "error"})
    flags = [
        ROOT / "charts/gitgen",
        "-n",
        namespace,
        "--set",
        f"repository={forge.url},tokenVariable=GITEA_TOKEN,environment=lab",
        "--set",
        "extraArgs={--settle=0}",
    ]
    run("helm", "lint", "--strict", *flags)
    objects = list(yaml.safe_load_all(run("helm", "template", "gitgen", *flags)))
    cluster.apply(*objects)
    rules = [rule for item in objects if item["kind"] == "Role" for rule in item["rules"]]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert not {"secrets", "*"} & {resource for rule in rules for resource in rule["resources"]}
    spec = next(item for item in objects if item["kind"] == "Deployment")["spec"]["template"]["spec"]
    cluster.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    cluster.call("POST", f"{kubelet.path}?dryRun=All", samples.manifest("v1", "Pod", "gitgen", namespace, spec=spec))

    (container,) = spec["containers"]
    token = cluster.kubectl("create", "token", "gitgen", "-n", namespace).strip()
    env = {item["name"]: item.get("value", forge.token) for item in container["env"]}
    env |= {
        "HOME": str(tmp_path),
        "PATH": os.environ["PATH"],
        "KUBECONFIG": str(cluster.write_kubeconfig(tmp_path / "pod", {"token": token})),
    }
    process = subprocess.Popen([*container["command"], *container["args"]], env=env)
    try:
        assert until(forge.pulls, "a pull request")[0]["branch"] == "gitgen/lab/soak-retry1"
        process.terminate()
        assert process.wait(60) == 0
    finally:
        process.kill()
