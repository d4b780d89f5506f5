"""`start` proves that a run will begin, and leaves a way out where one has not."""

import pytest

from gitgen.core.refusals import RefusalKind
from gitgen.manifests import kustomize
from tests.support import samples
from tests.support.charts import RELEASE, job
from tests.support.golden import worded
from tests.support.layouts import BASE, PARENT, SECRET, SYNC, config_map, from_map
from tests.support.merges import (
    ABC,
    BY_RUN,
    FIXED,
    TEMPLATE,
    argo_base,
    flux_base,
    template,
    under_argo,
    under_flux,
    version,
)
from tests.support.repos import to_yaml
from tests.support.samples import jobs, kustomization

pytestmark = pytest.mark.usefixtures("renderers")

FIRST = {"run": 1, **ABC}
HERE = samples.namespace("here")
ENDED = jobs(a="error", b="pass", c="pass")
RETRIED = jobs("soak-retry1", {"start": 200, "end": 300}, a="pass")
UNDER_ARGO = jobs(options={"argo": True}, a="pass", b="pass", c="pass")
RUN = "-{{ $.Values.run }}"


def hook(events, key="helm.sh/hook"):
    return job(f"{RELEASE}-tidy", metadata=f"annotations: {{{key}: '{events}'}}")


def start(repo, *flags):
    return repo.gitgen("start", "soak", "-o", "json", *flags).json["changes"][0]


def no_new_run(repo, *flags):
    return repo.refuses("start", "soak", *flags, kind=RefusalKind.NO_NEW_RUN)


# Only the intended values change


def test_an_alias_of_the_number_is_named_in_the_commit(make):
    text = f"{to_yaml(flux_base(FIRST)).replace('run: 1', 'run: &run 1')}    seed: *run\n"
    repo = make({**under_flux(BY_RUN), BASE: text}, ENDED)
    worded("start/an-alias-follows", start(repo)["message"].partition("\nGitgen-")[0])
    assert repo.text(BASE) == text.replace("&run 1", "&run 2")


def test_an_alias_outside_the_values_is_no_intended_change(make):
    text = f"{to_yaml(flux_base(FIRST)).replace('run: 1', 'run: &run 1')}  maxHistory: *run\n"
    repo = make({**under_flux(BY_RUN), BASE: text}, ENDED)
    worded("start/an-alias-outside-the-values", repo.refuses("start", "soak", kind=RefusalKind.RESTARTS))


def test_a_release_that_shares_the_number_is_spared_though_gitgen_yaml_does_not_list_it(make):
    other = samples.helm_release("other", path="./charts/own", values=ABC, valuesFrom=[from_map("v")])
    files = {
        **under_flux(BY_RUN, valuesFrom=[from_map("v")]),
        PARENT: kustomization("soak.yaml", "other.yaml"),
        "lab/apps/other.yaml": (config_map("v", {"run": 1}), other),
    }
    repo = make(files, ENDED)
    worded("start/a-shared-number", repo.refuses("start", "soak", kind=RefusalKind.RESTARTS))


def test_a_patch_that_gives_a_retry_the_number_too_waits_for_finish(make):
    patch = {"target": {"kind": "HelmRelease"}, "patch": "- {op: add, path: /spec/values, value: {run: 1}}"}
    files = {
        **under_flux(BY_RUN),
        BASE: (flux_base({}, valuesFrom=[from_map("v")]), config_map("v", ABC)),
        PARENT: kustomization("soak.yaml", patches=[patch]),
    }
    repo = make(files, ENDED)
    repo.retry()
    repo.see(ENDED, RETRIED)
    assert "soak-retry1" in repo.refuses("start", "soak", kind=RefusalKind.RESTARTS)
    repo.gitgen("finish", "soak")
    assert start(repo)["name"] == "soak-start2"


def test_a_generated_config_map_may_get_another_name(make):
    names = {"kind": "ConfigMap", "fieldSpecs": [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}]}
    generator = {"name": "v", "namespace": "stress", "files": ["values.yaml"]}
    files = {
        **under_flux(BY_RUN, valuesFrom=[from_map("v")]),
        PARENT: kustomization("soak.yaml", configMapGenerator=[generator], configurations=["names.yaml"]),
        "lab/apps/names.yaml": {"nameReference": [names]},
        "lab/apps/values.yaml": "run: 01\n",
    }
    repo = make(files, ENDED)
    start(repo)
    assert repo.text("lab/apps/values.yaml") == "run: 2\n"


def test_a_folder_that_kustomize_cannot_build_gets_no_commit(make):
    files = under_flux(BY_RUN, values=FIRST)
    repo = make({**files, BASE: f"{to_yaml(files[BASE])}  interval: 5m\n"}, ENDED)
    assert "kustomize" in repo.refuses("start", "soak", code=2)


def test_what_could_not_be_checked_is_said(make, monkeypatch):
    repo = make(under_flux(BY_RUN, values=FIRST), ENDED)
    monkeypatch.setattr(kustomize, "tool", lambda: None)
    worded("start/not-checked", repo.gitgen("start", "soak", "--no-render").out.partition("\n")[2])


