"""Measuring a `gitgen watch` that serves its page. Its CPU and memory are read from Linux's /proc."""

import os
import re
import time
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.asking import ask
from tests.support.browser import Browser
from tests.support.kubelet import Kubelet
from tests.support.processes import free_port, until
from tests.support.watching import watching

_SECONDS_TO_COME_TO_REST = 8
_FAILURES = r"(\d+) failed, [\d,]+ running"
_NEXT_FRAME_WITH_MORE = """new Promise(function look(resolve) {
  if (Number(one("header").textContent.match(/%s/)[1]) > %d) resolve();
  else requestAnimationFrame(() => look(resolve));
})"""


@contextmanager
def serving(repo, cluster, namespace):
    """A watcher that has made its first page."""
    watcher = Watcher(cluster, namespace)
    repo.use(cluster)
    with watching(repo, repo.root.parent, "--forever", "--serve", watcher.address, echo=False) as process:
        watcher.proc = Path(f"/proc/{process.pid}")
        until(watcher.failures_on_the_page, "the first page")
        yield watcher


class Watcher:
    def __init__(self, cluster, namespace):
        self.address = f"127.0.0.1:{free_port()}"
        self.proc = None
        self._cluster = cluster
        self._version = ""
        self._failures = None
        self._kubelet = Kubelet(cluster, namespace)
        self._running = [pod for pod in self._kubelet.pods() if pod["status"]["phase"] == "Running"]
        self._lists_before = self._lists_of_pods()

    def _lists_of_pods(self):
        """As the API server counts them. Nothing else lists one namespace's pods while the watcher runs."""
        wanted = {"resource": "pods", "subresource": "", "verb": "LIST", "scope": "namespace"}
        families = text_string_to_metric_families(self._cluster.request("GET", "/metrics").data.decode())
        (requests,) = [family for family in families if family.name == "apiserver_request"]
        return sum(sample.value for sample in requests.samples if wanted.items() <= sample.labels.items())

    def failures_on_the_page(self):
        """It asks as a browser does, which is sent the page only if that has changed."""
        headers = {"If-None-Match": self._version}
        answer = ask("GET", f"http://{self.address}/", headers=headers)
        if answer.status != 304:
            self._failures = int(re.search(_FAILURES, answer.data.decode())[1])
            self._version = answer.headers["ETag"]
        return self._failures

    def until_more_are_served(self, failures):
        until(lambda: self.failures_on_the_page() > failures, "the failure")

    @contextmanager
    def in_a_tab(self, folder):
        """Open the page in a browser, and give a function that waits until it draws more failures than these."""
        with Browser(folder) as browser:
            browser.visit(f"http://{self.address}/")
            yield lambda failures: browser.value(_NEXT_FRAME_WITH_MORE % (_FAILURES, failures))

    def lists_of_pods_while_jobs_end(self, seconds):
        """One job fails each second. The list at the watcher's start counts too."""
        expected = self.failures_on_the_page() + seconds
        for _ in range(seconds):
            self._kubelet.report(self._running.pop(), "error")
            time.sleep(1)
        until(lambda: self.failures_on_the_page() == expected, "every failure")
        lists = self._lists_of_pods() - self._lists_before
        assert lists, "the API server has not counted the first list"
        return lists

    def seconds_until_a_failure_shows(self, until_more_show):
        """From a Job's failing, which its controller decides a second after the pod's end, to a page that counts it."""
        time.sleep(_SECONDS_TO_COME_TO_REST)
        before = self.failures_on_the_page()
        pod = self._running.pop()
        job = f"/apis/batch/v1/namespaces/{self._kubelet.namespace}/jobs/{pod['metadata']['labels']['job-name']}"
        cpu_before = self._cpu_seconds()
        self._kubelet.report(pod, "error")
        pod_ended = time.monotonic()
        while not self._cluster.call("GET", job)["status"].get("conditions"):
            time.sleep(0.02)
        job_failed = time.monotonic()
        until_more_show(before)
        shown = time.monotonic()
        cpu = self._cpu_seconds() - cpu_before
        print(
            f"  {shown - job_failed:.2f} s after the Job, {shown - pod_ended:.2f} s after its pod, {cpu:.2f} s of CPU"
        )
        return shown - job_failed

    def share_of_a_core(self, seconds):
        """While nothing changes, and nobody asks for the page."""
        time.sleep(_SECONDS_TO_COME_TO_REST)
        before = self._cpu_seconds()
        time.sleep(seconds)
        return (self._cpu_seconds() - before) / seconds

    def _cpu_seconds(self):
        """Its own and its children's, in user and in system mode."""
        _, _, after_the_name = (self.proc / "stat").read_text().rpartition(")")
        return sum(map(int, after_the_name.split()[11:15])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self):
        kibibytes = re.search(r"VmHWM:\s+(\d+)", (self.proc / "status").read_text())[1]
        return int(kibibytes) * 1024 / 1e6
