"""One contract for real Gitea and for the stand-ins for GitHub and GitLab."""

import itertools
import re
import shlex

import pytest
import yaml

from gitgen.config.schema import ForgeConfig
from gitgen.core.errors import Unreachable, UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.forges.connect import connect
from gitgen.publish.pull_requests import PullRequests
from tests.support import samples
from tests.support.golden import lines_with, worded
from tests.support.processes import run
from tests.support.pull_requests import ask, on_gitea, on_github
from tests.support.repos import ROOT
from tests.support.samples import CONFIG, USUAL, entries, job, jobs

BRANCH = "gitgen/lab/soak-retry1"
TWO_FAILED = jobs(a="error", b="oom", c="pass")
stand_ins = pytest.mark.parametrize("forge", ["github", "gitlab"], indirect=True)
on_gitlab = pytest.mark.parametrize("forge", ["gitlab"], indirect=True)


def worded_without(forge, name, text):
    """As `worded`, without the forge's address, which differs from run to run."""
    text = text.replace(forge.url.removesuffix(".git"), "<project>")
    worded(f"pull-requests/{name}", re.sub(r"http://127.0.0.1:\d+", "<forge>", text))


def tip(repo, branch=BRANCH):
    return repo.git("ls-remote", "origin", f"refs/heads/{branch}")[:40]


def test_a_pull_request_is_opened_kept_updated_and_merged_without_touching_the_clone(ops, forge):
    ops.write({"lab/apps/kustomization.yaml": "half: [edited"})
    before = ops.state()
    assert ask(ops) == "opened"
    first = tip(ops)
    ops.see(jobs(a="error", b="pass", c="pass"))
    assert (ask(ops), tip(ops)) == ("unchanged", first)
    ops.see(TWO_FAILED)
    assert ask(ops) == "updated"
    (pull,) = forge.pulls()
    assert pull["branch"] == BRANCH
    worded("pull-requests/title", pull["title"])
    forge.merge(1)
    assert ask(ops) == "nothing"
    assert ops.state() == before


def test_one_that_is_no_longer_needed_is_closed_with_a_comment_and_declines_nothing(ops, forge):
    ask(ops)
    ops.see(jobs(a="pass", b="running", c="pass"))
    assert ask(ops) == "nothing"
    assert forge.pulls()[0]["state"] == "closed"
    worded("pull-requests/comment-on-one-that-is-not-needed", forge.comments(1)[0])
    ops.see(USUAL)
    assert ask(ops) == "opened"


def test_failures_that_a_person_declined_need_force(ops, forge):
    ask(ops)
    forge.close(1)
    ops.git("push", "-q", "origin", f":{BRANCH}")
    said = ops.gitgen("retry", "--pr").out
    worded("pull-requests/declined", re.sub(r"http\S+/1\b", "<url>", said))
    assert ops.retry("--push") == []
    ops.see(TWO_FAILED)
    assert ops.retry("--pr") == ["b"]
    forge.merge(2)
    assert ops.retry("--pr") == []
    assert ops.retry("soak", "--pr", "--only", "a", "--force") == ["a"]


@on_github
def test_status_knows_of_a_decline_and_goes_on_without_a_forge_that_is_down(ops, forge):
    ask(ops)
    forge.close(1)
    assert ops.status()["a"]["step"] == "declined"
    forge.fault = lambda request: (401, {})
    ran = ops.gitgen("status", "-o", "json")
    assert ran.json["releases"][0]["scenarios"][0]["step"] == "retry"
    assert forge.origin in ran.err


@on_github
def test_status_leaves_the_forge_alone_while_nothing_has_failed(ops, forge):
    ops.see(jobs(a="running", b="running", c="pass"))
    forge.requests.clear()
    ops.status()
    assert forge.requests == []


