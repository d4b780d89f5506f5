"""The gate, where quarantines, edits, boxes and pull requests meet."""

import pytest

from tests.support import samples
from tests.support.boxes import untick
from tests.support.gates import asked, found
from tests.support.layouts import BASE
from tests.support.nights import see_night
from tests.support.samples import entries, jobs, said

pytestmark = pytest.mark.usefixtures("renderers")
on_github = pytest.mark.parametrize("forge", ["github"], indirect=True)
QUICK = "--no-render"
BUG = "error: 3 of 1000 messages lost"
NEW_BUG = "error: connection refused"


def test_a_known_bug_does_not_excuse_the_change_that_got_a_scenario_past_a_new_one(make):
    repo = make(samples.flux_files(entries("a", "b", "c", memory="1Gi")))
    see_night(repo, 1, a=NEW_BUG, b=BUG, c=NEW_BUG)
    repo.retry(QUICK, "--set-for=a:memory=2Gi", "--set-for=b:memory=2Gi")
    retried = [said(name, BUG, "soak-retry1", start=200, end=300) for name in "abc"]
    see_night(repo, 1, *retried, a=NEW_BUG, b=BUG, c=NEW_BUG)
    repo.gitgen("quarantine", "soak", "a", "b", "c", "--for=2d", "--reason=BUG-7")
    assert found(repo) == {"a": "changed"}
    answer = asked(repo, "--strict")
    assert found(repo, "--strict") == {"a": "changed", "c": "flaky"}
    repo.gitgen("finish", "soak")
    assert asked(repo, "--strict", "--run=last") == answer


@on_github
def test_the_report_says_no_while_a_start_waits_for_review_as_the_gate_does(make, forge):
    repo = make(samples.flux_files(entries("a"), values={"run": 1}, forge={"type": "github"}), jobs(a="pass"))
    repo.publish(forge)
    repo.gitgen("start", "soak", QUICK, "--pr")
    (finding,) = asked(repo)["findings"]
    assert "/pull/1" in finding["detail"]
    (report,) = repo.gitgen("report", "-o", "json").json["releases"]
    assert report["gate"]["findings"] == [finding]

    forge.header = ("Authorization", "another token")
    assert [unchecked for unchecked in asked(repo)["notChecked"] if "forge" in unchecked["detail"]]


@on_github
@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("soak-retry1/values.yaml", "1Gi", "4Gi", "a"),
        ("soak-retry1/helmrelease.yaml", "\nspec:\n", "\nspec:\n  values: {level: low}\n", "ac"),
        ("soak-retry1/kustomization.yaml", "\nresources:", "\ncommonAnnotations: {level: low}\nresources:", "ac"),
        ("NOTES.md", "To do", "Done", ""),
    ],
    ids=["values", "manifest", "kustomization", "no-part-of-it"],
)
def test_an_edit_counts_after_an_untick_and_a_squash_in_any_clone(make, forge, tmp_path, file, old, new, changed):
    scenarios = [{"name": "a", "memory": "1Gi"}, *entries("b", "c")]
    base = jobs(a="error", b="error", c="error")
    repo = make({**samples.flux_files(scenarios, forge={"type": "github"}), "lab/apps/NOTES.md": "To do"}, base)
    repo.publish(forge)
    repo.retry(QUICK, "--pr")
    reviewer = repo.clone(tmp_path / "reviewer", "-b", "gitgen/lab/soak-retry1")
    reviewer.edit(f"lab/apps/{file}", old, new)
    reviewer.git("push", "-q")
    untick(forge, 1, "b")
    repo.retry(QUICK, "--pr")
    forge.merge(1)
    repo.git("pull", "-q")
    repo.see(base, jobs("soak-retry1", a="pass", c="pass"))
    fresh = repo.clone(tmp_path / "fresh", "--single-branch", "--no-local")
    expected = {"b": "failed", **dict.fromkeys(changed, "changed")}
    before = [found(repo), found(fresh), found(repo.clone(tmp_path / "cut", "--depth=1"))]
    repo.gitgen("finish", "soak", "--push")
    shallow = repo.clone(tmp_path / "shallow", "--depth=1")
    after = [found(repo, "--run=last"), found(shallow, "--run=last")]
    assert before + after == [expected] * 5


def test_a_commit_to_the_base_that_changes_only_a_config_map_is_a_change(make, monkeypatch):
    job = """
{{- range .Values.scenarios }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: "{{ .name }}-{{ $.Release.Name }}", labels: {scenario: {{ .name }}}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: test, image: busybox, envFrom: [configMapRef: {name: "{{ $.Release.Name }}-{{ .reads }}"}]}
{{- end }}
{{- range list "load" "seed" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ $.Release.Name }}-{{ . }}"}
data: {VALUE: {{ eq . "load" | ternary $.Values.rate (randAlpha 20) | quote }}}
{{- end }}
"""
    scenarios = [{"name": "a", "reads": "load"}, {"name": "b", "reads": "seed"}]
    files = samples.flux_files(scenarios, values={"rate": "high"})
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", samples.at(-60))
        repo = make(files)
        templates = repo.git("ls-files", "charts/stress/templates", "charts/stress/values.schema.json").split()
        repo.commit({**dict.fromkeys(templates), "charts/stress/templates/all.yaml": job})
    base = jobs(a="error", b="error")
    repo.see(base)
    monkeypatch.setenv("GIT_COMMITTER_DATE", samples.at(500))
    repo.edit(BASE, "rate: high", "rate: low")
    repo.retry()
    repo.see(base, jobs("soak-retry1", a="pass", b="pass"))
    (finding,) = asked(repo)["findings"]
    assert (finding["scenario"], finding["kind"], "high -> low" in finding["detail"]) == ("a", "changed", True)
