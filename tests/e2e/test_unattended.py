"""What `init --watcher` and `init --ci` write, applied by an engine and run against real Gitea and Kubernetes."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import samples
from tests.support.layouts import SYNC
from tests.support.pinning import SYSTEM
from tests.support.processes import free_port, until
from tests.support.web import Proxy

VALUES = {"scenarios": samples.entries("a", "b", "c")}
DRILL = {"apiVersion": "drills.example.com/v1", "kind": "Drill", "passed": "Done", "failed": "Broken"}
POLICY = {"rules": [{"when": {"cause": "oom"}, "set": {"priorityClassName": "unheard-of"}}]}


class AsAccount(Proxy):
    """Passes each request on with a service account's token, and keeps the status of each path."""

    def __init__(self, cluster, token):
        super().__init__(cluster)
        self.token = token
        self.answers = set()

    def answer(self, request):
        url = self.cluster.url + re.sub(r"timeoutSeconds=\d+", "timeoutSeconds=1", request.path)
        response = self.cluster.http.request("GET", url, headers={"Authorization": f"Bearer {self.token}"})
        self.answers.add((request.path.partition("?")[0], response.status))
        return response.status, response.data


def uids(kubelet):
    return {name: job["metadata"]["uid"] for name, job in kubelet.cluster.jobs(kubelet.namespace).items()}


def add_the_watcher(repo):
    repo.gitgen("init", "--watcher", "--image", "registry.example.com/gitgen:1")
    repo.commit({})
    repo.git("push", "-q")


@contextmanager
def deployed_command(kubelet, token, home):
    """Run the command of the watcher's Deployment under its account, and give the proxy that it reads through."""
    cluster = kubelet.cluster
    path = f"/apis/apps/v1/namespaces/{kubelet.namespace}/deployments/gitgen-lab"
    spec = until(lambda: cluster.call("GET", path), "the watcher")["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    account = cluster.kubectl("create", "token", spec["serviceAccountName"], "-n", kubelet.namespace).strip()
    env = {item["name"]: item.get("value", "") for item in container["env"]}
    assert "GITEA_TOKEN" in env
    with AsAccount(cluster, account) as proxy:
        kubeconfig = cluster.write_kubeconfig(home / "pod", url=proxy.origin)
        env |= {"HOME": str(home), "KUBECONFIG": str(kubeconfig), "GITEA_TOKEN": token}
        env |= {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        quick = ["--settle=0", f"--serve=127.0.0.1:{free_port()}"]
        process = subprocess.Popen([*container["command"], *container["args"], *quick], env=env)
        try:
            yield proxy
        finally:
            process.kill()
            process.wait()


def it_proposes_a_retry_with_no_forbidden_read(kubelet, project, home):
    """Give the last word of each path that it read."""
    kubelet.play({"a-soak-1": "error", "b-soak-1": "oom", "c-soak-1": "running"})
    project.call("PATCH", "", {"private": True})
    with deployed_command(kubelet, project.token, home) as proxy:
        until(lambda: "2 of 3" in project.pulls()[0]["title"], "the pull request")
    assert [path for path, status in proxy.answers if status in (401, 403)] == []
    return {path.rpartition("/")[2] for path, _ in proxy.answers}


@pytest.mark.xdist_group("flux")
def test_flux_deploys_the_watcher_beside_an_untouched_base(make, flux, gitea, kubelet, tmp_path):
    project = gitea.project()
    base = samples.helm_release(namespace=kubelet.namespace, template={"sourceRef": SYSTEM}, values=VALUES)
    files = samples.flux_files(release={"kinds": [DRILL]}, forge={"type": "gitea"}, policy=POLICY)
    repo = make(
        {**files, "lab/apps/soak.yaml": base, SYNC: samples.flux_sync(name=kubelet.namespace, sourceRef=SYSTEM)}
    )
    kubelet.cluster.define(DRILL["apiVersion"], DRILL["kind"])
    repo.publish(project)
    flux.reconcile(repo, SYNC, project.url)
    before = uids(kubelet)
    add_the_watcher(repo)
    flux.reconcile(repo, SYNC, project.url)

    read = it_proposes_a_retry_with_no_forbidden_read(kubelet, project, tmp_path)
    assert {"jobs", "drills", "log", "priorityclasses", "helmreleases", "gitrepositories"} <= read
    assert uids(kubelet) == before


@pytest.mark.xdist_group("argo")
def test_argo_cd_deploys_the_watcher_beside_an_untouched_base(make, argo, gitea, kubelet, tmp_path):
    project = gitea.project()
    argo.register(project.url)
    base = samples.application(
        namespace=kubelet.namespace, sources=[samples.git_source(project.url, valuesObject=VALUES)]
    )
    parent = samples.application("apps", "argocd", None, source=samples.git_source(project.url, "lab/apps"))
    settings = samples.config(forge={"type": "gitea"})
    repo = make({**samples.STRESS, samples.CONFIG: settings, "lab/apps/soak.yaml": base, "parent.yaml": parent})
    repo.publish(project)
    kubelet.cluster.apply(parent)
    until(lambda: len(uids(kubelet)) == 3, "the base")
    before = uids(kubelet)
    add_the_watcher(repo)
    until(lambda: argo.application("gitgen-lab")["status"]["sync"]["status"] == "Synced", "the watcher's sync")
    argo.has_seen("soak", repo.head)

    read = it_proposes_a_retry_with_no_forbidden_read(kubelet, project, tmp_path)
    assert {"jobs", "log", "applications", "appprojects"} <= read
    assert uids(kubelet) == before


def test_the_scripts_of_giteas_workflows_open_a_pull_request_and_verify_it(live, gitea, cluster, kubelet, tmp_path):
    repo = live(samples.entries("a"), forge={"type": "gitea"})
    project = repo.publish(gitea.project())
    project.call("PATCH", "", {"private": True})
    repo.gitgen("init", "--ci", "gitea")
    kubelet.play({"a-soak-1": "error"})
    given = {
        "github.server_url": gitea.url,
        "github.repository": project.path.removeprefix("/repos/"),
        "github.token": project.token,
        "github.event.pull_request.number": "1",
        "github.base_ref": "main",
        "secrets.GITGEN_TOKEN": project.token,
        "secrets.READ_ONLY_KUBECONFIG": cluster.kubeconfig.read_text(),
    }

    def run_job(name):
        (job,) = repo.yaml(f".gitea/workflows/{name}.yml")["jobs"].values()
        (step,) = job["steps"]
        env = {key: given[expression.strip("${} ")] for key, expression in step["env"].items()}
        env |= {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
        (tmp_path / name).mkdir()
        return subprocess.check_output(["sh", "-ec", step["run"]], env={**env, "HOME": str(tmp_path / name)}, text=True)

    run_job("gitgen-retry-lab")
    assert [pull["branch"] for pull in project.pulls()] == ["gitgen/lab/soak-retry1"]
    assert "soak-retry1" in run_job("gitgen-verify")
