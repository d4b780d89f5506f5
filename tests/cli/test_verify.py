"""The proof again, after a reviewer's edits."""

import pytest

from gitgen.checks import limits
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import golden
from tests.support.layouts import ARGO, argo_files
from tests.support.samples import CONFIG, USUAL, jobs

RETRY = "lab/apps/soak-retry1"
VALUES = f"{RETRY}/values.yaml"
MANIFEST = f"{RETRY}/helmrelease.yaml"
BASE = "lab/apps/soak.yaml"
# Each is the file, its old and new text, and the kind of finding that this must give.
EDITS = {
    "a scenario added": (VALUES, "- name: a", "- name: a\n  - name: b", RefusalKind.OVERRIDDEN),
    "the list emptied": (VALUES, "\n  - name: a", " []", RefusalKind.OVERRIDDEN),
    "the base's release name": (MANIFEST, "releaseName: soak-retry1", "releaseName: soak", RefusalKind.OVERRIDDEN),
    "inline values": (
        MANIFEST,
        "  valuesFrom:",
        "  values: {scenarios: [{name: b}]}\n  valuesFrom:",
        RefusalKind.OVERRIDDEN,
    ),
    "the parent's line dropped": ("lab/apps/kustomization.yaml", "- soak-retry1\n", "", RefusalKind.NOT_APPLIED),
    "the base edited": (BASE, "name: c", "name: d", RefusalKind.OUT_OF_DATE),
    "the chart edited": ("charts/stress/values.yaml", "busybox", "alpine", RefusalKind.OUT_OF_DATE),
}
# What Helm and the YAML reader say is not gitgen's wording, so these give a word of it.
UNREADABLE = {
    "a value that the chart rejects": ("- {name: a, memroy: 1Gi}", RefusalKind.WRONG_SCENARIOS, "memroy"),
    "broken YAML": ("- name: [a", RefusalKind.OUT_OF_DATE, "YAML"),
}


def verified(repo, *flags, code=0):
    return repo.gitgen("verify", "-o", "json", *flags, code=code).json["retries"]


def findings(repo, *flags):
    """The kind and the file of each finding."""
    retries = verified(repo, *flags, code=1)
    return {(finding["kind"], finding["file"]) for retry in retries for finding in retry["findings"]}


def annotated_finding(repo, file, old, new):
    """Commit an edit, and give the one finding that it causes, and its annotation. Then take the edit back."""
    repo.edit(file, old, new)
    ran = repo.gitgen("verify", "-o", "json", code=1)
    repo.git("reset", "-q", "--hard", "HEAD~")
    (finding,) = ran.json["retries"][0]["findings"]
    (annotation,) = (line for line in ran.err.splitlines() if line.startswith("::error file="))
    return finding, annotation


def test_an_unsafe_edit_is_a_finding(repo, monkeypatch):
    repo.retry()
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    annotations = []
    for edit, (file, old, new, kind) in EDITS.items():
        finding, annotation = annotated_finding(repo, file, old, new)
        assert finding["kind"] == kind, edit
        annotations.append(f"{edit}\n  {annotation}\n")
    golden("verify-annotations.txt", "".join(annotations))
    for edit, (new, kind, word) in UNREADABLE.items():
        finding, annotation = annotated_finding(repo, VALUES, "- name: a", new)
        assert finding["kind"] == kind, edit
        assert word in annotation, edit


def test_beside_a_table_the_annotations_go_to_standard_output(repo, monkeypatch):
    repo.retry()
    repo.edit(BASE, "name: c", "name: d")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    golden("verify-not-safe.txt", repo.gitgen("verify", code=1).out)


def test_a_changed_value_is_fine_even_before_it_is_committed(repo):
    repo.retry()
    repo.write({f"{RETRY}/values.yaml": {"scenarios": [{"name": "a", "memory": "2Gi"}]}})
    (retry,) = verified(repo)
    assert (retry["name"], retry["environment"], retry["findings"]) == ("soak-retry1", "lab", [])
    repo.write({f"{RETRY}/retry.yaml": None})
    repo.gitgen("verify", code=1)


