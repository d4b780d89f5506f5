"""When a retry counts as ended, and what its comment says."""

import pytest
from msgspec.structs import replace

from gitgen.api import Scope
from gitgen.assess.assess import assess
from gitgen.assess.endings import JobText
from gitgen.assess.plan import plan
from gitgen.assess.timelines import Timelines
from gitgen.core.request import Request
from gitgen.core.retry_results import ResultKind, RetryResult, ended_retries
from gitgen.core.reviews import Reviews
from gitgen.views.retry_results import comment_on
from gitgen.workspace.workspace import Workspace
from tests.support import samples
from tests.support.golden import golden
from tests.support.samples import entries, job, jobs, said

RETRY = "soak-retry1"
BASE = [*said("a", "timed out"), *said("b", "timed out")]


@pytest.fixture
def results(make, monkeypatch):
    """Gives the ended retries, for what the cluster holds of a retry of a and b."""
    repo = make(samples.flux_files(entries("a", "b"), policy={"logLines": 5}), BASE)
    repo.retry()
    monkeypatch.chdir(repo.root)

    def results(*objects, base=BASE):
        workspace = Workspace(Scope(release="soak", snapshot=repo.see(base, *objects)))
        target = workspace.one_target()
        assessment = assess(workspace, target, repo.head)
        planned = plan(workspace, assessment, Request(), Reviews())
        return ended_retries(Timelines(workspace, target).live(assessment, planned, JobText.PUBLISHED))

    return results


def test_a_retry_has_not_ended_while_a_scenario_may_run_or_nothing_shows_of_it(results):
    assert results() == []
    assert results(base=[]) == []
    assert results(jobs(RETRY, a="pass", b="running")) == []
    stuck, pod = job("b", "running", RETRY)
    waiting = {"name": "test", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    pod["status"] = {"phase": "Pending", "containerStatuses": [waiting]}
    assert results(job("a", "pass", RETRY, end=86_400), stuck, pod) == []


def test_an_error_is_the_same_or_another_only_where_both_are_known(results):
    def kind_of_b(*objects):
        (result,) = results(job("a", "pass", RETRY), *objects)
        return result.scenarios[1].kind

    assert kind_of_b(said("b", "timed out", RETRY)) is ResultKind.SAME_ERROR
    assert kind_of_b(said("b", "wrong answer", RETRY)) is ResultKind.OTHER_ERROR
    assert kind_of_b(job("b", "error", RETRY)) is ResultKind.FAILED
    assert kind_of_b(job("b", "gone", RETRY)) is ResultKind.FAILED
    assert kind_of_b() is ResultKind.UNKNOWN


def test_the_comment_on_thousands_stays_short_and_a_jobs_words_stay_text(results):
    (result,) = results(said("b", "@everyone see #1 <!-- [here](http://example.com)", RETRY))
    unknown, failed = result.scenarios
    many = [
        replace(failed, name=f"case_{number}", ending=replace(failed.ending, signature=str(min(number, 11))))
        for number in range(5000)
    ]
    golden("comments/thousands.md", comment_on(RetryResult((RETRY, "soak-retry2"), (unknown, *many))) + "\n")
