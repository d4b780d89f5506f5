"""The base is rendered from the chart that its engine built, and that render is compared with the base that runs."""

import pytest
import yaml

from gitgen.checks import shared_objects, what_ran
from gitgen.core.as_built import UNLIKE_THE_RENDER
from tests.support import charts, samples
from tests.support.golden import worded
from tests.support.imitation import SHOWING, TEMPLATE, failed_job, shown_by
from tests.support.layouts import BASE, TWO, beside, config_map, from_map, plainest
from tests.support.pinning import RETRY
from tests.support.processes import run
from tests.support.repos import Repo
from tests.support.samples import CONFIG, at, chart, condition, config, source
from tests.support.web import Files

pytestmark = pytest.mark.usefixtures("renderers")
FILE = "charts/own/templates/0.yaml"
BY_WORKLOAD = {CONFIG: config({"scenarios": {"by": "workload"}})}
SOURCE = {"lab/source.yaml": source(ref={"branch": "main"})}
VALUES_FILES = {"valuesFiles": ["charts/own/values.yaml"]}
COUNT = "spec.template.spec.containers[test].env[COUNT].value"
IMAGE = "spec.template.spec.containers[test].image"
RETRIED = {"release": "soak-retry1", "start": 200, "end": 300}
DEPLOYED = 1000  # seconds after the first commit


@pytest.fixture
def suite(make, monkeypatch):
    """A repository whose first commit was made before the base was deployed, and any other after that."""

    def suite(files):
        monkeypatch.setenv("GIT_COMMITTER_DATE", at(0))
        repo = make(plainest(SHOWING | SOURCE | files))
        repo.built = repo.head
        monkeypatch.setenv("GIT_COMMITTER_DATE", at(2 * DEPLOYED))
        return repo

    return suite


def live(repo, version="0.1.0", ready=None):
    """The HelmRelease that git holds now, as Flux has deployed it."""
    release = list(yaml.safe_load_all(repo.text(BASE)))[-1]
    history = [{"version": 1, "status": "deployed", "chartVersion": version, "lastDeployed": at(DEPLOYED)}]
    return {**release, "status": {"history": history, "conditions": [ready or condition("Ready")]}}


def synced(repo, commit):
    """The Application that git holds now, as Argo CD has synced it."""
    history = [{"id": 0, "revisions": [commit], "deployStartedAt": at(DEPLOYED)}]
    return {**repo.yaml(BASE), "status": {"history": history}}


def retried(repo, *flags):
    ran = repo.gitgen("retry", "-o", "json", *flags)
    return ran.json["retries"][0], ran.err


def changed(retry):
    return {each["path"]: (each["from"], each["to"], each["source"]) for each in retry["differences"]}


def unchecked(retry):
    return {each["check"]: each["reason"] for each in retry["notChecked"]}


# Names


@pytest.mark.parametrize("scenarios", [{"by": "workload"}, {"label": False}])
def test_a_rename_in_git_with_no_version_bump_leaves_the_verdicts_as_they_are(suite, scenarios):
    repo = suite({CONFIG: config({"scenarios": scenarios})})
    repo.see(failed_job("a"), failed_job("b", how="running"), live(repo))
    before = repo.verdicts()
    repo.edit(FILE, "name: {{ .name }}-", "name: new-{{ .name }}-")
    assert repo.verdicts() == before
    assert sorted(before.values()) == ["failed/error", "running"]
    repo.diagnosis(repo.built[:12], "note")
    repo.diagnosis("gitgen's render", "ok")


