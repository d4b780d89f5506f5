"""What follows a merge: the comment that says how the retry ended, and the record of who approved it."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier

import pytest
import yaml

from gitgen.config.schema import ForgeConfig
from gitgen.core.retry_results import Evidence, Sight
from gitgen.forges.connect import connect
from gitgen.publish.kept_comments import Statement, keep_comment
from tests.support import samples
from tests.support.golden import golden, lines_with, worded
from tests.support.processes import until
from tests.support.pull_requests import on_github
from tests.support.samples import entries, job, jobs, said
from tests.support.troubles import release_status
from tests.support.watching import watching

RETRY = "soak-retry1"
BASE = [*said("a", "timed out"), *said("b", "12 messages lost"), *said("c", "timed out")]
ENDED = [*job("a", "pass", RETRY), *said("b", "31 messages lost", RETRY), *job("c", "oom", RETRY)]


@pytest.fixture
def ops(make, forge):
    """A repository whose first retry was approved and merged."""
    policy = {"logLines": 5, "rules": [{"when": {"cause": ["error", "oom"]}, "maxRetries": 5}]}
    repo = make(samples.flux_files(entries(*"abc"), forge={"type": forge.kind}, policy=policy), BASE)
    repo.publish(forge)
    repo.retry("--pr")
    forge.review(1)
    forge.merge(1)
    repo.git("pull", "-q")
    return repo


def shown(comment):
    """What a reader sees of it, with a pull request's number in the place of its address."""
    return re.sub(r"http\S+/(\d+)", r"<\1>", re.sub(r"<!--.*-->\n\n", "", comment)) + "\n"


def kept_in(repo, revision, pattern):
    """What the one record whose path ends in this pattern keeps of pull requests."""
    (path,) = re.findall(f".*{pattern}.yaml", repo.git("ls-tree", "-r", "--name-only", revision))
    return yaml.safe_load(repo.git("show", f"{revision}:{path}")).get("pullRequests", [])


def test_one_comment_says_how_the_retry_ended_and_the_next_record_says_who_approved_it(ops, forge, tmp_path):
    ops.see(BASE, jobs(RETRY, a="pass", b="running", c="running"))
    ops.retry("--pr")
    assert forge.comments(1) == []

    ops.see(BASE, ENDED)
    ops.retry("--pr", "--dry-run")
    assert forge.comments(1) == []
    assert ops.retry("--pr") == ["b", "c"]
    (comment,) = forge.comments(1)
    golden("comments/ended.md", shown(comment))

    # A new clone finds the comment, among a person's quotation and copy of it, when the cluster has forgotten.
    theirs = ["> " + comment.replace("\n", "\n> "), comment, f"{comment}\n\nIs this right?"]
    for text in theirs:
        forge.say(1, text)
    forge.merge(2)
    other = ops.clone(tmp_path / "other")
    other.see(BASE, job("b", "gone", RETRY), jobs("soak-retry2", b="pass", c="pass"))
    other.gitgen("finish", "soak", "--push")
    assert forge.comments(1) == [comment, *theirs]
    (second,) = forge.comments(2)
    golden("comments/passed.md", shown(second))

    (first,) = kept_in(other, "HEAD~", "soak-retry2/retry")
    (approval,) = first["approvals"]
    assert (first["name"], first["openedBy"], approval["by"], first["mergedBy"]) == (
        RETRY,
        "bot",
        "reviewer",
        "reviewer",
    )
    assert first["opened"] <= approval["at"] <= first["merged"]
    (last,) = kept_in(other, "HEAD", "-finish")
    assert (last["name"], last["mergedBy"], "approvals" in last) == ("soak-retry2", "reviewer", False)


