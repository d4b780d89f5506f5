"""Races, kills and untidy clones: exactly one retry, and nothing of the user's lost."""

import re

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.git_faults import hook, retries
from tests.support.golden import golden, worded
from tests.support.repos import Repo
from tests.support.samples import CONFIG, jobs

PARENT = "lab/apps/kustomization.yaml"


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
    assert "lab/apps/soak.yaml" in pushed.refuses("retry", "--push", kind=RefusalKind.UNPUSHED)
    other = pushed.clone(tmp_path / "other")
    other.commit({"README.md": "Meanwhile"})
    other.git("push", "-q")
    pushed.refuses("retry", "--push", kind=RefusalKind.BEHIND)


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


EDITING_HOOK = "f=lab/apps/soak-retry1/values.yaml; echo 'x: 1' >> $f; git add $f"
OBSTACLES = {
    "hook-refuses": (lambda repo: hook(repo, "pre-commit", "echo not on Fridays; exit 1"), 2),
    "hook-edits": (lambda repo: hook(repo, "pre-commit", EDITING_HOOK), 3),
    "push-rejected": (lambda repo: hook(repo, "pre-push", "exit 1"), 4),
    "index-locked": (lambda repo: repo.write({".git/index.lock": ""}), 3),
    "merge-in-progress": (lambda repo: repo.write({".git/MERGE_HEAD": repo.head}), 3),
    "edited-parent": (lambda repo: repo.write({PARENT: repo.text(PARENT) + "# mine\n"}), 3),
    "untracked-file": (lambda repo: repo.write({"lab/apps/soak-retry1/values.yaml": "mine: 1"}), 3),
    "no-remote": (lambda repo: repo.git("remote", "remove", "origin"), 2),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_an_obstacle_is_named_and_the_clone_stays_as_it_was(pushed, obstacle):
    prepare, code = OBSTACLES[obstacle]
    prepare(pushed)
    said = pushed.refuses("retry", "--push", code=code, kind=RefusalKind.BUSY if code == 3 else None)
    # git's own words differ between its versions.
    said = re.sub(r"error: failed to push .*", "<git>", said.replace(str(pushed.root), "<clone>"))
    golden(f"obstacle-{obstacle}.txt", said)


def test_a_remote_that_cannot_be_reached_is_named(pushed):
    pushed.git("remote", "set-url", "origin", "/nonexistent")
    said = pushed.refuses("retry", "--push", code=4)
    assert "/nonexistent" in said
    worded("bad-input/remedy-for-a-remote-that-cannot-be-reached", said.splitlines()[-1].strip())


def test_a_commit_without_an_identity_leaves_the_clone_as_it_was(pushed):
    pushed.git("config", "user.name", "")
    assert "identity" in pushed.refuses("retry", "--push", code=2)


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
        worded("bad-input/an-overlay-outside", repo.refuses("retry", code=2).replace(f'"{overlay}"', "<overlay>"))
    repo.write({CONFIG: samples.config()})
    for name, command in (("soak-retry1", ("retry",)), ("soak-runs", ("cancel", "soak", "a", "--reason", "x"))):
        (repo.root / "lab/apps" / name).symlink_to(outside)
        assert f"lab/apps/{name}/" in repo.refuses(*command, kind=RefusalKind.BUSY)
    repo.commit({})
    worded("bad-input/a-link-that-leads-outside", repo.refuses("retry", code=2))
    assert not list(outside.iterdir())


@pytest.mark.parametrize("decision", [("cancel", "soak", "a", "--reason", "x"), ("retry", "--set", "memory=9Gi")])
def test_an_unpushed_decision_is_never_dropped_to_catch_up(pushed, tmp_path, decision):
    other = pushed.clone(tmp_path / "other")
    other.commit({"README.md": "Meanwhile"})
    other.git("push", "-q")
    pushed.gitgen(*decision)
    golden("push-has-diverged.txt", pushed.refuses("retry", "--push", kind=RefusalKind.BEHIND))


def test_an_edit_to_the_base_amended_into_a_retry_is_not_pushed(pushed):
    pushed.retry()
    pushed.write({"lab/apps/soak.yaml": pushed.text("lab/apps/soak.yaml").replace("10m", "11m")})
    pushed.git("commit", "-qa", "--amend", "--no-edit")
    assert "lab/apps/soak.yaml" in pushed.refuses("retry", "--push", kind=RefusalKind.UNPUSHED)


def test_commits_that_someone_took_off_the_remote_are_not_put_back(pushed, tmp_path):
    pushed.retry("--push")
    pushed.clone(tmp_path / "other").git("push", "-qf", "origin", "HEAD~:main")
    for _ in range(2):
        golden("push-would-put-commits-back.txt", pushed.refuses("retry", "--push", kind=RefusalKind.BEHIND))


def test_an_edit_that_git_was_told_to_overlook_is_kept(repo):
    repo.git("update-index", "--assume-unchanged", PARENT)
    repo.write({PARENT: repo.text(PARENT) + "# mine\n"})
    assert PARENT in repo.refuses("retry", kind=RefusalKind.BUSY)


def test_its_fetches_leave_alone_what_a_pull_in_the_same_clone_is_about_to_merge(pushed):
    pushed.git("push", "-q", "origin", "main:mine")
    pushed.git("fetch", "-q", "origin", "mine")
    fetched = pushed.text(".git/FETCH_HEAD")
    assert pushed.retry("--push") == ["a"]
    assert pushed.text(".git/FETCH_HEAD") == fetched


def test_git_is_told_to_detach_nothing_that_would_stay_a_zombie_in_a_container(pushed):
    report = 'echo "$(git config maintenance.autoDetach) $(git config gc.autoDetach)" >> .git/detaches'
    hook(pushed, "reference-transaction", report)
    pushed.retry("--push")
    assert set(pushed.text(".git/detaches").splitlines()) == {"false false"}


def test_the_users_own_folder_of_runs_is_left_alone(repo):
    repo.commit({"lab/apps/load-runs/plan.yaml": ({"users": 10}, {"users": 100})})
    assert repo.retry() == ["a"]
