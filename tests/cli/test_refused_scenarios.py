"""Under `watch`, a refusal holds only the scenarios that it is about, and `status` says no more than it knows."""

import pytest

from gitgen.api import Scope, Via
from gitgen.assess.noted_failures import NotedFailures
from gitgen.commands import retry
from gitgen.core.refusals import RefusalKind
from gitgen.core.request import Request
from gitgen.publish.registry import publisher_for
from gitgen.retry import refused_scenarios
from gitgen.retry.refused_scenarios import AllRefused, RefusedScenarios
from gitgen.workspace.workspace import Workspace
from tests.support import budgets, samples
from tests.support.golden import worded
from tests.support.samples import entries, jobs
from tests.support.troubles import release_status

pytestmark = pytest.mark.usefixtures("renderers")


class Watcher:
    """What `watch` does when it is time to retry, on a dump."""

    def __init__(self, repo):
        self.repo = repo
        self.workspace = Workspace(Scope(repo.root, "soak", snapshot=repo.cluster_flags[1]))
        self.target = self.workspace.one_target()
        self.refused = RefusedScenarios()

    def retry(self, *, dry_run=True):
        publisher = publisher_for(self.workspace, self.target, Via.COMMIT, dry_run=dry_run, render=True)
        return retry.retry_release(self.workspace, self.target, publisher, Request(), render=True, refused=self.refused)

    @property
    def held(self):
        return {failure.refusals: failure.scenarios for failure in self.refused.failures}

    def note(self, run):
        NotedFailures(self.workspace.repo, self.target).write(self.repo.head, run, self.refused.failures)


@pytest.fixture
def failed(make):
    def failed(*names, release=None):
        files = {**samples.flux_files(entries(*names), release), **budgets.TOO_WIDE}
        return Watcher(make(files, jobs(**dict.fromkeys(names, "error"))))

    return failed


@pytest.fixture
def proofs(monkeypatch):
    """The scenarios of each retry that is tried."""
    tried = []
    add_in_parts = retry.add_in_parts

    def counted(draft, planned, add_retry):
        tried.append(planned.chosen)
        return add_in_parts(draft, planned, add_retry)

    monkeypatch.setattr(retry, "add_in_parts", counted)
    return tried


def test_each_refused_scenario_is_held_with_its_group_and_is_searched_for_once(failed, proofs):
    watcher = failed(
        "a", "chaos1", "partner", "b", "chaos2", release={"scenarios": {"together": [["chaos1", "partner"]]}}
    )
    assert watcher.retry().scenarios == ("a", "b")
    assert watcher.held == {(RefusalKind.SELECTOR,): ("chaos1", "chaos2", "partner")}
    proofs.clear()
    assert watcher.retry().scenarios == ("a", "b")
    assert list(map(len, proofs)) == [5, 2]


def test_a_cause_that_refuses_every_part_is_not_searched_to_the_end(failed, proofs, monkeypatch):
    monkeypatch.setattr(refused_scenarios, "MOST_SPLITS", 1)
    names = tuple(f"chaos{number}" for number in range(6))
    watcher = failed(*names)
    with pytest.raises(AllRefused):
        watcher.retry()
    assert (watcher.held, len(proofs)) == ({(RefusalKind.SELECTOR,): names}, 3)


def test_every_view_in_the_clone_tells_of_a_refusal_until_a_commit_or_a_run_may_have_removed_its_cause(failed):
    watcher = failed("a", "chaos")
    repo = watcher.repo
    run = watcher.retry().run
    watcher.note(run)
    (failure,) = release_status(repo)["failuresToAct"]
    worded("watch/a-refused-scenario", f"{failure['summary']}. {failure['remedy']}")
    assert {name: one["step"] for name, one in repo.status().items()} == {"a": "retry", "chaos": "held"}
    assert failure["summary"] in repo.gitgen("status").out
    assert RefusalKind.SELECTOR in repo.gitgen("why", "soak", "chaos").out
    assert 'gitgen_failures_to_act{category="refused"' in repo.gitgen("report", "-o", "prometheus").out

    watcher.note("another run")
    assert release_status(repo)["failuresToAct"] == []
    watcher.note(run)
    repo.commit(budgets.MENDED)
    assert release_status(repo)["failuresToAct"] == []
    assert "gitgen_failures_to_act" not in repo.gitgen("report", "-o", "prometheus").out

    (note,) = (repo.root / ".git").glob("gitgen-failed-*")
    note.write_text('{"commit": ')
    assert repo.status()["chaos"]["step"] == "retry"


def test_another_clone_gives_the_reason_that_the_last_retry_recorded(failed):
    watcher = failed("a", "chaos")
    watcher.retry(dry_run=False)
    said = watcher.repo.status()
    (note,) = said["chaos"]["notes"]
    assert (RefusalKind.SELECTOR in note, said["a"]["notes"]) == (True, [])
