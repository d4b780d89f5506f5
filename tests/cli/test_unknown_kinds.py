"""A custom kind that gitgen cannot judge is named as such, and is never missing."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import operators, samples
from tests.support.operators import Case, batch

pytestmark = pytest.mark.usefixtures("renderers")

KIND = "Benchmark.example.com"
BENCHMARK = Case("example.com/v1", "Benchmark", {"template": operators.POD}, "stuck/unjudged", {"phase": "Done"})
JOB = batch("passed", {"conditions": [samples.condition("Complete")]}, ("pass",))
MIXED = {"a": JOB, "b": BENCHMARK}


def repo_of(make, cases, **release):
    return make(operators.files(cases, **release), operators.objects(cases))


@pytest.mark.parametrize("scenarios", [{}, {"label": False}])
@pytest.mark.parametrize("cases", [MIXED, {"b": BENCHMARK}])
def test_status_and_doctor_name_the_kind(make, cases, scenarios):
    repo = repo_of(make, cases, scenarios=scenarios)
    assert repo.verdicts() == {name: case.verdict for name, case in cases.items()}
    assert KIND in repo.status()["b"]["reason"]
    for said in (repo.gitgen("status", "--check", code=1), repo.gitgen("doctor", code=1)):
        assert KIND in said.out
        assert "missing" not in said.out + said.err


def test_a_kind_that_only_has_a_presets_name_is_not_judged_as_that(make):
    namesake = Case("testkube.example/v1", "Workflow", {}, "stuck/unjudged", {"phase": "Succeeded"})
    assert repo_of(make, {"a": JOB, "b": namesake}).verdicts() == {"a": "passed", "b": "stuck/unjudged"}


def test_by_workload_it_is_no_scenario_and_is_named_until_it_is_ignored(make):
    repo = repo_of(make, MIXED, scenarios={"by": "workload"})
    assert repo.verdicts() == {"a-soak-1": "passed"}
    assert KIND in repo.gitgen("status").err
    assert KIND in repo.gitgen("doctor").out
    repo.commit({samples.CONFIG: samples.config({"scenarios": {"by": "workload", "ignore": ["b-*"]}})})
    assert repo.gitgen("status").err == ""


def test_an_object_beside_a_scenarios_job_is_not_taken_for_a_test(make):
    files = operators.files({"a": JOB})
    files["lab/apps/soak.yaml"]["spec"]["values"]["scenarios"].append({**BENCHMARK.entry("b"), "scenario": "a"})
    repo = make(files, JOB.objects("a"))
    assert repo.gitgen("status", "--check").err == ""


@pytest.mark.parametrize(("cases", "code"), [(MIXED, 0), ({"b": BENCHMARK}, 2)])
def test_init_names_the_kind(make, cases, code):
    files = operators.files(cases)
    del files[samples.CONFIG]
    said = make(files).gitgen("init", code=code)
    assert KIND in said.err
    assert "missing" not in said.out + said.err


def test_it_is_not_retried_by_any_rule_and_holds_up_start_until_a_person_cancels_it(make):
    repo = repo_of(make, MIXED, policy={"rules": [{"when": {"cause": "unjudged"}, "retry": True}]})
    assert repo.retry() == []
    repo.refuses("retry", "--only", "b", kind=RefusalKind.NEEDS_FORCE)
    repo.refuses("start", "soak", kind=RefusalKind.NOT_ENDED)
    repo.gitgen("cancel", "soak", "b", "--reason", "it has ended")
    repo.gitgen("start", "soak")