def test_a_branch_with_someone_elses_commit_is_never_overwritten(ops, forge, tmp_path):
    ask(ops)
    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    reviewer.write({"lab/apps/soak-retry1/values.yaml": {"scenarios": entries("a", memory="9Gi")}})
    reviewer.git("commit", "-qa", "--amend", "--no-edit")
    reviewer.git("push", "-qf")
    for objects in (TWO_FAILED, jobs(a="pass", b="pass", c="pass")):
        ops.see(objects)
        ask(ops)
        assert (tip(ops), forge.pulls()[0]["state"]) == (reviewer.head, "open")


@on_gitea
def test_a_scheduled_call_leaves_a_fix_that_a_person_asked_for(ops):
    ask(ops, "--set", "memory=1Gi")
    first = tip(ops)
    assert (ask(ops), tip(ops)) == ("unchanged", first)


def test_labels_reviewers_draft_and_templates(ops, forge):
    dress = {"type": forge.kind, "labels": ["retry"], "reviewers": ["reviewer"], "draft": True}
    wording = {
        "lab/c.j2": "chore: retry {{ scenarios | map(attribute='name') | join(',') }}",
        "lab/b.j2": "{{ running }} left alone",
    }
    ops.write({CONFIG: samples.config(forge=dress, templates={"commit": "c.j2", "body": "b.j2"}), **wording})
    ask(ops)
    ops.see(TWO_FAILED)
    ask(ops)
    (pull,) = forge.pulls()
    assert (pull["labels"], pull["reviewers"], pull["draft"]) == (["retry"], ["reviewer"], True)
    assert pull["title"].endswith("chore: retry a,b")
    assert pull["body"].endswith("0 left alone")


def test_auto_merge(ops, forge):
    ops.write({CONFIG: samples.config(forge={"type": forge.kind, "autoMerge": True})})
    if forge.kind == "gitea":
        forge.call(
            "POST",
            "/branch_protections",
            {"rule_name": "main", "enable_status_check": True, "status_check_contexts": ["verify"]},
        )
    assert ops.gitgen("retry", "--pr").err == ""
    if forge.kind == "gitea":
        assert forge.pulls()[0]["state"] == "open"
        forge.call("POST", f"/statuses/{tip(ops)}", {"context": "verify", "state": "success"})
    assert forge.auto_merges(1)


def configure(repo, forge, **settings):
    repo.write({CONFIG: samples.config(forge={"type": forge.kind, **settings})})


@on_github
@pytest.mark.parametrize("allowed", [("SQUASH", "MERGE", "REBASE"), ("MERGE", "REBASE"), ("REBASE",)])
def test_auto_merge_squashes_only_where_github_allows_it(ops, forge, allowed):
    configure(ops, forge, autoMerge=True)
    forge.merge_methods = allowed
    ask(ops)
    assert forge.auto_merges(1) == allowed[0]


@on_gitea
@pytest.mark.parametrize("forbidden", [("squash_merge",), ("squash_merge", "merge_commits")])
def test_auto_merge_squashes_only_where_gitea_allows_it(ops, forge, forbidden):
    configure(ops, forge, autoMerge=True)
    forge.call("PATCH", "", {"has_pull_requests": True, **{f"allow_{how}": False for how in forbidden}})
    forge.call(
        "POST",
        "/branch_protections",
        {"rule_name": "main", "enable_status_check": True, "status_check_contexts": ["verify"]},
    )
    assert ops.gitgen("retry", "--pr").err == ""
    forge.call("POST", f"/statuses/{tip(ops)}", {"context": "verify", "state": "success"})
    assert forge.auto_merges(1)


@stand_ins
def test_auto_merge_waits_for_the_forge_to_see_the_push(ops, forge):
    configure(ops, forge, autoMerge=True)
    forge.stale_answers = 2
    assert ops.gitgen("retry", "--pr").err == ""
    assert forge.auto_merges(1)


@stand_ins
def test_auto_merge_is_not_turned_on_for_a_commit_that_someone_else_has_just_pushed(ops, forge, monkeypatch):
    def push_first(request):
        if request.path.endswith(("/graphql", "/merge")):
            run("git", "update-ref", f"refs/heads/{BRANCH}", "main", cwd=forge.bare)

    monkeypatch.setenv("GITGEN_TIMEOUT", "1s")
    configure(ops, forge, autoMerge=True)
    forge.fault = push_first
    worded_without(forge, f"auto-merge-of-a-moved-branch-on-{forge.kind}", ops.gitgen("retry", "--pr").err)
    assert not forge.auto_merges(1)


