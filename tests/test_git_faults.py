"""Races, kills and untidy clones: exactly one retry, and nothing of the user's lost."""

import os
import shutil
import signal

import pytest

from tests import samples
from tests.lab.processes import run
from tests.repos import Repo
from tests.samples import CONFIG, USUAL, jobs

PARENT = "lab/apps/kustomization.yaml"


def hook(repo, name, text):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{text}\n"})
    (repo.root / ".git/hooks" / name).chmod(0o755)


def retries(repo, branch="origin/main"):
    repo.git("fetch", "-q")
    return [line for line in repo.git("log", "--format=%s", branch).splitlines() if line.startswith("Retry")]


@pytest.fixture
def pushed(repo, tmp_path):
    repo.publish(tmp_path / "remote.git")
    return repo


def finish_all(processes):
    for process in processes:
        said = process.communicate()[0]
        assert process.returncode == 0, said


def test_eight_pushes_at_once_make_one_retry(pushed, tmp_path):
    clones = [pushed.clone(tmp_path / str(number)) for number in range(8)]
    for number, clone in enumerate(clones):
        clone.git("config", "user.name", f"Bot {number}")
    finish_all([clone.spawn("retry", "--push") for clone in clones])
    assert len(retries(pushed)) == 1
    assert {(clone.head, clone.git("status", "--porcelain")) for clone in clones} == {
        (pushed.git("rev-parse", "origin/main"), "")
    }


def test_two_at_once_in_one_clone_make_one_retry(pushed):
    finish_all([pushed.spawn("retry", "--push") for _ in range(2)])
    assert len(retries(pushed)) == 1
    assert pushed.git("status", "--porcelain") == pushed.git("fsck", "--no-dangling") == ""


def test_a_clone_that_is_behind_catches_up_and_a_stale_local_retry_is_planned_again(pushed, tmp_path):
    other = pushed.clone(tmp_path / "other")
    pushed.retry()
    pushed.git("commit", "-q", "--amend", "--no-edit", "--date=2020-01-01T00:00:00")
    other.retry("--push")
    pushed.see(jobs(a="error", b="error", c="pass"))
    assert pushed.retry("--push") == ["b"]
    assert len(retries(pushed)) == 2


def test_a_retry_that_was_committed_earlier_is_pushed(pushed):
    pushed.retry()
    assert pushed.retry("--push") == ["a"]
    assert len(retries(pushed)) == 1


def test_the_users_own_commits_are_neither_dropped_nor_let_upgrade_the_base(pushed, tmp_path):
    pushed.edit("lab/apps/soak.yaml", "name: c", "{name: c, memory: 1Gi}")
    assert "unpushed commits" in pushed.refuses("retry", "--push")
    other = pushed.clone(tmp_path / "other")
    other.commit({"README.md": "Meanwhile"})
    other.git("push", "-q")
    assert "git pull --rebase" in pushed.refuses("retry", "--push")


def test_a_shallow_detached_clone_pushes_and_sees_a_revert(pushed, tmp_path):
    pushed.retry()
    pushed.git("revert", "--no-edit", "HEAD")
    pushed.git("push", "-q")
    pushed.see(jobs(a="error", b="error", c="pass"))
    clone = pushed.clone(tmp_path / "ci", "--depth=1")
    clone.git("checkout", "-q", "--detach")
    assert clone.retry("--push") == ["b"]
    assert retries(pushed)[0].endswith("soak-retry2")


def test_a_linked_worktree_works(pushed, tmp_path):
    pushed.git("worktree", "add", "-q", "-b", "side", tmp_path / "linked tree")
    linked, before = Repo(tmp_path / "linked tree"), pushed.state()
    linked.cluster_flags = pushed.cluster_flags
    assert linked.retry() == ["a"]
    assert (linked.git("status", "--porcelain"), pushed.state()) == ("", before)


