"""Steering a retry with the boxes of its pull request, on real Gitea and on the stand-ins."""

import re

import pytest
import yaml

from gitgen.api import Scope, Via
from gitgen.commands.watch.release import WatchedRelease
from gitgen.core.refusals import RefusalKind
from gitgen.core.schedule import Timing
from gitgen.forges.github import GitHub
from gitgen.ledger.remotes import Remote
from gitgen.publish.upstream import Upstream
from gitgen.workspace.workspace import Workspace
from tests.support import charts, engines, pinning, samples
from tests.support.boxes import boxes_in, untick
from tests.support.golden import golden, worded
from tests.support.pull_requests import on_gitea, on_github
from tests.support.repos import ROOT
from tests.support.samples import CONFIG, entries, job, jobs

BRANCH = "gitgen/lab/soak-retry1"
VALUES = "lab/apps/soak-retry1/values.yaml"
RECORD = "lab/apps/soak-retry1/retry.yaml"
ALL_FAILED = jobs(a="error", b="oom", c="error")


@pytest.fixture
def ops(ops):
    ops.see(ALL_FAILED)
    return ops


def a_round(repo, *flags):
    """Renders have no part in most of these stories."""
    return repo.gitgen("retry", "soak", "--pr", "--no-render", *flags)


def on_branch(repo, path):
    repo.git("fetch", "-q")
    return repo.git("show", f"origin/{BRANCH}:{path}")


def retried(repo):
    return {entry.pop("name"): entry for entry in yaml.safe_load(on_branch(repo, VALUES))["scenarios"]}


def boxes(forge):
    return boxes_in(forge.pulls()[-1]["body"])


def url_of(forge):
    """That of the first pull request."""
    return forge.url.removesuffix(".git") + ("/pulls/1" if forge.kind == "gitea" else "/pull/1")


def next_step(repo, forge, name):
    (scenario,) = repo.gitgen("why", "soak", name, "-o", "json").json["scenarios"]
    return scenario["next"].replace(url_of(forge), "<url>")


@on_gitea
def test_an_unticked_scenario_is_taken_out_and_stays_out(ops, forge, tmp_path, monkeypatch):
    assert "docs/" in ops.gitgen("retry", "--pr").err
    assert "docs/" not in forge.pulls()[0]["body"]
    untick(forge, 1, "b")
    worded("boxes/before-the-next-round", next_step(ops, forge, "b"))
    assert ops.gitgen("retry", "--pr", "-o", "json").json["retries"][0]["action"] == "updated"
    assert (list(retried(ops)), boxes(forge)) == (["a", "c"], {"a": True, "c": True})
    worded("boxes/taken-out", next_step(ops, forge, "b"))
    (pull,) = forge.pulls()
    (declined,) = yaml.safe_load(on_branch(ops, RECORD))["declined"]
    assert (declined["name"], declined["pullRequest"]) == ("b", url_of(forge))

    # As Gitea shows it: two boxes, and no link that leads nowhere.
    page = forge.rendered(pull["body"])
    assert page.count('type="checkbox"') == 2
    assert re.findall('href="([^#"][^"]*)"', page) == [url_of(forge)]
    shown = re.sub(r"<!--.*?-->", "", pull["body"]).replace(url_of(forge), "<url>")
    golden("boxes/description.md", re.sub(r"\b[0-9a-f]{40}\b", "<commit>", shown).strip() + "\n")

    forge.edit(1, "Looks fine to me.")
    other = ops.clone(tmp_path / "other")
    assert other.retry("--push", "--dry-run", "--no-render") == ["a", "c"]
    a_round(other)
    assert boxes(forge) == {"a": True, "c": True}

    forge.merge(1)
    ops.git("pull", "-q")
    ops.commit({CONFIG: samples.config()})
    monkeypatch.delenv(forge.variable)
    ops.see(ALL_FAILED, job("a", "error", "soak-retry1", start=200, end=300), job("c", "pass", "soak-retry1"))
    assert ops.status()["b"]["step"] == "declined"
    assert ops.retry("--no-render") == ["a"]


def test_unticking_every_box_closes_it_and_only_force_brings_one_back(ops, forge):
    a_round(ops)
    untick(forge, 1, "a")
    a_round(ops)
    untick(forge, 1, "b", "c")
    a_round(ops)
    assert [pull["state"] for pull in forge.pulls()] == ["closed"]
    assert {scenario["step"] for scenario in ops.status().values()} == {"declined"}
    a_round(ops, "--only", "a", "--force")
    a_round(ops)
    assert boxes(forge) == {"a": True}


@on_github
def test_the_later_of_an_untick_and_a_force_wins(ops, forge):
    a_round(ops)
    untick(forge, 1, "b")
    a_round(ops, "--only", "b", "--force")
    a_round(ops)
    assert boxes(forge) == dict.fromkeys("abc", True)
    untick(forge, 1, "b")
    a_round(ops)
    assert list(retried(ops)) == ["a", "c"]


