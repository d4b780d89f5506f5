"""Manifests, charts and cluster objects for tests that need no server."""

import hashlib
from datetime import UTC, datetime, timedelta

from tests.support.kubelet import pod_status
from tests.support.repos import ROOT, files_in

URL = "https://git.example.com/team/ops.git"
EPOCH = datetime(2026, 1, 5, tzinfo=UTC)
STRESS = files_in(ROOT / "charts" / "stress", "charts/stress")
CONFIG = "lab/gitgen.yaml"


def at(seconds):
    return f"{EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def entries(*names, **fields):
    return [{"name": name, **fields} for name in names]


def manifest(api_version, kind, name, namespace, **rest):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **rest.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def namespace(uid):
    """The namespace of the samples. Its UID tells one cluster from another."""
    return manifest("v1", "Namespace", "stress", None, metadata={"uid": uid})


def helm_release(name="soak", namespace="stress", path="./charts/stress", template=None, **spec):
    chart = {"chart": path, "sourceRef": {"kind": "GitRepository", "name": "ops"}, **(template or {})}
    calm = {"install": {"disableWait": True}, "upgrade": {"disableWait": True}}
    spec = {"interval": "10m", **({} if "chartRef" in spec else {"chart": {"spec": chart}}), **calm, **spec}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace, spec=spec)


def source(kind="GitRepository", name="ops", namespace="stress", **spec):
    return manifest("source.toolkit.fluxcd.io/v1", kind, name, namespace, spec={"interval": "1m", "url": URL, **spec})


def flux_sync(path="./lab/apps", name="apps", **spec):
    spec = {
        "interval": "1m",
        "path": path,
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": "ops"},
        **spec,
    }
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec)


def application(name="soak", namespace="stress", narrow="/charts/stress", **spec):
    spec = {
        "project": "default",
        "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
        "syncPolicy": {"automated": {"prune": True}},
        **spec,
    }
    metadata = {"annotations": {"argocd.argoproj.io/manifest-generate-paths": narrow}} if narrow else {}
    return manifest("argoproj.io/v1alpha1", "Application", name, "argocd", metadata=metadata, spec=spec)


def git_source(url=URL, path="charts/stress", revision="main", **helm):
    return {"repoURL": url, "targetRevision": revision, "path": path, **({"helm": helm} if helm else {})}


def kustomization(*resources, **rest):
    return {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": list(resources),
        **rest,
    }


def config(release=None, **rest):
    return {"version": 1, "releases": [{"manifest": "apps/soak.yaml", **(release or {})}], **rest}


def flux_files(scenarios=None, release=None, values=None, **settings):
    values = {"scenarios": scenarios or entries("a", "b", "c"), **(values or {})}
    return {
        **STRESS,
        CONFIG: config(release, **settings),
        "lab/apps/kustomization.yaml": kustomization("soak.yaml"),
        "lab/apps/soak.yaml": helm_release(values=values),
    }


def chart(*templates, values="{}", name="own", **metadata):
    files = {f"templates/{index}.yaml": text for index, text in enumerate(templates)}
    files |= {"Chart.yaml": {"apiVersion": "v2", "name": name, "version": "0.1.0", **metadata}, "values.yaml": values}
    return {f"charts/{name}/{path}": content for path, content in files.items()}


def job_template(loop="range .Values.scenarios", name=".name", suffix="-{{ $.Release.Name }}", label="scenario"):
    return f"""{{{{- {loop} }}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{{{ {name} }}}}{suffix}
  labels: {{{label}: {{{{ {name} | quote }}}}}}
  annotations: {{values: {{{{ toJson $.Values | quote }}}}}}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {{app: stress, release: {{{{ $.Release.Name }}}}}}
    spec:
      restartPolicy: Never
      containers: [{{name: test, image: busybox}}]
{{{{- end }}}}
"""


def condition(kind, reason="", message="", status="True", when=100):
    return {"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": at(when)}


def job(
    scenario,
    how,
    release="soak",
    *,
    run=1,
    namespace="stress",
    argo=False,
    label="scenario",
    start=0,
    end=100,
    tag="",
    name=None,
):
    """A Job and its pod, shaped as in the recorded dumps. `how` is running, gone, disrupted or a kubelet's ending."""
    name = name or f"{scenario}{tag}-{release}-{run}".lower()
    uid = hashlib.md5(name.encode()).hexdigest()
    helm = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace}
    notes = {"argocd.argoproj.io/tracking-id": f"{release}:batch/Job:{namespace}/{name}"} if argo else helm
    spec = {"restartPolicy": "Never", "initContainers": [{"name": "setup"}], "containers": [{"name": "test"}]}
    ending = condition("Complete", when=end) if how == "pass" else condition("Failed", "BackoffLimitExceeded", when=end)
    status = {"active": 1} if how == "running" else {"conditions": [ending], "failed": int(how != "pass")}
    born = {"creationTimestamp": at(start), "labels": {label: scenario}}
    made = manifest("batch/v1", "Job", name, namespace, metadata={"uid": uid, "annotations": notes, **born})
    made |= {"spec": {"backoffLimit": 0, "template": {"spec": spec}}, "status": {"startTime": at(start), **status}}
    owner = {"kind": "Job", "name": name, "uid": uid, "controller": True}
    pod = manifest(
        "v1", "Pod", f"{name}-x", namespace, metadata={"uid": f"{uid}-x", "ownerReferences": [owner], **born}, spec=spec
    )
    pod["status"] = pod_status(pod, {"gone": "error", "disrupted": "killed"}.get(how, how), at(start), at(end))
    if how == "disrupted":
        pod["status"]["conditions"] = [condition("DisruptionTarget", "PreemptionByScheduler")]
    return [made] if how == "gone" else [made, pod]


def jobs(release="soak", options=None, **endings):
    return [item for scenario, how in endings.items() for item in job(scenario, how, release, **(options or {}))]


def said(scenario, message, release="soak", how="error", **options):
    """A Job whose test left this termination message."""
    made, pod = job(scenario, how, release, **options)
    pod["spec"] = {**pod["spec"], "nodeName": "node 1"}
    pod["status"] = pod_status(pod, how, at(options.get("start", 0)), at(options.get("start", 0) + 100), message)
    return [made, pod]


def three_errors():
    """Two hundred failures, named case-0 and on."""
    texts = ["{n} of 10000 messages lost"] * 120 + ["dial tcp 10.0.0.{n}:5671: connection refused"] * 60
    return [
        item
        for n in range(200)
        for item in (said(f"case-{n}", texts[n].format(n=n + 1)) if n < len(texts) else job(f"case-{n}", "oom"))
    ]


# One failed, one runs and one passed.
USUAL = jobs(a="error", b="running", c="pass")


MEMORY = {
    "name": "more-memory",
    "when": {"cause": "oom"},
    "grow": [{"path": "memory", "max": "2Gi"}, {"path": "args", "flags": ["-Xmx", "-Xms"], "max": "1536Mi"}],
}


JVM = {"memory": "512Mi", "args": ["-Xms128m", "-Xmx384m"]}