@pytest.mark.parametrize(
    ("forge", "state"),
    [
        ("github", {"allows_auto_merge": False}),
        ("github", {"requires_checks": False}),
        ("gitlab", {"pipeline_failed": True}),
    ],
    indirect=["forge"],
)
def test_an_auto_merge_that_is_refused_merges_nothing_and_names_its_remedy(ops, forge, monkeypatch, state):
    monkeypatch.setenv("GITGEN_TIMEOUT", "1s")
    configure(ops, forge, autoMerge=True)
    vars(forge).update(state)
    (setting,) = state
    worded_without(forge, f"auto-merge-refused-by-{setting}", ops.gitgen("retry", "--pr").err)
    assert (forge.pulls()[0]["state"], forge.auto_merges(1)) == ("open", False)


@on_github
def test_a_rate_limit_that_graphql_reports_as_a_success_is_waited_out(ops, forge):
    configure(ops, forge, autoMerge=True)
    faults = [(200, {"errors": [{"message": "You have exceeded a secondary rate limit"}]}, {"Retry-After": 1})]
    forge.fault = lambda request: request.path.endswith("/graphql") and faults and faults.pop()
    assert ops.gitgen("retry", "--pr").err == ""
    assert (faults, forge.auto_merges(1)) == ([], "SQUASH")


@on_gitlab
def test_a_query_that_timed_out_in_gitlab_is_asked_again(ops, forge):
    faults = [(408, {"message": {"error": "Request timed out"}})]
    forge.fault = lambda request: faults and faults.pop()
    assert ask(ops) == "opened"


@pytest.mark.parametrize(
    ("forge", "mark"),
    [("gitlab", "[Draft]"), ("gitlab", "(draft)"), ("gitlab", "draft:"), ("gitea", "[WIP]"), ("gitea", "wip:")],
    indirect=["forge"],
)
def test_one_that_a_person_made_a_draft_stays_a_draft_when_it_is_updated(ops, forge, mark):
    ask(ops)
    if forge.kind == "gitea":
        forge.call("PATCH", "/pulls/1", {"title": f"{mark} Not yet"})
    else:
        forge.all[0].update(title=f"{mark} Not yet", draft=True)
    assert forge.pulls()[0]["draft"]
    ops.see(TWO_FAILED)
    assert ask(ops) == "updated"
    assert forge.pulls()[0]["draft"]


def test_a_subject_that_is_too_long_for_a_title_is_cut(ops, forge):
    settings = samples.config(forge={"type": forge.kind, "draft": True}, templates={"commit": "c.j2"})
    ops.write({CONFIG: settings, "lab/c.j2": "Retry {{ scenarios | length }}" + " and so on" * 30})
    assert ask(ops) == "opened"
    ops.see(TWO_FAILED)
    assert ask(ops) == "updated"
    assert "Retry 2 and so on" in forge.pulls()[0]["title"]


@on_gitlab
def test_an_unknown_reviewer_does_not_unassign_the_others(ops, forge):
    def assign(request):
        if "/users" in request.path:
            forge.all[0]["reviewers"] = ["code-owner"]

    configure(ops, forge, reviewers=["nobody"])
    forge.fault = assign
    worded_without(forge, "an-unknown-reviewer-on-gitlab", ops.gitgen("retry", "--pr").err)
    assert forge.pulls()[0]["reviewers"] == ["code-owner"]


@stand_ins
def test_one_with_no_text_from_a_fork_that_is_gone_declines_nothing(ops, forge):
    ops.git("push", "-q", "origin", f"main:refs/heads/{BRANCH}")
    forge.open(BRANCH, "main", "Old", "", False).update(by_a_deleted_user=True, state="closed")
    assert ask(ops) == "opened"


