"""Record the demo: `make recordings`.

Six nights run on a real API server, with a scaled clock. The demo keeps the records that `gitgen finish` wrote
for the first five, and four snapshots of the last.
"""

import json
import re
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gitgen.commands import demo
from tests.support.browser import Browser
from tests.support.example_suite import FAILURES, Ending, image_id_of, passing, scenario_of
from tests.support.flux import Flux
from tests.support.kubelet import Kubelet
from tests.support.kubernetes import Cluster
from tests.support.processes import until
from tests.support.repos import ROOT, Repo
from tests.support.samples import URL
from tests.support.scaled_clock import ScaledClock
from tests.support.web import Proxy

MANIFEST = "staging/apps/soak.yaml"
RECORDS = "staging/apps/soak-runs"
FIRST_EVENING = datetime(2026, 12, 19, 20, tzinfo=UTC)
LIFE_OF_AN_EVENT = timedelta(hours=1)
PULL_SECONDS = 14

THROUGHPUTS = (4180, 4260, 4215, 4090, 4240, 4205)  # one for each night
# How many minutes each scenario takes to pass, shortest first.
MINUTES = {
    "cold-start": 41,
    "send": 122,
    "large-batch": 156,
    "receive": 183,
    "throttle": 244,
    "failover": 482,
    "reconnect": 541,
    "long-poll": 603,
    "idle": 662,
}
EARLIER_FAILURES = {(3, "failover"): Ending("error", "no leader was elected within 30s")}
LOGS = {
    "receive": "connected to the broker\nERROR: the lock expired on a prefetched message\n",
    "cold-start": "provisioning cold-start\nERROR: cannot create the queue: quota exceeded\n",
    "large-batch": "sending a batch of 500000 messages\n",
}


def log(request):
    """No kubelet runs here, so the proxy answers for it."""
    texts = (text for name, text in LOGS.items() if f"/pods/{name}-" in request.path and "/log?" in request.path)
    return next(((200, text.encode()) for text in texts), None)


class Night:
    """One run. Each step is at so many minutes after its start."""

    def __init__(self, number, repo, flux, clock):
        self.number = number
        self.repo = repo
        self.flux = flux
        self.clock = clock
        self.kubelet = Kubelet(flux.cluster, "stress")

    def _at(self, minutes, seconds=0):
        self.clock.jump_to(FIRST_EVENING + timedelta(days=self.number - 1, minutes=minutes, seconds=seconds))

    def _jobs(self):
        jobs = self.kubelet.cluster.jobs("stress").values()
        return [job for job in jobs if job["metadata"]["name"].endswith(f"-{self.number}")]

    def _pods(self):
        """The pods that have not ended."""
        return [pod for pod in self.kubelet.pods() if pod["status"]["phase"] in ("Pending", "Running")]

    def apply(self, minutes, but=None):
        """Have Flux apply what is pushed, and start the new pods, but for one scenario's."""
        self._at(minutes)
        self.flux.reconcile(self.repo, "staging/sync.yaml", URL)
        until(lambda: all(job["status"].get("startTime") for job in self._jobs()), "the pods")
        self._at(minutes + 1, PULL_SECONDS)
        for pod in self._pods():
            if pod["status"]["phase"] == "Pending" and scenario_of(pod) != but:
                self.kubelet.report(pod, "running", image_id=image_id_of(pod))

    def end(self, minutes, scenario, ending=None):
        """End a scenario's pods, by default with a pass."""
        ending = ending or passing(scenario, THROUGHPUTS[self.number - 1])
        self._at(minutes)
        pods = [pod for pod in self._pods() if scenario_of(pod) == scenario]
        (job,) = {pod["metadata"]["labels"]["job-name"] for pod in pods}
        if ending.how == "deleted":
            self.kubelet.play({job: ending.how})
            return
        for pod in pods:
            self.kubelet.report(pod, ending.how, message=ending.message, image_id=image_id_of(pod))
        self.kubelet.settle([job])

    def snapshot(self, minutes, file):
        self._at(minutes)
        self.repo.gitgen("snapshot", "--logs", file)
        file.write_text(without_expired_events(self.clock.scaled(file.read_text())))
        return file

    def retry(self, minutes, number, *options):
        """Keep a snapshot for the demo, and do with it what the tutorial does."""
        file = self.snapshot(minutes, demo.DATA / f"cluster-{number}.json")
        # The demo's repository has no remote, which decides how a retry is pinned.
        remote = self.repo.git("remote", "get-url", "origin")
        self.repo.git("remote", "remove", "origin")
        print(self.repo.gitgen("retry", "--snapshot", file, *options).out)
        self.repo.git("remote", "add", "origin", remote)
        self.repo.git("push", "-q", "origin", "main")


