"""A retry is compared with the workload that failed, and every difference is shown with its source."""

import json

import pytest

from gitgen.checks import what_ran
from gitgen.core.redaction import WITHHELD
from tests.support import samples
from tests.support.golden import golden, worded
from tests.support.layouts import BASE, OWN, SECRET, TWO, plainest, ran
from tests.support.samples import chart, entries, job_template, source

pytestmark = pytest.mark.usefixtures("renderers")
TEST = "spec.template.spec.containers[test]"
COMPARED = what_ran.CLAIM


def made(repo, *flags):
    return repo.gitgen("retry", "-o", "json", *flags).json["retries"][0]


def differences(repo, *flags):
    found = made(repo, *flags)["differences"]
    return {each["path"].removeprefix(TEST): (each["from"], each["to"], each["source"]) for each in found}


def assert_is_what_ran(retry):
    assert COMPARED in retry["checks"]
    assert retry["differences"] == []


def doubt_about_what_ran(retry):
    (reason,) = (unchecked["reason"] for unchecked in retry["notChecked"] if unchecked["check"] == COMPARED)
    return reason


@pytest.fixture
def suite(make):
    def suite(values=None, endings=None, files=None, **settings):
        values = {**TWO, **(values or {})}
        repo = make({**samples.flux_files(**settings), BASE: samples.helm_release(values=values), **(files or {})})
        repo.objects = ran(repo, values, **(endings or {"a": "error", "b": "running"}))
        repo.see(repo.objects)
        return repo

    return suite


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_what_an_earlier_retry_changed_is_shown_everywhere(suite, forge):
    repo = suite(endings={"a": "error", "b": "error"}, forge={"type": "github"})
    repo.retry("--only", "a", "--set", "/image.tag=debug")
    repo.publish(forge)
    dry_run = repo.gitgen("retry", "--dry-run").out
    repo.retry("--pr")
    repo.retry()
    line = "containers[test].image: busybox:1.37 -> busybox:debug (earlier retry; b)"
    assert line in repo.gitgen("history").out
    for text in (dry_run, repo.git("log", "-1")):
        assert "1.37 -> debug (earlier retry; b), in containers[test].image" in text
    assert "1.37 → debug (earlier retry; b)" in forge.pulls()[0]["body"]
    record = repo.yaml("lab/apps/soak-retry2/retry.yaml")
    assert record["differences"][0]["source"] == "earlier retry"
    assert record["changes"] == [{"path": "/image.tag", "from": None, "to": "debug"}]


def test_each_source_is_named_and_what_scenarios_share_is_said_once(suite):
    rules = [{"when": {"scenario": "a"}, "set": {"deadlineSeconds": 60}}]
    repo = suite(
        endings={"a": "error", "b": "error"},
        release={"retryValues": {"defaults": {"env": {"LOG": "debug"}}}},
        policy={"rules": rules},
    )
    repo.git("checkout", "-q", "-b", "fix")
    repo.edit("charts/stress/values.yaml", "busybox", "mended")
    repo.git("checkout", "-q", "main")
    repo.commit({"lab/apps/source.yaml": source(ref={"branch": "main"})})
    assert differences(repo, "--chart", "fix", "--set", "serviceAccountName=tester") == {
        "spec.activeDeadlineSeconds": (None, 60, "rule"),
        "spec.template.spec.serviceAccountName": (None, "tester", "--set"),
        ".env[LOG].value": (None, "debug", "retryValues"),
        ".image": ("busybox:1.37", "mended:1.37", "--chart"),
    }
    assert repo.git("log", "-1").count("(retryValues; all 2 scenarios)") == 1


def test_a_chart_that_changed_since_is_a_warning(suite):
    repo = suite()
    assert_is_what_ran(made(repo, "--dry-run"))
    repo.edit("charts/stress/values.yaml", "busybox", "alpine")
    ran_dry = repo.gitgen("retry", "--dry-run")
    worded("checks/warning-of-a-chart-that-changed", ran_dry.err)
    _subject, _scenarios, warning, *_ = ran_dry.out.split("\n\n")
    worded("checks/commit-of-a-chart-that-changed", "\n".join(warning.splitlines()[:2]))


