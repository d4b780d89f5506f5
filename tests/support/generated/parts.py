"""The parts that a generated chart is built from. A new kind of relation is a new entry in `PARTS`."""

from dataclasses import dataclass, field
from enum import Enum, auto

# Annotations by which the oracle knows an object in any release, whatever its name is there.
IDENTITY = "generated/identity"
SCENARIO = "generated/scenario"

RELEASE = "{{ $.Release.Name }}"
THIS_SCENARIO = "{{ $name }}"
THIS_JOB = '{{ include "job" (list $ $name) }}'
PEER_JOB = '{{ include "job" (list $ (print $name "-peer")) }}'
SEED_JOB = '{{ include "job" (list $ "seed") }}'
SCENARIO_SERVICE = '{{ include "own" (list $ $name) }}'
RELEASE_KEY = f"{RELEASE}-key"

API_VERSIONS = {
    "Job": "batch/v1",
    "Deployment": "apps/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "Role": "rbac.authorization.k8s.io/v1",
    "RoleBinding": "rbac.authorization.k8s.io/v1",
}


class Risk(Enum):
    """Whether gitgen may refuse a chart for having a part."""

    NONE = auto()
    # Only under Argo CD by values, which cannot leave an object out of a chart.
    SHARED = auto()
    ANY = auto()


class Target(Enum):
    """How a patch in the base's post-renderer finds its objects."""

    EVERY_JOB = auto()
    JOBS_BY_LABEL = auto()
    JOB_BY_NAME = auto()
    CONFIG_BY_NAME = auto()


@dataclass(frozen=True)
class Patch:
    target: Target
    path: str
    value: object


@dataclass(frozen=True)
class Part:
    """Some objects of a chart, and what the Job of each scenario has to do with them."""

    risk: Risk
    objects: list = field(default_factory=list)
    for_each_scenario: list = field(default_factory=list)
    # These render only with a value that a Secret holds.
    hidden_objects: list = field(default_factory=list)
    # Whether that Secret also adds a field to a healthy scenario.
    hidden_field: bool = False
    job: dict = field(default_factory=dict)
    pod: dict = field(default_factory=dict)
    container: dict = field(default_factory=dict)
    patch: Patch | None = None
    # Two parts with the same slot cannot be in one chart.
    slot: str | None = None

    @property
    def has_hidden_values(self):
        return bool(self.hidden_objects) or self.hidden_field

    @property
    def needs_flux(self):
        return self.has_hidden_values or self.patch is not None


def own(word):
    """A name that follows the release's."""
    return f'{{{{ include "own" (list $ "{word}") }}}}'


def thing(kind, name, identity, **body):
    metadata = {"name": name, "annotations": {IDENTITY: identity}}
    return {"apiVersion": API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **body}