def test_a_duplicate_is_adopted(ops, forge, monkeypatch):
    ask(ops)
    listings, real = itertools.count(), PullRequests.open
    monkeypatch.setattr(PullRequests, "open", lambda desk: real(desk) if next(listings) else [])
    assert ask(ops) == "unchanged"
    assert len(forge.pulls()) == 1


@on_gitea
def test_racing_bots_with_shallow_detached_clones_open_one_pull_request(ops, forge, tmp_path):
    clones = [ops.clone(tmp_path / f"ci{number}", "--depth=1") for number in range(3)]
    ops.commit({"README.md": "Newer than the clones"})
    ops.git("push", "-q")
    for clone in clones:
        clone.git("checkout", "-q", "--detach")
    for process in [clone.spawn("retry", "--pr") for clone in clones]:
        said = process.communicate()[0]
        assert process.returncode == 0, said
    assert [pull["state"] for pull in forge.pulls()].count("open") == 1
    ops.git("fetch", "-q")
    assert ops.git("rev-parse", f"origin/{BRANCH}^") == ops.head


@on_gitea
def test_cancel_finish_and_start_go_the_same_ways_and_start_closes_retries(ops, forge):
    ops.see(TWO_FAILED)
    for _ in range(2):
        ops.gitgen("cancel", "soak", "b", "--reason", "known", "--pr")
    ask(ops)
    forge.merge(1)
    assert ops.retry("--pr") == ["a"]
    (result,) = ops.gitgen("finish", "soak", "--pr", "--dry-run", "-o", "json").json["changes"]
    assert result["action"] == "dry-run"
    ops.gitgen("finish", "soak", "--pr")
    forge.merge(3)
    ops.gitgen("start", "soak", "--set", "image.tag=1.10", "--pr")
    assert [pull["state"] for pull in forge.pulls()] == ["merged", "closed", "merged", "open"]
    assert "→ 1.10" in forge.pulls()[-1]["body"]
    ops.gitgen("start", "soak", "--push")


@on_gitea
def test_a_protected_branch_names_pr_and_leaves_the_clone_as_it_was(ops, forge):
    forge.call("POST", "/branch_protections", {"rule_name": "main"})
    said = ops.refuses("retry", "--push", code=4)
    assert "--pr" in said
    assert forge.token not in said


@on_gitea
def test_the_body_is_enough_to_decide_on_and_the_clusters_text_is_inert(ops, forge):
    evicted = job("a", "killed")
    evicted[1]["status"] |= {
        "reason": "Evicted",
        "message": "@reviewer closes #1 | `x`\n<img src=x> [a](b) --> {{ 7 * 7 }}",
    }
    ops.see(evicted, jobs(b="running", c="gone"))
    forge.call("POST", "/issues", {"title": "Stays open"})
    ask(ops, "--set", "memory=1Gi")
    body = forge.pulls()[0]["body"]
    for part in (
        "disrupted",
        "1m40s",
        "memory set to 1Gi",
        "**c** (failed)",
        "logs a-soak-1-x -c test",
        "7 \\* 7",
    ):
        assert part in body
    worded("pull-requests/what-it-leaves-and-proves", lines_with(body, "1 running", "Helm "))
    (row,) = re.findall(r"-->\*\*a\*\*(.*), after", body)
    assert not re.search(r"@\w|#\d|(?<!\\)[<\[`]", row)
    forge.merge(2, "merge")
    assert forge.call("GET", "/issues/1")["state"] == "open"


@on_github
def test_5000_failures_fit_the_body_and_can_be_declined(ops, forge):
    names = [f"a-scenario-with-a-long-name-{number}" for number in range(5000)]
    ops.commit({"lab/apps/soak.yaml": samples.helm_release(values={"scenarios": entries(*names)})})
    ops.git("push", "-q")
    ops.see(jobs(**dict.fromkeys(names, "error")))
    assert ask(ops, "--no-render") == "opened"
    note_of_the_cut = lines_with(forge.pulls()[0]["body"], "`retry.yaml`")
    worded("pull-requests/a-body-that-is-cut", re.sub(r"\d[\d,]+", "<count>", note_of_the_cut))
    forge.close(1)
    assert ask(ops, "--no-render") == "nothing"