def test_against_a_branch_it_checks_only_what_the_pull_request_touches(repo):
    repo.retry()
    repo.see(USUAL, jobs("soak-retry1", a="error"))
    repo.git("checkout", "-q", "-b", "pr")
    assert verified(repo, "--against", "main") == []
    repo.retry()
    assert [retry["name"] for retry in verified(repo, "--against", "main")] == ["soak-retry2"]
    repo.edit(f"{RETRY}/values.yaml", "- name: a", "- {name: a, memory: 1Gi}")
    assert (RefusalKind.OUT_OF_DATE, MANIFEST) in findings(repo, "--against", "main")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.git("checkout", "-q", "main")
    repo.edit("lab/apps/soak.yaml", "name: c", "name: d")
    repo.git("checkout", "-q", "pr")
    assert findings(repo, "--against", "main") == {(RefusalKind.OUT_OF_DATE, BASE)}


def test_the_two_copies_of_inlined_values_must_be_equal(make, renderers):
    repo = make(argo_files(ARGO["a tag"][0]), jobs(options={"argo": True}, a="error", b="running"))
    repo.git("tag", "v1.0")
    repo.retry()
    repo.edit(f"{RETRY}/values.yaml", "a: 2", "a: 9")
    assert findings(repo) == {(RefusalKind.OVERRIDDEN, f"{RETRY}.yaml")}
    repo.edit(f"{RETRY}.yaml", "a: 2", "a: 9")
    repo.gitgen("verify")


def test_it_runs_nothing_that_the_pull_request_supplies(repo, tmp_path):
    repo.retry()
    function = {"config.kubernetes.io/function": "exec: {path: ./run.sh}"}
    repo.write({"lab/apps/run.sh": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (repo.root / "lab/apps/run.sh").chmod(0o755)
    repo.commit({CONFIG: samples.config(policy={"rules": [{"script": "apps/run.sh"}]})})
    repo.gitgen("verify")
    repo.commit(
        {
            "lab/apps/plugin.yaml": samples.manifest("x/v1", "Plugin", "p", None, metadata={"annotations": function}),
            "lab/apps/kustomization.yaml": samples.kustomization(
                "soak.yaml", "soak-retry1", transformers=["plugin.yaml"]
            ),
        }
    )
    repo.gitgen("verify", code=1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("engine", ["argo", "flux"])
def test_on_a_detached_head_it_finds_the_branch_that_the_release_tracks(make, renderers, tmp_path, monkeypatch, engine):
    files, remote = samples.flux_files(), tmp_path / "remote.git"
    source = samples.git_source(str(remote), revision="staging", valuesObject={"scenarios": samples.entries(*"abc")})
    files |= (
        {"source.yaml": samples.source(url=str(remote), ref={"branch": "staging"})}
        if engine == "flux"
        else {"lab/apps/soak.yaml": samples.application(sources=[source])}
    )
    repo = make(files, jobs(options={"argo": engine == "argo"}, a="error", b="running", c="pass"))
    repo.publish(remote)
    repo.git("push", "-q", "origin", "main:staging")
    repo.git("checkout", "-q", "--detach", "origin/staging")
    detached = repo.gitgen("retry", "--dry-run").out
    repo.git("switch", "-q", "staging")
    assert repo.gitgen("retry", "--dry-run").out == detached
    repo.retry()
    retry = repo.head
    repo.git("checkout", "-q", "HEAD~")
    repo.git("branch", "-D", "staging")
    repo.commit({"README.md": "Meanwhile"})
    repo.git("push", "-q", "origin", "HEAD:staging")
    repo.git("checkout", "-q", retry)

    def assert_it_renders(*flags):
        (result,) = verified(repo, *flags)
        assert {"Helm renders exactly 1 scenario", limits.CHECK.claim} <= set(result["checks"]), flags

    assert_it_renders()
    assert_it_renders("--against", "origin/staging")
    assert_it_renders("--against", repo.git("rev-parse", "origin/staging"))
    monkeypatch.setenv("GITHUB_BASE_REF", "staging")
    assert_it_renders()