def test_a_workload_that_git_has_renamed_is_retried_from_the_chart_that_ran(suite):
    scripts = charts.thing("ConfigMap", "scripts")
    repo = suite(chart(TEMPLATE, scripts) | BY_WORKLOAD)
    repo.see(failed_job("a"), failed_job("b", how="running"), live(repo))
    repo.commit(
        chart(TEMPLATE.replace("name: {{ .name }}-", "name: new-{{ .name }}-"), scripts.replace("scripts", "x"))
    )
    retry, _ = retried(repo, "--only", "a-soak")
    assert (retry["scenarios"], changed(retry), retry["notChecked"]) == (["a-soak"], {}, [])
    assert repo.yaml(f"{RETRY}/source.yaml")["spec"]["ref"] == {"commit": repo.built}
    assert repo.yaml(f"{RETRY}/retry.yaml")["workloads"] == {"a-soak-retry1": "a-soak"}
    # The ConfigMap that the running base has stays the base's, though git's chart no longer names it.
    assert "scripts" not in repo.text(f"{RETRY}/helmrelease.yaml")
    repo.gitgen("verify")
    repo.see(failed_job("a"), failed_job("b", how="running"), failed_job("a", how="pass", **RETRIED), live(repo))
    assert repo.verdicts() == {"a-soak": "passed", "b-soak": "running"}
    repo.gitgen("finish", "soak")
    assert repo.verdicts()["a-soak"] == "passed"


def test_an_earlier_chart_that_gitgen_would_refuse_is_passed_over(suite, monkeypatch):
    repo = suite(BY_WORKLOAD)
    monkeypatch.setenv("GIT_COMMITTER_DATE", at(1))
    repo.edit(FILE, "name: {{ .name }}-", "name: {{ randAlpha 5 | lower }}-")
    repo.edit(FILE, "name: {{ randAlpha 5 | lower }}-", "name: new-{{ .name }}-")
    repo.see(failed_job("a"), failed_job("b", how="running"), live(repo))
    assert repo.verdicts() == {"a-soak": "failed/error", "b-soak": "running"}


def test_the_chart_that_ran_is_found_among_several_edits_from_before_the_deployment(suite, monkeypatch, tmp_path):
    repo = suite(BY_WORKLOAD)
    monkeypatch.setenv("GIT_COMMITTER_DATE", at(1))
    repo.edit(FILE, "name: {{ .name }}-", "name: new-{{ .name }}-")
    repo.edit(FILE, "name: new-", "name: newer-")
    repo.see(failed_job("a"), failed_job("b", how="running"), live(repo))
    assert repo.verdicts() == {"a-soak": "failed/error", "b-soak": "running"}
    repo.publish(tmp_path / "remote.git")
    assert repo.clone(tmp_path / "shallow", "--depth=1").verdicts() == repo.verdicts()


def test_under_argo_cd_the_names_are_those_of_the_synced_revision(suite):
    repo = suite(charts.under_argo(chart(TEMPLATE, values=TWO)) | BY_WORKLOAD)
    repo.see(failed_job("a", argo=True), failed_job("b", how="running", argo=True), synced(repo, repo.built))
    repo.edit(FILE, "name: {{ .name }}-", "name: new-{{ .name }}-")
    assert repo.verdicts() == {"a-soak": "failed/error", "b-soak": "running"}


@pytest.mark.parametrize("generation", [1, 3])
def test_names_may_hold_the_version_with_its_suffix(suite, generation):
    named = TEMPLATE.replace("{{ $.Release.Name }}", '{{ $.Release.Name }}-{{ $.Chart.Version | replace "+" "-" }}')
    repo = suite(chart(named) | beside(values=TWO, template=VALUES_FILES) | BY_WORKLOAD)
    version = f"0.1.0+{generation}"
    first, second = (f"{name}-soak-0.1.0-{generation}" for name in "ab")
    running = failed_job("a", how="running", name=first, version=version)
    repo.see(running, failed_job("b", name=second, version=version), live(repo, version))
    assert repo.verdicts() == {first: "running", second: "failed/error"}
    retry, _ = retried(repo)
    assert (changed(retry), retry["notChecked"]) == ({}, [])
    # The retry's HelmChart is new, so its generation is 1.
    assert repo.yaml(f"{RETRY}/retry.yaml")["workloads"] == {"b-soak-retry1-0.1.0-1": second}
    repo.gitgen("verify")


