"""No live value that is not on the list reaches git, a pull request, a notification, a snapshot or the served page."""

import json
import subprocess

import pytest

from tests.support import samples
from tests.support.asking import ask
from tests.support.layouts import BASE, OWN, PARENT, template
from tests.support.markers import MarkingProxy
from tests.support.processes import free_port, until
from tests.support.samples import CONFIG, application, chart, config, entries, git_source, helm_release, kustomization
from tests.support.watching import watching
from tests.support.web import Web

pytestmark = pytest.mark.xdist_group("flux")
VALUES = {"run": 1, "scenarios": entries("a", "b", "c", mode="fast", memory="64Mi"), "users": [{"name": "me"}]}
JOBS = """{{- range .Values.scenarios }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .name }}-{{ $.Release.Name }}-{{ $.Values.run }}
  labels: {scenario: {{ .name }}, team: load}
  annotations: {note: job}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {team: load}
      annotations: {note: pod, image: pod}
    spec:
      restartPolicy: Never
      nodeSelector: {name: pool}
      tolerations: [{key: pool, value: load}]
      hostAliases: [{ip: 10.0.0.1, hostnames: [broker]}]
      initContainers: [{name: setup, image: busybox, command: [sh, -c, "true"]}]
      containers:
        - name: test
          image: busybox
          workingDir: /work
          args: [--mode, {{ .mode }}]
          env: [{name: MODE, value: {{ .mode }} }]
          resources: {limits: {memory: {{ .memory }} }}
          volumeMounts: [{name: store, mountPath: /store}]
          livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: X-Who, value: probe}]}}
      volumes: [{name: store, csi: {driver: store.example.com, volumeAttributes: {name: a, image: b, dsn: c}}}]
{{- end }}
"""
POLICY = {
    "stuckAfter": "1s",
    "rules": [{"when": {"cause": "oom"}, "grow": [{"path": "memory", "max": "1Gi"}], "set": {"mode": "slow"}}],
}


class Flux:
    retry = "lab/apps/soak-retry1/helmrelease.yaml"

    @staticmethod
    def base(namespace):
        patch = {"target": {"kind": "Absent"}, "patch": "- {op: add, path: /a, value: b}"}
        return helm_release(
            namespace=namespace, path=OWN, values=VALUES, postRenderers=[{"kustomize": {"patches": [patch]}}]
        )

    @staticmethod
    def marks(release, namespace, _job):
        return {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace}

    @staticmethod
    def fail(cluster, release):
        cluster.apply(release)
        path = "/apis/helm.toolkit.fluxcd.io/v2/namespaces/{namespace}/helmreleases/{name}/status"
        ready = samples.condition("Ready", "InstallFailed", "values do not fit the schema", "False")
        cluster.call("PATCH", path.format(**release["metadata"]), {"status": {"conditions": [ready]}})


class Argo:
    retry = "lab/apps/soak-retry1.yaml"

    @staticmethod
    def base(namespace):
        source = git_source(path="charts/own", valuesObject=VALUES, parameters=[{"name": "zone", "value": "a"}])
        base = application(namespace=namespace, narrow="/charts/own", sources=[source])
        base["metadata"]["namespace"] = namespace
        return base

    @staticmethod
    def marks(release, namespace, job):
        return {"argocd.argoproj.io/tracking-id": f"{release}:batch/Job:{namespace}/{job}"}

    @staticmethod
    def fail(cluster, release):
        errors = {"conditions": [{"type": "ComparisonError", "message": "values do not fit the schema"}]}
        cluster.apply({**release, "status": {**errors, "operationState": {"phase": "Error", "message": "no"}}})


def git_objects(repo):
    """The content of every object, in any branch or none, that the clone or its remote has."""
    repo.git("fetch", "-q", "origin", "+refs/*:refs/everything/*")
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=repo.root, capture_output=True, check=True).stdout.decode(errors="replace")


