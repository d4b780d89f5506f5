"""Orders of commands, people and clusters that have broken a promise. test_sequences.py searches for more."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import golden
from tests.support.layouts import BASE, PARENT
from tests.support.samples import CONFIG, USUAL, entries, job, jobs, namespace

RETRY1 = "lab/apps/soak-retry1"
ENDED = jobs(a="error", b="pass", c="pass")
HERE = namespace("here")


def applied(repo, branch="main"):
    repo.git("fetch", "-q")
    return repo.git("ls-tree", "-r", "--name-only", f"origin/{branch}").split()


def action(repo, *words):
    """What `cancel`, `finish` or `start` did."""
    (change,) = repo.gitgen(*words, "-o", "json").json["changes"]
    return change["action"]


def retry1(how):
    return job("a", how, "soak-retry1", start=200, end=300)


@pytest.fixture
def other(pushed, tmp_path):
    return pushed.clone(tmp_path / "other")


@pytest.mark.parametrize("command", ["finish", "start"])
def test_a_cluster_that_shows_nothing_is_no_evidence_that_a_run_has_ended(pushed, command):
    pushed.see(ENDED)
    pushed.retry("--push")
    pushed.see(ENDED, retry1("running"))
    pushed.gitgen("cancel", "soak", "a", "--reason", "enough", "--push")
    pushed.see()
    assert "--trust-cluster" in pushed.refuses(command, "soak", "--push", kind=RefusalKind.NO_SIGN)
    assert action(pushed, command, "soak", "--push", "--trust-cluster") == "pushed"


def test_jobs_that_expired_in_the_recorded_namespace_need_no_flag(pushed):
    pushed.see(HERE, jobs(a="pass", b="pass", c="pass"))
    pushed.gitgen("finish", "soak", "--push")
    pushed.see(HERE)
    assert action(pushed, "start", "soak", "--push") == "pushed"


@pytest.mark.parametrize(("tag", "verdict"), [("", "failed/error"), ("-made-again", "failed/pod-gone")])
def test_a_recorded_failure_keeps_its_cause_without_its_pod_only_for_the_same_job(repo, tag, verdict):
    repo.see(ENDED)
    repo.gitgen("cancel", "soak", "b", "--reason", "enough")
    repo.see(job("a", "gone", tag=tag), jobs(b="pass", c="pass"))
    assert repo.verdicts()["a"] == verdict


def test_every_command_notices_another_cluster(pushed):
    pushed.see(HERE, ENDED)
    pushed.retry("--push")
    pushed.see(namespace("there"), ENDED, retry1("error"))
    for words in (["retry"], ["finish", "soak"], ["start", "soak"], ["cancel", "soak", "a", "--reason", "no"]):
        golden("refusals/another-cluster.txt", pushed.refuses(*words, kind=RefusalKind.ANOTHER_CLUSTER))
    for command in ("status", "report"):
        assert "there" in pushed.gitgen(command).err.split()
    assert pushed.diagnosis("the UID", "problem", code=1).endswith("there")
    assert not pushed.status()["a"]["retry"]
    assert pushed.retry("--trust-cluster") == ["a"]
    assert not pushed.gitgen("status").err


def test_after_a_move_to_a_cluster_with_older_jobs_verify_passes_only_the_retries_of_a_new_run(pushed):
    pushed.see(HERE, jobs(options={"start": 1000, "end": 1100, "tag": "-here"}, a="pass", b="pass", c="pass"))
    pushed.gitgen("finish", "soak", "--push")
    pushed.see(namespace("there"), ENDED)
    assert pushed.retry("--trust-cluster") == ["a"]
    (finding,) = pushed.findings("--against", "origin/main")
    assert finding["file"].endswith("-finish.yaml")

    pushed.git("reset", "--hard", "origin/main")
    pushed.gitgen("start", "soak", "--push", "--trust-cluster")
    pushed.see(namespace("there"), jobs(options={"run": 2, "start": 2000, "end": 2100}, a="error", b="pass", c="pass"))
    assert pushed.retry("--trust-cluster") == ["a"]
    pushed.gitgen("verify", "--against", "origin/main")


@pytest.mark.parametrize(
    "stops", [[("cancel", "soak", "a", "--reason", "no")], [("finish", "soak"), ("start", "soak")]]
)
def test_a_retry_that_was_rebased_over_a_stop_is_not_pushed(pushed, other, stops):
    pushed.see(ENDED)
    pushed.retry()
    for words in stops:
        other.gitgen(*words, "--push")
    pushed.git("pull", "-q", "--rebase")
    assert pushed.gitgen("retry", "--push").err.startswith("warning: ")
    assert not (pushed.root / RETRY1).exists()
    assert f"{RETRY1}/values.yaml" not in applied(pushed)


def test_a_retry_made_by_hand_is_kept_and_refused_instead(pushed, other):
    pushed.retry("--set", "memory=1Gi")
    other.gitgen("cancel", "soak", "a", "--reason", "no", "--push")
    pushed.git("pull", "-q", "--rebase")
    golden("refusals/a-retry-that-was-stopped.txt", pushed.refuses("retry", "--push", kind=RefusalKind.UNPUSHED))


def test_a_cancel_does_not_ship_the_retry_that_it_cancels(pushed):
    pushed.retry()
    pushed.gitgen("cancel", "soak", "a", "--reason", "no", "--push")
    assert f"{RETRY1}/values.yaml" not in applied(pushed)
    assert pushed.verdicts()["a"] == "cancelled"


@pytest.mark.parametrize("flags", [("--set", "memory=1Gi"), ("--skip", "c"), ("--only", "a", "--force")])
def test_only_a_force_that_came_after_the_cancel_gets_past_verify(pushed, other, flags):
    pushed.retry("soak", *flags)
    other.gitgen("cancel", "soak", "a", "--reason", "no", "--push")
    pushed.git("pull", "-q", "--rebase")
    (cancel,) = pushed.git("ls-files", "*-cancel-*").split()
    assert f"{cancel}:" in pushed.gitgen("verify", "--against", "origin/main", code=1).out
    pushed.git("reset", "-q", "--hard", "origin/main")
    pushed.retry("soak", "--only", "a", "--force")
    pushed.gitgen("verify", "--against", "origin/main")


def test_a_push_carries_no_edit_to_another_environments_base(make, renderers, tmp_path):
    files = samples.flux_files()
    prod = {path.replace("lab/", "prod/"): files[path] for path in (CONFIG, PARENT, BASE)}
    repo = make({**files, **prod}, USUAL)
    repo.publish(tmp_path / "remote.git")
    repo.edit("prod/apps/soak.yaml", "name: c", "name: d")
    assert "prod/apps/soak.yaml" in repo.refuses("retry", "--env", "lab", "--push", kind=RefusalKind.UNPUSHED)


def test_a_push_goes_to_the_applied_branch_or_a_feature_branch_and_never_to_another(pushed):
    pushed.commit({CONFIG: samples.config(branch="staging")})
    pushed.git("push", "-q", "origin", "main", "main:staging")
    assert "git switch staging" in pushed.refuses("retry", "--push", kind=RefusalKind.WRONG_BRANCH)
    pushed.git("switch", "-qc", "fix")
    pushed.retry("--push")
    assert f"{RETRY1}/values.yaml" in applied(pushed, "fix")
    assert f"{RETRY1}/values.yaml" not in applied(pushed) + applied(pushed, "staging")


def replaced(how):
    return jobs(b="pass", c="pass") + job("a", how, start=400, end=500, tag="-again")


def test_a_replaced_base_job_that_fails_outweighs_a_retry_that_passed(repo):
    repo.see(ENDED)
    repo.retry("--set", "memory=1Gi")
    repo.see(replaced("error"), retry1("pass"))
    repo.gitgen("status", "--check", code=1)
    assert repo.retry() == ["a"]
    assert repo.yaml("lab/apps/soak-retry2/values.yaml")["scenarios"] == entries("a")
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.verdicts()["a"] == "cancelled"


def test_a_replaced_base_job_that_passes_outweighs_a_retry_that_failed(repo):
    repo.see(ENDED)
    repo.retry()
    repo.see(replaced("pass"), retry1("error"))
    assert repo.retry() == []
    repo.gitgen("finish", "soak")
    repo.see()
    repo.gitgen("status", "--check")


def test_a_cancel_between_start_and_its_apply_holds_in_the_new_run(repo):
    repo.see(ENDED)
    repo.gitgen("start", "soak")
    repo.gitgen("cancel", "soak", "a", "--reason", "no")
    golden("runs/cancel-for-the-next-run.txt", repo.git("show", "--format=%B"))
    repo.see(jobs(options={"run": 2, "start": 200, "end": 300}, a="error", b="error", c="pass"))
    assert repo.retry() == ["b"]
    repo.see(jobs(options={"run": 3, "start": 400, "end": 500}, a="error", b="pass", c="pass"))
    assert repo.verdicts()["a"] == "failed/error"


@pytest.mark.parametrize("cancels", ["ab", "ba"])
def test_a_second_cancel_knows_better_even_within_one_second(repo, cancels):
    for scenario, how in zip(cancels, ("running", "pass"), strict=True):
        repo.see(jobs(a="running", b="running"), job("c", how, end=0))
        repo.gitgen("cancel", "soak", scenario, "--reason", "no")
    repo.see(jobs(a="running", b="running"))
    assert repo.verdicts()["c"] == "passed"


def test_finish_keeps_a_persons_files(repo):
    repo.see(ENDED)
    repo.retry()
    repo.commit({f"{RETRY1}/NOTES.md": "Why.", f"{RETRY1}/logs/a.txt": "Lost."})
    repo.see(ENDED, retry1("pass"))
    repo.gitgen("finish", "soak")
    kept = {path.removeprefix(f"{RETRY1}/") for path in repo.git("ls-files", RETRY1).split()}
    assert kept == {"NOTES.md", "logs/a.txt", "retry.yaml", "kustomization.yaml"}


def test_history_names_the_merge_that_removed_a_retry(repo):
    repo.git("branch", "side")
    repo.retry()
    repo.git("switch", "-q", "side")
    repo.commit({"README.md": "Ours."})
    repo.git("merge", "-q", "-s", "ours", "--no-edit", "main")
    assert repo.gitgen("history", "-o", "json").json["retries"][0]["removedIn"] == repo.head


def test_a_reverted_retry_stays_known_when_its_overlay_is_renamed(repo):
    repo.retry()
    repo.git("revert", "--no-edit", "HEAD")
    repo.git("mv", "lab/apps", "lab/suites")
    repo.edit(CONFIG, "apps/", "suites/")
    assert repo.verdicts()["a"] == "cancelled"
    repo.retry("soak", "--only", "a", "--force")
    assert (repo.root / "lab/suites/soak-retry2").is_dir()


def test_a_reverted_retry_stays_cancelled_once_the_run_is_finished(repo):
    repo.see(ENDED)
    repo.retry()
    repo.git("revert", "--no-edit", "HEAD")
    repo.see(ENDED, retry1("error"))
    repo.gitgen("finish", "soak")
    assert repo.verdicts()["a"] == "cancelled"


def test_start_never_edits_values_that_another_environment_uses(make, renderers):
    files = {
        **samples.STRESS,
        "common/soak.yaml": samples.helm_release(values={"run": 1, "scenarios": entries(*"abc")}),
    }
    for name in ("lab", "prod"):
        files[f"{name}/apps/kustomization.yaml"] = samples.kustomization("../../common/soak.yaml")
        files[f"{name}/gitgen.yaml"] = samples.config({"manifest": "../common/soak.yaml", "overlay": "apps"})
    assert "common/soak.yaml" in make(files, ENDED).refuses("start", "soak", "--env", "lab", kind=RefusalKind.RESTARTS)
