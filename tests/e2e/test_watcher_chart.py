"""Installs and upgrades of the watcher's chart, with real Helm on a real API server."""

from functools import partial

from tests.support.processes import until
from tests.support.repos import FIXTURES, ROOT

CHART = ROOT / "charts/gitgen"


def values(jobs):
    return {"repository": "https://git.example.com/team/ops.git", "rbac": {"namespaces": [jobs], "priorities": True}}


def may(cluster, install, **attributes):
    """Whether the service account of an install, given by its namespace and name, may do this."""
    spec = {"user": ":".join(["system:serviceaccount", *install]), "resourceAttributes": attributes}
    review = cluster.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    return review["status"]["allowed"]


def test_the_released_chart_is_upgraded_and_other_installs_share_no_object_with_it(cluster):
    jobs = cluster.namespace()
    other = cluster.namespace(f"{jobs}-a")
    cluster.helm_install("a-gitgen", FIXTURES / "watcher-chart-0.2.0", jobs, values(jobs))
    # The second has the first's name, and the third the same words in its namespace and name together.
    installs = [(jobs, "a-gitgen"), (other, "a-gitgen"), (other, "gitgen")]
    for namespace, name in installs:
        cluster.helm_install(name, CHART, namespace, values(jobs))

    assert len(cluster.kubectl("get", "roles", "-n", jobs, "-o", "name").split()) == len(installs)
    for install in installs:
        its = partial(may, cluster, install)
        until(partial(its, verb="get", resource="pods", subresource="log", namespace=jobs), "logs")
        until(partial(its, verb="list", group="scheduling.k8s.io", resource="priorityclasses"), "priority classes")
        assert not its(verb="get", resource="secrets", namespace=jobs)
