"""Start the lab's servers, deploy the example, start the watcher, and say how to use them."""

import os
import shlex
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import yaml

from gitgen.commands import demo
from tests.lab.pods import LONG_SECONDS, PlayedPods
from tests.support import samples
from tests.support.argocd import ArgoCD
from tests.support.gitea import Gitea
from tests.support.kubernetes import Cluster
from tests.support.processes import end_of, free_port, until
from tests.support.repos import Repo

NAMESPACE = "stress"
PATIENCE_SECONDS = 300
GIT_CONFIG = "[user]\nname = gitgen\nemail = bot@example.com\n"
WELCOME = """
The lab is ready. Three of the nine jobs of `soak` have failed, and `gitgen watch` has proposed a retry.

  Pull request  {pull}
  Sign in as    reviewer, with the password {password}
  Live page     {page}

Merge the pull request, and watch the page: Argo CD applies the retry, and its jobs run and pass.
To leave a job out, untick its box first, and reload until it has left the list.

To try other commands, in another terminal:

  . {script}
  git pull   # again after each merge, since gitgen reads this clone
  gitgen status
  gitgen why soak
  gitgen history
  gitgen try soak large-batch --each memory=512Mi,1Gi --times 4 --push   # `status` then has the answer
  gitgen gate soak
  tail -f ../watch.log

The four long jobs pass after {minutes} minutes. From then on, `gitgen start soak --promote --push` begins the next run.

The API server, Argo CD and Gitea are real. No kubelet runs, so the pods' ends are played, and gitgen warns that it
cannot read their logs.
Everything listens on loopback except the metrics port of Argo CD's controller, which has no setting for that.

Ctrl-C stops the lab, and removes all of it.
"""


def example_files(url):
    """The demo's suite and policy, under Argo CD."""
    staging = demo.DATA / "repo" / "staging"
    values = yaml.safe_load((staging / "apps/soak.yaml").read_text())["spec"]["values"]
    config = yaml.safe_load((staging / "config.yaml").read_text())
    # The parent Application would read a copy of the chart as manifests.
    config["releases"][0]["pinByCommit"] = True
    chart = samples.git_source(url, valuesObject={**values, "run": 1})
    apps = {**samples.git_source(url, "staging/apps"), "directory": {"recurse": True}}
    return {
        **samples.STRESS,
        "staging/gitgen.yaml": {**config, "forge": {"type": "gitea"}},
        "staging/apps/soak.yaml": samples.application(namespace=NAMESPACE, sources=[chart]),
        "staging/parent.yaml": samples.application("apps", "argocd", narrow=None, source=apps),
    }


def deploy(folder, cluster, argo, project):
    """Push the example, and have Argo CD follow it. Gives the watcher's clone."""
    repo = Repo(folder / "watcher", example_files(project.url))
    repo.publish(project)
    repo.use(cluster)
    cluster.namespace(NAMESPACE)
    argo.register(project.url)
    cluster.apply(repo.text("staging/parent.yaml"))
    return repo


def write_script(folder, repo, cluster, project):
    """Make the reviewer's own clone, and the script that points a shell at it and at the lab."""
    token = project.gitea.tokens["reviewer"]
    clone = repo.clone(folder / "ops")
    clone.git("remote", "set-url", "origin", project.url)
    settings = {"user.name": "reviewer", "user.email": "reviewer@example.com", "commit.gpgSign": "false"}
    # With the token in the URL, the user's credential helper would keep it, and a new git warns of a redirect.
    settings[f"http.{project.url}.extraHeader"] = f"Authorization: token {token}"
    for name, value in settings.items():
        clone.git("config", name, value)
    variables = {"PATH": os.environ["PATH"], "KUBECONFIG": cluster.kubeconfig, project.variable: token}
    variables["KUBECACHEDIR"] = cluster.folder / "cache"
    lines = [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]
    script = folder / "env.sh"
    script.write_text("\n".join([*lines, f"cd {shlex.quote(str(clone.root))}", ""]))
    return script


def fail_if_ended(process, log):
    if process.poll() is not None:
        sys.exit(f"A part of the lab has ended. The last of its {log.name}:\n{end_of(log)}")


class Lab:
    """The running lab. The process that started this one ends it, and all that it has started."""

    def __init__(self, folder, stack):
        print("Starting Kubernetes, Gitea and Argo CD on loopback. This can take a minute.")
        (folder / ".gitconfig").write_text(GIT_CONFIG)
        self.folder = folder
        self.cluster = stack.enter_context(Cluster(folder / "cluster"))
        self.cluster.stop("scheduler")  # there is no node, and it would say so of every pod
        self.gitea = stack.enter_context(Gitea(folder / "gitea"))
        self.argo = stack.enter_context(ArgoCD(folder / "argo", self.cluster))
        self.pods = PlayedPods(self.cluster, NAMESPACE)
        self.watcher = None

    def open(self):
        print("Deploying the example, and waiting for some of its jobs to fail.")
        project = self.gitea.project()
        repo = deploy(self.folder, self.cluster, self.argo, project)
        script = write_script(self.folder, repo, self.cluster, project)
        self.play_until(self.pods.only_long_ones_run, "the example's jobs")

        address = f"127.0.0.1:{free_port()}"
        flags = ["--pr", "--forever", "--settle=1s", "--interval=2s", f"--serve={address}"]
        with (self.folder / "watch.log").open("w") as log:
            self.watcher = repo.spawn("watch", *flags, env={project.variable: project.token}, stdout=log)
        pulls = self.play_until(lambda: project.call("GET", "/pulls"), "the pull request")
        places = {"pull": pulls[0]["html_url"], "page": f"http://{address}/", "script": shlex.quote(str(script))}
        print(WELCOME.format(**places, password=self.gitea.passwords["reviewer"], minutes=LONG_SECONDS // 60))

    def play_until(self, condition, what):
        def is_met():
            self.step()
            return condition()

        return until(is_met, what, PATIENCE_SECONDS)

    def step(self):
        """Move the pods on, unless a part of the lab has ended."""
        for servers in (self.cluster, self.gitea, self.argo):
            for name, process in servers.running.items():
                fail_if_ended(process, servers.folder / f"{name}.log")
        if self.watcher:
            fail_if_ended(self.watcher, self.folder / "watch.log")
        self.pods.step()


def main(folder):
    with ExitStack() as stack:
        lab = Lab(folder, stack)
        lab.open()
        while True:
            lab.step()
            time.sleep(0.5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