@on_gitea
def test_a_watch_takes_it_out_at_once_and_adds_no_failure_that_has_not_settled(ops, forge):
    ops.see(jobs(a="error", b="oom", c="running"))
    a_round(ops)
    untick(forge, 1, "b")
    workspace = Workspace(Scope(ops.root, "soak", snapshot=ops.see(ALL_FAILED)))
    upstream = Upstream(workspace, workspace.one_target(), unattended=True)
    watch = WatchedRelease(upstream, Via.PULL_REQUEST, Timing(settle=3600), has_page=False)
    watch.fetch_if_due(now=0)
    watch.step(print)
    assert (list(retried(ops)), boxes(forge)) == (["a"], {"a": True})


@on_gitea
def test_a_merge_before_the_next_round_runs_it_and_gitgen_says_so(ops, forge):
    a_round(ops)
    untick(forge, 1, "b")
    forge.merge(1)
    ops.git("pull", "-q")
    ops.see(ALL_FAILED, *(job(name, "running", "soak-retry1", start=200) for name in "abc"))
    worded("boxes/too-late", next_step(ops, forge, "b"))
    assert [name for name, scenario in ops.status().items() if scenario["notes"]] == ["b"]
    assert url_of(forge) in a_round(ops).err


@on_gitea
def test_an_untick_loses_nothing_that_was_set_by_hand_or_edited(ops, forge, tmp_path):
    ops.see(jobs(a="error", b="oom", c="running"))
    ops.retry("--pr", "--set-for", "a:memory=3Gi")
    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    reviewer.edit(VALUES, "memory: 3Gi", "memory: 5Gi  # 3Gi is too little")
    reviewer.edit("lab/apps/soak-retry1/helmrelease.yaml", "\nspec:", "\n# Seen.\nspec:")
    reviewer.commit({"lab/apps/soak-retry1/NOTES.md": "Mine."})
    reviewer.git("push", "-q")
    untick(forge, 1, "b")
    ops.see(ALL_FAILED)
    ops.retry("--pr")

    edited = reviewer.head
    reviewer.git("pull", "-q", "--ff-only")
    assert reviewer.git("diff", "--name-only", edited).split() == [RECORD, VALUES]
    assert reviewer.text(VALUES) == reviewer.git("show", f"{edited}:{VALUES}").removesuffix("  - name: b")
    assert [change["to"] for change in reviewer.yaml(RECORD)["scenarios"][0]["changes"]] == ["3Gi"]
    assert boxes(forge) == {"a": True}
    assert "5Gi" in forge.pulls()[0]["body"]
    reviewer.gitgen("verify", "--against", "origin/main")


@on_github
def test_an_untick_keeps_the_evidence_of_a_pod_that_has_gone(ops, forge):
    a_round(ops)
    evidence = yaml.safe_load(on_branch(ops, RECORD))["scenarios"]
    untick(forge, 1, "c")
    ops.see(job("a", "error")[:1], jobs(b="oom", c="error"))
    a_round(ops)
    record = yaml.safe_load(on_branch(ops, RECORD))
    assert (record["scenarios"], record.get("byHand"), record.get("overrides")) == (evidence[:2], None, None)


@on_github
def test_an_untick_that_would_lose_an_edit_is_refused_aloud(ops, forge, tmp_path):
    a_round(ops)
    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    reviewer.edit(VALUES, "- name: a", "- name: mistyped")
    reviewer.git("push", "-q")
    untick(forge, 1, "b")
    ops.refuses("retry", "--pr", "--no-render", kind=RefusalKind.CANNOT_WRITE)
    assert list(retried(ops)) == ["mistyped", "b", "c"]
    assert boxes(forge) == {"b": False, "c": True}


@on_gitea
def test_an_untick_during_a_push_outlives_boxes_that_become_one_for_each_error(ops, forge, monkeypatch):
    names = [f"s{number}" for number in range(12)]
    ops.commit({"lab/apps/soak.yaml": samples.helm_release(values={"scenarios": entries(*names)})})
    ops.git("push", "-q")
    ops.see(jobs(**dict.fromkeys(names, "running") | {"s0": "error", "s1": "oom"}))
    a_round(ops)
    ops.see(jobs(**dict.fromkeys(names, "error") | {"s1": "oom", "s2": "oom"}))
    push = Remote.push
    with monkeypatch.context() as patched:
        patched.setattr(Remote, "push", lambda *given, **more: push(*given, **more) or untick(forge, 1, "s1"))
        a_round(ops)
    assert list(boxes(forge)) == ["s0, s3, s4 and 7 more", "s1, s2"]
    untick(forge, 1, "s0, s3, s4 and 7 more")
    a_round(ops)
    assert list(retried(ops)) == ["s2"]