def test_secrets_stay_out_and_a_snapshot_still_shows_a_change(suite, tmp_path):
    entry = {"env": {"DB_PASSWORD": "hunter2", "MODE": "unusual"}, "args": ["--token", "hunter2", "-Xmx1g"]}
    repo = suite({"scenarios": entries("a", **entry)}, {"a": "error"})
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert not {"hunter2", "unusual"} & set(json.dumps(json.loads((tmp_path / "kept.json").read_text())).split('"'))
    snapshot = ("--dry-run", "--snapshot", tmp_path / "kept.json")
    assert differences(repo, *snapshot, "--set", "args[2]=-Xmx2g") == {".args[2]": ("-Xmx1g", "-Xmx2g", "--set")}
    repo.commit({BASE: repo.text(BASE).replace("hunter2", "hunter3").replace("unusual", "plain")})
    hidden = (WITHHELD, "[redacted]", "unexplained")
    expected = {".env[DB_PASSWORD].value": hidden, ".args[1]": hidden}
    expected[".env[MODE].value"] = (WITHHELD, "plain", "unexplained")
    assert differences(repo, "--dry-run") == differences(repo, *snapshot) == expected


def test_what_a_secret_may_have_set_is_named_and_never_shown(suite):
    repo = suite({"defaults": {"env": {"URL": "from-the-secret"}}})
    repo.commit({BASE: samples.helm_release(values=TWO, valuesFrom=[SECRET])})
    said = repo.gitgen("retry").out
    doubt = doubt_about_what_ran(repo.yaml("lab/apps/soak-retry1/retry.yaml"))
    assert "env[URL].value" in doubt
    assert "Secret keys" in doubt
    assert doubt in said
    assert "from-the-secret" not in said + repo.text("lab/apps/soak-retry1/retry.yaml")


def test_what_follows_the_release_its_revision_or_chance_is_no_difference(make):
    follows = {"A": "sha256sum $.Release.Name", "B": "randAlpha 9", "C": 'print "r" $.Release.Revision'}
    env = ", ".join(f"{{name: {name}, value: {{{{ {value} | quote }}}} }}" for name, value in follows.items())
    volumes = "volumes: [{name: v{{ sha256sum $.Release.Name | trunc 6 }}, configMap: {name: {{ $.Release.Name }} } }]"
    text = job_template().replace("busybox}]", f"busybox, env: [{env}]}}]\n      {volumes}")
    repo = make(plainest(chart(text)))
    objects = ran(repo, TWO, path=OWN, a="error")
    objects[0]["spec"]["template"]["spec"]["containers"][0]["env"][2]["value"] = "r7"
    repo.see(objects)
    assert_is_what_ran(made(repo))


def test_a_number_that_looks_like_the_revision_is_a_difference_if_the_chart_does_not_use_that(make):
    env = "env: [{name: WORKERS, value: '1'}, {name: SEED, value: {{ randAlpha 9 | quote }} }]"
    repo = make(plainest(chart(job_template().replace("busybox}]", f"busybox, {env}}}]"))))
    objects = ran(repo, TWO, path=OWN, a="error")
    objects[0]["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] = "7"
    repo.see(objects)
    assert differences(repo, "--dry-run").keys() == {".env[WORKERS].value"}


def test_without_the_workloads_spec_it_is_not_checked_and_still_shows_what_is_known(repo):
    result = made(repo, "--set", "image=other")
    assert COMPARED not in result["checks"]
    golden("workload-is-gone.txt", doubt_about_what_ran(result) + "\n")
    assert [(each["from"], each["to"]) for each in result["differences"]] == [("busybox:1.37", "other")]
    assert repo.yaml("lab/apps/soak-retry1/retry.yaml")["notChecked"] == result["notChecked"]


def test_the_history_of_one_scenario_leaves_out_what_differed_for_the_others(make):
    repo = make(samples.flux_files(samples.entries("a", "b")))
    repo.see(ran(repo, {"scenarios": samples.entries("a", "b")}, a="error", b="error"))
    repo.retry("--set-for", "a:memory=3Gi")
    assert "limits.memory" in repo.gitgen("history", "--scenario", "a").out
    (for_a,) = repo.gitgen("history", "--scenario", "a", "-o", "json").json["retries"]
    (for_b,) = repo.gitgen("history", "--scenario", "b", "-o", "json").json["retries"]
    assert {difference["to"] for difference in for_a["differences"]} == {"3Gi"}
    assert for_b["differences"] == []
