"""Templates of objects that relate to a suite's Jobs."""

from tests.support.charts import RELEASE, each, job, thing

OWN_NAME = f"{RELEASE}-{{{{ .name }}}}"
FIXED_NAME = "{{ .name }}"
RBAC = "rbac.authorization.k8s.io"
ON_BIG_NODES = "- {op: add, path: /spec/template/spec/nodeSelector, value: {size: big}}"


def suite_of(name=OWN_NAME, args="[]", container="", pod="", spec="", loop="range .Values.tests"):
    """A Job for each entry of `tests`, with one more line in its container, its pod and its spec."""
    text = job(name, args, container, "labels: {scenario: {{ .name }}, release: " + RELEASE + " }")
    text = text.replace("restartPolicy: Never", f"restartPolicy: Never\n      {pod}")
    text = text.replace("labels: {release:", "labels: {test: {{ .name }}, release:")
    return each(loop, text.replace("backoffLimit: 0", f"backoffLimit: 0\n  {spec}"))


def other(version, kind, name, body):
    return thing(kind, name, body).replace("apiVersion: v1", f"apiVersion: {version}")


def policy(name, selector=f"release: {RELEASE}", rules="policyTypes: [Egress]"):
    body = f"spec: {{podSelector: {{matchLabels: {{{selector} }} }}, {rules} }}"
    return other("networking.k8s.io/v1", "NetworkPolicy", name, body)


def service(name, selector):
    return thing("Service", name, f"spec: {{clusterIP: None, selector: {{{selector} }} }}")


def binding(name, role="reader"):
    subjects = f"subjects: [{{kind: ServiceAccount, name: {RELEASE} }}]"
    role_ref = f"roleRef: {{apiGroup: {RBAC}, kind: Role, name: {role} }}"
    return other(f"{RBAC}/v1", "RoleBinding", name, f"{subjects}\n{role_ref}")


ACCOUNT = thing("ServiceAccount", RELEASE, "")
AS_ACCOUNT = suite_of(pod=f"serviceAccountName: {RELEASE}")
KEYED_SECRET = thing("Secret", "creds", f"stringData: {{ {RELEASE}-key: s }}")
ASKS_FOR_KEY = f"env: [{{name: K, valueFrom: {{secretKeyRef: {{name: creds, key: {RELEASE}-key }} }} }}]"
INDEXED = "completionMode: Indexed\n  completions: 2"


def suite_of_a_map(**lines):
    """As `suite_of`, where `tests` is a map."""
    return suite_of(loop="range $name, $_ := .Values.tests }}{{ with dict `name` $name", **lines) + "{{ end }}"


def patched(*patches):
    """The part of a HelmRelease's spec that holds these patches."""
    return {"postRenderers": [{"kustomize": {"patches": list(patches)}}]}