@on_github
def test_the_forge_is_asked_only_when_there_is_news_and_news_is_an_edit(ops, forge):
    def asked():
        forge.requests.clear()
        ops.retry("--pr")
        return [request.command for request in forge.requests if "comments" in request.path]

    suspended, _ = job("c", "running", RETRY)
    suspended["spec"]["suspend"] = True
    suspended["status"] = {"conditions": [samples.condition("Suspended")]}
    ops.see(BASE, jobs(RETRY, a="pass", b="pass"), suspended)
    assert asked() == ["GET", "POST", "GET"]
    assert asked() == []
    assert all(request.command == "GET" and "state=open" in request.path for request in forge.requests)

    ops.see(BASE, jobs(RETRY, a="pass", b="pass", c="pass"))
    assert asked() == ["GET", "PATCH"]
    (comment,) = forge.comments(1)
    ops.see(BASE, jobs(RETRY, a="pass"))
    assert asked() == ["GET"]
    assert forge.comments(1) == [comment]


@on_github
def test_a_forge_that_fails_stops_no_retry_cancel_or_finish_and_a_later_call_makes_up_for_it(ops, forge):
    forge.fault = lambda request: re.search("/(comments|reviews)", request.path) and (403, {"message": "No"})
    ops.see(BASE, ENDED)
    warnings = lines_with(ops.gitgen("retry", "--pr").err, "403")
    worded("pull-requests/after-the-merge", warnings.replace(forge.origin, "<forge>"))
    assert (len(forge.pulls()), forge.comments(1)) == (2, [])

    # What the forge says changes no pull request that is open.
    forge.fault = lambda request: None
    assert ops.gitgen("retry", "--pr", "-o", "json").json["retries"][0]["action"] == "unchanged"
    assert len(forge.comments(1)) == 1
    forge.close(2)

    forge.fault = lambda request: (401, {})
    # Both are pushed. The exit code says that an open retry may not have been closed.
    assert forge.origin in ops.gitgen("cancel", "soak", "b", "--reason", "known", "--push", code=4).err
    assert forge.origin in ops.gitgen("finish", "soak", "--push", code=4).err
    assert ops.head == ops.git("rev-parse", "origin/main")
    assert kept_in(ops, "HEAD", "-cancel-.*") == kept_in(ops, "HEAD", "-finish") == []
    ops.git("reset", "-q", "--hard", "HEAD~2")
    ops.git("push", "-qf")

    forge.fault = lambda request: None
    ops.gitgen("cancel", "soak", "b", "--reason", "known", "--pr")
    branch = forge.pulls()[2]["branch"]
    ops.git("switch", "-q", "--detach", f"origin/{branch}")
    ops.git("commit", "-q", "--allow-empty", "-m", "Mend it", "--author", "Editor <editor@example.com>")
    ops.git("push", "-q", "origin", f"HEAD:{branch}")
    ops.git("switch", "-q", "main")
    forge.review(3)
    forge.merge(3)
    ops.gitgen("finish", "soak", "--push")
    assert [pull["name"] for pull in kept_in(ops, "HEAD", "-cancel-.*")] == [RETRY]
    (cancel,) = kept_in(ops, "HEAD", "-finish")
    assert (cancel["url"][-2:], cancel["approvals"][0]["by"]) == ("/3", "reviewer")
    assert (cancel["askedBy"], cancel["editedBy"]) == (["Tester"], ["Editor"])


@on_github
def test_a_trial_that_was_removed_while_the_forge_failed_gets_its_comment_from_the_next_finish(make, forge):
    passed = jobs(a="pass", b="pass", c="pass")
    repo = make(samples.flux_files(forge={"type": forge.kind}), passed)
    repo.publish(forge)
    repo.gitgen("try", "soak", "a", "--times", "2", "--pr", "--no-render")
    forge.merge(1)
    repo.see(passed, jobs("soak-try1", a="pass"), jobs("soak-try1-2", a="error"))
    forge.fault = lambda request: "/comments" in request.path and (403, {"message": "No"})
    repo.gitgen("finish", "soak", "--push")
    assert forge.comments(1) == []

    forge.fault = lambda request: None
    repo.see(passed)
    repo.gitgen("finish", "soak", "--push")
    (comment,) = forge.comments(1)
    assert "failed 1 of 2" in comment

    forge.requests.clear()
    repo.gitgen("finish", "soak", "--push")
    assert not [request for request in forge.requests if "/comments" in request.path]


