"""A pull request follows its branch, whoever pushes to that, and whichever caller dies."""

import json
import re
import time
from contextlib import contextmanager
from unittest.mock import Mock, patch

import yaml

from gitgen.api import Scope, Via
from gitgen.commands.watch.release import WatchedRelease
from gitgen.core.errors import Unavailable, Unreachable
from gitgen.core.schedule import Step, Timing
from gitgen.forges.connect import FORGES
from gitgen.forges.gitea import Gitea
from gitgen.forges.github import GitHub
from gitgen.publish import edited_branch
from gitgen.publish.upstream import Upstream
from gitgen.publish.ways.pull_request import ViaPullRequest
from gitgen.workspace.workspace import Workspace
from tests.support import samples
from tests.support.golden import worded
from tests.support.pull_requests import ask, die_after_the_push, on_gitea, on_github
from tests.support.samples import CONFIG, entries, jobs
from tests.support.web import Web

BRANCH = "gitgen/lab/soak-retry1"
VALUES = "lab/apps/soak-retry1/values.yaml"
RECORD = "lab/apps/soak-retry1/retry.yaml"
TWO_FAILED = jobs(a="error", b="oom", c="pass")
MORE_MEMORY = ("--set-for", "a:memory=1Gi")


def on_the_branch(repo):
    repo.git("fetch", "-q")
    return yaml.safe_load(repo.git("show", f"origin/{BRANCH}:{VALUES}"))["scenarios"]


def states(forge):
    return [pull["state"] for pull in forge.pulls()]


@contextmanager
def just_before(owner, method, someone_else):
    """Let someone else act before the first call of a method."""
    real = getattr(owner, method)
    waiting = [someone_else]

    def interrupted(*positional, **named):
        if waiting:
            waiting.pop()()
        return real(*positional, **named)

    with patch.object(owner, method, interrupted):
        yield
    assert not waiting


def top_of(forge):
    """The quotation with which the description begins."""
    _marker, top, *_ = forge.pulls()[0]["body"].split("\n\n")
    return top


def push_an_edit(clone, files, *options, name="Ann"):
    clone.git("config", "user.name", name)
    clone.git("config", "user.email", f"{name.lower()}@example.com")
    clone.write(files)
    clone.git("add", "-A")
    clone.git("commit", "-q", *(options or ("-m", "Edit")))
    clone.git("push", "-qf")


def test_a_fix_whose_caller_died_before_its_description_is_kept_and_described(ops, forge):
    ask(ops)
    die_after_the_push(ops, "retry", *MORE_MEMORY)
    assert "1Gi" not in forge.pulls()[0]["body"]
    ops.see(TWO_FAILED)
    (result,) = ops.gitgen("retry", "--pr", "-o", "json").json["retries"]
    assert (result["action"], result["scenarios"]) == ("updated", ["a"])
    assert on_the_branch(ops) == entries("a", memory="1Gi")
    (pull,) = forge.pulls()
    assert ("1Gi" in pull["body"], pull["title"].startswith("Retry 1 of")) == (True, True)


@on_github
def test_a_stale_description_decides_nothing_about_a_push_or_a_cancel(ops, forge):
    ask(ops)
    ops.see(TWO_FAILED)
    die_after_the_push(ops, "retry", *MORE_MEMORY)
    (result,) = ops.gitgen("retry", "--push", "-o", "json").json["retries"]
    assert (result["action"], states(forge)) == ("unchanged", ["open"])
    ops.gitgen("cancel", "soak", "b", "--reason", "known", "--push")
    assert states(forge) == ["closed"]


def test_a_branch_with_no_pull_request_gets_one_and_never_a_second(ops, forge):
    die_after_the_push(ops, "retry", *MORE_MEMORY)
    assert ask(ops) == "opened"
    assert (on_the_branch(ops), "1Gi" in forge.pulls()[0]["body"]) == (entries("a", memory="1Gi"), True)
    forge.close(1)
    assert (ask(ops), states(forge)) == ("nothing", ["closed"])


