"""A commit is late only once it has been on the applied branch for long, whatever its date."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.layouts import BASE
from tests.support.samples import jobs

pytestmark = pytest.mark.usefixtures("renderers")
ENDED = jobs(a="error", b="pass", c="pass")
STUCK = "stuck/not-applied"


def from_now(minutes):
    return f"{datetime.now(UTC) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def long_ago(action, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", samples.at(1000))
        action(*arguments)


def verdict(repo, *objects, in_minutes=0):
    repo.see(ENDED, *objects, takenAt=from_now(in_minutes))
    return repo.verdicts()["a"]


@pytest.fixture
def repo(make, tmp_path):
    repo = make(samples.flux_files(), ENDED)
    repo.publish(tmp_path / "remote.git")
    return repo


@pytest.mark.parametrize("command", ["retry", "start"])
def test_a_commit_that_was_looked_over_for_long_is_given_its_time_from_its_push(repo, tmp_path, command):
    long_ago(repo.gitgen, command, "soak")
    assert verdict(repo, in_minutes=60) == "waiting"
    repo.git("push", "-q")
    for clone in (repo, repo.clone(tmp_path / "fresh", "--depth=1")):
        assert verdict(clone) == "waiting"
        clone.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)
        assert verdict(clone, in_minutes=11) == STUCK


def test_a_push_to_another_branch_is_no_landing_and_its_fast_forward_is(repo):
    repo.git("switch", "-q", "-c", "mine")
    long_ago(repo.retry)
    long_ago(repo.git, "push", "-q", "origin", "mine")
    assert verdict(repo) == "waiting"
    repo.git("push", "-q", "origin", "mine:main")
    assert (verdict(repo), verdict(repo, in_minutes=11)) == ("waiting", STUCK)


def test_later_commits_and_a_rebase_do_not_give_it_more_time(repo):
    long_ago(repo.retry)
    long_ago(repo.git, "push", "-q")
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    repo.commit({"notes.txt": "later"})
    repo.git("push", "-q", "--force")
    assert verdict(repo) == STUCK


def test_a_fresh_clone_counts_from_its_first_look_or_from_what_the_engine_made(repo, tmp_path):
    long_ago(repo.retry, "--push")
    fresh = repo.clone(tmp_path / "fresh")
    made = repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")
    made["metadata"]["creationTimestamp"] = from_now(-11)
    assert (verdict(fresh), verdict(fresh, made)) == ("waiting", STUCK)

    (note,) = (fresh.root / ".git/gitgen-seen").iterdir()
    os.utime(note, (0, 0))
    repo.commit({"notes.txt": "later"})
    repo.git("push", "-q")
    fresh.git("pull", "-q")
    assert verdict(fresh) == STUCK


def test_an_engine_that_gave_up_between_a_start_and_its_push_is_waited_for(repo):
    long_ago(repo.gitgen, "start", "soak")
    repo.git("push", "-q")

    def gave_up(when):
        condition = {"type": "Stalled", "status": "True", "lastTransitionTime": when}
        return {**repo.yaml(BASE), "status": {"conditions": [condition]}}

    assert (verdict(repo, gave_up(from_now(-5))), verdict(repo, gave_up(from_now(1)))) == ("waiting", STUCK)
