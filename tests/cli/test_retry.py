"""Whittling failures down, one commit at a time."""

import os
import shutil

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import golden
from tests.support.processes import run
from tests.support.programs import need
from tests.support.samples import CONFIG, USUAL, entries, job, jobs

PARENT = "lab/apps/kustomization.yaml"


def values(repo, number):
    return repo.yaml(f"lab/apps/soak-retry{number}/values.yaml")


def test_a_retry_adds_its_own_files_and_one_line_and_leaves_the_users_work_alone(repo):
    repo.commit(
        {PARENT: "# Ours\nresources:\n    -   soak.yaml  # the base\n\n# The end\n", "staged": "1", "edited": "1"}
    )
    repo.write({"staged": "2", "edited": "2", "new": "1"})
    repo.git("add", "staged")
    dirt = repo.git("status", "--porcelain")
    (made,) = repo.gitgen("retry", "-o", "json").json["retries"]
    own = [f"lab/apps/soak-retry1/{name}.yaml" for name in ("helmrelease", "kustomization", "retry", "values")]
    assert made["files"] == repo.git("show", "--name-only", "--format=").split() == [PARENT, *own]
    assert made["commit"] == repo.head
    assert repo.text(PARENT) == "# Ours\nresources:\n    -   soak.yaml  # the base\n    - soak-retry1\n\n# The end\n"
    assert repo.git("log", "-1", "--format=%s") == "Retry 1 of 3 scenarios in soak as soak-retry1"
    assert repo.git("status", "--porcelain") == dirt


def test_the_same_repository_and_cluster_give_the_same_bytes_and_no_second_retry(repo, make):
    twin = make(samples.flux_files(), USUAL[::-1], name="twin")
    assert repo.retry() == twin.retry() == ["a"]
    assert repo.git("rev-parse", "HEAD^{tree}") == twin.git("rev-parse", "HEAD^{tree}")
    golden("retry/nothing-to-retry.txt", repo.gitgen("retry").out)
    assert repo.retry("soak", "--only", "a", "--force") == []


def test_a_dry_run_shows_the_diff_and_changes_nothing(repo):
    before = repo.state()
    assert "+- soak-retry1" in repo.gitgen("retry", "--dry-run").out
    assert repo.state() == before


def test_a_later_failure_gets_the_next_retry_while_the_first_still_runs(repo):
    repo.retry()
    repo.see(jobs(a="error", b="oom", c="pass"), jobs("soak-retry1", a="running"))
    assert repo.retry() == ["b"]
    assert {name: s["attempt"] for name, s in repo.status().items()} == {"a": 1, "b": 2, "c": 0}