@pytest.mark.parametrize(
    ("prepare", "code", "said"),
    [
        (lambda repo: hook(repo, "pre-commit", "echo not on Fridays; exit 1"), 2, "not on Fridays"),
        (
            lambda repo: hook(repo, "pre-commit", "f=lab/apps/soak-retry1/values.yaml; echo 'x: 1' >> $f; git add $f"),
            3,
            "hook changed",
        ),
        (lambda repo: hook(repo, "pre-push", "exit 1"), 4, "rejected"),
        (lambda repo: repo.write({".git/index.lock": ""}), 3, "index.lock"),
        (lambda repo: repo.write({".git/MERGE_HEAD": repo.head}), 3, "merge is in progress"),
        (lambda repo: repo.write({PARENT: repo.text(PARENT) + "# mine\n"}), 3, f"{PARENT} has uncommitted"),
        (lambda repo: repo.write({"lab/apps/soak-retry1/values.yaml": "mine: 1"}), 3, "uncommitted"),
        (lambda repo: repo.git("remote", "set-url", "origin", "/nonexistent"), 4, "Check its URL"),
        (lambda repo: repo.git("remote", "remove", "origin"), 2, "no remote"),
        (lambda repo: repo.git("config", "user.name", ""), 2, "identity"),
    ],
)
def test_an_obstacle_is_named_and_the_clone_stays_as_it_was(pushed, prepare, code, said):
    prepare(pushed)
    assert said in pushed.refuses("retry", "--push", code=code)


@pytest.fixture
def wrapped_git(tmp_path):
    """An environment whose git runs a line of shell before the nth call that changes something."""

    def wrapped(nth, action):
        folder = tmp_path / "wrapper"
        folder.mkdir(exist_ok=True)
        (folder / "count").write_text("0")
        (folder / "git").write_text(
            f"""#!/bin/sh
case " $* " in *" read-tree "*|*" checkout-index "*|*" commit --quiet "*|*" reset "*|*" push "*|\\
    *" worktree "*|*" diff-tree "*)
  count=$(($(cat {folder}/count) + 1)); echo $count > {folder}/count
  if [ $count = {nth} ]; then {action}; fi;;
esac
exec {shutil.which("git")} "$@"
"""
        )
        (folder / "git").chmod(0o755)
        return f"{folder}{os.pathsep}{os.environ['PATH']}"

    return wrapped


def each_kill(wrapped_git, fresh, *command):
    """Kill the command before its first writing git call, then its second, and so on until it ends by itself."""
    for nth in range(1, 40):
        repo = fresh(nth)
        repo.write({"staged": "mine", "untracked": "mine"})
        repo.git("add", "staged")
        process = repo.spawn(*command, env={"PATH": wrapped_git(nth, "kill -9 $PPID; exit 1")})
        said = process.communicate()[0]
        if process.returncode != -signal.SIGKILL:
            assert nth > 3, said
            return
        yield repo
        assert repo.git("status", "--porcelain").splitlines() == ["A  staged", "?? untracked"], nth


def test_a_retry_killed_at_any_step_ends_as_one_retry(make, renderers, wrapped_git, tmp_path):
    def fresh(nth):
        repo = make(samples.flux_files(), USUAL, name=f"ops{nth}")
        repo.publish(tmp_path / f"{nth}.git")
        return repo

    for repo in each_kill(wrapped_git, fresh, "retry", "--push"):
        repo.retry("--push")
        assert len(retries(repo)) == 1
        repo.gitgen("verify")


