"""`make bench`. docs/performance.md has the method and the figures."""

import argparse
import compileall
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.bench import suites, watcher
from tests.bench.timing import Command, medians
from tests.support import large, samples
from tests.support.kubernetes import Cluster
from tests.support.repos import ROOT, Repo

PARTS = ("many_releases", "history", "period", "many_runs", "large_size", "watcher")


@dataclass(frozen=True)
class Target:
    """A figure that was measured, and the most that it may be. Within the targets, the plainer code wins."""

    what: str
    value: float
    most: float

    @property
    def is_met(self):
        return self.value <= self.most

    def __str__(self):
        verdict = "met" if self.is_met else "MISSED"
        return f"{verdict:7} {self.what}: {self.value:.3g} (at most {self.most})"


class Bench:
    """Each of PARTS is a method that yields its targets."""

    def __init__(self, scratch, cluster, runs):
        self.scratch = scratch
        self.cluster = cluster
        self.runs = runs
        self.flags = ["--kubeconfig", cluster.kubeconfig]
        self._suites = {}

    def many_releases(self):
        print("Releases in one namespace")
        commands = {}
        for count in (5, 50):
            repo = large.many_releases(self.scratch / f"releases{count}", count)
            commands[f"{count} releases"] = Command(repo, ["gitgen", "retry", "--dry-run", *repo.cluster_flags])
        few, many = medians(commands, self.runs).values()
        yield Target("retry --dry-run, 50 releases over 5", many / few, 10)

    def history(self):
        print("1,000 retries in 20,000 commits")
        repo = suites.long_history(self.scratch / "history")
        commands = {
            "git log": Command(repo, ["git", "log", "--name-only"]),
            "history": Command(repo, ["gitgen", "history"]),
        }
        log, history = medians(commands, self.runs).values()
        yield Target("history, over git log", history / log, 3)

    def period(self):
        print("One week of 300 runs of 2,000 scenarios")
        names = suites.scenario_names(2000)
        week = ["--since", "2025-12-01", "--until", "2025-12-07", "-o", "csv"]
        commands = {}
        for runs in (300, 40):
            repo = Repo(self.scratch / f"runs{runs}", samples.flux_files(samples.entries(*names)))
            large.add_finished_runs(repo, self.scratch / f"once{runs}", names, runs)
            assert len(repo.gitgen("history", *week).out.splitlines()) == 1 + 7 * len(names) // suites.ONE_FAILS_IN
            commands[f"a week of {runs} runs"] = Command(repo, ["gitgen", "history", *week])
        many, few = medians(commands, self.runs).values()
        yield Target("history of a week, among 300 runs over among 40", many / few, 1.5)
        yield Target("history of a week among 300 runs, MB", many.megabytes, 100)

    def many_runs(self):
        fresh, _namespace = self._suite(1000)
        old = suites.copy_of(fresh, "old")
        large.add_finished_runs(old, self.scratch / "once", suites.scenario_names(1000), 300)
        assert old.verdicts(*self.flags) == fresh.verdicts(*self.flags)
        after, before = medians({"after 300 runs": self._status(old), "fresh": self._status(fresh)}, self.runs).values()
        yield Target("status after 300 runs, over a fresh repository", after / before, 1.5)
        yield Target("status after 300 runs, MB", after.megabytes, 150)

    def large_size(self):
        fifth, _namespace = self._suite(1000)
        repo, namespace = self._suite(5000)
        by_values = suites.without_label(repo, "values", label=False)
        by_workload = suites.without_label(repo, "workload", by="workload")
        for unlabelled in (by_values, by_workload):
            assert sorted(unlabelled.verdicts(*self.flags).values()) == sorted(repo.verdicts(*self.flags).values())
        commands = {
            "curl": self._curl(repo, namespace),
            "kubectl": self._kubectl(repo, namespace),
            "status": self._status(repo),
            "status, 1,000 Jobs": self._status(fifth),
            "retry --dry-run": self._dry_run(repo),
            "dry run, 1,000 Jobs": self._dry_run(fifth),
            "unapplied retry": self._status(suites.with_unapplied_retry(repo, self.flags, 5000)),
            "no label, by values": self._status(by_values),
            "no label, by workload": self._status(by_workload),
        }
        costs = medians(commands, self.runs)
        kubectl = costs["kubectl"]
        status = costs["status"]
        dry_run = costs["retry --dry-run"]
        yield Target("status at 5,000 Jobs, over kubectl", status / kubectl, 0.75)
        yield Target("status at 5,000 Jobs, MB", status.megabytes, 150)
        yield Target("retry --dry-run at 5,000 Jobs, over kubectl", dry_run / kubectl, 1.5)
        yield Target("status, 5,000 Jobs over 1,000", status / costs["status, 1,000 Jobs"], 5)
        yield Target("retry --dry-run, 5,000 Jobs over 1,000", dry_run / costs["dry run, 1,000 Jobs"], 5)
        yield Target("status with an unapplied retry of 5,000, over none", costs["unapplied retry"] / status, 1.5)
        for way in ("values", "workload"):
            yield Target(f"status with no label, by {way}, over kubectl", costs[f"no label, by {way}"] / kubectl, 1)

    def watcher(self):
        """It comes last, since it ends some of the Jobs."""
        repo, namespace = self._suite(500)
        with watcher.serving(repo, self.cluster, namespace) as watch:
            lists = watch.lists_of_pods_while_jobs_end(seconds=60)
        yield Target("watch, lists of pods in a minute as 500 jobs end", lists, 3)
        repo, namespace = self._suite(5000)
        with watcher.serving(repo, self.cluster, namespace) as watch:
            share = watch.share_of_a_core(seconds=60)
            served = self._delay(watch, watch.until_more_are_served)
            with watch.in_a_tab(self.scratch) as until_more_are_drawn:
                shown = self._delay(watch, until_more_are_drawn)
            megabytes = watch.peak_megabytes()
        yield Target("watch at 5,000 Jobs, seconds until a failure is on the served page", served, 2)
        yield Target("watch at 5,000 Jobs, seconds until a failure is in an open tab", shown, 2)
        yield Target("watch at 5,000 Jobs, % of a core when idle", 100 * share, 5)
        yield Target("watch at 5,000 Jobs, MB", megabytes, 300)

    def _delay(self, watch, until_more_show):
        return statistics.median(watch.seconds_until_a_failure_shows(until_more_show) for _ in range(self.runs))

    def _suite(self, size):
        """The repository and the namespace of a suite with this many Jobs, which is made on first use."""
        if size not in self._suites:
            print(f"{size:,} Jobs")
            repo, namespace = suites.suite(self.cluster, self.scratch / str(size), size)
            time.sleep(5 + size / 200)  # for the Job controller's last status updates
            assert len(repo.retry("--dry-run", *self.flags)) == size // suites.ONE_FAILS_IN
            self._suites[size] = repo, namespace
        return self._suites[size]

    def _status(self, repo):
        return Command(repo, ["gitgen", "status", *self.flags])

    def _dry_run(self, repo):
        return Command(repo, ["gitgen", "retry", "--dry-run", *self.flags])

    def _kubectl(self, repo, namespace):
        options = [*self.flags, "--cache-dir", self.scratch / "cache", "-n", namespace]
        return Command(repo, ["kubectl", *options, "get", "jobs,pods"])

    def _curl(self, repo, namespace):
        cluster = self.cluster
        jobs = f"{cluster.url}/apis/batch/v1/namespaces/{namespace}/jobs"
        pods = f"{cluster.url}/api/v1/namespaces/{namespace}/pods"
        options = ["-sf", "--cacert", cluster.ca, "-H", f"Authorization: Bearer {cluster.token}"]
        return Command(repo, ["curl", *options, jobs, pods])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    # As pip does for an installed package.
    compileall.compile_dir(ROOT / "gitgen", quiet=1)
    targets = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        os.environ["GIT_CONFIG_GLOBAL"] = str(scratch / "gitconfig")
        with Cluster(scratch / "cluster") as cluster:
            cluster.stop("scheduler")  # there are no nodes, and its errors would only add load
            bench = Bench(scratch, cluster, options.runs)
            for part in [options.only] if options.only else PARTS:
                targets += getattr(bench, part)()
    print(*targets, sep="\n")
    return 0 if all(target.is_met for target in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
