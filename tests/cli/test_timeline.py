"""Every view says the same about how each attempt ended, and about what comes next."""

import pytest

from tests.support.samples import CONFIG, USUAL, config, jobs

BASE = jobs(a="error", b="pass", c="pass")


def retry_of(number, how):
    return jobs(f"soak-retry{number}", {"start": 200 * number, "end": 200 * number + 100}, a=how)


def why(repo, *flags):
    (scenario,) = repo.gitgen("why", "soak", "a", "-o", "json", *flags).json["scenarios"]
    return scenario


def report_row(repo, *flags):
    rows = repo.gitgen("report", "-o", "json", *flags).json["releases"][0]["scenarios"]
    return next(row for row in rows if row["name"] == "a")


def states(scenario):
    return [attempt["state"] for attempt in scenario["attempts"]]


def outcomes_in_history(repo):
    return [retry["scenarios"][0]["outcome"] for retry in repo.gitgen("history", "-o", "json").json["retries"]]


@pytest.fixture
def forced(repo):
    """Attempt 2 was forced while attempt 1 still ran. Then attempt 1 failed, and attempt 2 passed."""
    repo.see(BASE)
    repo.retry()
    repo.see(BASE, retry_of(1, "running"))
    repo.retry("soak", "--only", "a", "--force")
    repo.see(BASE, retry_of(1, "oom"), retry_of(2, "pass"))
    return repo


def test_an_attempt_that_fails_after_a_forced_retry_has_failed_in_every_view(forced):
    truth = ["failed", "failed", "passed"]
    assert states(why(forced)) == states(report_row(forced)) == truth
    assert forced.status()["a"]["earlier"] == ["error", "oom"]
    # Nothing has been committed since, so git alone can only say that it does not know.
    assert states(why(forced, "--run", "last")) == ["failed", None, None]
    assert outcomes_in_history(forced) == ["unknown", "unknown"]

    forced.gitgen("finish", "soak")
    forced.see(BASE)
    for flags in ((), ("--run", "last")):
        assert states(why(forced, *flags)) == states(report_row(forced, *flags)) == truth
    assert outcomes_in_history(forced) == truth[1:]


def test_any_later_record_keeps_the_end_of_an_attempt_that_was_superseded(forced):
    forced.gitgen("cancel", "soak", "b", "--reason", "not needed")
    assert outcomes_in_history(forced) == ["failed", "passed"]
    superseded = why(forced, "--run", "last")["attempts"][1]
    assert (superseded["cause"], superseded["pod"]) == ("oom", "a-soak-retry1-1-x")


def test_history_takes_that_end_from_the_summary_where_an_older_release_finished_the_run(forced):
    forced.gitgen("finish", "soak")
    (path,) = (path.relative_to(forced.root) for path in forced.root.glob("lab/apps/soak-runs/*-finish.yaml"))
    record = forced.yaml(path)
    record.pop("endedSince", None)
    forced.commit({path: record})
    assert outcomes_in_history(forced) == ["failed", "passed"]


@pytest.mark.parametrize("source", [(), ("--run", "last")], ids=["cluster", "git"])
def test_the_reason_for_a_cancel_is_in_every_view(repo, source):
    repo.gitgen("cancel", "soak", "a", "--reason", "known bug 4711")
    assert repo.status()["a"]["reason"] == why(repo, *source)["reason"] == "known bug 4711"
    for form in ("markdown", "html", "json", "junit"):
        assert "known bug 4711" in repo.gitgen("report", "-o", form, *source).out, form


@pytest.fixture
def under_review(repo, forge):
    repo.commit({CONFIG: config(forge={"type": forge.kind})})
    repo.publish(forge)
    repo.see(USUAL)
    (result,) = repo.gitgen("retry", "--pr", "-o", "json").json["retries"]
    return result["pullRequest"]


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_while_a_pull_request_is_open_every_view_points_to_it(repo, forge, under_review):
    explained = why(repo)
    page = repo.gitgen("report", "-o", "html").out
    steps_on_the_page = {line for line in page.splitlines() if "<b>Next:</b>" in line and "<code>" in line}
    assert under_review in explained["next"]
    assert [under_review in step for step in steps_on_the_page] == [True]
    assert explained["step"] == repo.status()["a"]["step"] == "review"


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_declined_failure_is_not_said_to_be_retried(repo, forge, under_review):

    forge.close(1)
    status = repo.status()["a"]
    assert (status["retry"], status["needsPerson"]) == (False, False)
    assert under_review in status["reason"]
    assert status["step"] == why(repo)["step"] == "declined"
    assert repo.retry("--pr") == []
