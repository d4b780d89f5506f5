"""What was right when it was pushed may not be later, so nothing stale is offered, and nothing merges unseen."""

from unittest.mock import patch

import pytest

from gitgen.api import Scope, Via
from gitgen.commands.watch.release import WatchedRelease
from gitgen.core.errors import Unreachable
from gitgen.core.refusals import RefusalKind
from gitgen.core.schedule import Timing
from gitgen.forges.connect import FORGES
from gitgen.ledger.remotes import Remote
from gitgen.publish.upstream import Upstream
from gitgen.workspace.workspace import Workspace
from tests.support import samples
from tests.support.boxes import untick
from tests.support.nights import DAY, see_night
from tests.support.pull_requests import die_after_the_push, on_github
from tests.support.samples import entries, job, jobs

BRANCH = "gitgen/lab/soak-retry1"
VALUES = "lab/apps/soak-retry1/values.yaml"
BUG = "error: 3 of 1000 messages lost"
QUARANTINE = ("quarantine", "soak", "a", "--reason", "BUG-7")


@pytest.fixture
def ops(make, forge):
    settings = {"type": forge.kind, "autoMerge": True}
    repo = make(samples.flux_files(entries("a", "b"), values={"run": 1}, forge=settings), jobs(a="error", b="oom"))
    repo.publish(forge)
    return repo


def a_round(repo, *flags, **options):
    return repo.gitgen("retry", "soak", "--pr", "--no-render", *flags, **options)


@on_github
@pytest.mark.parametrize("command", [("start", "soak", "--no-render"), ("finish", "soak")], ids=["start", "finish"])
def test_only_its_own_command_offers_a_left_branch_that_ends_the_run(ops, forge, command):
    ops.see(jobs(a="pass", b="pass"))
    die_after_the_push(ops, *command)
    assert f"`gitgen {command[0]} soak --pr`" in a_round(ops).err
    assert forge.pulls() == []
    ops.gitgen(*command, "--pr")
    assert forge.auto_merges(1)


@on_github
def test_a_left_retry_is_not_offered_once_its_job_runs_again_or_is_quarantined(ops, forge):
    see_night(ops, 1, a=BUG, b="pass")
    die_after_the_push(ops, "retry", "--no-render", "--set-for", "a:memory=1Gi")
    made_again, pod = job("a", "running", start=500)
    made_again["metadata"]["uid"] = pod["metadata"]["ownerReferences"][0]["uid"] = "made-again"
    see_night(ops, 1, [made_again, pod], b="pass")
    a_round(ops)
    assert forge.pulls() == []

    see_night(ops, 1, a=BUG, b="pass")
    ops.gitgen(*QUARANTINE, "--for", "2d", "--push")
    a_round(ops)
    assert forge.pulls() == []


@on_github
def test_a_renewal_that_is_not_pushed_stops_a_retry_as_a_new_quarantine_does(ops, forge):
    see_night(ops, 1, a=BUG, b="pass")
    ops.gitgen(*QUARANTINE, "--for", "1d", "--push")
    see_night(ops, 1, a=BUG, b="pass", later=5 * DAY)
    ops.gitgen(*QUARANTINE, "--for", "14d")
    ops.refuses("retry", "--pr", kind=RefusalKind.UNPUSHED)
    assert forge.pulls() == []


@pytest.mark.parametrize("forge", ["github", "gitlab"], indirect=True)
def test_a_quarantine_that_was_merged_and_lifted_does_not_come_back_from_its_branch(ops, forge):
    see_night(ops, 1, a=BUG, b="pass")
    ops.gitgen(*QUARANTINE, "--for", "2d", "--pr")
    forge.merge(1)
    ops.git("pull", "-q")
    ops.gitgen("quarantine", "soak", "a", "--lift", "--push")
    a_round(ops)
    assert [pull["branch"] for pull in forge.pulls()[1:]] == [BRANCH]


@pytest.mark.parametrize("forge", ["github", "gitlab"], indirect=True)
def test_a_box_that_was_unticked_too_late_is_named_while_it_runs_and_when_it_has_ended(ops, forge):
    a_round(ops)
    untick(forge, 1, "b")
    forge.merge(1)
    ops.git("pull", "-q")
    ops.see(jobs(a="error", b="oom"), jobs("soak-retry1", a="running", b="running"))
    assert [name for name, scenario in ops.status().items() if scenario["notes"]] == ["b"]
    ops.see(jobs(a="error", b="oom"), jobs("soak-retry1", a="pass", b="pass"))
    a_round(ops)
    (comment,) = forge.comments(1)
    assert comment.endswith("unticked too late to be taken out: b.")


def test_an_edit_calls_off_the_auto_merge(ops, forge, tmp_path):
    if forge.kind == "gitea":
        rule = {"rule_name": "main", "enable_status_check": True, "status_check_contexts": ["verify"]}
        forge.call("POST", "/branch_protections", rule)
    a_round(ops)
    assert will_merge(forge)
    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    reviewer.edit(VALUES, "name: b", "name: another")
    reviewer.git("push", "-q")
    (result,) = a_round(ops, "-o", "json").json["retries"]
    assert (will_merge(forge), result["autoMerges"]) == (False, False)


def will_merge(forge):
    if forge.kind != "gitea":
        return bool(forge.auto_merges(1))
    events = [event["type"] for event in forge.call("GET", "/issues/1/timeline")]
    return events.count("pull_scheduled_merge") > events.count("pull_cancel_scheduled_merge")


@on_github
def test_nothing_merges_by_itself_while_an_untick_waits(ops, forge):
    a_round(ops)
    untick(forge, 1, "b")
    with patch.object(Remote, "push", side_effect=Unreachable("the push was lost")):
        a_round(ops, code=4)
    assert not will_merge(forge)
    a_round(ops)
    assert will_merge(forge)


@on_github
def test_a_start_no_longer_merges_by_itself_once_a_job_runs_again(ops, forge):
    ops.see(jobs(a="pass", b="pass"))
    ops.gitgen("start", "soak", "--no-render", "--pr")
    a_round(ops)
    assert will_merge(forge)
    ops.see(jobs(a="pass", b="running"))
    with patch.object(FORGES["github"], "cancel_auto_merge", side_effect=Unreachable("it is down")):
        assert "may still merge by itself" in a_round(ops).err
    a_round(ops)
    assert not will_merge(forge)


@on_github
def test_a_watch_comments_in_the_round_in_which_it_ends(ops, forge, monkeypatch):
    monkeypatch.setattr("gitgen.core.schedule.LASTING", 0)
    a_round(ops)
    forge.merge(1)
    ops.git("pull", "-q")
    ops.see(jobs(a="error", b="oom"), jobs("soak-retry1", a="pass", b="pass"))
    _flag, snapshot = ops.cluster_flags
    workspace = Workspace(Scope(ops.root, "soak", snapshot=snapshot))
    upstream = Upstream(workspace, workspace.one_target(), unattended=True)
    watch = WatchedRelease(upstream, Via.PULL_REQUEST, Timing(settle=0), has_page=False)
    # No fetch comes first, as when the last job ends between two of them.
    assert watch.step(lambda result: None) is None
    assert len(forge.comments(1)) == 1