@on_gitea
def test_what_a_person_pushed_after_a_decline_and_a_cancel_that_was_left_get_their_pull_requests(ops, forge):
    ask(ops)
    forge.close(1)
    die_after_the_push(ops, "retry", "soak", "--only", "a", "--force")
    die_after_the_push(ops, "cancel", "soak", "b", "--reason", "its *disk*")
    ask(ops)
    cancel, retry = sorted(forge.pulls()[1:], key=lambda pull: pull["branch"])
    assert (cancel["state"], retry["state"], retry["branch"]) == ("open", "open", BRANCH)
    worded("review-branches/a-cancel", "\n".join([cancel["title"], *cancel["body"].strip().splitlines()[1:]]))
    forge.close(2)
    forge.close(3)
    ask(ops)
    assert states(forge) == ["closed"] * 3


@on_github
def test_a_left_branch_that_was_cancelled_since_gets_no_pull_request(ops, forge):
    die_after_the_push(ops, "retry", *MORE_MEMORY)
    ops.gitgen("cancel", "soak", "a", "--reason", "known", "--push")
    assert (ask(ops), forge.pulls()) == ("nothing", [])


@on_gitea
def test_two_people_who_amend_at_once_lose_nothing(ops, forge, tmp_path):
    ops.see(TWO_FAILED)
    ask(ops)
    other = ops.clone(tmp_path / "other")
    with just_before(ViaPullRequest, "publish", lambda: ask(other, *MORE_MEMORY)):
        ask(ops, "--set-for", "b:memory=2Gi")
    assert on_the_branch(ops) == [*entries("a", memory="1Gi"), *entries("b", memory="2Gi")]
    assert all(amount in forge.pulls()[0]["body"] for amount in ("1Gi", "2Gi"))


@on_github
def test_a_slow_caller_leaves_no_old_description(ops, forge, tmp_path):
    ask(ops)
    other = ops.clone(tmp_path / "other")
    ops.see(TWO_FAILED)
    other.see(TWO_FAILED)
    with just_before(GitHub, "update", lambda: ask(other, *MORE_MEMORY)):
        ask(ops)
    assert "1Gi" in forge.pulls()[0]["body"]


@on_github
def test_a_fix_that_lands_while_its_pull_request_is_withdrawn_is_offered_again(ops, forge, tmp_path):
    ask(ops)
    other = ops.clone(tmp_path / "other")
    other.see(TWO_FAILED)
    ops.see(jobs(a="pass", b="running", c="pass"))
    with just_before(GitHub, "close", lambda: ask(other, *MORE_MEMORY)):
        ask(ops)
    ask(other)
    assert (states(forge), on_the_branch(ops)[0]) == (["closed", "open"], {"name": "a", "memory": "1Gi"})


@on_github
def test_a_skip_is_kept_though_it_changed_no_file(ops):
    ask(ops)
    ops.see(TWO_FAILED)
    ask(ops, "--skip", "b")
    ask(ops)
    assert on_the_branch(ops) == entries("a")


@on_github
def test_one_that_an_earlier_release_left_open_is_left_as_it_is_until_its_branch_moves(ops, forge):
    ask(ops, *MORE_MEMORY)
    marker = json.loads(re.search(r"{.*?}", forge.pulls()[0]["body"])[0])
    old_marker = {key: marker[key] for key in ("release", "essence", "failures", "byHand")}
    body = f"<!-- gitgen {json.dumps(old_marker)} -->\r\n\r\nIn the words of its day"
    forge.edit(1, body)
    ops.see(TWO_FAILED)
    assert (ask(ops), forge.pulls()[0]["body"]) == ("unchanged", body)
    assert ask(ops, "--only", "b") == "updated"
    assert on_the_branch(ops) == [*entries("a", memory="1Gi"), *entries("b")]
    assert forge.pulls()[0]["title"].startswith("Retry 2 of")


def test_an_edit_is_proven_once_and_the_description_says_what_runs_now(ops, forge, tmp_path):
    ask(ops, *MORE_MEMORY)
    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    push_an_edit(reviewer, {VALUES: reviewer.text(VALUES).replace("1Gi", "9Gi").replace("\n", "\r\n")})
    with patch.object(edited_branch, "verify_incoming", wraps=edited_branch.verify_incoming) as proof:
        assert [ask(ops), ask(ops)] == ["updated", "unchanged"]
    assert proof.call_count == 1
    worded("review-branches/an-edit-that-is-proven", top_of(forge))
    below = forge.pulls()[0]["body"].partition(top_of(forge))[2]
    assert ("9Gi" in below, "1Gi" in below) == (True, False)

    push_an_edit(reviewer, {VALUES: "scenarios: [half"}, name="@bob")
    assert ask(ops) == "updated"
    worded("review-branches/an-edit-that-is-no-yaml", top_of(forge))


