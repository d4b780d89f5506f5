"""Trials under the real engines, and their pull requests on real Gitea."""

import re

import pytest

from tests.support import pinning, samples
from tests.support.golden import golden
from tests.support.layouts import BASE, OWN
from tests.support.processes import until
from tests.support.samples import CONFIG, USUAL, config, helm_release, jobs
from tests.support.trials import copies_of, counts
from tests.support.watching import watching
from tests.support.web import Web

FORGE = {"type": "gitea"}


def standing(cluster, namespace):
    """What would change if a Job were made again or edited."""
    return {
        name: (job["metadata"]["uid"], job["metadata"]["generation"]) for name, job in cluster.jobs(namespace).items()
    }


def proposed(repo, *arguments):
    (result,) = repo.gitgen("try", "soak", *arguments, "--pr", "--no-render", "-o", "json").json["changes"]
    return result["name"], result["action"]


@pytest.mark.xdist_group("argo")
def test_three_variants_run_beside_a_live_base_and_a_live_retry_and_leave_both_as_they_were(
    make, argo, gitea, cluster, kubelet, tmp_path, monkeypatch
):
    project, namespace = gitea.project(), kubelet.namespace
    monkeypatch.setenv(project.variable, project.token)
    argo.register(project.url)
    repo = make({**pinning.under_argo(project.url, namespace), CONFIG: config(forge=FORGE)})
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(repo.text("root.yaml"))
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})

    # Both are open together, and each can be merged after the other.
    repo.retry("--pr")
    repo.gitgen("try", "soak", "a", "--each", "size=2,3,4", "--pr")
    project.merge(1)
    kubelet.play({"a-soak-retry1-1": "running"})
    before = standing(cluster, namespace)
    project.merge(2)
    tried = [f"a-{name}-1" for name in copies_of("soak-try1", 3)]
    kubelet.play(dict.fromkeys(tried, "running"))
    repo.git("pull", "-q")
    assert counts(repo) == [(0, 0, 1)] * 3
    assert repo.verdicts() == {"a": "running", "b": "running"}
    argo.has_seen("soak", repo.head)
    assert standing(cluster, namespace).items() > before.items()

    # A watch that began while the run went on ends with the run.
    with watching(repo, tmp_path, "--pr", "--interval=1s") as watch:
        kubelet.play({tried[0]: "pass"})
        watch.says("soak-try1: size=2: passed 1 of 1")
        kubelet.play({"b-soak-1": "pass", "a-soak-retry1-1": "pass"})
        assert watch.wait(timeout=120) == 0
    assert project.comments(2) == []
    before = {name: job for name, job in standing(cluster, namespace).items() if name in before}

    # One that begins after it says so at once, and follows the trial.
    with Web() as chat:
        chat.answer = lambda request: (200, {})
        monkeypatch.setenv("GITGEN_NOTIFY", chat.origin.replace("http", "json"))
        with watching(repo, tmp_path, "--pr", "--interval=1s", "--settle=1h") as watch:
            until(lambda: chat.requests, "the notice that the run has ended")
            kubelet.play({tried[1]: "error", tried[2]: "oom"})
            assert watch.wait(timeout=120) == 0
        assert len(chat.requests) == 1
    (comment,) = project.comments(2)
    golden("trials/comment.md", re.sub(r"<!--.*-->\n\n", "", comment) + "\n")

    repo.gitgen("finish", "soak", "--push")
    del before["a-soak-retry1-1"]
    until(lambda: standing(cluster, namespace) == before, "the trial to go, and the base to stay")
    assert project.comments(2) == [comment]
    (trial,) = repo.gitgen("history", "-o", "json").json["trials"]
    assert (trial["pullRequest"], [variant["failed"] for variant in trial["variants"]]) == ("#2", [0, 1, 1])


@pytest.mark.xdist_group("flux")
def test_flux_runs_a_trial_beside_the_base_and_removes_it(applied_by_flux, cluster, kubelet):
    namespace = kubelet.namespace
    repo = applied_by_flux({BASE: helm_release(namespace=namespace, path=OWN, template={"sourceRef": pinning.SYSTEM})})
    kubelet.play({"a-soak-1": "pass", "b-soak-1": "running"})
    before = standing(cluster, namespace)
    repo.gitgen("try", "soak", "b", "--times", "2", "--push")
    repo.apply()
    kubelet.play({"b-soak-try1-1": "pass", "b-soak-try1-2-1": "error"})
    assert (counts(repo), repo.verdicts()) == ([(1, 1, 0)], {"a": "passed", "b": "running"})

    repo.gitgen("finish", "soak")
    repo.apply()
    until(lambda: standing(cluster, namespace) == before, "the trial to go, and the base to stay")


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_the_pull_request_of_a_trial_is_no_retrys(make, forge):
    def states():
        return {pull["number"]: pull["state"] for pull in forge.pulls()}

    repo = make(samples.flux_files(values={"run": 1}, forge=FORGE), USUAL)
    repo.publish(forge)
    assert proposed(repo, "a") == ("soak-try1", "opened")
    assert proposed(repo, "a") == ("soak-try1", "unchanged")
    forge.edit(1, "In my own words.")
    assert proposed(repo, "a", "--times", "2") == ("soak-try2", "opened")
    assert proposed(repo, "c") == ("soak-try3", "opened")

    forge.edit(1, "In my own words.")
    forge.close(1)
    assert repo.retry("--pr", "--no-render") == ["a"], "closing a trial declines nothing"

    # Two trials add a line at the same place, so the second is proposed again.
    forge.merge(2)
    assert proposed(repo, "c") == ("soak-try3", "updated")

    ended = [jobs(a="error", b="pass", c="pass"), jobs("soak-try2", a="pass"), jobs("soak-try2-2", a="error")]
    repo.see(*ended)
    assert proposed(repo, "c") == ("soak-try3", "unchanged")
    (comment,) = forge.comments(2)

    repo.see(*ended[:2], jobs("soak-try2-2", a="gone"))
    repo.gitgen("finish", "soak", "--push")
    repo.gitgen("start", "soak", "--push", "--no-render")
    assert forge.comments(2) == [comment], "what it says on better evidence stays"
    assert states() == {1: "closed", 2: "merged", 3: "open", 4: "closed"}
