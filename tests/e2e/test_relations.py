"""A retry's post-renderers under Flux, which also reads the Secret that gitgen cannot."""

import json

import pytest

from tests.support import charts, related, samples
from tests.support.charts import RELEASE, each, thing
from tests.support.layouts import BASE, OWN, SECRET, SYNC
from tests.support.repos import to_yaml

pytestmark = [
    pytest.mark.xdist_group("flux"),
]
SYSTEM = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
READS_PODS = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"
CHART = samples.chart(
    related.suite_of_a_map(container=related.ASKS_FOR_KEY, pod=f"serviceAccountName: {RELEASE}"),
    related.ACCOUNT + related.KEYED_SECRET + related.binding("readers") + related.policy("no-egress"),
    related.other(f"{related.RBAC}/v1", "Role", "reader", READS_PODS),
    each("if .Values.token", thing("Secret", f"{RELEASE}-token")),
)


@pytest.mark.parametrize("scenarios", [{"path": "tests"}, {"by": "workload"}], ids=["by values", "by workload"])
def test_a_retry_has_all_that_the_failed_job_had_and_runs_no_other(make, flux, gitea, cluster, kubelet, scenarios):
    namespace = kubelet.namespace
    unseen = to_yaml({"token": "t", "tests": {"b": {"extra": 1}}})
    cluster.apply(samples.manifest("v1", "Secret", SECRET["name"], namespace, stringData={"values.yaml": unseen}))
    base = samples.helm_release(
        namespace=namespace,
        path=OWN,
        template={"sourceRef": SYSTEM},
        values={"tests": {"a": {"x": 1}, "b": {"x": 1}}},
        valuesFrom=[SECRET],
        **related.patched({"target": {"kind": "Job", "labelSelector": "release=soak"}, "patch": related.ON_BIG_NODES}),
    )
    sync = samples.flux_sync(name=namespace, sourceRef=SYSTEM)
    settings = samples.config({"scenarios": scenarios})
    repo = make({**charts.under_flux(CHART), BASE: base, SYNC: sync, samples.CONFIG: settings})
    project = repo.publish(gitea.project())
    repo.use(cluster)
    flux.reconcile(repo, SYNC, project.url)
    kubelet.play({"soak-a": "error", "soak-b": "running"})

    def get(kind, name):
        return json.loads(cluster.kubectl("get", kind, name, "-n", namespace, "-o", "json"))

    (made,) = repo.gitgen("retry", "--push", "-o", "json").json["retries"]
    assert made["differences"] == []
    flux.reconcile(repo, SYNC, project.url)
    jobs = cluster.jobs(namespace)
    assert jobs.keys() == {"soak-a", "soak-b", "soak-retry1-a"}
    pod = jobs["soak-retry1-a"]["spec"]["template"]["spec"]
    assert pod["nodeSelector"] == {"size": "big"}
    asked = pod["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]
    assert asked["key"] in get("secret", asked["name"])["data"]
    assert get("secret", "soak-retry1-token")["data"]
    assert get("networkpolicy", "no-egress-retry1")["spec"]["podSelector"]["matchLabels"] == {"release": "soak-retry1"}
    account = f"system:serviceaccount:{namespace}:{pod['serviceAccountName']}"
    assert cluster.kubectl("auth", "can-i", "get", "pods", "-n", namespace, "--as", account).strip() == "yes"
    assert get("secret", "creds")["data"].keys() == {"soak-key"}