def failed(text, footer="", evidence=Evidence.SIGNATURE, day=1):
    return Statement(text, [Sight(evidence, datetime(2026, 1, day, tzinfo=UTC))], footer)


@pytest.fixture
def pull(repo, forge):
    repo.publish(forge)
    repo.commit({"note.txt": "a change\n"})
    repo.git("push", "-q", "origin", "HEAD:refs/heads/change")
    return writer(forge).create("change", "main", "A change", "", draft=False)


def writer(forge):
    return connect(forge.url, ForgeConfig(type=forge.kind))


def test_writers_that_race_leave_one_comment_with_the_most_that_either_knew(forge, pull):
    both_have_looked = Barrier(2, timeout=60)

    def write(statement):
        client = writer(forge)
        comment = client.comment
        client.comment = lambda *arguments: (both_have_looked.wait(), comment(*arguments))[1]
        keep_comment(client, pull, statement)

    with ThreadPoolExecutor() as threads:
        list(
            threads.map(write, [failed("Its pod has gone.", evidence=Evidence.VAGUE), failed("It ran out of memory.")])
        )
    assert [shown(comment) for comment in forge.comments(1)] == ["It ran out of memory.\n"]


@on_github
def test_a_comment_gains_its_link_and_news_but_loses_neither_evidence_nor_a_persons_words(forge, pull):
    def after(statement):
        keep_comment(writer(forge), pull, statement)
        return [shown(comment).split() for comment in forge.comments(1)]

    def lose_the_first_answer(request):
        if request.command == "POST":
            forge.fault = lambda request: None
            forge.answer(request)
            return 502, {}
        return None

    forge.fault = lose_the_first_answer
    assert after(failed("oom")) == [["oom"]]
    assert after(failed("gone", "link", Evidence.VAGUE)) == [["oom", "link"]]
    # Without its pod, a test that was stopped looks as if it had passed. A Job that was made again did pass.
    assert after(failed("passed", evidence=Evidence.PASS)) == [["oom", "link"]]
    assert after(failed("passed", evidence=Evidence.PASS, day=2)) == [["passed", "link"]]

    (stored,) = forge.all[0]["comments"]
    stored["body"] = stored["body"].replace("\n", " \r\n") + "\r\n"
    assert after(failed("error", day=3)) == [["error", "link"]]
    stored["body"] += "\r\nMine."
    assert after(failed("error", day=3)) == [["error", "link", "Mine."]]
    assert after(failed("oom", day=4)) == [["error", "link", "Mine."], ["oom"]]


@on_github
def test_watch_comments_and_says_so_while_it_cannot_and_retries_all_the_same(live, kubelet, forge, tmp_path):
    repo = live(entries("a"), forge={"type": "github"})
    repo.publish(forge)
    kubelet.play({"a-soak-1": "error"})
    until(lambda: repo.retry("--pr"), "the failure")
    forge.merge(1)
    repo.git("pull", "-q")
    repo.install(RETRY)
    kubelet.play({"a-soak-retry1-1": "oom"})

    def failing():
        return [failure["act"] for failure in release_status(repo)["failuresToAct"]]

    forge.fault = lambda request: "/comments" in request.path and (403, {})
    with watching(repo, tmp_path, "--pr", "--settle=0", "--interval=1s") as watch:
        watch.says("Opened")
        until(lambda: failing() == ["comment"], "the failure to comment")
        forge.fault = lambda request: None
        until(lambda: any("/pull/2" in comment for comment in forge.comments(1)), "the comment and its link")
        until(lambda: not failing(), "the failure to clear")
    assert len(forge.comments(1)) == 1
