"""Small charts, each in a shape that other people's charts have."""

from tests.support.layouts import BASE, OWN, PARENT, SYNC
from tests.support.samples import application, chart, entries, flux_sync, git_source, helm_release, kustomization

RELEASE = "{{ $.Release.Name }}"


def job(name, args="[]", more="", metadata=""):
    return f"""
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {name}
  {metadata}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {{release: {RELEASE} }}
    spec:
      restartPolicy: Never
      containers:
        - name: test
          image: "busybox:{{{{ $.Values.tag | default 1 }}}}"
          args: {args}
          resources: {{limits: {{memory: 256Mi}}}}
          {more}
"""


def hook_with_generated_name(prefix, labels=""):
    """A Job that either engine makes as it installs the release, under a name that begins with the prefix."""
    hook = "annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}"
    return job(prefix, metadata=f"{hook}\n  {labels}").replace("\n  name:", "\n  generateName:")


def each(loop, body):
    return f"{{{{- {loop} }}}}{body}{{{{- end }}}}\n"


def thing(kind, name, body="data: {a: Yg==}"):
    version = "apps/v1" if kind == "Deployment" else "v1"
    return f"\n---\napiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {name}\n{body}\n"


def server(name):
    labels = f"{{server: {name} }}"
    pod = f"{{metadata: {{labels: {labels}}}, spec: {{containers: [{{name: s, image: redis}}]}}}}"
    return thing("Deployment", name, f"spec: {{selector: {{matchLabels: {labels}}}, template: {pod}}}")


ABC = {"tests": entries("alpha", "beta", "gamma")}
UNLABELLED = chart(each("range .Values.tests", job(f"{RELEASE}-{{{{ .name }}}}")), values=ABC)
BY_POSITION = chart(
    each("range $i, $t := .Values.tests", job(f"{RELEASE}-{{{{ $i }}}}", "[{{ $t.name }}]")), values=ABC
)
SWITCHES = chart(
    *(each(f"if .Values.tests.{name}.enabled", job(f"{RELEASE}-{name}")) for name in ("read", "write", "scan", "off")),
    values={"tests": {name: {"enabled": name != "off"} for name in ("read", "write", "scan", "off")}},
)
_PART = f"{RELEASE}-{{{{ $name }}}}"
WITH_SERVERS = chart(
    each(
        "range $name, $part := .Values.parts",
        "{{- if $part.server }}"
        + server(_PART)
        + "{{- else }}"
        + job(_PART, f'["{RELEASE}-{{{{ $part.uses }}}}"]')
        + "{{- end }}",
    ),
    values={
        "parts": {"load": {"uses": "db"}, "lint": {"uses": "none"}, "db": {"server": True}, "web": {"server": True}}
    },
)
SHARING = chart(UNLABELLED["charts/own/templates/0.yaml"], thing("ConfigMap", "scripts"), values=ABC)
SWEEP = chart(
    each("range $rate := .Values.rates", each("range $size := $.Values.sizes", job(
        "sweep-{{ $rate }}-{{ $size }}",
        more=f"envFrom: [{{secretRef: {{name: {RELEASE}-key }} }}, {{configMapRef: {{name: {RELEASE}-own }} }}]",
    ))),
    thing("ConfigMap", "scripts") + thing("ConfigMap", f"{RELEASE}-own") + thing("Secret", f"{RELEASE}-key"),
    values={"rates": ["fast", "slow"], "sizes": ["big", "tiny"]},
)  # fmt: skip
NAMED_SWEEP = {
    **SWEEP,
    "charts/own/templates/0.yaml": SWEEP["charts/own/templates/0.yaml"].replace("sweep-", f"{RELEASE}-"),
}
ONE_BY_ONE = chart(job(f"{RELEASE}-first"), job("second"))
SINGLE = chart(job("only"))
BY_REVISION = chart(
    each("range .Values.tests", job(f"{RELEASE}-{{{{ .name }}}}-{{{{ $.Release.Revision }}}}")), values=ABC
)


def under_flux(files):
    return {**files, BASE: helm_release(path=OWN), PARENT: kustomization("soak.yaml"), SYNC: flux_sync()}


def under_argo(files, url=None, namespace="stress"):
    where = {"url": url} if url else {}
    base = application(namespace=namespace, narrow="/charts/own", sources=[git_source(path="charts/own", **where)])
    parent = application("root", "argocd", narrow=None, source=git_source(path="lab/apps", **where))
    return {**files, BASE: base, "root.yaml": parent}