def test_names_that_no_chart_gives_are_said_once_and_are_a_problem_for_doctor(suite):
    repo = suite(BY_WORKLOAD)
    repo.see(failed_job("a", name="a-looked-up"), failed_job("b", name="b-looked-up"), live(repo))
    worded("imitation/other-names", repo.gitgen("status").err)
    repo.diagnosis("gitgen's render", "problem", code=1)


# Fields


def test_a_render_that_is_not_the_engines_is_said_once_and_makes_no_difference_of_the_retry(suite, tmp_path):
    repo = suite({})
    repo.see(failed_job("a", count="looked-up"), failed_job("b", count="looked-up"), live(repo))
    worded("imitation/doctor", repo.diagnosis("gitgen's render", "note"))
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert changed(retried(repo, "--dry-run", "--snapshot", tmp_path / "kept.json")[0]) == {}
    retry, warnings = retried(repo)
    worded("imitation/retry", warnings)
    assert changed(retry) == {}
    assert COUNT in unchecked(retry)[what_ran.CLAIM]
    assert UNLIKE_THE_RENDER in unchecked(retry)[shared_objects.CHECK.claim]
    assert repo.yaml(f"{RETRY}/helmrelease.yaml")["spec"]["install"]["disableTakeOwnership"]
    assert "looked-up" not in repo.git("show") + warnings
    (verified,) = repo.gitgen("verify", "-o", "json").json["retries"]
    assert shared_objects.CHECK.claim in unchecked(verified)

    again = failed_job("a", count="looked-up", **RETRIED)
    repo.see(failed_job("a", count="looked-up"), again, live(repo))
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert changed(retried(repo, "--only", "a", "--snapshot", tmp_path / "kept.json")[0]) == {}


def test_a_true_difference_is_shown_beside_one_that_is_only_the_renders(suite):
    repo = suite({})
    repo.see(failed_job("a", count="looked-up"), live(repo))
    repo.edit(FILE, "image: busybox", "image: alpine")
    repo.edit(FILE, "default dict", 'default (dict "x" 1)')
    retry, warnings = retried(repo)
    assert changed(retry) == {
        IMAGE: ("busybox", "alpine", "unexplained"),
        COUNT.replace("COUNT", "SHOWN"): ("{}", shown_by(x=1), "unexplained"),
    }
    assert f"--chart {repo.built[:12]}" in warnings


def test_a_field_that_is_set_on_purpose_or_edited_in_git_is_shown_even_if_the_render_has_it_wrong(suite):
    repo = suite({})
    repo.see(failed_job("a", count="looked-up"), live(repo))
    assert changed(retried(repo, "--dry-run", "--set", "count=5")[0])[COUNT][1:] == ("5", "--set")
    repo.edit(FILE, "default 1", "default 2")
    assert changed(retried(repo, "--dry-run")[0])[COUNT][1:] == ("2", "unexplained")


def values_not_yet_applied(repo):
    before = live(repo)
    repo.commit(beside(config_map("v", {}), values={**TWO, "count": 2}, valuesFrom=[from_map("v")]))
    return before


def a_config_map_that_flux_has_not_read_again(repo):
    repo.commit(beside(config_map("v", {"count": 2}), values=TWO, valuesFrom=[from_map("v")]))
    return live(repo)


def an_upgrade_that_failed(repo):
    repo.commit(beside(config_map("v", {}), values={**TWO, "count": 2}, valuesFrom=[from_map("v")]))
    release = live(repo, ready=condition("Ready", "UpgradeFailed", status="False"))
    release["status"]["history"][0]["lastDeployed"] = at(3 * DEPLOYED)
    return release


def a_version_that_git_never_held(repo):
    repo.edit(FILE, "default 1", "default 2")
    return live(repo, "0.0.9")