def test_a_secret_may_override_the_number(make):
    repo = make(under_flux(BY_RUN, values=FIRST, valuesFrom=[SECRET]), ENDED)
    assert any(SECRET["name"] in each["reason"] for each in start(repo)["notChecked"])


# The run will begin


@pytest.mark.parametrize("events", ["pre-delete", "post-install", "test", "pre-upgrade"])
@pytest.mark.parametrize("under", [under_flux, under_argo])
def test_a_hook_may_keep_its_name(make, under, events):
    repo = make(under(BY_RUN, hook(events), values=FIRST), ENDED if under is under_flux else UNDER_ARGO)
    assert start(repo)["name"] == "soak-start2"


def test_scenarios_that_are_hooks_begin_a_run_only_if_an_upgrade_runs_them(make):
    def with_hooks(events):
        return under_flux(template(annotation=f"helm.sh/hook: '{events}'"), values=FIRST)

    repo = make(with_hooks("post-install"), ENDED)
    worded("start/install-hooks", no_new_run(repo))
    repo.commit(with_hooks("post-install,post-upgrade") | {"charts/own/Chart.yaml": "name: own\nversion: 0.2.0\n"})
    assert start(repo)["name"] == "soak-start2"


def test_a_helper_may_keep_its_name_unless_its_pods_would_change(make):
    repo = make(under_flux(BY_RUN, job("helper"), values=FIRST), ENDED)
    assert start(repo)["name"] == "soak-start2"
    repo = make(under_flux(BY_RUN, job("helper", '["{{ .Values.run }}"]'), values=FIRST), ENDED, name="other")
    worded("start/an-immutable-helper", no_new_run(repo))


@pytest.mark.parametrize(
    ("under", "annotation"),
    [(under_flux, "helm.sh/resource-policy: keep"), (under_argo, "argocd.argoproj.io/sync-options: Prune=false")],
)
def test_jobs_that_the_engine_would_keep_are_foreseen(make, under, annotation):
    repo = make(under(template(RUN, annotation), values=FIRST), ENDED if under is under_flux else UNDER_ARGO)
    worded(f"start/kept-{under.__name__}", no_new_run(repo))
    repo.diagnosis("gitgen start", "note", code=None)


@pytest.mark.parametrize("what", ["release", "Kustomization"])
def test_what_git_suspends_is_foreseen_even_without_a_render(make, what):
    suspended = {BASE: flux_base(FIRST, suspend=True)} if what == "release" else {SYNC: samples.flux_sync(suspend=True)}
    repo = make({**under_flux(BY_RUN, values=FIRST), **suspended}, ENDED)
    worded(f"start/a-suspended-{what}", no_new_run(repo, "--no-render"))


def test_an_application_that_is_synced_by_hand_is_started_with_a_reminder(make):
    repo = make({**under_argo(BY_RUN), BASE: argo_base(FIRST, syncPolicy={})}, UNDER_ARGO)
    worded("start/synced-by-hand", repo.gitgen("start", "soak").out.splitlines()[-1])


@pytest.mark.parametrize(("watched", "doubt_count"), [("/charts/own", 1), ("/charts/own;/lab/values.yaml", 0)])
def test_a_number_in_a_file_that_argo_cd_does_not_watch_is_in_doubt(make, watched, doubt_count):
    source = samples.git_source(path="charts/own", valueFiles=["/lab/values.yaml"])
    files = {BASE: samples.application(narrow=watched, sources=[source]), "lab/values.yaml": FIRST}
    not_checked = start(make({**under_argo(BY_RUN), **files}, UNDER_ARGO))["notChecked"]
    assert sum("names no file" in each["reason"] for each in not_checked) == doubt_count


@pytest.mark.parametrize(("inline", "doubt_count"), [({}, 1), ({"valuesObject": {"run": 1}}, 0)])
def test_a_number_in_a_watched_file_is_synced_only_from_a_registered_repository(make, inline, doubt_count):
    source = samples.git_source(path="charts/own", valueFiles=["/lab/values.yaml"], **inline)
    files = {BASE: samples.application(narrow="/lab/values.yaml", sources=[source]), "lab/values.yaml": FIRST}
    not_checked = start(make({**under_argo(BY_RUN), **files}, UNDER_ARGO))["notChecked"]
    assert sum("registered" in each["reason"] for each in not_checked) == doubt_count


@pytest.fixture
def built(make, monkeypatch):
    """A repository whose first chart Flux has built and run, giving Jobs with this suffix."""

    def built(first_template, suffix):
        monkeypatch.setenv("GIT_COMMITTER_DATE", samples.at(0))
        repo = make(under_flux(first_template, values=FIRST))
        monkeypatch.delenv("GIT_COMMITTER_DATE")
        history = [{"version": 1, "status": "deployed", "chartVersion": "0.1.0", "lastDeployed": samples.at(10)}]
        passed = [samples.job(name, "pass", name=f"soak-{name}{suffix}") for name in "abc"]
        repo.see(*passed, {**repo.yaml(BASE), "status": {"history": history}})
        return repo

    return built