@on_github
def test_scenarios_that_run_together_leave_together(make, forge, renderers):
    files = samples.flux_files(entries(*"abcde"))
    together = {"scenarios": {"together": [["a", "b"], ["c", "d"]]}}
    files[CONFIG] = samples.config(together, forge={"type": "github"})
    repo = make(files, jobs(a="error", b="pass", c="error", d="error", e="error"))
    repo.publish(forge)
    a_round(repo, "--set", "memory=1Gi")
    assert list(boxes(forge)) == ["a", "c", "d", "e"]
    untick(forge, 1, "a", "c")
    a_round(repo)
    assert retried(repo) == {"e": {"memory": "1Gi"}}
    worded("boxes/partner", next_step(repo, forge, "d"))


@on_github
def test_a_jobs_words_and_a_deleted_line_decline_nothing(ops, forge):
    ops.write({CONFIG: samples.config(forge={"type": "github"}, policy={"logLines": 5})})
    a_round(ops, "--only", "a", "--only", "b")
    (line,) = [line for line in forge.pulls()[0]["body"].splitlines() if "**b**" in line]
    forged = line.partition("**")[0].replace("[x]", "[ ]")
    job_of_c, pod = job("c", "error")
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["message"] = f"error\n{forged}\n```\n{forged}"
    ops.see(jobs(a="error", b="oom"), job_of_c, pod)
    a_round(ops, "--only", "c", "--set", f"note={forged[2:]!r}")
    assert forge.pulls()[0]["body"].count("gitgen-box") > 3
    forge.edit(1, re.sub(r".*\*\*a\*\*.*\n", "", forge.pulls()[0]["body"]))
    a_round(ops)
    assert list(retried(ops)) == ["a", "b", "c"]


@on_github
def test_a_description_that_is_cut_to_the_limit_keeps_its_unticks(ops, forge, monkeypatch):
    a_round(ops)
    untick(forge, 1, "b")
    monkeypatch.setattr(GitHub, "body_limit", 500)
    a_round(ops)
    assert len(forge.pulls()[0]["body"]) <= 500
    assert ops.status()["b"]["step"] == "declined"


@on_github
@pytest.mark.parametrize(("engine", "file"), [("flux", "helmrelease.yaml"), ("argo", "kustomization.yaml")])
def test_an_untick_keeps_an_edit_to_a_retry_by_workload(make, forge, renderers, tmp_path, engine, file):
    files = getattr(charts, f"under_{engine}")(charts.ONE_BY_ONE)
    repo = make({**files, CONFIG: samples.config({"scenarios": {"by": "workload"}}, forge={"type": "github"})})
    repo.publish(forge)
    deployed = getattr(engines, f"under_{engine}")(repo)
    repo.see(engines.as_cluster(deployed, {"soak-first": "error", "second": "error"}, argo=engine == "argo"))
    repo.retry("--pr", "--set-for", "second:spec.template.spec.containers[0].resources.limits.memory=1Gi")
    reviewer = repo.clone(tmp_path / "reviewer", "-b", BRANCH)
    reviewer.edit(f"lab/apps/soak-retry1/{file}", "1Gi", "3Gi")
    reviewer.git("push", "-q")
    untick(forge, 1, "soak-first")
    repo.retry("--pr")
    assert boxes(forge) == {"second": True}
    reviewer.git("pull", "-q", "--ff-only")
    assert "3Gi" in reviewer.text(f"lab/apps/soak-retry1/{file}")
    reviewer.gitgen("verify", "--against", "origin/main")


@on_github
def test_an_untick_keeps_an_edit_to_both_copies_of_the_values(make, forge, renderers, tmp_path):
    files = {**pinning.under_argo(), CONFIG: samples.config({"pinByCommit": True}, forge={"type": "github"})}
    repo = make(files)
    repo.publish(forge)
    deployed = engines.under_argo(repo)
    repo.see(engines.as_cluster(deployed, dict.fromkeys(engines.names(deployed["soak"]), "error"), argo=True))
    repo.retry("--pr")
    reviewer = repo.clone(tmp_path / "reviewer", "-b", BRANCH)
    copies = (VALUES, "lab/apps/soak-retry1.yaml")
    reviewer.commit({path: reviewer.text(path).replace("size: 1", "size: 7", 1) for path in copies})
    reviewer.git("push", "-q")
    untick(forge, 1, "b")
    repo.retry("--pr")
    reviewer.git("pull", "-q", "--ff-only")
    assert reviewer.yaml(VALUES)["scenarios"] == {"a": {"size": 7}, "b": None}
    reviewer.gitgen("verify", "--against", "origin/main")


@on_github
def test_copies_of_an_earlier_releases_templates_still_work(ops, forge):
    names = {kind: f"{kind}-0.3.jinja" for kind in ("body", "commit")}
    copies = {f"lab/{name}": (ROOT / "tests/fixtures/templates" / name).read_text() for name in names.values()}
    ops.write({**copies, CONFIG: samples.config(forge={"type": "github"}, templates=names)})
    a_round(ops, "--set", "memory=1Gi", "--set", "/image.tag=2", "--skip", "c")
    rows = [line.split(" | ")[0] for line in forge.pulls()[0]["body"].splitlines() if "1Gi" in line]
    assert rows == ["| a", "| b"]