def test_a_finish_killed_at_any_step_ends_as_one_finish(make, renderers, wrapped_git):
    def fresh(nth):
        repo = make(samples.flux_files(), USUAL, name=f"ops{nth}")
        repo.retry()
        repo.see(jobs(a="error", b="pass", c="pass"), jobs("soak-retry1", a="pass"))
        return repo

    for repo in each_kill(wrapped_git, fresh, "finish", "soak"):
        repo.gitgen("finish", "soak")
        assert [line.split()[0] for line in repo.git("log", "--format=%s").splitlines()] == ["Finish", "Retry", "Edit"]


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_watch_killed_at_any_step_up_to_the_open_pull_request_ends_with_one(live, kubelet, forge, wrapped_git):
    repo = live(samples.entries("a"), forge={"type": "github"})
    repo.publish(forge)
    kubelet.play({"a-soak-1": "error"})
    command = ("watch", "--pr", "--settle=0", "--timeout=0")

    def fresh(_):
        forge.all.clear()
        run("git", "update-ref", "-d", "refs/heads/gitgen/lab/soak-retry1", cwd=forge.bare)
        return repo

    def ends_with_one():
        repo.retry("--pr")
        assert [pull["state"] for pull in forge.pulls()] == ["open"]
        assert len(retries(repo, "origin/gitgen/lab/soak-retry1")) == 1
        assert len(repo.git("worktree", "list").splitlines()) == 1

    for _ in each_kill(wrapped_git, fresh, *command):
        ends_with_one()
    for reaches_the_forge in (False, True):
        process = fresh(0).spawn(*command)

        def kill(request, process=process, reaches_the_forge=reaches_the_forge):
            if request.command == "POST" and process.poll() is None:
                process.kill()
                return not reaches_the_forge and (500, {})
            return None

        forge.fault = kill
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        ends_with_one()


def test_a_full_disk_at_any_step_leaves_the_clone_as_it_was(repo, wrapped_git, monkeypatch):
    """A stand-in: git fails as it does when no space is left."""
    for nth in range(1, 4):
        with monkeypatch.context() as patch:
            path = wrapped_git(nth, "echo 'fatal: write error: No space left on device' >&2; exit 128")
            patch.setenv("PATH", path)
            assert "No space left" in repo.refuses("retry", code=2)
    assert repo.retry() == ["a"]


def test_no_path_or_link_leads_a_write_outside_the_repository(repo, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (repo.root / "lab/link").symlink_to(outside)
    for overlay in ("../../outside", str(outside), "link", "../.git/hooks"):
        repo.write({CONFIG: samples.config({"overlay": overlay})})
        assert "outside the repository" in repo.refuses("retry", code=2)
    repo.write({CONFIG: samples.config()})
    for name, command in (("soak-retry1", ("retry",)), ("soak-runs", ("cancel", "soak", "a", "--reason", "x"))):
        (repo.root / "lab/apps" / name).symlink_to(outside)
        assert "symbolic link" in repo.refuses(*command)
    repo.commit({})
    assert "symbolic link" in repo.refuses("retry", code=2)
    assert not list(outside.iterdir())


@pytest.mark.parametrize("decision", [("cancel", "soak", "a", "--reason", "x"), ("retry", "--set", "memory=9Gi")])
def test_an_unpushed_decision_is_never_dropped_to_catch_up(pushed, tmp_path, decision):
    other = pushed.clone(tmp_path / "other")
    other.commit({"README.md": "Meanwhile"})
    other.git("push", "-q")
    pushed.gitgen(*decision)
    assert "git pull --rebase" in pushed.refuses("retry", "--push")


def test_an_edit_to_the_base_amended_into_a_retry_is_not_pushed(pushed):
    pushed.retry()
    pushed.write({"lab/apps/soak.yaml": pushed.text("lab/apps/soak.yaml").replace("10m", "11m")})
    pushed.git("commit", "-qa", "--amend", "--no-edit")
    assert "unpushed commits" in pushed.refuses("retry", "--push")


def test_commits_that_someone_took_off_the_remote_are_not_put_back(pushed, tmp_path):
    pushed.retry("--push")
    pushed.clone(tmp_path / "other").git("push", "-qf", "origin", "HEAD~:main")
    for _ in range(2):
        assert "put them back" in pushed.refuses("retry", "--push")


def test_an_edit_that_git_was_told_to_overlook_is_kept(repo):
    repo.git("update-index", "--assume-unchanged", PARENT)
    repo.write({PARENT: repo.text(PARENT) + "# mine\n"})
    assert "uncommitted" in repo.refuses("retry")


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_hooks_run_for_a_pull_request_too_and_see_the_repositorys_files(repo, forge):
    repo.commit({CONFIG: samples.config(forge={"type": "github"}), "policy": "not on Fridays"})
    repo.publish(forge)
    hook(repo, "pre-commit", "cat policy; exit 1")
    assert "not on Fridays" in repo.refuses("retry", "--pr", code=2)
    assert forge.pulls() == []