def job(name, identity, role, scenario=None):
    labels = {"release": RELEASE, "role": role}
    pod = {"restartPolicy": "Never", "containers": [{"name": "test", "image": "busybox:1"}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    made = thing("Job", name, identity, spec={"backoffLimit": 0, "template": template})
    made["metadata"]["labels"] = {"release": RELEASE}
    if scenario:
        made["metadata"]["annotations"][SCENARIO] = scenario
        labels["case"] = scenario
    return made


def hook(events, item):
    item["metadata"]["annotations"]["helm.sh/hook"] = events
    return item


def store(kind, name, identity, key="key"):
    return thing(kind, name, identity, data={key: "dmFsdWU="})


def reads(kind, name, identity, key="key"):
    """The fields of a container that ask a ConfigMap or a Secret for a key."""
    reference = {"ConfigMap": "configMapKeyRef", "Secret": "secretKeyRef"}[kind]
    variable = identity.upper().replace("-", "_")
    return {"env": [{"name": variable, "valueFrom": {reference: {"name": name, "key": key}}}]}


def stored(risk, kind, name, identity, key="key"):
    return Part(risk, [store(kind, name, identity, key)], container=reads(kind, name, identity, key))


def mounted(risk, item, **volume):
    name = item["metadata"]["annotations"][IDENTITY]
    mount = {"name": name, "mountPath": f"/{name}"}
    return Part(risk, [item], pod={"volumes": [{"name": name, **volume}]}, container={"volumeMounts": [mount]})


def claimed(risk, name, identity):
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = thing("PersistentVolumeClaim", name, identity, spec=spec)
    return mounted(risk, claim, persistentVolumeClaim={"claimName": name})


def access(risk, *, account, role, binding, only_one_object=False):
    """An account that may read a ConfigMap, which the Job fetches by name."""
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    if only_one_object:
        rule["resourceNames"] = [own("state")]
    role_ref = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": role}
    subject = {"kind": "ServiceAccount", "name": account, "namespace": "{{ $.Release.Namespace }}"}
    objects = [
        thing("ServiceAccount", account, "account"),
        thing("Role", role, "role", rules=[rule]),
        thing("RoleBinding", binding, "binding", roleRef=role_ref, subjects=[subject]),
        store("ConfigMap", own("state"), "state"),
    ]
    fetch = {"args": [f"kubectl get configmap/{own('state')}"]}
    return Part(risk, objects, pod={"serviceAccountName": account}, container=fetch, slot="account")


def policy(name, identity, **labels):
    spec = {"podSelector": {"matchLabels": labels}, "policyTypes": ["Egress"]}
    return thing("NetworkPolicy", name, identity, spec=spec)


def service(name, identity, selector, **spec):
    return thing("Service", name, identity, spec={"selector": selector, "ports": [{"port": 80}], **spec})


def server(risk, *, name, address, labels, selector=None):
    """A Deployment with settings of its own, which the Job reaches through a Service."""
    container = {"name": "db", "image": "redis:7", "envFrom": [{"configMapRef": {"name": name}}]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    objects = [
        thing("Deployment", name, "db", spec={"selector": {"matchLabels": labels}, "template": template}),
        store("ConfigMap", name, "db-settings"),
        service(address, "db-address", selector or labels),
    ]
    return Part(risk, objects, container={"args": [f"wget http://{address}:80"]}, slot="server")


def indexed(address):
    """An Indexed Job, whose pods find each other through a headless Service."""
    headless = service(address, f"{THIS_SCENARIO}-headless", {"job-name": THIS_JOB}, clusterIP="None")
    indexes = {"completionMode": "Indexed", "completions": 2, "parallelism": 2}
    return Part(Risk.ANY, for_each_scenario=[headless], job=indexes, pod={"subdomain": address}, slot="peer")


def on_nodes(risk, target):
    patch = Patch(target, "/spec/template/spec/nodeSelector", {"pool": "tests"})
    return Part(risk, patch=patch, slot="nodes")


OWN_DB = {"role": "db", "release": RELEASE}
PEER = job(PEER_JOB, f"{THIS_SCENARIO}-peer", "peer", THIS_SCENARIO)
PEER_LABELS = PEER["spec"]["template"]["metadata"]["labels"]

PARTS = {
    "own ConfigMap": stored(Risk.NONE, "ConfigMap", own("conf"), "own-config"),
    "own Secret": stored(Risk.NONE, "Secret", own("token"), "own-secret"),
    "own ConfigMap, own key": stored(Risk.NONE, "ConfigMap", own("keyed"), "own-keyed-config", RELEASE_KEY),
    "own Secret, own key": stored(Risk.ANY, "Secret", own("keyed"), "own-keyed-secret", RELEASE_KEY),
    "fixed ConfigMap": stored(Risk.SHARED, "ConfigMap", "scripts", "fixed-config"),
    "fixed Secret": stored(Risk.SHARED, "Secret", "licence", "fixed-secret"),
    "fixed ConfigMap, own key": stored(Risk.ANY, "ConfigMap", "by-release", "fixed-keyed-config", RELEASE_KEY),
    "fixed Secret, own key": stored(Risk.ANY, "Secret", "by-release", "fixed-keyed-secret", RELEASE_KEY),
    "own claim": claimed(Risk.NONE, own("data"), "own-claim"),
    "fixed claim": claimed(Risk.SHARED, "cache", "fixed-claim"),
    "CSI volume, own Secret": mounted(
        Risk.ANY,
        store("Secret", own("csi"), "csi-secret"),
        csi={"driver": "secrets-store.csi.k8s.io", "nodePublishSecretRef": {"name": own("csi")}},
    ),
    "projected volume, own Secret": mounted(
        Risk.NONE,
        store("Secret", own("certs"), "certificates"),
        projected={"sources": [{"secret": {"name": own("certs"), "items": [{"key": "key", "path": "key"}]}}]},
    ),
    "own account, role and binding": access(Risk.NONE, account=own("run"), role=own("run"), binding=own("run")),
    "fixed account, role and binding": access(Risk.SHARED, account="runner", role="reader", binding="reader"),
    "fixed role, own binding": access(Risk.SHARED, account=own("run"), role="reader", binding=own("run")),
    "fixed binding, own account": access(Risk.ANY, account=own("run"), role="reader", binding="reader"),
    "fixed role for an own object": access(
        Risk.ANY, account=own("run"), role="reader", binding=own("run"), only_one_object=True
    ),
    "own policy": Part(Risk.NONE, [policy(own("deny"), "own-policy", release=RELEASE)]),
    "fixed policy for all tests": Part(Risk.SHARED, [policy("deny-tests", "fixed-policy", role="test")]),
    "fixed policy for own pods": Part(Risk.ANY, [policy("deny-release", "release-policy", release=RELEASE)]),
    "own policy for all tests": Part(Risk.ANY, [policy(own("wide"), "wide-policy", role="test")]),
    "own server": server(Risk.NONE, name=own("db"), address=own("db"), labels=OWN_DB),
    "fixed server": server(Risk.SHARED, name="db", address="db", labels={"role": "db"}),
    "own server, fixed Service": server(Risk.ANY, name=own("db"), address="db", labels=OWN_DB),
    "fixed server, own Service": server(Risk.ANY, name="db", address=own("db"), labels=OWN_DB),
    "own server, wide Service": server(
        Risk.ANY, name=own("db"), address=own("db"), labels=OWN_DB, selector={"role": "db"}
    ),
    "own headless Service by job-name": indexed(SCENARIO_SERVICE),
    "fixed headless Service by job-name": indexed(f"{THIS_SCENARIO}-pods"),
    "waits for a seed Job": Part(
        Risk.ANY, [job(SEED_JOB, "seed", "seed")], container={"args": [f"kubectl wait job/{SEED_JOB}"]}
    ),
    "waits for a peer Job": Part(
        Risk.ANY, for_each_scenario=[PEER], container={"args": [f"kubectl wait job/{PEER_JOB}"]}, slot="peer"
    ),
    "reaches a peer Job": Part(
        Risk.ANY,
        for_each_scenario=[PEER, service(SCENARIO_SERVICE, f"{THIS_SCENARIO}-address", PEER_LABELS)],
        container={"args": [f"wget http://{SCENARIO_SERVICE}:80"]},
        slot="peer",
    ),
    "test hook": Part(Risk.NONE, [hook("test", job(own("smoke"), "smoke", "hook"))]),
    "install hook, own Job": Part(Risk.ANY, [hook("pre-install", job(own("setup"), "setup", "hook"))]),
    "install hook, own ConfigMap": Part(
        Risk.ANY,
        [hook("pre-install", store("ConfigMap", own("early"), "own-hook"))],
        container=reads("ConfigMap", own("early"), "own-hook"),
    ),
    "install hook, fixed Secret": Part(
        Risk.ANY,
        [hook("pre-install", store("Secret", "early", "fixed-hook"))],
        container=reads("Secret", "early", "fixed-hook"),
    ),
    "patch of every Job": on_nodes(Risk.NONE, Target.EVERY_JOB),
    "patch of Jobs by label": on_nodes(Risk.ANY, Target.JOBS_BY_LABEL),
    "patch of a Job by name": on_nodes(Risk.ANY, Target.JOB_BY_NAME),
    "patch of a ConfigMap by name": Part(
        Risk.ANY,
        [store("ConfigMap", own("tuned"), "tuned")],
        container=reads("ConfigMap", own("tuned"), "tuned", "added"),
        patch=Patch(Target.CONFIG_BY_NAME, "/data/added", "yes"),
    ),
    "hidden own Secret": Part(
        Risk.ANY,
        hidden_objects=[store("Secret", own("auth"), "own-hidden")],
        container=reads("Secret", own("auth"), "own-hidden"),
    ),
    "hidden fixed Secret": Part(
        Risk.ANY,
        hidden_objects=[store("Secret", "auth", "fixed-hidden")],
        container=reads("Secret", "auth", "fixed-hidden"),
    ),
    "hidden own policy": Part(Risk.ANY, hidden_objects=[policy(own("quiet"), "hidden-policy", release=RELEASE)]),
    "hidden field of a healthy scenario": Part(Risk.ANY, hidden_field=True),
}