@stand_ins
def test_lists_are_paged_and_a_forks_pull_request_is_not_ours(ops, forge):
    ask(ops)
    forge.all[:0] = [{**forge.all[0], "number": 9, "fork": True, "state": state} for state in ("open", "closed") * 3]
    assert ask(ops) == "unchanged"
    assert any("page=2" in request.path for request in forge.requests)


@on_gitea
def test_giteas_lists_are_paged(ops, forge, monkeypatch):
    ask(ops)
    ops.see(TWO_FAILED)
    ops.gitgen("cancel", "soak", "b", "--reason", "known", "--pr")
    monkeypatch.setattr("gitgen.forges.gitea.PAGE_SIZE", 1)
    assert len(list(connect(forge.url, ForgeConfig("gitea")).pull_requests("main", is_open=True))) == 2


@stand_ins
def test_passing_faults_are_ridden_out_and_lasting_ones_end_in_exit_4_without_the_token(ops, forge, monkeypatch):
    monkeypatch.setenv("GITGEN_TIMEOUT", "1s")
    lasting = [
        (401, {"message": f"bad token {forge.token}"}),
        (403, {"message": "no"}),
        (410, {}),
        (403, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 9999999999}),
        (302, {}, {"Location": f"{forge.origin}/elsewhere"}),
        (502, b"bad gateway"),
        (200, b"[", {"Content-Length": 99}),
        "silence",
    ]
    for fault in lasting:
        forge.fault = lambda request, fault=fault: fault
        assert forge.token not in ops.refuses("retry", "--pr", "--verbose", code=4)
    assert not tip(ops)
    assert not any("elsewhere" in request.path for request in forge.requests)
    monkeypatch.delenv("GITGEN_TIMEOUT")
    faults = [(500, b""), forge.throttled]
    forge.fault = lambda request: faults and faults.pop()
    assert ask(ops) == "opened"


@on_gitea
def test_a_cancel_holds_whether_it_is_only_committed_or_comes_after_the_pull_request(ops, forge):
    ask(ops)
    ops.gitgen("cancel", "soak", "a", "--reason", "known")
    assert "lab/apps/soak-runs/" in ops.refuses("retry", "--pr", kind=RefusalKind.UNPUSHED)
    ops.git("checkout", "-q", "--detach", f"origin/{BRANCH}")
    (finding,) = ops.findings("--against", "main")
    assert finding["kind"] == RefusalKind.OUT_OF_DATE
    assert ops.git("show", f"main:{finding['file']}").count("type: cancel") == 1
    ops.git("checkout", "-qB", "main", "origin/main")
    ops.gitgen("cancel", "soak", "a", "--reason", "known", "--push")
    assert forge.pulls()[0]["state"] == "closed"


@on_gitea
def test_a_declined_retry_is_not_pushed_from_an_earlier_commit(ops, forge):
    ask(ops)
    forge.close(1)
    ops.retry()
    assert "/pulls/1" in ops.refuses("retry", "--push", kind=RefusalKind.UNPUSHED)


@on_gitea
def test_it_stays_open_when_its_evidence_expires_or_the_cluster_is_another(ops, forge):
    ask(ops)
    first = tip(ops)
    for objects in (jobs(a="gone", b="running"), jobs(a="gone", b="error"), []):
        ops.see(objects)
        ask(ops)
        assert (tip(ops), forge.pulls()[0]["state"]) == (first, "open")


