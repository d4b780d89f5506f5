"""What grows with the releases, the scenarios and the runs. These are counts, so they hold on any machine."""

import json
import re
from datetime import timedelta

import pytest

from gitgen.ledger import record_store
from gitgen.ledger.repository import Repository
from gitgen.picking import base
from tests.support import large, samples
from tests.support.calls import calls
from tests.support.kubernetes import write_kubeconfig
from tests.support.layouts import TWO, beside, plainest
from tests.support.new_files import new_yaml
from tests.support.samples import chart, entries, flux_files, job_template, jobs
from tests.support.web import Web

pytestmark = pytest.mark.usefixtures("renderers")


def test_each_release_is_rendered_three_times_however_many_share_its_namespace(tmp_path):
    few, many = (calls(large.many_releases(tmp_path / str(count), count), "retry", "--dry-run") for count in (2, 6))
    assert (few["helm"], many["helm"]) == (6, 18)
    assert (few["kustomize"], many["kustomize"]) == (2, 6)
    assert 0 < many["git"] - few["git"] <= 3 * 4


@pytest.mark.parametrize(("scenarios", "renders"), [({}, 0), ({"label": False}, 3), ({"by": "workload"}, 2)])
def test_status_makes_as_many_calls_for_sixty_scenarios_as_for_three(make, scenarios, renders):
    def counted(size):
        names = [f"s{n}" for n in range(size)]
        files = flux_files(entries(*names), {"scenarios": scenarios})
        return calls(make(files, jobs(**dict.fromkeys(names, "error")), name=str(size)), "status")

    small = counted(3)
    assert counted(60) == small
    assert (small["helm"], small["kustomize"]) == (renders, 0)
    assert 0 < small["git"] <= 16


@pytest.fixture
def old(repo, tmp_path):
    large.add_finished_runs(repo, tmp_path / "once", ["a", "b", "c"], 12)
    return repo


def test_status_reads_the_records_of_the_last_three_runs_only(old, monkeypatch):
    parsed = []
    loaded = []
    decode = record_store.decode_record
    blobs = Repository.blobs
    monkeypatch.setattr(record_store, "decode_record", lambda data, path: parsed.append(path) or decode(data, path))
    monkeypatch.setattr(Repository, "blobs", lambda repo, ids: loaded.extend(ids) or blobs(repo, ids))
    assert old.verdicts() == {"a": "failed/error", "b": "running", "c": "passed"}
    assert [sum(kind in path for path in parsed) for kind in ("/retry.yaml", "-finish", "-start")] == [3, 3, 3]
    assert old.git("rev-parse", "HEAD:lab/apps/soak-retry9/retry.yaml") not in loaded
    assert old.git("rev-parse", "HEAD:lab/apps/soak-retry10/retry.yaml") in loaded
    assert old.gitgen("retry", "-o", "json").json["retries"][0]["name"] == "soak-retry13"


def test_the_next_retry_is_numbered_after_one_from_long_ago(old):
    events = old.git("ls-files", "lab/apps/soak-runs/2*").split()
    gone = [path for number in range(3, 13) for path in old.git("ls-files", f"lab/apps/soak-retry{number}/").split()]
    old.write({path: re.sub(r"afterAttempt: \d+", "afterAttempt: 0", old.text(path)) for path in events})
    old.write(dict.fromkeys(gone))
    old.git("checkout", "-q", "--orphan", "squashed")
    old.commit({})
    assert old.gitgen("retry", "-o", "json").json["retries"][0]["name"] == "soak-retry3"


def test_a_cluster_that_still_holds_an_old_run_is_judged_by_that_runs_records(old):
    record, age = old.yaml("lab/apps/soak-retry2/retry.yaml"), -timedelta(days=11).total_seconds()
    made, pod = samples.job("a", "error", start=age, end=age + 100)
    made["metadata"]["uid"] = pod["metadata"]["ownerReferences"][0]["uid"] = record["baseWorkloads"][0]
    old.see([made, pod])
    assert old.gitgen("status", "-o", "json").json["releases"][0]["run"] == record["run"]
    assert old.retry() == []


