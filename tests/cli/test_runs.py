"""Finishing a run, and starting the next."""

from tests.support import samples
from tests.support.layouts import BASE
from tests.support.samples import jobs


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