@on_gitea
def test_a_closed_branch_with_a_reviewers_commit_and_body_still_declines_and_blocks_nothing(ops, forge, tmp_path):
    ask(ops)
    reviewer = ops.clone(tmp_path / "reviewer", "-b", BRANCH)
    reviewer.commit({"notes": "mine"})
    reviewer.git("push", "-q")
    forge.call("PATCH", "/pulls/1", {"body": "Not now", "state": "closed"})
    ops.see(job("a", "error"), job("b", "error", end=10**9))
    assert ops.retry("--pr") == ["b"]
    assert (tip(ops), forge.pulls()[1]["branch"], ask(ops)) == (reviewer.head, f"{BRANCH}_2", "unchanged")


@stand_ins
def test_one_whose_answer_was_lost_still_gets_its_labels(ops, forge):
    ops.write({CONFIG: samples.config(forge={"type": forge.kind, "labels": ["retry"]})})
    forge.fault = lambda request: request.command == "POST" and not forge.all and forge.answer(request) and (502, {})
    ask(ops)
    assert [pull["labels"] for pull in forge.pulls()] == [["retry"]]


@stand_ins
def test_no_request_is_sent_during_a_pause_that_the_forge_asked_for(forge):
    client = connect(forge.url, ForgeConfig(forge.kind))
    forge.fault = lambda request: (429, {}, {"Retry-After": 900})
    for _ in range(3):
        with pytest.raises(Unreachable):
            list(client.pull_requests("main", is_open=True))
    assert len(forge.requests) == 1


@on_gitea
def test_a_second_call_adds_to_the_open_pull_request_and_skip_takes_out(ops, forge):
    def held():
        ops.git("fetch", "-q")
        return yaml.safe_load(ops.git("show", f"origin/{BRANCH}:lab/apps/soak-retry1/values.yaml"))["scenarios"]

    ops.see(TWO_FAILED)
    ask(ops, "--only", "a", "--set", "memory=1Gi")
    worded("pull-requests/added-to", ops.gitgen("retry", "--pr", "--only", "b").out.splitlines()[-1])
    assert held() == [{"name": "a", "memory": "1Gi"}, {"name": "b"}]
    worded("pull-requests/taken-from", ops.gitgen("retry", "--pr", "--skip", "a").out.splitlines()[-1])
    assert held() == [{"name": "b"}]
    ask(ops, "--skip", "b", "--skip", "a")
    assert [pull["state"] for pull in forge.pulls()] == ["closed"]


@on_gitea
def test_a_plain_start_closes_the_open_retry(ops, forge):
    ops.see(TWO_FAILED)
    ask(ops)
    ops.gitgen("start", "soak")
    assert forge.pulls()[0]["state"] == "closed"


@on_gitea
def test_the_first_screen_says_what_broke_and_status_says_that_it_is_open(ops, forge):
    settings = {
        "forge": {"type": "gitea"},
        "policy": {"logLines": 5},
        "links": {"logs": "https://l.example.com/{{ pod }}"},
    }
    ops.commit(samples.flux_files(entries(*(f"case-{n}" for n in range(200))), **settings))
    ops.git("push", "-q")
    ops.see(samples.three_errors())
    ask(ops, *(word for n in range(180, 200) for word in ("--set-for", f"case-{n}:memory=1Gi")))
    screen = "\n".join(re.sub("<!--.*?-->", "", forge.pulls()[0]["body"]).splitlines()[:25])
    about_errors = lines_with(screen, "200 scenarios", "200 failures", "https://l.example.com/case-0-")
    worded("pull-requests/errors-on-the-first-screen", about_errors)
    assert re.search(r"memory set to 1Gi .*limits.memory", screen)
    worded_without(forge, "status-while-one-is-open", lines_with(ops.gitgen("status").out, "/pulls/1"))


@on_github
def test_a_deleted_users_pull_request_is_no_obstacle_and_an_unchanged_list_costs_nothing(ops, forge):
    for number in range(3):
        ops.git("push", "-q", "origin", f"main:refs/heads/old{number}")
        forge.open(f"old{number}", "main", "Old", "", False).update(by_a_deleted_user=True, state="closed")
    assert ask(ops) == "opened"
    client = connect(forge.url, ForgeConfig("github"))
    first = list(client.pull_requests("main", is_open=False))
    forge.requests.clear()
    assert (list(client.pull_requests("main", is_open=False)), len(first)) == (first, 3)
    assert [request.costs for request in forge.requests] == [False, False]
    forge.close(4)
    assert len(list(client.pull_requests("main", is_open=False))) == 4


