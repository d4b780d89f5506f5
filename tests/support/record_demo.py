"""Record the demo's snapshots: `make recordings`."""

import tempfile
import time
from pathlib import Path

from gitgen.commands import demo
from tests.support.flux import Flux
from tests.support.kubelet import Kubelet
from tests.support.kubernetes import Cluster
from tests.support.repos import Repo
from tests.support.samples import URL
from tests.support.web import Proxy

BASE = {"send": "pass", "receive": "error", "large-batch": "oom", "cold-start": "init", "throttle": "deleted"}
LONG = ("reconnect", "failover", "long-poll", "idle")
ROUNDS = [
    {f"{name}-soak-1": how for name, how in {**BASE, **dict.fromkeys(LONG, "running")}.items()},
    {"receive-soak-retry1-1": "error", "large-batch-soak-retry1-1": "pass", "cold-start-soak-retry1-1": "pass"},
    {"receive-soak-retry2-1": "pass", **{f"{name}-soak-1": "pass" for name in LONG}},
    {"throttle-soak-retry3-1": "pass"},
]
# What the tutorial gives to `retry` after each round.
OPTIONS = {2: ["--set-for", "receive:env.PREFETCH=1"], 3: ["--only", "throttle"]}
LOGS = {
    "receive": "connected to the broker\nERROR: the lock expired on a prefetched message\n",
    "cold-start": "provisioning cold-start\nERROR: cannot create the queue: quota exceeded\n",
    "large-batch": "sending a batch of 500000 messages\n",
}

MESSAGES = {
    "receive-soak-1": "3 of 10000 messages lost",
    "receive-soak-retry1-1": "1 of 10000 messages lost",
    "cold-start-soak-1": "cannot create the queue: quota exceeded",
}


def log(request):
    """No kubelet runs here, so the proxy answers for it."""
    texts = (text for name, text in LOGS.items() if f"/pods/{name}-" in request.path and "/log?" in request.path)
    return next(((200, text.encode()) for text in texts), None)


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        demo.build_repository(scratch / "repo")
        repo = Repo(scratch / "repo")
        repo.publish(scratch / "remote.git")
        with Cluster(scratch / "cluster") as cluster, Flux(scratch / "flux", cluster) as flux, Proxy(cluster) as proxy:
            proxy.fault = log
            repo.use(cluster.write_kubeconfig(scratch / "proxied", url=proxy.origin))
            kubelet = Kubelet(cluster, "stress")
            for number, endings in enumerate(ROUNDS, 1):
                flux.reconcile(repo, "staging/sync.yaml", URL)
                kubelet.play({job: "running" for job, how in endings.items() if how != "init"})
                time.sleep(3)
                kubelet.play(endings, MESSAGES)
                repo.gitgen("snapshot", "--logs", demo.DATA / f"cluster-{number}.json")
                print(repo.gitgen("retry", "--push", *OPTIONS.get(number, ())).out)


if __name__ == "__main__":
    main()