@pytest.mark.parametrize("engine", [Flux, Argo])
def test_no_marked_value_leaves_by_any_command(engine, make, cluster, flux, kubelet, gitea, tmp_path, monkeypatch):
    namespace, project, port = kubelet.namespace, gitea.project(), free_port()
    cluster.define("argoproj.io/v1alpha1", "Application")
    base = engine.base(namespace)
    settings = config(forge={"type": "gitea"}, policy=POLICY)
    repo = make({**chart(JOBS), CONFIG: settings, PARENT: kustomization("soak.yaml"), BASE: base})
    repo.publish(project)
    monkeypatch.setenv(project.variable, project.token)
    cluster.apply(base)

    def deploy(release, values):
        for job in template(repo.root, OWN, release, values):
            job["metadata"]["namespace"] = namespace
            job["metadata"]["annotations"] |= engine.marks(release, namespace, job["metadata"]["name"])
            cluster.apply(job)

    deploy("soak", VALUES)
    endings = {"a-soak-1": "error", "b-soak-1": "oom", "c-soak-1": "error"}
    kubelet.play(endings, {"a-soak-1": "error: lost", "b-soak-1": '{"sent": 5, "to": "broker"}'})
    about = {"kind": base["kind"], "name": "soak", "namespace": namespace}
    event = {"metadata": {"name": "failed"}, "involvedObject": about, "reason": "UpgradeFailed", "message": "no"}
    cluster.call("POST", f"/api/v1/namespaces/{namespace}/events", event)

    written = {}
    with MarkingProxy(cluster) as proxy, Web() as chat:
        chat.answer = lambda request: (200, {})
        monkeypatch.setenv("GITGEN_NOTIFY", chat.origin.replace("http", "json"))
        repo.use(cluster.write_kubeconfig(tmp_path / "marked", url=proxy.origin))
        repo.gitgen("snapshot", tmp_path / "first.json")
        repo.retry("--snapshot", tmp_path / "first.json")
        repo.git("reset", "-q", "--hard", "HEAD~")  # its objects stay, and are searched
        repo.retry("--pr", "--only", "a", "--set", "mode=careful")
        repo.gitgen("cancel", "soak", "a", "--reason", "enough", "--push")
        assert repo.retry("--pr", "--skip", "c") == ["b"]
        project.merge(2)
        repo.gitgen("try", "soak", "c", "--pr")
        project.merge(3)
        repo.git("pull", "-q")
        deploy("soak-try1", {**VALUES, "scenarios": VALUES["scenarios"][2:]})
        kubelet.play({"c-soak-try1-1": "error"}, {"c-soak-try1-1": "error: lost"})
        engine.fail(cluster, repo.yaml(engine.retry))
        until(lambda: repo.verdicts()["b"] == "stuck/not-applied", "the retry to be overdue")

        flags = ["--serve", f"127.0.0.1:{port}", "--record", tmp_path / "watched.json", "--settle=0", "--interval=1s"]
        with watching(repo, tmp_path, "--pr", "--forever", *flags):
            until(lambda: "not applied" in json.dumps([each.body for each in chat.requests]), "a notification")
            until(lambda: (tmp_path / "watched.json").exists(), "the record")
            for path in ("/", "/metrics"):
                written[path] = ask("GET", f"http://127.0.0.1:{port}{path}").data.decode()
        written["snapshot"] = repo.gitgen("snapshot", "-o", "yaml").out
        on_the_terminal = repo.gitgen("why", "soak").out
        repo.gitgen("cancel", "soak", "b", "--reason", "it will never start", "--push")
        repo.gitgen("quarantine", "soak", "a", "c", "--for", "14d", "--reason", "known", "--push")
        repo.gitgen("finish", "soak", "--push")
        repo.gitgen("start", "soak", "--promote", "--pr")

    pulls = project.pulls()
    written |= {name: (tmp_path / name).read_text() for name in ("first.json", "watched.json")}
    written["git"] = git_objects(repo)
    written["pull requests"] = json.dumps(pulls)
    written["comments"] = json.dumps([project.comments(pull["number"]) for pull in pulls])
    written["notifications"] = json.dumps([request.body for request in chat.requests])
    assert {name: places for name, text in written.items() if (places := proxy.found_in(text))} == {}

    # The search has had something to search, and finds a marker where there is one.
    assert {"Job", "Pod", "Event", base["kind"]} <= {place[0] for place in proxy.places}
    assert {place[-1] for place in proxy.found_in(on_the_terminal)} == {"log", "message"}
    assert "volumeAttributes.dsn" in written["git"]
    assert "type: quarantine" in written["git"]
    assert "type: trial-result" in written["git"]
    assert "failed 1 of 1" in written["comments"]
    assert "git does not hold" in written["pull requests"]
    assert "cancelled" in written["comments"]
    assert "not applied" in written["/"]
