"""A retry that runs something which its record does not list."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, samples
from tests.support.golden import golden
from tests.support.layouts import BASE, OWN
from tests.support.samples import CONFIG, USUAL, at, chart, config, helm_release, job, jobs, manifest

RETRY = "soak-retry1"
RECORD = f"lab/apps/{RETRY}/retry.yaml"
LATER = {"start": 200, "end": 300}
MUCH_LATER = {"start": 1000, "end": 1100}
RETRY_PASSED = jobs(RETRY, LATER, a="pass")
ENDED = jobs(a="error", b="pass", c="pass")


@pytest.fixture
def retried(repo):
    repo.retry()
    return repo


def strays(repo):
    (release,) = repo.gitgen("status", "-o", "json").json["releases"]
    return {(stray["kind"], stray["scenario"] or stray["workload"], stray["state"]) for stray in release["strays"]}


def unlabelled(name, how, release=RETRY, **options):
    return job(name, how, release, label="other", name=name, **options)


def upgraded_helm_release(*times):
    history = [
        {"version": number, "status": "superseded", "lastDeployed": at(time)} for number, time in enumerate(times, 1)
    ]
    history[-1]["status"] = "deployed"
    labels = {"gitgen/retry-of": "soak", "gitgen/retry": "1"}
    status = {"history": history[::-1]}
    return manifest(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", RETRY, "stress", metadata={"labels": labels}, status=status
    )


def test_every_view_shows_what_a_retry_runs_beyond_its_record(retried):
    beyond = [jobs(RETRY, MUCH_LATER, c="error", new="running"), unlabelled("seed", "running", **MUCH_LATER)]
    retried.see(USUAL, RETRY_PASSED, *beyond, takenAt="2026-01-05T01:00:00Z")
    assert strays(retried) == {
        ("other-scenario", "c", "failed"),
        ("unknown-scenario", "new", "running"),
        ("extra-workload", "seed", "running"),
    }
    ran = retried.gitgen("status")
    golden("status-with-strays.txt", ran.out + ran.err)
    listed = retried.gitgen("status", "-o", "json").json["releases"][0]["strays"]
    assert retried.gitgen("why", "soak", "-o", "json").json["strays"] == listed
    assert retried.gitgen("report", "-o", "json").json["releases"][0]["strays"] == listed

    warnings = [line.removeprefix("Warning: ") for line in ran.out.splitlines() if line.startswith("Warning: ")]
    assert len(warnings) == 3
    for view in (("why", "soak"), ("report", "-o", "markdown"), ("report", "-o", "html")):
        text = retried.gitgen(*view).out
        assert [warning for warning in warnings if warning not in text] == [], view


def test_a_stray_decides_no_verdict_but_keeps_its_scenario_from_running_twice_at_once(retried):
    base = jobs(a="error", b="error", c="pass")
    retried.see(base, RETRY_PASSED, jobs(RETRY, MUCH_LATER, b="pass", c="error"))
    assert retried.verdicts() == {"a": "passed", "b": "failed/error", "c": "passed"}
    (explained,) = retried.gitgen("why", "soak", "b", "-o", "json").json["scenarios"]
    assert [attempt["attempt"] for attempt in explained["attempts"]] == [0]
    assert retried.retry("--dry-run") == ["b"]

    retried.see(base, RETRY_PASSED, jobs(RETRY, MUCH_LATER, b="running"))
    assert retried.retry("--dry-run") == []


def test_finish_does_not_stop_a_stray_that_runs(retried):
    for running in (jobs(RETRY, LATER, c="running"), jobs(RETRY, LATER, new="running"), unlabelled("seed", "running")):
        retried.see(ENDED, RETRY_PASSED, running)
        assert running[0]["metadata"]["name"] in retried.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)
    retried.see(ENDED, RETRY_PASSED, jobs(RETRY, LATER, c="error"))
    retried.gitgen("finish", "soak")
    (record,) = retried.root.glob("lab/apps/soak-runs/*-finish.yaml")
    assert retried.yaml(record)["outcome"] == "passed"


def test_a_scenario_that_a_reviewer_added_is_no_stray_even_after_the_merge(retried):
    retried.edit(f"lab/apps/{RETRY}/values.yaml", "- name: a", "- name: a\n  - name: c")
    retried.see(USUAL, RETRY_PASSED, jobs(RETRY, MUCH_LATER, c="error"), upgraded_helm_release(200, 1000))
    assert strays(retried) == set()
    assert retried.verdicts()["c"] == "failed/error"


def test_a_new_chart_version_ran_a_passed_retry_again_beside_a_new_run_of_the_base(retried):
    retried.see(ENDED, RETRY_PASSED, upgraded_helm_release(200))
    assert strays(retried) == set()
    again = {**MUCH_LATER, "run": 2}
    new_base = jobs("soak", again, a="pass", b="pass", c="pass")
    retried.see(new_base, jobs(RETRY, again, a="running"), upgraded_helm_release(200, 1000))
    assert set(retried.verdicts().values()) == {"passed"}
    assert strays(retried) == {("made-again", "a", "running")}

    # An upgrade leaves a Job with a fixed name as it is.
    retried.see(ENDED, RETRY_PASSED, upgraded_helm_release(200, 1000))
    assert strays(retried) == set()


def test_a_later_record_shows_a_rerun_where_the_engine_cannot_be_asked(make, renderers):
    base = jobs(a="error", b="error", c="pass")
    repo = make(samples.flux_files(), base)
    repo.retry()
    repo.see(base, jobs(RETRY, LATER, a="pass", b="error"))
    assert repo.retry() == ["b"]
    assert strays(repo) == set()
    repo.see(base, jobs(RETRY, {**MUCH_LATER, "run": 2}, a="running", b="error"))
    assert strays(repo) == {("made-again", "a", "running"), ("made-again", "b", "failed")}


def test_a_later_sync_by_argo_cd_made_an_expired_job_again(make, renderers):
    files = {**charts.under_argo(charts.UNLABELLED), CONFIG: config({"scenarios": {"path": "tests", "label": False}})}
    base = unlabelled("soak-beta", "error", "soak", argo=True)
    repo = make(files, base)
    repo.retry()
    history = [{"id": 0, "deployStartedAt": at(200)}, {"id": 1, "deployStartedAt": at(1000)}]
    live = {**repo.yaml(f"lab/apps/{RETRY}.yaml"), "status": {"history": history}}
    repo.see(base, unlabelled(f"{RETRY}-beta", "pass", argo=True, **LATER), live)
    assert strays(repo) == set()
    repo.see(base, unlabelled(f"{RETRY}-beta", "running", argo=True, **MUCH_LATER), live)
    assert strays(repo) == {("made-again", "beta", "running")}


@pytest.mark.parametrize("scenarios", [{"path": "tests", "label": False}, {"by": "workload"}], ids=str)
def test_without_a_label_any_workload_beyond_the_recorded_ones_is_a_stray(make, renderers, scenarios):
    base = unlabelled("soak-beta", "error", "soak")
    repo = make({**charts.under_flux(charts.UNLABELLED), CONFIG: config({"scenarios": scenarios})}, base)
    repo.retry()
    (name,) = repo.yaml(RECORD)["workloads"]
    repo.see(base, unlabelled(name, "pass", **LATER))
    assert strays(repo) == set()
    repo.see(base, unlabelled(name, "pass", **LATER), unlabelled(f"{RETRY}-gamma", "running", **LATER))
    assert strays(repo) == {("extra-workload", f"{RETRY}-gamma", "running")}


def test_a_helper_that_the_proof_saw_is_no_stray_in_a_new_record_or_an_old_one(make, renderers):
    helpers = charts.job(f"{charts.RELEASE}-seed"), charts.job(f"{charts.RELEASE}-{{{{ randNumeric 9 }}}}")
    base = helm_release(path=OWN, values={"scenarios": samples.entries(*"abc")})
    repo = make({**samples.flux_files(), **chart(samples.job_template(), *helpers), BASE: base}, USUAL)
    repo.retry()
    proven = [unlabelled(f"{RETRY}-seed", "pass", **LATER), unlabelled(f"{RETRY}-123", "pass", **LATER)]
    new_record = repo.yaml(RECORD)
    old_record = {key: value for key, value in new_record.items() if key != "helpers"}
    for record in (old_record, {**new_record, "notes": []}):
        repo.commit({RECORD: record})
        repo.see(USUAL, RETRY_PASSED, *proven)
        assert strays(repo) == set()
        repo.see(USUAL, RETRY_PASSED, *proven, unlabelled("more", "running", **MUCH_LATER))
        assert strays(repo) == {("extra-workload", "more", "running")}
