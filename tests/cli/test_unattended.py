"""`init --ci` and `init --watcher`: what they write, what they leave alone, and what they refuse."""

import pytest
import yaml

from gitgen.core.refusals import RefusalKind
from tests.support import engines, samples
from tests.support.golden import golden
from tests.support.layouts import SYNC
from tests.support.processes import run
from tests.support.programs import need
from tests.support.repos import ROOT, files_in
from tests.support.samples import CONFIG, config, flux_files, flux_sync, helm_release, kustomization

IMAGE = ("--image", "registry.example.com:5000/gitgen:1.10")
WATCHER = "lab/apps/gitgen-lab/helmrelease.yaml"
GITEA = {"type": "gitea"}
BASE = "lab/apps/soak.yaml"
ABC = {"scenarios": samples.entries("a", "b", "c")}


@pytest.fixture
def ops(make, renderers):
    def ops(files, remote=samples.URL):
        repo = make({name: content for name, content in files.items() if content is not None})
        repo.git("remote", "add", "origin", remote)
        return repo

    return ops


def init(repo, *flags):
    return repo.gitgen("init", "-o", "json", *flags).json


def outcomes(said):
    return {file["path"]: file["outcome"] for file in said["files"]}


def test_a_first_init_writes_all_and_says_what_is_left_and_a_second_changes_nothing(ops):
    example = files_in(ROOT / "environments/argocd", "environments/argocd")
    files = {**samples.STRESS, **example, "environments/argocd/gitgen.yaml": None}
    repo = ops(files, "https://me:hunter2@git.example.com/team/ops.git")
    flags = ("init", "--watcher", "--ci", "gitea", *IMAGE)
    before = repo.state()
    repo.gitgen(*flags, "--dry-run")
    assert repo.state() == before

    said = repo.gitgen(*flags).out
    golden("init-unattended.txt", said + repo.text("environments/argocd/apps/gitgen-argocd.yaml"))
    written = repo.state()
    assert not any(b"hunter2" in data for data in written.files.values())
    assert set(outcomes(init(repo, *flags[1:])).values()) == {"unchanged"}
    assert repo.state() == written

    repo.commit({})
    again = repo.gitgen(*flags, "-o", "json")
    assert (set(outcomes(again.json).values()), again.json["environments"], again.err) == ({"unchanged"}, [], "")
    repo.gitgen("verify", "--strict", "--against", before.head)


def test_a_persons_files_stay_and_what_they_lack_is_named(ops):
    listing = "resources:\r\n  - soak.yaml  # ours\r\n"
    repo = ops({**flux_files(), "lab/apps/kustomization.yaml": listing, ".gitlab-ci.yml": "build: {script: [make]}\n"})
    own = {name: repo.text(name) for name in (CONFIG, ".gitlab-ci.yml")}
    steps = init(repo, "--watcher", "--ci", "gitlab")["steps"]
    assert (repo.root / "lab/apps/kustomization.yaml").read_bytes() == f"{listing}  - gitgen-lab\r\n".encode()
    assert {name: repo.text(name) for name in own} == own
    assert [sum(word in step for step in steps) for word in (*own, "YOUR_IMAGE", "$GITLAB_TOKEN")] == [1, 1, 1, 1]

    named = {name: repo.text(name).replace("YOUR_IMAGE", "ours") for name in (WATCHER, ".gitlab/gitgen-verify.yml")}
    changed = config({"kinds": ["JobSet"]}, forge={"type": "gitlab"})
    repo.commit({**named, CONFIG: changed, "gitgen/watcher-chart/templates/service.yaml": None})
    before = repo.state()
    said = init(repo, "--watcher", "--ci", "gitlab")
    assert repo.state() == before
    assert set(outcomes(said).values()) == {"kept"}
    assert [sum(word in step for step in said["steps"]) for word in ("rbac.kinds", "YOUR_IMAGE", CONFIG)] == [1, 0, 0]


