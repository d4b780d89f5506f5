"""What Argo CD reads from an Application's sources, and which commits it takes for a change to them."""

import json

import pytest

from gitgen.core.refusals import RefusalKind
from gitgen.manifests.documents import without
from tests.support.argo_samples import plain_job
from tests.support.charts import under_argo
from tests.support.imitation import SHOWING
from tests.support.layouts import BASE, TWO
from tests.support.plain_files import new_file
from tests.support.samples import CONFIG, URL, application, chart, config, git_source, job_template, jobs

pytestmark = pytest.mark.usefixtures("renderers")
BY_WORKLOAD = config({"scenarios": {"by": "workload"}})
PACKAGED = {"repoURL": "http://127.0.0.1:1", "chart": "own", "targetRevision": "0.1.0"}
WITH_REF = [{**PACKAGED, "helm": {"valueFiles": ["$values/v.yaml"]}}, {"repoURL": URL, "ref": "values"}]
INLINE = {**PACKAGED, "helm": {"valuesObject": TWO}}
OWN = git_source(path="charts/own", valuesObject=TWO)
FOLDER = {
    "suite/a.yaml": plain_job("a"),
    "suite/b.json": json.dumps(plain_job("b"), indent="\t"),
    "suite/.c.yml": plain_job("c"),
    "suite/sub/d.yaml": plain_job("d"),
    "suite/sub/kustomization.yaml": {"kind": "Kustomization", "resources": ["d.yaml"]},
    "suite/skipped.yaml": f"# +argocd:skip-file-rendering\n{json.dumps(plain_job('skipped'))}",
    "suite/notes.yaml": "just: notes",
    "suite/template.yaml": "{{ not yaml",
}


def of_a_folder(**directory):
    base = application(narrow="/suite", sources=[{**git_source(path="suite"), "directory": directory}])
    return {**under_argo(FOLDER), BASE: base, CONFIG: BY_WORKLOAD}


@pytest.mark.parametrize(
    ("directory", "scenarios"),
    [
        ({}, "abc"),
        ({"recurse": True}, "abcd"),
        ({"include": "*.json"}, "b"),
        ({"recurse": True, "include": "*.yaml"}, "ad"),
        ({"recurse": True, "exclude": "{sub/*,a.yaml}"}, "bc"),
    ],
)
def test_a_folders_scenarios_are_in_the_files_that_argo_cd_reads(plain, directory, scenarios):
    assert sorted(plain(of_a_folder(**directory)).verdicts()) == list(scenarios)


def test_jsonnet_is_not_passed_over_in_silence(plain):
    ops = plain({**of_a_folder(), "suite/more.jsonnet": "[]"})
    ops.verdicts()
    assert any("suite/more.jsonnet" in warning for warning in ops.warnings)


def test_a_parent_that_excludes_the_folder_does_not_share_it(plain):
    top = {**git_source(path="lab"), "directory": {"recurse": True, "exclude": "apps/*"}}
    files = under_argo(chart(job_template(), values=TWO)) | {CONFIG: config()}
    files["top.yaml"] = application("top", "argocd", narrow=None, source=top)
    assert plain(files, jobs(options={"argo": True}, a="error", b="running")).proof()["scenarios"] == ["a"]


@pytest.mark.parametrize(
    ("sources", "paths", "is_synced"),
    [
        (WITH_REF, ".", True),
        (WITH_REF, "lab", True),
        (WITH_REF, "v.yaml", False),
        (WITH_REF, "/v.yaml", False),
        ([OWN], ".", False),
        ([OWN], "../..", True),
        ([OWN, PACKAGED], ".", False),
        ([INLINE], None, False),
        ([INLINE, git_source(path="extras")], None, True),
        ([INLINE, git_source(path="extras")], ".", False),
        ([INLINE, git_source(path="extras")], "..", True),
    ],
)
def test_a_commit_syncs_the_base_if_any_source_watches_the_retrys_folder(plain, sources, paths, is_synced):
    revision = {"parameters": [{"name": "commit", "value": "$ARGOCD_APP_REVISION"}]}
    first, *others = sources
    base = application(narrow=paths, sources=[{**first, "helm": first["helm"] | revision}, *others])
    files = under_argo(chart(job_template())) | {BASE: base, CONFIG: config(), "v.yaml": TWO, "extras/a.yaml": "{}"}
    ops = plain(files, jobs(options={"argo": True}, a="error", b="running"))
    if is_synced:
        ops.refusal(RefusalKind.RESTARTS, render=False)
    else:
        assert ops.proof(render=False)["scenarios"] == ["a"]


def test_a_large_number_that_a_parameter_puts_in_a_scenario_follows_it_as_a_parameter(plain):
    parameters = [{"name": f"scenarios[{index}].count", "value": f"{index + 1}0000000"} for index in (0, 1)]
    source = git_source(path="charts/own", valuesObject=TWO, parameters=parameters)
    files = under_argo(SHOWING) | {BASE: application(narrow="/charts/own", sources=[source]), CONFIG: config()}
    ops = plain(files, jobs(options={"argo": True}, a="running", b="error"))
    (source,) = new_file(ops.proof(), "lab/apps/soak-retry1.yaml")["spec"]["sources"]
    assert source["helm"]["parameters"] == [{"name": "scenarios[0].count", "value": "20000000"}]


def test_a_parent_applies_an_application_in_a_json_file_too(plain):
    base = json.dumps(application(narrow="/charts/own", sources=[OWN]), indent="\t")
    files = under_argo(chart(job_template())) | {"lab/apps/soak.json": base, "lab/apps/notes.json": "[1]"}
    files = without(files, BASE) | {CONFIG: config({"manifest": "apps/soak.json"})}
    assert plain(files, jobs(options={"argo": True}, a="error", b="running")).proof()["scenarios"] == ["a"]