@on_github
def test_an_edit_that_breaks_the_proof_or_cannot_be_proven_is_said_at_the_top(ops, forge, tmp_path):
    ask(ops)
    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    written = reviewer.yaml(VALUES)
    push_an_edit(reviewer, {VALUES: {**written, "scenarios": entries("a", "b")}}, "--amend", "--no-edit")
    ask(ops)
    worded("review-branches/an-edit-that-adds-a-running-scenario", top_of(forge))
    assert forge.pulls()[0]["title"].startswith("Retry 2 of 3")

    record = reviewer.yaml(RECORD)
    agreeing = {**record, "scenarios": [*record["scenarios"], {"name": "b", "attempt": 0, "state": "running"}]}
    push_an_edit(reviewer, {RECORD: agreeing}, name="Bob")
    ask(ops)
    worded("review-branches/an-edit-of-the-record-too", top_of(forge))

    push_an_edit(
        reviewer, {VALUES: {**written, "scenarios": entries("a", memory="2Gi")}, RECORD: record, "notes.md": "Why"}
    )
    with patch.object(edited_branch, "verify_incoming", side_effect=Unavailable("cannot get the chart stress 1.0")):
        ask(ops)
    worded("review-branches/an-edit-that-cannot-be-proven", top_of(forge))
    assert "0 checks passed" in forge.pulls()[0]["body"]
    assert ask(ops) == "updated"
    assert "is proven again" in top_of(forge)
    assert on_the_branch(ops) == entries("a", memory="2Gi")


def test_a_reviewer_is_asked_though_auto_merge_fails_or_the_caller_dies(ops, forge):
    ops.write({CONFIG: samples.config(forge={"type": forge.kind, "autoMerge": True, "reviewers": ["reviewer"]})})
    client = FORGES[forge.kind]
    with patch.object(client, "ask_review", side_effect=SystemExit(4)):
        ops.gitgen("retry", "--pr", code=4)
    with patch.object(client, "auto_merge", side_effect=Unreachable("it is not allowed")):
        (result,) = ops.gitgen("retry", "--pr", "-o", "json").json["retries"]
    assert (forge.pulls()[0]["reviewers"], result["autoMerges"]) == (["reviewer"], False)
    ops.see(TWO_FAILED)
    with patch.object(client, "auto_merge") as auto_merge:
        results = [ops.gitgen("retry", "--pr", "-o", "json").json["retries"][0] for _ in range(2)]
    assert ([result["autoMerges"] for result in results], auto_merge.call_count) == ([True, True], 1)


@on_gitea
def test_a_watch_asks_for_a_review_if_auto_merge_fails_and_follows_an_edit(ops, forge, tmp_path, monkeypatch):
    ops.write({CONFIG: samples.config(forge={"type": "gitea", "autoMerge": True, "reviewers": ["reviewer"]})})
    monkeypatch.setattr(Gitea, "auto_merge", Mock(side_effect=Unreachable("it is not allowed")))
    monkeypatch.setattr("gitgen.core.schedule.LASTING", 0)
    with Web() as chat:
        chat.answer = lambda request: (200, {})
        monkeypatch.setenv("GITGEN_NOTIFY", chat.origin.replace("http", "json"))
        _flag, snapshot = ops.cluster_flags
        workspace = Workspace(Scope(ops.root, "soak", snapshot=snapshot))
        upstream = Upstream(workspace, workspace.one_target(), unattended=True)
        watch = WatchedRelease(upstream, Via.PULL_REQUEST, Timing(settle=0, interval=0), has_page=False)
        watch.step(lambda result: None)
        watch.send_last_notices()
    (told,) = chat.requests
    assert ("/pulls/1" in told.body["message"], forge.pulls()[0]["reviewers"]) == (True, ["reviewer"])

    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    push_an_edit(reviewer, {VALUES: {**reviewer.yaml(VALUES), "scenarios": entries("a", memory="9Gi")}})
    # No retry is due, as while failures settle or too many have failed.
    monkeypatch.setattr("gitgen.core.schedule.Schedule._step", lambda *_: Step(act=False, wait=1))
    assert watch.fetch_if_due(time.monotonic())
    watch.step(lambda result: None)
    assert "9Gi" in top_of(forge)
    assert Gitea.auto_merge.call_count == 1
