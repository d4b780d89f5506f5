"""A chart may put a workload in another namespace than the release's."""

import pytest

from gitgen.checks import what_ran
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import worded
from tests.support.imitation import ACROSS_NAMESPACES, failed_job
from tests.support.layouts import BASE, beside, plainest
from tests.support.pinning import RETRY
from tests.support.processes import run
from tests.support.repos import Repo
from tests.support.samples import CONFIG, config
from tests.support.web import Files

pytestmark = pytest.mark.usefixtures("renderers")
VALUES = {"run": 1, "scenarios": [{"name": "near"}, {"name": "far", "namespace": "edge"}]}


def near(how):
    return failed_job("near", how=how, name="near-soak-1")


def far(how, scenario="far", release="soak", namespace="edge"):
    job, pod = failed_job(scenario, how=how, name=f"{scenario}-{release}-1", release=release, namespace=namespace)
    job["metadata"]["annotations"]["meta.helm.sh/release-namespace"] = "stress"
    return [job, pod]


def files(values=VALUES, **scenarios):
    return plainest(ACROSS_NAMESPACES | beside(values=values) | {CONFIG: config({"scenarios": scenarios})})


@pytest.mark.parametrize("scenarios", [{}, {"label": False}, {"by": "workload"}])
def test_a_job_in_a_second_namespace_is_seen_and_start_waits_for_it(make, scenarios):
    repo = make(files(**scenarios), near("pass"), far("running"))
    assert sorted(repo.verdicts().values()) == ["passed", "running"]
    repo.refuses("start", "soak", kind=RefusalKind.NOT_ENDED)
    repo.see(near("pass"), far("pass"))
    repo.gitgen("start", "soak")


def test_it_is_retried_from_a_snapshot_and_its_retry_is_seen_there(make, tmp_path):
    repo = make(files(), near("running"), far("error"))
    repo.gitgen("snapshot", tmp_path / "kept.json")
    (made,) = repo.gitgen("retry", "--snapshot", tmp_path / "kept.json", "-o", "json").json["retries"]
    assert (made["scenarios"], made["differences"], what_ran.CLAIM in made["checks"]) == (["far"], [], True)
    assert repo.yaml("lab/apps/soak-retry1/retry.yaml")["scenarios"][0]["namespace"] == "edge"
    repo.see(near("running"), far("error"), far("running", release="soak-retry1"))
    assert repo.verdicts() == {"near": "running", "far": "running"}
    repo.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)


def test_a_dump_that_lacks_the_second_namespace_does_not_show_that_its_job_has_ended(make):
    repo = make(files(), near("pass"))
    worded("namespaces/unread", repo.gitgen("status").err)
    worded("namespaces/start", repo.refuses("start", "soak", kind=RefusalKind.NO_SIGN))
    repo.gitgen("start", "soak", "--trust-cluster")


def test_a_scenario_with_a_job_in_each_namespace_has_not_passed_while_one_runs(make):
    second = ACROSS_NAMESPACES["charts/own/templates/0.yaml"].replace("$.Release.Namespace", '"edge"')
    both = files({"run": 1, "scenarios": samples.entries("near")}) | {"charts/own/templates/1.yaml": second}
    job, pod = far("running", "near")
    job["metadata"]["uid"] = pod["metadata"]["ownerReferences"][0]["uid"] = "another"
    repo = make(both, near("pass"), job, pod)
    assert repo.verdicts() == {"near": "running"}
    repo.see(near("pass"))
    repo.refuses("start", "soak", kind=RefusalKind.NO_SIGN)


def test_a_namespace_that_the_render_does_not_name_is_not_read(plain):
    assert plain(files(), near("pass"), far("running", namespace="other")).verdicts()["far"] == "missing"


def test_start_reads_a_namespace_that_only_the_chart_which_flux_built_names(make, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", samples.at(0))
    repo = make(files())
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    repo.edit("charts/own/templates/0.yaml", ".namespace | default $.Release.Namespace", "$.Release.Namespace")
    history = [{"version": 1, "status": "deployed", "chartVersion": "0.1.0", "lastDeployed": samples.at(10)}]
    repo.see(near("pass"), far("running"), {**repo.yaml(BASE), "status": {"history": history}})
    repo.refuses("start", "soak", kind=RefusalKind.NOT_ENDED)


def test_finish_pulls_a_chart_from_elsewhere_to_learn_its_namespaces(make, tmp_path):
    second = ACROSS_NAMESPACES["charts/own/templates/0.yaml"].replace("$.Release.Namespace", '"edge"')
    folder = Repo(tmp_path / "chart", ACROSS_NAMESPACES | {"charts/own/templates/1.yaml": second}).root / "charts/own"
    run("helm", "package", folder, "-d", tmp_path / "index")
    run("helm", "repo", "index", tmp_path / "index")
    template = {"chart": "own", "version": "0.1.0", "sourceRef": {"kind": "HelmRepository", "name": "ops"}}
    values = {"run": 1, "scenarios": samples.entries("near")}
    with Files(tmp_path / "index") as server:
        base = beside(samples.source("HelmRepository", url=server.origin), values=values, template=template)
        repo = make(plainest(base | {CONFIG: config()}), near("pass"))
        for command in ("start", "finish"):
            repo.refuses(command, "soak", kind=RefusalKind.NO_SIGN)


def test_a_retry_that_alone_uses_another_namespace_is_waited_for(make):
    repo = make(files({"run": 1, "scenarios": samples.entries("near")}), near("error"))
    repo.retry("--set", "namespace=edge")
    applied = {**repo.yaml(f"{RETRY}/helmrelease.yaml"), "status": {"conditions": [samples.condition("Ready")]}}
    repo.see(near("error"), far("running", "near", "soak-retry1"), applied)
    for command in ("finish", "start"):
        repo.refuses(command, "soak", kind=RefusalKind.NOT_ENDED)