@pytest.mark.parametrize("by", ["values", "workload"])
def test_a_chart_that_is_mended_begins_a_run_only_with_a_new_version(built, by):
    repo = built(FIXED, "")
    first = repo.head[:12]
    repo.commit({TEMPLATE: BY_RUN, samples.CONFIG: samples.config({"scenarios": {"by": by}})})
    worded("start/no-version-bump", no_new_run(repo).replace(first, "<commit>"))
    repo.commit(version("0.2.0"))
    assert start(repo)["notChecked"] == []


def test_a_run_that_begins_without_the_charts_edits_says_so(built):
    repo = built(BY_RUN, "-1")
    first = repo.head[:12]
    repo.commit({TEMPLATE: FIXED})
    assert first in repo.gitgen("start", "soak").out


# A run that has not begun


def commit_long_ago(repo, *flags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", samples.at(1000))
        start(repo, *flags)


@pytest.fixture
def started(make):
    """A repository in which a retry has passed, and the next run was committed long ago."""
    repo = make(samples.flux_files(values={"run": 1}), HERE, ENDED)
    repo.retry()
    repo.see(HERE, ENDED, RETRIED)
    commit_long_ago(repo)
    return repo


def test_a_run_is_given_time_to_begin(make):
    repo = make(under_flux(BY_RUN, values=FIRST), ENDED)
    start(repo)
    for words in (["finish", "soak"], ["start", "soak", "--again"]):
        worded("start/too-soon", repo.refuses(*words, kind=RefusalKind.NOT_ENDED))


def test_once_a_run_is_overdue_the_one_before_it_can_be_finished(started):
    base = started.text(BASE)
    worded("start/finish-of-the-run-before", started.gitgen("finish", "soak").err)
    assert started.yaml(started.git("ls-files", "*-finish.yaml"))["outcome"] == "passed"
    assert (started.text(BASE), started.yaml(PARENT)["resources"]) == (base, ["soak.yaml"])
    assert set(started.verdicts().values()) == {"stuck/not-applied"}


@pytest.mark.parametrize("old_jobs", [[*ENDED, *RETRIED], []], ids=["old Jobs", "none"])
def test_an_overdue_run_is_started_again_only_on_request_and_then_given_time_anew(started, old_jobs):
    started.see(HERE, old_jobs)
    head = started.head
    worded("start/overdue", started.gitgen("start", "soak").out)
    assert started.head == head
    assert start(started, "--again")["name"] == "soak-start3"
    assert set(started.verdicts().values()) == {"waiting"}
    (retry,) = started.gitgen("history", "-o", "json").json["retries"]
    assert [scenario["outcome"] for scenario in retry["scenarios"]] == ["passed"]
    started.refuses("start", "soak", "--again", kind=RefusalKind.NOT_ENDED)


def test_a_run_that_may_have_come_and_gone_is_not_simply_called_unapplied(started):
    worded("start/unapplied-beside-the-old-jobs", started.status()["a"]["reason"])
    started.see(HERE)
    assert "expired" in started.status()["a"]["reason"]


def test_naming_a_scenario_does_not_retry_it_beside_a_run_that_may_yet_begin(started):
    said = started.refuses("retry", "soak", "--only", "a", kind=RefusalKind.NEEDS_FORCE)
    worded("start/no-retry-while-overdue", said)


def test_neither_way_out_stops_a_job_that_runs(started):
    started.see(HERE, ENDED, jobs("soak-retry1", {"start": 200}, a="running"))
    started.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)
    for old_jobs in (ENDED, []):
        started.see(HERE, old_jobs, jobs(options={"run": 2, "start": 2000}, a="running"))
        assert " a-soak-2." in started.refuses("start", "soak", "--again", kind=RefusalKind.NOT_ENDED)


def test_a_run_has_begun_though_jobs_of_the_one_before_are_left_over(started):
    second = jobs(options={"run": 2, "start": 2000, "end": 2100}, a="pass", b="error", c="pass")
    started.see(HERE, ENDED, second)
    assert started.verdicts() == {"a": "passed", "b": "failed/error", "c": "passed"}
    started.gitgen("finish", "soak")
    assert start(started)["name"] == "soak-start3"
    assert set(started.verdicts().values()) == {"waiting"}
    started.see(HERE, ENDED, second, jobs(options={"run": 3, "start": 9000}, a="running", b="running", c="running"))
    assert set(started.verdicts().values()) == {"running"}


def test_a_number_that_renames_nothing_is_no_dead_end(make):
    repo = make(under_flux(FIXED, values=FIRST), HERE, ENDED)
    commit_long_ago(repo, "--no-render")
    no_new_run(repo, "--again")
    repo.gitgen("finish", "soak")
    assert repo.yaml(repo.git("ls-files", "*-finish.yaml"))["outcome"] == "failed"
