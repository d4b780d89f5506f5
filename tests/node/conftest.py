"""The real node, which tests/support/node describes. Here `cluster`, `live` and `argo` all use its control plane."""

from pathlib import Path

import pytest

from tests.support.node import Pods, real_node
from tests.support.node.debian import NoPackages
from tests.support.node.scenarios import PLAIN_CHART, entries
from tests.support.programs import cannot_run, need


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give all of these tests to one worker, so that one guest serves them. xdist starts groups before single tests."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.xdist_group("node"))


@pytest.fixture(scope="package")
def node(tmp_path_factory, renderers):
    need("kubelet", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "openssl")
    try:
        with real_node(tmp_path_factory.mktemp("node")) as running:
            yield running
    except NoPackages as why:
        cannot_run(f"needs Debian's packages for the real node, but {why}")


@pytest.fixture(scope="package")
def cluster(node):
    return node.cluster


@pytest.fixture
def pods(node):
    node.wait_until_ready()
    node.guest.set_clock(0)
    pods = Pods(node.cluster, node.cluster.namespace())
    yield pods
    # pytest shows these only for a test that has failed.
    print(node.cluster.kubectl("get", "jobs,pods,events", "--namespace", pods.namespace))
    print(node.logs())
    pods.clear()


@pytest.fixture
def kubelet(pods):
    """Nothing is played here. `live` asks only for the namespace."""
    return pods


@pytest.fixture
def suite(live):
    """A repository whose base runs these scenarios, by name, in the plain chart. `settings` go into gitgen.yaml."""

    def suite(settings=None, **scenarios):
        return live(entries(scenarios), files=PLAIN_CHART, **(settings or {}))

    return suite
