"""A retry takes nothing from the base, whether as it is installed or as it is removed."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, samples
from tests.support.golden import golden, worded
from tests.support.layouts import BASE, OWN, PARENT, SECRET, TWO, beside, plainest
from tests.support.new_files import new_yaml
from tests.support.samples import CONFIG, chart, config, helm_release, job_template, jobs, kustomization

pytestmark = pytest.mark.usefixtures("renderers")
RETRY = "lab/apps/soak-retry1/helmrelease.yaml"
SHARES = "it shares no object with another release"
ONLY_WITH_A_SECRET = chart(job_template(), charts.each("if .Values.token", charts.thing("Secret", "credentials")))
CLEAN_UP = charts.job(f"{charts.RELEASE}-clean-up", metadata="annotations: {helm.sh/hook: pre-delete}")


def ownership_is_off(proof):
    spec = new_yaml(proof, RETRY)["spec"]
    return [bool(spec[action].get("disableTakeOwnership")) for action in ("install", "upgrade")]


@pytest.mark.parametrize("unseen", [True, False])
def test_with_an_unseen_value_the_retry_cannot_take_ownership_and_that_is_not_checked(plain, unseen):
    base = beside(values=TWO, valuesFrom=[SECRET] if unseen else [])
    suite = plain(plainest({**ONLY_WITH_A_SECRET, **base}), jobs(a="error", b="running"))
    proof = suite.proof()
    record = new_yaml(proof, "lab/apps/soak-retry1/retry.yaml")
    assert ownership_is_off(proof) == [unseen, unseen]
    assert (SHARES in record["checks"], SHARES in str(record["notChecked"])) == (not unseen, unseen)


def test_a_neighbours_unseen_value_counts_too(plain):
    other = helm_release("other", path=OWN, values={"scenarios": samples.entries("x")}, valuesFrom=[SECRET])
    files = {
        "lab/apps/other.yaml": other,
        PARENT: kustomization("soak.yaml", "other.yaml"),
        CONFIG: {"version": 1, "releases": [{"manifest": "apps/soak.yaml"}, {"manifest": "apps/other.yaml"}]},
    }
    suite = plain(plainest(files), jobs(a="error", b="running"))
    proof = suite.proof("soak")
    assert ownership_is_off(proof) == [True, True]


def test_a_patch_or_a_reviewer_who_gives_ownership_back_is_noticed(make):
    repo = make(plainest(beside(values=TWO, valuesFrom=[SECRET])), jobs(a="error", b="running"))
    repo.retry()
    repo.edit(RETRY, "disableTakeOwnership: true", "disableTakeOwnership: false")
    worded("checks/ownership-given-back", repo.gitgen("verify").err)
    repo.git("reset", "-q", "--hard", "HEAD~2")
    patch = "- {op: add, path: /spec/install/disableTakeOwnership, value: false}"
    repo.commit({PARENT: kustomization("soak.yaml", patches=[{"target": {"kind": "HelmRelease"}, "patch": patch}])})
    repo.refuses("retry", kind=RefusalKind.SHARED_OBJECT)


def test_an_api_version_that_cannot_refuse_ownership_is_refused(plain):
    base = {**helm_release(path=OWN, values=TWO, valuesFrom=[SECRET]), "apiVersion": "helm.toolkit.fluxcd.io/v2beta2"}
    plain(plainest({BASE: base}), jobs(a="error")).refusal(RefusalKind.SHARED_OBJECT)


def by_workload(make, *templates, **spec):
    files = charts.under_flux(chart(charts.job("a"), charts.job("b"), *templates))
    repo = make({**files, BASE: helm_release(path=OWN, **spec), CONFIG: config({"scenarios": {"by": "workload"}})})
    repo.base = samples.job("a", "error", name="a") + samples.job("b", "running", name="b")
    repo.see(repo.base)
    repo.retry()
    repo.see(repo.base, samples.job("a", "pass", "soak-retry1", name="a-retry1", start=200, end=300))
    return repo


@pytest.mark.parametrize("hook", [CLEAN_UP, charts.each("if .Values.token", CLEAN_UP)], ids=["shown", "not shown"])
def test_a_retry_by_workload_runs_no_hook_whatever_the_render_shows(make, hook):
    repo = by_workload(make, hook, uninstall={"timeout": "1m"})
    spec = repo.yaml(RETRY)["spec"]
    assert [spec[action].get("disableHooks") for action in ("install", "upgrade", "uninstall")] == [True] * 3
    assert spec["uninstall"]["timeout"] == "1m"
    golden("engines/no-delete-hooks.txt", repo.gitgen("finish", "soak").err)


def test_an_older_retry_by_workload_is_not_removed_while_its_hooks_could_harm_a_job(make):
    repo = by_workload(make, CLEAN_UP)
    older = repo.yaml(RETRY)
    del older["spec"]["uninstall"]
    repo.commit({RETRY: older})
    assert "Job soak-retry1-clean-up" in repo.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)


@pytest.mark.parametrize("argo", [False, True])
def test_by_values_finish_says_which_delete_hooks_it_sets_off(make, argo):
    files = chart(job_template(), CLEAN_UP, values=TWO)
    repo = make({**(charts.under_argo if argo else charts.under_flux)(files), CONFIG: config()})
    base = jobs(options={"argo": argo}, a="error", b="running")
    repo.see(base)
    repo.retry()
    repo.see(base, jobs("soak-retry1", {"argo": argo}, a="pass"))
    warnings = repo.gitgen("finish", "soak", "--dry-run").err
    golden("engines/delete-hooks.txt", warnings)
    repo.gitgen("finish", "soak")
    about_hooks = warnings.splitlines()[-1].removeprefix("warning: ")
    assert about_hooks in repo.git("log", "-1")


def test_finish_says_so_when_it_cannot_tell_which_hooks_there_are(make):
    repo = make(plainest(beside(values=TWO, valuesFrom=[SECRET])), jobs(a="error", b="pass"))
    repo.retry()
    repo.see(jobs(a="error", b="pass"), jobs("soak-retry1", a="pass"))
    golden("engines/delete-hooks-unseen.txt", repo.gitgen("finish", "soak", "--dry-run").err)
    repo.commit({"charts/own/templates/1.yaml": '{{ fail "no" }}'})
    golden("engines/delete-hooks-not-rendered.txt", repo.gitgen("finish", "soak", "--dry-run").err)


def test_the_advice_on_a_release_that_each_commit_upgrades_suspends_it_in_the_cluster_first(plain):
    suite = plain(plainest(beside(values=TWO, template={"reconcileStrategy": "Revision"})), jobs(a="error"))
    message = str(suite.refusal(RefusalKind.RESTARTS))
    assert 0 < message.index("flux suspend helmrelease soak -n stress") < message.index("suspend: true")