def test_the_role_has_what_the_kinds_the_namespaces_and_the_rules_need(ops):
    rules = [{"set": {"priorityClassName": "high"}}]
    releases = [{"manifest": "apps/soak.yaml", "kinds": ["RayJob"]}, {"manifest": "apps/more.yaml"}]
    source = {"kind": "GitRepository", "name": "ops", "namespace": "sources"}
    repo = ops(
        {
            **flux_files(),
            CONFIG: {"version": 1, "releases": releases, "forge": GITEA, "policy": {"rules": rules}},
            BASE: helm_release(values=ABC, targetNamespace="jobs", serviceAccountName="tenant"),
            "lab/apps/more.yaml": helm_release("more", "others", template={"sourceRef": source}, values=ABC),
            "lab/apps/kustomization.yaml": kustomization("soak.yaml", "more.yaml"),
            SYNC: flux_sync(),
        }
    )
    init(repo, "--watcher", *IMAGE)
    spec = repo.yaml(WATCHER)["spec"]
    assert (spec["targetNamespace"], spec["serviceAccountName"]) == ("jobs", "tenant")
    assert spec["values"]["image"] == {"repository": "registry.example.com:5000/gitgen", "tag": "1.10"}
    assert spec["values"]["rbac"] == {
        "namespaces": ["jobs", "others"],
        "engines": ["HelmRelease"],
        "engineNamespaces": ["flux-system", "sources", "stress"],
        "kinds": [{"apiGroups": ["ray.io"], "resources": ["rayclusters", "rayjobs"]}],
        "priorities": True,
        "metrics": False,
    }


def test_flux_still_builds_a_repository_that_it_scans_from_the_top(ops):
    files = {
        BASE: helm_release(values=ABC),
        "lab/apps/kustomization.yaml": kustomization("soak.yaml"),
        "charts/kustomization.yaml": kustomization(),
        SYNC: flux_sync(path="./"),
    }
    need("flux")
    repo = ops({**samples.STRESS, **files})
    init(repo, "--watcher", "--ci", "gitea", *IMAGE)
    built = engines.flux.build(repo.root, SYNC)
    assert engines.names(built, "HelmRelease") == ["gitgen-default", "soak"]


@pytest.mark.parametrize("service", ["github", "gitlab", "gitea"])
def test_each_environment_gets_a_workflow_that_its_service_can_read(ops, service):
    odd = {
        "it's: odd/gitgen.yaml": config(branch="1.10"),
        "it's: odd/apps/soak.yaml": helm_release(values=ABC),
    }
    repo = ops({**flux_files(), **odd})
    said = init(repo, "--ci", service, *IMAGE, "--gitgen-url", "https://git.example.com/gitgen.git@v1")
    texts = {path: repo.text(path) for path in outcomes(said)}
    assert all(map(yaml.safe_load, texts.values()))
    retries = [text for path, text in texts.items() if "retry" in path]
    assert ["--env lab --pr" in text and "KUBECONFIG_LAB" in text for text in retries] == [False, True]
    assert not any("YOUR_" in text for text in (*texts.values(), *said["steps"]))
    if service == "gitlab":
        (include,) = repo.yaml(".gitlab-ci.yml")["include"]
        assert len(list(repo.root.glob(include["local"]))) == 3
    else:
        need("actionlint")
        assert run("actionlint", *texts, cwd=repo.root) == ""


def for_every_release(path, value):
    patch = {"target": {"kind": "HelmRelease"}, "patch": yaml.safe_dump([{"op": "add", "path": path, "value": value}])}
    return {"lab/apps/kustomization.yaml": kustomization("soak.yaml", patches=[patch])}


# By what its message must name: the files that make it wrong, and the options.
MISTAKES = {
    "--forge": ({CONFIG: config()}, []),
    "--image": ({}, ["--image", "two words"]),
    "--gitgen-url": ({}, ["--gitgen-url", "https://me:token@git.example.com/gitgen.git"]),
    "--ci": ({CONFIG: config(forge=GITEA, engineContext="hub")}, []),
    ".sourceignore": ({".sourceignore": "/gitgen/\n"}, []),
    "is a file": ({"gitgen": "a script\n"}, []),
    "give its target a name": (for_every_release("/spec/values", ABC), []),
    '"nowhere"': ({}, ["--env", "nowhere"]),
}


@pytest.mark.parametrize("named", MISTAKES)
def test_what_cannot_work_is_an_error_and_nothing_is_written(ops, named):
    files, flags = MISTAKES[named]
    assert named in ops({**flux_files(forge=GITEA), **files}).refuses("init", "--watcher", *flags, code=2)


def test_nothing_is_written_if_its_commit_would_restart_a_base_of_any_environment(ops):
    restless = {
        "other/gitgen.yaml": config(),
        "other/apps/soak.yaml": helm_release(template={"reconcileStrategy": "Revision"}, values=ABC),
    }
    repo = ops({**flux_files(forge=GITEA), **restless})
    repo.refuses("init", "--watcher", "--env", "lab", kind=RefusalKind.RESTARTS)
