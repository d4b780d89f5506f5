"""`scenarios.ignore`: workloads that serve the tests and never end, such as Locust's workers."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import engines, samples

pytestmark = pytest.mark.usefixtures("renderers")

# An entry makes a master with its Service, the workers of a master, or both.
LOCUST = """{{- range .Values.scenarios }}
{{- $suffix := printf "%s-%v" $.Release.Name $.Values.run }}
{{- if not .of }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .name }}-{{ $.Release.Name }}}
spec: {selector: {master: {{ .name }}-{{ $.Release.Name }}}, ports: [{port: 5557}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ .name }}-{{ $suffix }}, labels: {scenario: {{ .name }}}}
spec:
  template:
    metadata: {labels: {master: {{ .name }}-{{ $.Release.Name }}}}
    spec: {restartPolicy: Never, containers: [{name: test, image: locust, args: [--master]}]}
{{- end }}
{{- if or .of .workers }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: worker-{{ .of | default .name }}-{{ $suffix }}, labels: {scenario: {{ .name }}}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: test, image: locust, args: [--master-host, {{ .of | default .name }}-{{ $.Release.Name }}]}]
{{- end }}
{{- end }}
"""
TOGETHER = samples.entries("a", "b", workers=True)
APART = [*samples.entries("a", "b"), {"name": "a-workers", "of": "a"}, {"name": "b-workers", "of": "b"}]


def locust(make, entries, engine="flux", release=None, **scenarios):
    values = {"run": 1, "scenarios": entries}
    base = samples.helm_release(path="./charts/own", values=values)
    if engine == "argo":
        base = samples.application(
            narrow="/charts/own", source=samples.git_source(path="charts/own", valuesObject=values)
        )
    repo = make(
        {
            **samples.chart(LOCUST),
            samples.CONFIG: samples.config({"scenarios": {"ignore": ["worker-*"], **scenarios}, **(release or {})}),
            "lab/apps/kustomization.yaml": samples.kustomization("soak.yaml"),
            "lab/apps/soak.yaml": base,
            **({"sync.yaml": samples.flux_sync()} if engine == "flux" else {}),
        }
    )
    repo.git("remote", "add", "origin", samples.URL)
    return repo


def play(repo, endings, engine="flux"):
    """Have the cluster hold what the engine deploys, and give the names of each release's Jobs. Workers always run."""
    deployed = getattr(engines, f"under_{engine}")(repo)
    jobs = {
        name: {item["metadata"]["name"] for item in items if item["kind"] == "Job"} for name, items in deployed.items()
    }
    workers = {name: "running" for names in jobs.values() for name in names if name.startswith("worker-")}
    repo.see(engines.as_cluster(deployed, endings | workers, argo=engine == "argo"))
    return jobs


@pytest.mark.parametrize(
    ("entries", "engine", "scenarios"),
    [
        (TOGETHER, "flux", {}),
        (APART, "flux", {}),
        (APART, "flux", {"label": False}),
        (APART, "flux", {"by": "workload", "ignore": ["worker-a-soak-1", "worker-b-soak-1"]}),
        (TOGETHER, "argo", {"by": "workload"}),
    ],
)
def test_workers_are_kept_in_a_retry_never_judged_and_hold_up_no_finish_or_start(make, entries, engine, scenarios):
    repo = locust(make, entries, engine, **scenarios)
    a, b = ("a-soak-1", "b-soak-1") if "by" in scenarios else ("a", "b")
    endings = {"a-soak-1": "error", "b-soak-1": "pass"}
    play(repo, endings, engine)
    assert repo.verdicts() == {a: "failed/error", b: "passed"}

    assert repo.retry() == [a]
    jobs = play(repo, endings | {"a-soak-retry1-1": "pass"}, engine)
    assert jobs["soak-retry1"] == {"a-soak-retry1-1", "worker-a-soak-retry1-1"}
    ran = repo.gitgen("status", "--check", "-o", "json")
    assert (ran.err, ran.json["releases"][0]["strays"]) == ("", [])

    before = repo.head
    repo.gitgen("finish", "soak")
    repo.gitgen("verify", "--against", before)
    assert "soak-retry1" not in play(repo, endings, engine)
    before = repo.head
    repo.gitgen("start", "soak")
    repo.gitgen("verify", "--against", before)
    assert "worker-a-soak-2" in play(repo, {}, engine)["soak"]


def test_without_ignore_workers_keep_a_scenario_running(make):
    repo = locust(make, TOGETHER, ignore=[])
    play(repo, {"a-soak-1": "pass", "b-soak-1": "pass"})
    assert repo.verdicts() == {"a": "running", "b": "running"}


def test_a_suite_in_which_all_is_ignored_has_not_passed(make):
    repo = locust(make, TOGETHER, ignore=["*"])
    play(repo, {"a-soak-1": "pass", "b-soak-1": "pass"})
    repo.gitgen("status", "--check", code=1)


def test_a_retry_whose_workers_would_be_judged_is_refused(make):
    repo = locust(make, TOGETHER, release={"retryName": "again{{ n }}"}, ignore=["worker-?-soak-*"])
    play(repo, {"a-soak-1": "error", "b-soak-1": "pass"})
    repo.refuses("retry", kind=RefusalKind.WRONG_SCENARIOS)


def test_doctor_names_what_is_ignored_and_a_glob_that_matches_nothing(make):
    repo = locust(make, APART, ignore=["worker-*", "wroker-*"])
    play(repo, {})
    said = repo.gitgen("doctor").out
    assert "worker-a-soak-1" in said
    assert "wroker-*" in said