@pytest.mark.parametrize(
    "change",
    [
        values_not_yet_applied,
        a_config_map_that_flux_has_not_read_again,
        an_upgrade_that_failed,
        a_version_that_git_never_held,
    ],
)
def test_what_git_has_changed_since_the_deployment_is_never_put_down_to_the_render(suite, change):
    repo = suite(beside(config_map("v", {}), values=TWO, valuesFrom=[from_map("v")]))
    repo.see(failed_job("a"), failed_job("b", how="running"), change(repo))
    retry, _ = retried(repo)
    assert changed(retry)[COUNT][1:] == ("2", "unexplained")
    assert "asBuilt" not in repo.yaml(f"{RETRY}/retry.yaml")["base"]


def test_what_is_random_follows_the_revision_or_is_ignored_does_not_make_the_render_another(suite):
    unsteady = TEMPLATE.replace("$.Values.shown | default dict | toJson", "randAlpha 9")
    unsteady = unsteady.replace("default 1", "default $.Release.Revision").replace("busybox", "alpine")
    repo = suite(chart(unsteady) | {CONFIG: config({"ignoreDifferences": [IMAGE]})})
    release = live(repo)
    release["status"]["history"][0]["version"] = 4
    repo.see(failed_job("a", "chance", count="4"), release)
    repo.diagnosis("gitgen's render", "ok")


def test_doctor_does_not_vouch_for_a_render_that_it_could_not_compare(suite):
    repo = suite({})
    repo.see(failed_job("a"))
    repo.diagnosis("gitgen's render", "not checked")
    repo.see(samples.job("a", "error"), live(repo))
    repo.diagnosis("gitgen's render", "not checked")


def test_values_files_that_were_edited_after_flux_built_the_chart_are_a_true_difference(suite, monkeypatch):
    repo = suite(beside(values=TWO, template=VALUES_FILES))
    monkeypatch.setenv("GIT_COMMITTER_DATE", at(1))
    repo.commit({"charts/own/values.yaml": {"count": 2}})
    repo.see(failed_job("a", version="0.1.0+1"), live(repo, "0.1.0+1"))
    assert changed(retried(repo)[0]) == {COUNT: ("1", "2", "unexplained")}


def test_a_chart_from_a_range_of_versions_is_rendered_at_the_version_that_runs(suite, tmp_path):
    versions = {"0.1.0": TEMPLATE, "0.1.1": TEMPLATE.replace("name: {{ .name }}-", "name: new-{{ .name }}-")}
    for version, template in versions.items():
        folder = Repo(tmp_path / version, chart(template, version=version)).root / "charts/own"
        run("helm", "package", folder, "-d", tmp_path / "index")
    run("helm", "repo", "index", tmp_path / "index")
    with Files(tmp_path / "index") as server:
        template = {"chart": "own", "version": "0.1.x", "sourceRef": {"kind": "HelmRepository", "name": "ops"}}
        repo = suite(beside(source("HelmRepository", url=server.origin), values=TWO, template=template) | BY_WORKLOAD)
        repo.see(failed_job("a"), failed_job("b", how="running"), live(repo))
        assert repo.verdicts() == {"a-soak": "failed/error", "b-soak": "running"}
        retry, _ = retried(repo)
    assert (retry["pin"]["revision"], changed(retry), retry["notChecked"]) == ("0.1.0", {}, [])


def test_a_source_that_is_versioned_by_commit_names_the_chart_that_runs(suite):
    template = {"reconcileStrategy": "Revision", "sourceRef": {"kind": "GitRepository", "name": "stable"}}
    stable = source(name="stable", ref={"branch": "stable"})
    repo = suite(beside(stable, values=TWO, template=template) | BY_WORKLOAD)
    repo.edit(FILE, "name: {{ .name }}-", "name: new-{{ .name }}-")
    repo.git("branch", "stable")
    version = f"0.1.0+{repo.built[:12]}"
    repo.see(failed_job("a", version=version), failed_job("b", how="running", version=version), live(repo, version))
    assert repo.verdicts() == {"a-soak": "failed/error", "b-soak": "running"}
    retry, _ = retried(repo)
    assert (retry["pin"]["revision"], changed(retry), retry["notChecked"]) == (repo.built, {}, [])
