"""gitgen between real servers, with nothing played."""

from tests.support import samples
from tests.support.node import allocates, shell
from tests.support.node.guest import PATIENCE_SECONDS
from tests.support.processes import until
from tests.support.samples import application, git_source
from tests.support.watching import watching

SCENARIOS = [
    {"name": "hungry", "memory": "48Mi", **shell(f"echo filling the cache; {allocates(64)} && echo it fits")},
    {"name": "healthy", **shell("echo fine")},
]
POLICY = {"logLines": 5, "rules": [{"when": {"cause": "oom"}, "grow": [{"path": "memory", "max": "1Gi"}]}]}


def test_a_test_that_runs_out_of_memory_passes_once_its_pull_request_is_merged(
    make, gitea, argo, cluster, pods, tmp_path, monkeypatch
):
    project = gitea.project()
    monkeypatch.setenv(project.variable, project.token)
    argo.register(project.url)
    chart = git_source(project.url, valuesObject={"scenarios": SCENARIOS})
    apps = {**git_source(project.url, "lab/apps"), "directory": {"recurse": True}}
    files = {
        samples.CONFIG: samples.config(forge={"type": "gitea"}, policy=POLICY),
        "lab/apps/soak.yaml": application(namespace=pods.namespace, sources=[chart]),
        "lab/parent.yaml": application("apps", "argocd", narrow=None, source=apps),
    }
    repo = make(samples.STRESS | files)
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(repo.text("lab/parent.yaml"))
    pods.settle("hungry", "healthy")
    first_pods = {pod["metadata"]["uid"] for pod in pods.all()}

    with watching(repo, tmp_path, "--pr", "--settle=1s", "--interval=2s") as watch:
        (pull,) = until(project.pulls, "the pull request", PATIENCE_SECONDS)
        assert "OOMKilled" in pull["body"]
        assert "filling the cache" in pull["body"]
        project.merge(pull["number"])
        assert watch.wait(PATIENCE_SECONDS) == 0

    pods.settle("hungry")
    repo.git("pull", "-q")
    assert repo.verdicts() == {"hungry": "passed", "healthy": "passed"}
    (retried,) = repo.yaml("lab/apps/soak-retry1/retry.yaml")["scenarios"]
    assert (retried["name"], retried["cause"]) == ("hungry", "oom")
    (new_pod,) = [pod for pod in pods.all() if pod["metadata"]["uid"] not in first_pods]
    assert new_pod["spec"]["containers"][0]["resources"]["limits"] == {"memory": "96Mi"}
    assert "it fits" in pods.log("hungry")
    assert len(pods.all()) == 3
    assert len(project.pulls()) == 1
    (comment,) = project.comments(pull["number"])
    assert "- hungry" in comment
