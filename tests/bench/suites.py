"""The suite and the history that are measured."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from gitgen.system.tree import blob_id
from gitgen.system.yaml_read import load_all
from tests.support import samples
from tests.support.kubelet import Kubelet
from tests.support.large import import_commits
from tests.support.processes import run, until
from tests.support.repos import ROOT, Repo, to_yaml

ONE_FAILS_IN = 20


def scenario_names(size):
    return [f"s{number}" for number in range(size)]


def suite(cluster, folder, size):
    """`size` scenarios of charts/stress, written out one by one. One in twenty has failed, and the rest run."""
    namespace = cluster.namespace(f"bench{size}")
    values = {
        "defaults": {"memory": "256Mi", "command": ["run"]},
        "scenarios": samples.entries(*scenario_names(size)),
    }
    repo = Repo(
        folder, {**samples.flux_files(), "lab/apps/soak.yaml": samples.helm_release(namespace=namespace, values=values)}
    )
    rendered = load_all(
        run("helm", "template", "soak", ROOT / "charts/stress", "-f", "-", stdin=json.dumps(values)), "render"
    )
    kubelet = Kubelet(cluster, namespace)
    failing = set(scenario_names(size)[::ONE_FAILS_IN])

    def create(job):
        job["metadata"]["annotations"] = {
            "meta.helm.sh/release-name": "soak",
            "meta.helm.sh/release-namespace": namespace,
        }
        cluster.call("POST", f"/apis/batch/v1/namespaces/{namespace}/jobs", job)

    def all_pods():
        page = cluster.call("GET", f"{kubelet.path}?limit=1")
        return page["metadata"].get("remainingItemCount") == size - 1

    def report(pod):
        kubelet.report(pod, "error" if pod["metadata"]["labels"]["scenario"] in failing else "running")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, rendered))
        until(all_pods, "every pod", 600)
        list(pool.map(report, kubelet.pods()))
    kubelet.settle(f"{name}-soak-1" for name in failing)
    return repo, namespace


def long_history(folder, retries=1000, commits=20_000):
    """A real retry commit, repeated under new numbers, ten to a run, among other people's commits."""
    names = scenario_names(9)
    repo = Repo(folder, samples.flux_files(samples.entries(*names)))
    repo.see(samples.jobs(**dict.fromkeys(names, "running") | {"s1": "error", "s2": "oom"}))
    repo.retry()
    first_retry = {path.name: path.read_text() for path in (folder / "lab/apps/soak-retry1").iterdir()}
    first_record = repo.yaml("lab/apps/soak-retry1/retry.yaml")
    repo.git("reset", "-q", "--hard", "HEAD~")
    edits = []
    resources = ["soak.yaml"]
    for index in range(commits):
        if index % (commits // retries):
            edits.append({f"services/{index % 50}/{index % 7}.yaml": f"replicas: {index}\n"})
            continue
        number = len(resources)
        resources.append(f"soak-retry{number}")
        files = _renumbered(first_retry, first_record, number)
        files["lab/apps/kustomization.yaml"] = to_yaml(samples.kustomization(*resources))
        edits.append(files)
    import_commits(repo, edits)
    assert len(repo.gitgen("history", "-o", "json").json["retries"]) == retries
    return repo


def _renumbered(first_retry, first_record, number):
    """The files of the first retry, by path, as they would be for a later one."""
    name = f"soak-retry{number}"
    texts = {file: text.replace("soak-retry1", name) for file, text in first_retry.items()}
    record = texts["retry.yaml"].replace("\nattempt: 1\n", f"\nattempt: {number}\n")
    record = record.replace(first_record["valuesBlob"], blob_id(texts["values.yaml"].encode()))
    texts["retry.yaml"] = record.replace(first_record["run"], f"{first_record['run']}{number // 10:03}")
    return {f"lab/apps/{name}/{file}": text for file, text in texts.items()}


def copy_of(repo, name, files=None):
    """A copy of the repository beside it, with these files committed."""
    folder = repo.root.with_name(f"{repo.root.name}-{name}")
    shutil.copytree(repo.root, folder)
    copy = Repo(folder)
    copy.commit(files or {})
    return copy


def without_label(repo, name, **scenarios):
    """The same Jobs, with gitgen told that no label names their scenario."""
    return copy_of(repo, name, {samples.CONFIG: samples.config({"scenarios": scenarios})})


def with_unapplied_retry(repo, flags, size):
    """A copy with a retry of every scenario, which the cluster does not have yet."""
    copy = copy_of(repo, "retried")
    copy.gitgen("retry", "soak", "--force", "--only", ",".join(scenario_names(size)), *flags)
    assert set(copy.verdicts(*flags).values()) == {"waiting"}
    return copy
