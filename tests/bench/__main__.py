"""`make bench`. docs/performance.md has the method and the figures."""

import argparse
import compileall
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import suites
from tests.bench.timing import medians
from tests.support import large
from tests.support.kubernetes import Cluster
from tests.support.repos import ROOT


class Bench:
    """Each method gives rows of what was measured, its value and its target."""

    def __init__(self, scratch, cluster, runs):
        self.scratch, self.cluster, self.runs = scratch, cluster, runs
        self.flags = ["--kubeconfig", cluster.kubeconfig]
        self.status = ["gitgen", "status", *self.flags]

    def suite(self, size):
        """A repository, and the commands that only read its Jobs and pods."""
        cluster = self.cluster
        repo, namespace = suites.suite(cluster, self.scratch / str(size), size)
        time.sleep(5 + size / 200)  # for the Job controller's last status updates
        assert len(repo.retry("--dry-run", *self.flags)) == size // 20
        kinds = (("apis/batch", "jobs"), ("api", "pods"))
        lists = [f"{cluster.url}/{group}/v1/namespaces/{namespace}/{kind}" for group, kind in kinds]
        kubectl = ["kubectl", *self.flags, "--cache-dir", self.scratch / "cache", "-n", namespace]
        print(f"{size:,} Jobs")
        return repo, {
            "curl": (
                repo,
                ["curl", "-sf", "--cacert", cluster.ca, "-H", f"Authorization: Bearer {cluster.token}", *lists],
            ),
            "kubectl": (repo, [*kubectl, "get", "jobs,pods"]),
            "floor.py": (repo, [sys.executable, ROOT / "tests/bench/floor.py", cluster.ca, cluster.token, *lists]),
            "status": (repo, self.status),
        }

    def many_runs(self):
        fresh, _ = self.suite(1000)
        old = suites.copy_of(fresh, "old")
        large.add_finished_runs(old, self.scratch / "once", [f"s{n}" for n in range(1000)], 300)
        assert old.verdicts(*self.flags) == fresh.verdicts(*self.flags)
        after, before = medians(
            {"after 300 runs": (old, self.status), "fresh": (fresh, self.status)}, self.runs
        ).values()
        yield "status after 300 runs, over a fresh repository", after / before, 1.5
        yield "status after 300 runs, MB", after.megabytes, 100

    def large_size(self):
        repo, commands = self.suite(5000)
        by_values = suites.without_label(repo, "values", label=False)
        by_workload = suites.without_label(repo, "workload", by="workload")
        for each in (by_values, by_workload):
            assert sorted(each.verdicts(*self.flags).values()) == sorted(repo.verdicts(*self.flags).values())
        floor = [*commands["floor.py"][1], "--values", suites.values_file(repo), "--renders"]
        afresh = ["sh", "-c", 'rm -rf .git/gitgen/renders && exec "$@"', "sh", *self.status]
        commands |= {
            "floor.py, 1 render": (repo, [*floor, 1]),
            "floor.py, 2 renders": (repo, [*floor, 2]),
            "retry --dry-run": (repo, ["gitgen", "retry", "--dry-run", *self.flags]),
            "unapplied retry": (suites.with_unapplied_retry(repo, self.flags, 5000), self.status),
            "no label, by values": (by_values, self.status),
            "no label, by workload": (by_workload, self.status),
            "by values, first call": (by_values, afresh),
            "by workload, first call": (by_workload, afresh),
        }
        costs = medians(commands, self.runs)
        kubectl, status = costs["kubectl"], costs["status"]
        yield "status at 5,000 Jobs, over kubectl", status / kubectl, 0.5, costs["floor.py"] / kubectl
        yield "status at 5,000 Jobs, MB", status.megabytes, 100
        yield "retry --dry-run at 5,000 Jobs, over kubectl", costs["retry --dry-run"] / kubectl, 1.2
        yield "status with an unapplied retry of 5,000, over none", costs["unapplied retry"] / status, 1.5
        for way in ("values", "workload"):
            yield f"status with no label, by {way}, over kubectl", costs[f"no label, by {way}"] / kubectl, 1

    def many_releases(self):
        print("Releases in one namespace")
        repos = {
            f"{count} releases": large.many_releases(self.scratch / f"releases{count}", count) for count in (5, 50)
        }
        commands = {name: (repo, ["gitgen", "retry", "--dry-run", *repo.cluster_flags]) for name, repo in repos.items()}
        few, many = medians(commands, self.runs).values()
        yield "retry --dry-run, 50 releases over 5", many / few, 10

    def history(self):
        print("1,000 retries in 20,000 commits")
        repo = suites.long_history(self.scratch / "history")
        commands = {"git log": (repo, ["git", "log", "--name-only"]), "history": (repo, ["gitgen", "history"])}
        log, history = medians(commands, self.runs).values()
        yield "history, over git log", history / log, 3


PARTS = ("many_releases", "history", "many_runs", "large_size")


def line(what, value, most, floor=0):
    """A target under the floor cannot be met, so it does not fail the benchmark."""
    verdict = "met" if value <= most else "beyond reach" if floor > most else "MISSED"
    return f"{verdict:12} {what}: {value:.3g} (at most {most}" + f"; the floor is {floor:.3g}" * bool(floor) + ")"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    # As pip does for an installed package.
    compileall.compile_dir(ROOT / "gitgen", quiet=1)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        os.environ["GIT_CONFIG_GLOBAL"] = str(scratch / "gitconfig")
        with Cluster(scratch / "cluster") as cluster:
            cluster.stop("scheduler")  # there are no nodes, and its errors would only add load
            bench = Bench(scratch, cluster, options.runs)
            lines = [line(*row) for part in PARTS if options.only in (None, part) for row in getattr(bench, part)()]
    print("\n".join(lines))
    return any(each.startswith("MISSED") for each in lines)


sys.exit(main())
