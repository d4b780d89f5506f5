"""The values that were really merged, and who or what caused each."""

import pytest

from tests.support import samples
from tests.support.golden import worded
from tests.support.samples import entries, jobs

VALUES = "lab/apps/soak-retry1/values.yaml"
TESTER = "Tester <tester@example.com>"
ANN = "Ann <ann@example.com>"
BOB = "Bob <bob@example.com>"
BASE = jobs(a="oom", b="error", c="error")


@pytest.fixture
def suite(make, renderers):
    """A rule gives a more memory, and retryValues changes the root."""
    rules = [{"when": {"cause": "oom"}, "grow": [{"path": "memory", "max": "8Gi"}]}]
    release = {"retryValues": {"defaults": {"backoffLimit": 1}}}
    files = samples.flux_files(entries(*"abc", memory="1Gi"), release, policy={"rules": rules})
    return make({**files, "lab/source.yaml": samples.source(ref={"branch": "main"})}, BASE)


def edit_as(repo, author, path, old, new):
    assert old in repo.text(path)
    repo.write({path: repo.text(path).replace(old, new, 1)})
    repo.git("commit", "-qam", "Edit", f"--author={author}")


def causes(repo, attempt=1):
    """By scenario and path, the new value, its source and the people."""
    retry = repo.gitgen("history", "-o", "json").json["retries"][attempt - 1]
    return {
        scenario["name"]: {one["path"]: (one["to"], one["source"], *one["by"]) for one in scenario["caused"]}
        for scenario in retry["scenarios"]
    }


def test_each_change_keeps_its_cause_through_a_merge_a_later_retry_and_the_finish(suite):
    suite.git("checkout", "-qb", "pr")
    suite.retry("--skip", "c", "--set-for", "a:env.X=one", "--set", "/image.tag=v2", "--chart", "main")
    chart = suite.yaml("lab/apps/soak-retry1/retry.yaml")["chart"]
    edit_as(suite, ANN, VALUES, "memory: 1Gi", "memory: 3Gi")
    edit_as(suite, BOB, VALUES, "X: one", "X: two")
    suite.git("checkout", "-q", "main")
    suite.git("merge", "-q", "--no-ff", "pr", "-m", "Merge pull request #7 from team/gitgen/lab/soak-retry1")
    first = jobs("soak-retry1", a="pass", b="pass")
    suite.see(BASE, first)
    suite.retry()
    suite.see(BASE, first, jobs("soak-retry2", c="pass"))
    suite.gitgen("finish", "soak")

    for_all = {
        "/defaults.backoffLimit": (1, "retryValues"),
        "/image.tag": ("v2", "--set", TESTER),
        "chart": (chart, "--chart", TESTER),
    }
    assert causes(suite) == {
        "a": {"memory": ("2Gi", "rule"), "env.X": ("two", "edit", BOB), **for_all},
        "b": {"memory": ("3Gi", "edit", ANN), **for_all},
    }
    assert causes(suite, 2) == {"c": for_all}
    worded("why/merged-values", suite.gitgen("why", "soak", "b", "--run", "last").out.replace(chart, "<commit>"))


@pytest.mark.parametrize(
    ("message", "editors"), [(f"Retry (#3)\r\n\r\nCo-authored-by: {ANN} \r\n", [ANN]), ("Retry (#3)", [])]
)
def test_a_squash_names_the_editor_only_if_its_message_does(suite, message, editors):
    suite.git("checkout", "-qb", "pr")
    suite.retry("--only", "a")
    edit_as(suite, ANN, VALUES, "2Gi", "4Gi")
    suite.git("checkout", "-q", "main")
    suite.git("merge", "-q", "--squash", "pr")
    suite.git("commit", "-q", "--cleanup=verbatim", "-m", message)
    suite.see(BASE, jobs("soak-retry1", a="pass"))
    suite.gitgen("finish", "soak")
    suite.git("commit", "-q", "--amend", "-m", "Finish (#4)")
    assert causes(suite) == {"a": {"memory": ("4Gi", "edit", *editors), "/defaults.backoffLimit": (1, "retryValues")}}


def test_an_edit_of_the_manifest_counts_and_an_older_record_does_not_tell_a_rule_from_a_setting(suite):
    suite.retry("--skip", "c", "--set", "env.X=one")
    record = suite.yaml("lab/apps/soak-retry1/retry.yaml")
    for fields in (record, *record["scenarios"]):
        del fields["setByHand"]
    suite.write({"lab/apps/soak-retry1/retry.yaml": record})
    suite.git("commit", "-qa", "--amend", "--no-edit")
    edit_as(suite, ANN, "lab/apps/soak-retry1/helmrelease.yaml", "10m", "5m")
    found = causes(suite)
    assert found["a"]["memory"] == ("2Gi", "unexplained")
    assert found["b"]["env.X"] == ("one", "--set", TESTER)
    assert found["b"]["helmrelease.yaml"] == ("edited", "edit", ANN)