def without_expired_events(text):
    """A snapshot, which has one object a line, without the events that a cluster would have dropped by then."""
    oldest = datetime.fromisoformat(json.loads(text)["takenAt"]) - LIFE_OF_AN_EVENT

    def has_expired(line):
        if not line.startswith('{"kind":"Event"'):
            return False
        return datetime.fromisoformat(json.loads(line.rstrip(",\n"))["metadata"]["creationTimestamp"]) < oldest

    return "".join(line for line in text.splitlines(keepends=True) if not has_expired(line))


def play_an_earlier_night(night, scratch):
    night.apply(0)
    for scenario, minutes in MINUTES.items():
        night.end(minutes, scenario, EARLIER_FAILURES.get((night.number, scenario)))
    file = night.snapshot(max(MINUTES.values()) + 5, scratch / "night.json")
    print(night.repo.gitgen("finish", "soak", "--push", "--snapshot", file).out)


def play_the_last_night(night):
    night.apply(0, but="cold-start")
    night.end(3, "cold-start", FAILURES["cold-start"])
    night.end(97, "large-batch", FAILURES["large-batch"])
    night.end(MINUTES["send"], "send")
    night.end(171, "throttle", Ending("deleted"))
    night.end(MINUTES["receive"], "receive", FAILURES["receive"])
    night.retry(190, 1)

    night.apply(200)
    night.end(241, "cold-start")
    night.end(356, "large-batch")
    night.end(383, "receive", Ending("error", "1 of 10000 messages lost"))
    night.retry(390, 2, "--set-for", "receive:env.PREFETCH=1")

    night.apply(400)
    night.end(MINUTES["failover"], "failover")
    night.end(MINUTES["reconnect"], "reconnect")
    night.end(583, "receive")
    night.end(MINUTES["long-poll"], "long-poll")
    night.end(MINUTES["idle"], "idle")
    night.retry(670, 3, "--only", "throttle")

    night.apply(680)
    night.end(924, "throttle")
    night.retry(930, 4)


def manifest_of(number, last_manifest):
    """Each night tests the next build, up to that of the demo's own manifest."""
    nights_left = len(THROUGHPUTS) - number
    text = re.sub(r"run: \d+", f"run: {number}", last_manifest)
    return re.sub(r'(?<=tag: "1\.)\d+', lambda minor: str(int(minor[0]) - nights_left), text)


def record(scratch):
    shutil.rmtree(demo.DATA / "repo" / RECORDS, ignore_errors=True)
    repo = Repo(demo.build_repository(scratch / "repo").root)
    repo.publish(scratch / "remote.git")
    last_manifest = repo.text(MANIFEST)
    clock = ScaledClock()
    with Cluster(scratch / "cluster") as cluster, Flux(scratch / "flux", cluster) as flux, Proxy(cluster) as proxy:
        cluster.stop("scheduler")  # there is no node, and it would say so of every pod
        proxy.fault = log
        repo.use(cluster.write_kubeconfig(scratch / "proxied", url=proxy.origin))
        for number in range(1, len(THROUGHPUTS) + 1):
            repo.commit({MANIFEST: manifest_of(number, last_manifest)})
            repo.git("push", "-q")
            night = Night(number, repo, flux, clock)
            if number < len(THROUGHPUTS):
                play_an_earlier_night(night, scratch)
            else:
                shutil.copytree(repo.root / RECORDS, demo.DATA / "repo" / RECORDS)
                play_the_last_night(night)


def take_the_picture(scratch):
    """Picture the top of the report of the tutorial's run, once its second retry has passed."""
    repo = Repo(demo.prepare(scratch / "pictured"))
    repo.gitgen("retry", "--snapshot", "cluster-1.json")
    repo.gitgen("retry", "--snapshot", "cluster-2.json", "--set-for", "receive:env.PREFETCH=1")
    with Browser(scratch) as browser:
        browser.show(repo.gitgen("report", "-o", "html", "--snapshot", "cluster-3.json").out)
        plots = "all('h2').find((each) => each.textContent === 'Figures across runs').parentElement"
        browser.screenshot(ROOT / "docs/report.png", height=browser.value(f"box({plots}).bottom + 12"))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
        take_the_picture(Path(scratch))


if __name__ == "__main__":
    main()
