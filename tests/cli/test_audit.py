"""history, cancel, finish and start."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import worded
from tests.support.samples import USUAL, entries, job, jobs

DONE = jobs(a="error", b="error", c="pass") + jobs("soak-retry1", a="pass")


def told(repo, *flags):
    return repo.gitgen("history", "-o", "json", *flags).json["retries"]


def nothing_done(repo, *command):
    """What a command says that must succeed and commit nothing."""
    before = repo.head
    said = repo.gitgen(*command).out
    assert repo.head == before
    return said


def test_history_survives_a_squash_merge_with_a_reviewers_edit_and_a_finish(repo):
    repo.git("checkout", "-q", "-b", "pr")
    repo.retry("--set", "memory=1Gi")
    repo.edit("lab/apps/soak-retry1/values.yaml", "1Gi", "4Gi")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--squash", "pr")
    repo.git("commit", "-q", "-m", "Something else entirely (#12)")
    squashed = repo.head
    repo.see(DONE)
    repo.gitgen("finish", "soak")
    (retry,) = told(repo)
    assert (retry["commit"], retry["pullRequest"], retry["edited"]) == (squashed, "#12", True)
    assert retry["author"] == "Tester <tester@example.com>"
    (scenario,) = retry["scenarios"]
    assert (scenario["outcome"], scenario["changes"]) == ("passed", [{"path": "memory", "from": None, "to": "4Gi"}])
    assert ["a", "failed", "(error)", "passed"] in [line.split() for line in repo.gitgen("history").out.splitlines()]


def test_history_finds_the_pull_request_of_a_merge_commit_and_keeps_a_reverted_retry(repo):
    repo.git("checkout", "-q", "-b", "pr")
    repo.retry()
    made = repo.head
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "pr", "-m", "Merge pull request #7 from team/gitgen/lab/soak-retry1")
    repo.git("revert", "--no-edit", "-m", "1", "HEAD")
    (retry,) = told(repo)
    assert (retry["commit"], retry["pullRequest"], retry["removedIn"]) == (made, "#7", repo.head)
    assert retry["scenarios"][0]["outcome"] == "unknown"


def test_history_follows_one_scenario_and_says_what_a_shallow_clone_cannot_know(repo, tmp_path):
    repo.retry()
    repo.see(DONE)
    repo.retry()
    assert [retry["name"] for retry in told(repo, "--scenario", "b")] == ["soak-retry2"]
    assert '"saok"' in repo.refuses("history", "saok", code=2)
    repo.publish(tmp_path / "remote.git")
    ran = repo.clone(tmp_path / "ci", "--depth=2").gitgen("history", "-o", "json")
    assert [retry["commit"] for retry in ran.json["retries"]] == [None, repo.head]
    assert "shallow" in ran.err


def test_a_cancel_stands_when_the_job_fails_or_is_recreated_and_ends_with_the_run(repo):
    said = repo.gitgen("cancel", "soak", "a", "b", "--reason", "known: bug\nGitgen-Run: forged").out
    worded("runs/cancel-of-a-running-job", said.replace(repo.head[:7], "<commit>"))
    assert "forged" not in repo.git("log", "-1", "--format=%(trailers)")
    worded("runs/second-cancel", nothing_done(repo, "cancel", "soak", "a", "--reason", "again"))
    repo.see(job("a", "error", tag="-new"), jobs(b="error", c="pass"))
    assert repo.verdicts() == {"a": "cancelled", "b": "cancelled", "c": "passed"}
    assert "--force" in repo.refuses("retry", "--only", "a", kind=RefusalKind.NEEDS_FORCE)
    assert repo.retry("soak", "--only", "a", "--force", "--dry-run") == ["a"]
    repo.see(jobs(options={"run": 2}, a="error", b="pass", c="pass"))
    assert repo.retry() == ["a"]


def test_reverting_a_cancel_takes_it_back(repo):
    repo.gitgen("cancel", "soak", "a", "--reason", "a mistake")
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.retry() == ["a"]


def test_finish_waits_for_retries_keeps_the_records_and_ends_retrying(repo):
    repo.retry()
    worded("runs/finish-before-a-retry-starts", repo.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED))
    repo.see(USUAL, jobs("soak-retry1", a="running"))
    assert "a-soak-retry1-1" in repo.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)
    repo.see(DONE)
    repo.gitgen("finish", "soak")
    assert sorted(path.name for path in (repo.root / "lab/apps/soak-retry1").iterdir()) == [
        "kustomization.yaml",
        "retry.yaml",
    ]
    assert repo.yaml("lab/apps/kustomization.yaml")["resources"] == ["soak.yaml"]
    repo.see(jobs(a="error", b="error"))
    assert repo.verdicts() == {"a": "passed", "b": "failed/error", "c": "passed"}
    assert repo.retry() == []
    worded("runs/second-finish", nothing_done(repo, "finish", "soak"))


@pytest.mark.parametrize("values", [{}, {"run": 1}])
def test_start_raises_the_run_number_and_nothing_else(make, renderers, values):
    repo = make(samples.flux_files(entries("a"), values=values), job("a", "error"))
    repo.commit({"lab/apps/soak.yaml": "# run: 1 is the first\n" + repo.text("lab/apps/soak.yaml")})
    repo.gitgen("start", "soak")
    assert [line for line in repo.git("show", "lab/apps/soak.yaml").splitlines() if line.startswith("+ ")] == [
        "+    run: 2"
    ]
    assert repo.retry() == []
    worded("runs/second-start", nothing_done(repo, "start", "soak"))


def test_start_is_refused_if_it_would_rerun_nothing(make, renderers):
    files = samples.flux_files(entries("a"), {"runPath": "defaults.backoffLimit"}, {"defaults": {"backoffLimit": 1}})
    assert "a-soak-1" in make(files, job("a", "pass")).refuses("start", "soak", kind=RefusalKind.NO_NEW_RUN)


def test_a_scenario_that_a_reviewer_added_keeps_its_outcome_after_the_finish(repo):
    repo.retry()
    repo.edit("lab/apps/soak-retry1/values.yaml", "- name: a", "- name: a\n  - name: b")
    repo.see(jobs(a="error", b="gone", c="pass"), jobs("soak-retry1", a="pass", b="pass"))
    repo.gitgen("finish", "soak")
    repo.see(jobs(a="error", b="gone", c="pass"))
    repo.gitgen("status", "--check")
    assert [s["outcome"] for s in told(repo)[0]["scenarios"]] == ["passed", "passed"]