@on_gitlab
def test_a_role_that_may_not_merge_is_not_told_to_check_its_token(ops, forge):
    ops.commit({CONFIG: samples.config(forge={"type": "gitlab", "autoMerge": True})})
    forge.fault = lambda request: request.path.endswith("/merge") and (401, {"message": "401 Unauthorized"})
    worded_without(forge, "a-role-that-may-not-merge", ops.gitgen("retry", "--pr").err)


@on_gitlab
def test_only_the_environment_can_name_a_web_host_that_is_not_the_remotes(forge, monkeypatch):
    remote, config = f"git@ssh.example.com:{forge.project}.git", ForgeConfig("gitlab", forge.origin)
    with pytest.raises(UsageError, match="GITGEN_FORGE_URL"):
        connect(remote, config)
    monkeypatch.setenv("GITGEN_FORGE_URL", forge.origin)
    edited = ForgeConfig("gitlab", "http://127.0.0.1:9")
    assert list(connect(remote, edited).pull_requests("main", is_open=True)) == []
    assert len(forge.requests) == 1


@on_github
def test_the_verify_example_sees_what_is_ahead_in_a_merge_queue(ops, forge):
    step = yaml.safe_load((ROOT / "docs/examples/github-verify.yml").read_text())["jobs"]["verify"]["steps"][-1]
    ops.see(TWO_FAILED)
    ops.gitgen("finish", "soak", "--pr")
    ask(ops)
    ops.git("fetch", "-q")
    ops.git("checkout", "-q", "--detach", f"origin/{BRANCH}")
    parent = ops.head
    ops.git("merge", "-q", "--no-edit", f"origin/{forge.pulls()[0]['branch']}")
    _gitgen, command, *options = shlex.split(step["run"].replace("$BASE", parent))
    (finding,) = ops.findings(*options)
    assert (command, finding["kind"]) == ("verify", RefusalKind.OUT_OF_DATE)
    assert finding["file"].endswith("-finish.yaml")
    assert "soak-retry1" in finding["problem"]


@on_gitea
def test_a_push_does_not_overtake_a_fix_that_is_under_review(ops, forge):
    ops.retry("--pr", "--set", "memory=1Gi")
    url, before = ops.gitgen("status", "-o", "json").json["releases"][0]["pullRequests"][0], ops.head
    worded_without(forge, "next-step-under-review", lines_with(ops.gitgen("why", "soak").out, url))
    assert ops.status()["a"]["step"] == "review"
    for flags in (["--dry-run"], [], ["--set", "memory=2Gi"]):
        worded_without(forge, "a-push-is-held-up", ops.gitgen("retry", "--push", *flags).out)
    assert ops.head == before
    ops.retry()
    worded_without(forge, "a-push-is-held-up", ops.gitgen("retry", "--push").out)
    assert ops.git("rev-parse", "origin/main") == before


@on_gitea
def test_a_push_closes_the_plain_pull_request_whose_place_it_takes(ops, forge):
    ops.retry("--pr")
    worded_without(forge, "closed-by-a-push", ops.gitgen("retry", "--push").err)
    assert ask(ops) == "nothing"
    assert [pull["state"] for pull in forge.pulls()] == ["closed"]


@on_gitea
def test_memory_that_is_added_to_an_open_pull_request_ends_the_warning_and_a_stranger_is_no_reviewer(ops, forge):
    ops.commit({CONFIG: samples.config(forge={"type": "gitea", "reviewers": ["nobody"]})})
    ops.git("push", "-q")
    ops.see(jobs(a="oom", b="running", c="pass"))
    worded_without(forge, "no-more-memory-and-a-stranger", ops.gitgen("retry", "--pr").err)
    assert ops.gitgen("retry", "--pr", "--set-for", "a:memory=1Gi").err == ""