def test_a_retry_that_is_never_applied_becomes_stuck(repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", samples.at(200))
    repo.retry()
    assert repo.verdicts()["a"] == "stuck/not-applied"
    assert repo.retry() == []


def test_a_passed_job_stays_passed_after_it_expires(repo):
    repo.retry()
    repo.see(jobs(a="error", b="running"))
    assert repo.verdicts()["c"] == "passed"


def test_the_budget_ends_retries_and_a_new_run_starts_it_afresh(make, renderers):
    repo = make(samples.flux_files(policy={"maxRetries": 1}), USUAL)
    repo.retry()
    repo.see(USUAL, jobs("soak-retry1", a="error"))
    assert "maxRetries" in repo.status()["a"]["reason"]
    golden("refusals/out-of-budget.txt", repo.refuses("retry", "--only", "a", kind=RefusalKind.NEEDS_FORCE))
    repo.see(jobs(options={"run": 2, "start": 500}, a="error", b="pass", c="running"), jobs("soak-retry1", a="error"))
    assert repo.status()["a"]["attempt"] == 0
    assert repo.gitgen("retry", "-o", "json").json["retries"][0]["name"] == "soak-retry2"


def test_a_retry_of_an_older_run_that_still_runs_holds_its_scenario(repo):
    repo.retry()
    repo.see(jobs(options={"run": 2}, a="error", b="error", c="pass"), jobs("soak-retry1", a="running"))
    assert repo.retry() == ["b"]


def test_a_reverted_retry_stays_stopped_and_its_name_is_not_used_again(repo):
    repo.retry()
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.verdicts()["a"] == "cancelled"
    assert repo.retry() == []
    assert (
        repo.gitgen("retry", "soak", "--only", "a", "--force", "-o", "json").json["retries"][0]["name"] == "soak-retry2"
    )


def test_a_clone_that_is_behind_the_cluster_is_refused(repo):
    repo.see(USUAL, jobs("soak-retry1", a="running"))
    assert "git pull" in repo.refuses("retry", kind=RefusalKind.BEHIND)
    assert not repo.status()["a"]["retry"]


@pytest.mark.parametrize("sign", ["its HelmRelease", "its Job"])
def test_a_clone_that_is_behind_is_refused_when_long_names_are_cut_alike(make, renderers, sign):
    eu, us = "x" * 58 + "-eu", "x" * 58 + "-us"
    helm_names = {eu: "y" * 48 + "-eu", us: "y" * 48 + "-us"}
    config = {"version": 1, "releases": [{"manifest": "apps/all.yaml", "name": name} for name in helm_names]}
    releases = tuple(
        samples.helm_release(name, releaseName=helm_name, values={"scenarios": entries("a")})
        for name, helm_name in helm_names.items()
    )
    failed = job("a", "error", helm_names[eu])
    repo = make({**samples.STRESS, CONFIG: config, "lab/apps/all.yaml": releases}, failed)
    (made,) = repo.gitgen("retry", eu, "--no-render", "-o", "json").json["retries"]
    applied = repo.yaml(f"lab/apps/{made['name']}/helmrelease.yaml")
    repo.git("reset", "-q", "--hard", "HEAD^")
    repo.see(failed, applied if sign == "its HelmRelease" else job("a", "running", applied["spec"]["releaseName"]))
    repo.refuses("retry", eu, "--no-render", kind=RefusalKind.BEHIND)


def test_only_skip_and_force(repo):
    repo.see(jobs(a="error", b="gone", c="running"))
    assert repo.retry("--dry-run") == ["a"]
    assert repo.retry("--dry-run", "--skip", "a") == []
    assert repo.retry("--dry-run", "--only", "b") == ["b"]
    golden("refusals/only-a-running-scenario.txt", repo.refuses("retry", "--only", "c", kind=RefusalKind.NEEDS_FORCE))
    assert "RELEASE" in repo.refuses("retry", "--only", "c", "--force", code=2)
    assert '"d"' in repo.refuses("retry", "--skip", "d", code=2)
    assert "patch job c-soak-1" in repo.gitgen("retry", "soak", "--only", "c", "--force").out


def test_fixes_reach_the_retry_alone_and_later_retries_keep_them(make, renderers):
    own = {"retryValues": {"image": {"tag": "v1"}, "defaults": {"env": {"DEBUG": "1"}}}}
    repo = make(samples.flux_files(release=own), USUAL)
    repo.retry("--set", "memory=1Gi", "--set", "/image.tag=1.10", "--set", "args=[--fast, 3]")
    repo.edit("lab/apps/soak-retry1/values.yaml", "1Gi", "3Gi")
    repo.edit(CONFIG, "DEBUG: '1'", "DEBUG: '2'")
    repo.see(jobs(a="error", b="error", c="pass"), jobs("soak-retry1", a="error"))
    repo.retry()
    assert values(repo, 2) == {
        "image": {"tag": "1.10"},
        "defaults": {"env": {"DEBUG": "2"}},
        "scenarios": [{"name": "a", "memory": "3Gi", "args": ["--fast", 3]}, {"name": "b"}],
    }
    assert repo.git("log", "--oneline", "--", "lab/apps/soak.yaml").count("\n") == 0


def test_retry_name_is_a_template(make, renderers):
    repo = make(samples.flux_files(release={"retryName": "again{{ n }}-{{ release }}"}), USUAL)
    repo.retry()
    repo.see(USUAL, jobs("again1-soak", a="pass"))
    assert repo.verdicts()["a"] == "passed"
    repo.edit(CONFIG, "{{ n }}", "")
    repo.see(jobs(a="error", b="error"), jobs("again1-soak", a="pass"))
    assert "{{ n }}" in repo.refuses("retry", code=2)


def test_scenarios_that_run_together_are_retried_together_or_not_at_all(plain, renderers):
    ops = plain(samples.flux_files(release={"scenarios": {"together": [["a", "b"]]}}), USUAL)
    golden("retry/held-for-a-partner.txt", ops.status()["a"]["reason"])
    ops.see(jobs(a="error", b="gone", c="pass"))
    assert ops.proof()["action"] == ops.proof(only=["a"])["action"] == "nothing"
    ops.see(jobs(a="error", b="pass", c="pass"))
    assert ops.proof()["scenarios"] == ["a", "b"]


def test_the_commit_has_the_users_identity_signature_and_hooks(repo, tmp_path):
    need("ssh-keygen", how="install OpenSSH's client")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    for name, value in {
        "gpg.format": "ssh",
        "user.signingKey": tmp_path / "key",
        "commit.gpgSign": "true",
        "user.name": "Ops",
    }.items():
        repo.git("config", name, value)
    repo.write({".git/hooks/commit-msg": '#!/bin/sh\necho "Hooked: yes" >> "$1"\n'})
    (repo.root / ".git/hooks/commit-msg").chmod(0o755)
    repo.retry()
    commit = repo.git("cat-file", "commit", "HEAD")
    assert all(part in commit for part in ("author Ops", "BEGIN SSH SIGNATURE", "Hooked: yes"))


def test_without_helm_it_names_no_render_and_the_record_says_so(repo, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    os.symlink(shutil.which("git"), tmp_path / "bin" / "git")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "--no-render" in repo.refuses("retry", code=2)
    assert repo.retry("--no-render") == ["a"]
    assert repo.yaml("lab/apps/soak-retry1/retry.yaml")["rendered"] is False
    assert repo.verdicts()["a"] == "waiting"


def test_each_release_gets_a_commit_and_one_refusal_does_not_stop_the_rest(make, renderers):
    both = {"version": 1, "releases": [{"manifest": "apps/all.yaml", "name": name} for name in ("one", "two")]}
    releases = tuple(samples.helm_release(name, values={"scenarios": entries("a")}) for name in ("one", "two"))
    files = {
        **samples.STRESS,
        CONFIG: both,
        "lab/apps/all.yaml": releases,
        "lab/apps/one-retry1/x.yaml": samples.source(),
    }
    repo = make(files, job("a", "error", "one"), job("a", "error", "two"))
    ran = repo.gitgen("retry", "-o", "json", code=3)
    assert [made["name"] for made in ran.json["retries"]] == ["two-retry1"]
    assert "lab/apps/one-retry1" in ran.err
    assert RefusalKind.CANNOT_WRITE in ran.err


@pytest.mark.parametrize("contexts", [(None, None), ("one", "two")])
def test_one_cluster_is_never_judged_against_another_environment(repo, contexts):
    other = {"version": 1, "context": contexts[1], "releases": [{"manifest": "../lab/apps/soak.yaml"}]}
    repo.commit({CONFIG: samples.config(context=contexts[0]), "prod/gitgen.yaml": other})
    assert "--env" in repo.refuses("retry", code=2)
    assert repo.status("--env", "lab")["a"]["retry"]
    repo.see(USUAL, schema=1, environment="prod")
    assert "--env prod" in repo.refuses("status", "--env", "lab", code=2)


def test_a_cancelled_partner_holds_its_group_even_after_it_passes(make, renderers):
    repo = make(samples.flux_files(release={"scenarios": {"together": [["a", "b"]]}}), USUAL)
    repo.gitgen("cancel", "soak", "b", "--reason", "x")
    repo.see(jobs(a="error", b="pass", c="pass"))
    assert repo.retry() == []


def test_a_recorded_failure_does_not_pass_when_only_its_sibling_job_remains(repo):
    repo.see(jobs(a="error", b="error", c="pass"), job("b", "running", tag="2"))
    assert repo.retry() == ["a"]
    repo.see(jobs(a="error", c="pass"), job("b", "pass", tag="2"))
    assert repo.verdicts()["b"] == "missing"


def test_another_overlays_retry_of_the_same_base_blocks_nothing(plain, renderers):
    ops = plain(samples.flux_files())
    labels = {"labels": {"gitgen/retry-of": "soak", "gitgen/retry": "1"}}
    ops.see(
        USUAL, samples.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "eu-soak-retry1", "stress", metadata=labels)
    )
    assert ops.proof()["scenarios"] == ["a"]
    ops.see(
        USUAL, samples.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "soak-retry1", "stress", metadata=labels)
    )
    ops.refusal(RefusalKind.BEHIND)


def test_an_amount_that_kubernetes_would_reject_is_refused(plain, renderers):
    ops = plain(samples.flux_files(), USUAL)
    settings = {"no-quantity": "memory=4GB", "over-its-limit": "resources={requests: {cpu: 2}, limits: {cpu: 1}}"}
    for name, setting in settings.items():
        golden(f"refusals/an-amount-{name}.txt", f"{ops.refusal(RefusalKind.INVALID, settings=[setting])}\n")
