"""Finishing a run, and starting the next."""

import re

from tests.support import samples
from tests.support.golden import golden
from tests.support.layouts import BASE
from tests.support.samples import entries, jobs


def recorded_outcomes(repo):
    return [repo.yaml(path)["outcome"] for path in repo.git("ls-files", "*-finish.yaml").split()]


def test_a_run_with_no_scenarios_has_not_passed_and_can_be_finished_once_they_are_back(make):
    repo = make(samples.flux_files(), jobs(a="error", b="pass", c="pass"))
    repo.gitgen("cancel", "soak", "a", "--reason", "known")
    repo.commit({BASE: samples.helm_release(values={"scenarios": []})})
    repo.gitgen("finish", "soak")
    assert recorded_outcomes(repo) == ["unfinished"]
    finished = repo.head
    repo.gitgen("finish", "soak")
    assert repo.head == finished
    repo.commit(samples.flux_files())
    repo.gitgen("finish", "soak")
    assert recorded_outcomes(repo) == ["failed"]


def test_the_commits_of_a_whole_run(repo):
    repo.see(jobs(a="error", b="error", c="running"))
    repo.gitgen("cancel", "soak", "c", "--reason", "a known bug")
    repo.retry("--set", "memory=1Gi", "--set", "/image.tag=v2")
    repo.see(jobs(a="error", b="error", c="pass"), jobs("soak-retry1", {"start": 200, "end": 300}, a="pass", b="oom"))
    repo.gitgen("finish", "soak")
    repo.gitgen("start", "soak", "--promote")
    log = repo.git("log", "--reverse", "--name-status", "--format=%n%B", "-4")
    # The hashes cover the digest of the chart, which changes with every edit to that.
    golden("runs/a-whole-run.txt", re.sub(r"(Gitgen-(?:Plan|Content):) \w+", r"\1 HASH", log))
    assert repo.yaml(BASE)["spec"]["values"] == {
        "run": 2,
        "scenarios": [*entries("a", memory="1Gi"), *entries("b", "c")],
    }