@pytest.mark.parametrize("days", [11, 0])
def test_a_job_of_an_old_retry_that_runs_still_holds_its_scenario(old, days):
    old.see(samples.USUAL, samples.job("a", "running", "soak-retry2", start=-timedelta(days).total_seconds()))
    assert "a-soak-retry2-1" in old.status()["a"]["reason"]
    assert old.retry() == []


@pytest.mark.parametrize("other", ["b", "b-Retry"])
def test_a_retry_renders_the_base_once_and_itself_under_both_names_whatever_the_names_are(make, other):
    repo = make(flux_files(entries("a", other)), jobs(a="error", **{other: "running"}))
    assert calls(repo, "retry", "--dry-run")["helm"] == 3


@pytest.mark.parametrize(
    ("name", "value"), [("{{ lower .Values.x }}", "a-soak-RETRY1"), ("a-soak-retry{{ .Values.x }}", 1)]
)
def test_a_base_that_can_spell_a_name_of_the_retry_is_still_compared_with_it(plain, name, value):
    extra = f"apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: {name}\n"
    extra = "{{- if eq .Release.Name `soak` }}\n" + extra + "{{- end }}"
    files = chart(job_template(), extra) | beside(values={**TWO, "x": value})
    proof = plain(plainest(files), jobs(a="error", b="running")).proof()
    assert new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]["releaseName"] == "r1-soak"


def test_a_retry_that_is_applied_between_two_releases_turns_is_not_called_missing(tmp_path):
    repo = large.many_releases(tmp_path / "ops", 2)
    repo.retry("suite1x")
    listed = json.loads(repo.cluster_flags[1].read_text())["items"]
    applied = {**repo.yaml("lab/apps/suite1x-retry1/helmrelease.yaml"), "status": {"history": [{"status": "deployed"}]}}

    def answer(request):
        kind = {"jobs": "Job", "pods": "Pod"}.get(request.path.partition("?")[0].rpartition("/")[2])
        is_late = "retry-of" in request.path and any("/jobs" in each.path for each in web.requests)
        return 200, {
            "metadata": {"name": "stress"},
            "items": [applied] if is_late else [i for i in listed if i["kind"] == kind],
        }

    with Web() as web:
        web.answer = answer
        repo.use(write_kubeconfig(tmp_path / "config", {"server": web.origin}, {"token": "t"}))
        _, second = repo.gitgen("status", "-o", "json").json["releases"]
    assert {each["state"] for each in second["scenarios"]} == {"waiting", "running"}
    assert sum("/jobs" in request.path for request in web.requests) == 1


@pytest.mark.parametrize("scenarios", [{"label": False}, {"by": "workload"}])
def test_a_large_base_with_no_label_is_rendered_again_only_once_something_has_changed(make, monkeypatch, scenarios):
    monkeypatch.setattr(base, "LEAST_SAVED", 3)
    repo = make(
        flux_files(release={"scenarios": scenarios}, values={"defaults": {"env": {"A": "${B}"}}}), samples.USUAL
    )
    first = repo.verdicts()
    diff = repo.gitgen("retry", "--dry-run").out
    assert (calls(repo, "status")["helm"], repo.verdicts()) == (0, first)
    saved_files = list((repo.root / ".git/gitgen/renders").iterdir())
    assert saved_files
    for file in saved_files:
        file.write_bytes(file.read_bytes()[:50])
    assert repo.gitgen("retry", "--dry-run").out == diff
    repo.edit("lab/apps/soak.yaml", "name: c", "name: d")
    assert "missing" in repo.verdicts().values()
    repo.edit("charts/stress/templates/scenarios.yaml", '"%s-%s" .Release.Name', '"%s-x%s" .Release.Name')
    assert list(repo.verdicts().values()).count("missing") == 3


@pytest.mark.parametrize("command", ["history", "status", "retry --dry-run"])
def test_a_command_that_asks_no_cluster_does_not_load_its_client(repo, command):
    process = repo.spawn(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    said, _ = process.communicate()
    imported = {line.split()[-1] for line in said.splitlines() if line.startswith("import time:")}
    assert (process.returncode, imported & {"git", "kubernetes"}) == (0, {"git"})
