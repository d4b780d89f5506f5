"""The ways out of an overdue run leave alone one that has begun in part, or that the engine is at work on."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.layouts import BASE
from tests.support.merges import ABC, BY_RUN, under_argo, under_flux
from tests.support.samples import jobs

pytestmark = pytest.mark.usefixtures("renderers")
FIRST = {"run": 1, **ABC}
AFTER_A_FAILED_UPGRADE = {
    "conditions": [
        {"type": "Ready", "status": "Unknown", "reason": "Progressing"},
        {"type": "Released", "status": "False", "reason": "UpgradeFailed"},
    ]
}
AFTER_A_FAILED_SYNC = {"operationState": {"phase": "Running", "retryCount": 1}}


@pytest.fixture
def overdue(make, monkeypatch):
    """A repository in which the run after these Jobs was committed long ago."""

    def overdue(files, old_jobs):
        repo = make(files, old_jobs)
        monkeypatch.setenv("GIT_COMMITTER_DATE", samples.at(1000))
        repo.gitgen("start", "soak")
        monkeypatch.delenv("GIT_COMMITTER_DATE")
        return repo

    return overdue


@pytest.mark.parametrize("how", ["running", "pass"])
def test_finish_takes_no_job_of_a_run_that_has_begun_in_part_for_one_of_the_run_before(overdue, how):
    old_jobs = jobs(a="error", b="pass", c="pass")
    repo = overdue(under_flux(BY_RUN, values=FIRST), old_jobs)
    second = {"run": 2, "start": 2000}
    repo.see(old_jobs, jobs(options=second, a=how))
    repo.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)
    repo.see(jobs(options=second, a=how, b="running", c="running"))
    assert repo.verdicts()["b"] == "running"


def test_a_run_that_began_in_part_and_has_ended_is_no_dead_end(overdue):
    old_jobs = jobs(a="error", b="pass", c="pass")
    repo = overdue(under_flux(BY_RUN, values=FIRST), old_jobs)
    repo.see(old_jobs, jobs(options={"run": 2, "start": 2000, "end": 2100}, a="pass"))
    repo.gitgen("start", "soak", "--again")
    repo.see(jobs(options={"run": 3, "start": 9000}, a="running", b="running", c="running"))
    assert set(repo.verdicts().values()) == {"running"}


@pytest.mark.parametrize(("under", "status"), [(under_flux, AFTER_A_FAILED_UPGRADE), (under_argo, AFTER_A_FAILED_SYNC)])
def test_a_run_is_not_started_again_while_the_engine_tries_it_once_more(overdue, under, status):
    old_jobs = jobs(options={"argo": under is under_argo}, a="pass", b="pass", c="pass")
    repo = overdue(under(BY_RUN, values=FIRST), old_jobs)
    repo.see(old_jobs, {**repo.yaml(BASE), "status": status})
    repo.refuses("start", "soak", "--again", kind=RefusalKind.NOT_ENDED)
