"""A pod that was not ready when its node went quiet holds no sign of that."""

import pytest

from tests.support import samples
from tests.support.samples import at, condition, job, manifest
from tests.support.shapes import RUNS, TEST, shaped

pytestmark = pytest.mark.usefixtures("renderers")

UNREADY = [
    (1, "spec", "nodeName", "one"),
    (1, "status", "conditions", [condition("Ready", "ContainersNotReady", status="False", when=0)]),
]
IN_A_STEP = shaped(
    "running",
    *UNREADY,
    (1, "status", "phase", "Pending"),
    (1, "status", "initContainerStatuses", 0, "state", RUNS),
    (*TEST, "state", {"waiting": {"reason": "PodInitializing"}}),
)
WITH_SETUP = samples.entries("a", "b", init=[{"name": "setup", "image": "busybox"}])


def node(status, name="one", when=100):
    return manifest("v1", "Node", name, None, status={"conditions": [condition("Ready", status=status, when=when)]})


def marked_as_unready(node_name):
    """A pod that was ready until the node controller lost its node."""
    made, pod = job("b", "running")
    pod["spec"] = {**pod["spec"], "nodeName": node_name}
    pod["status"]["conditions"] = [condition("Ready", status="False"), condition("ContainersReady")]
    return [made, pod]


CASES = {
    "its node is quiet": ("stuck/unknown", [*IN_A_STEP, node("Unknown")]),
    "its test fails a readiness probe": ("stuck/unknown", [*shaped("running", *UNREADY), node("Unknown")]),
    "its node has only just gone quiet": ("running", [*IN_A_STEP, node("Unknown", when=9_900)]),
    "its node reports": ("running", [*IN_A_STEP, node("True")]),
    "another node is quiet": ("running", [*IN_A_STEP, node("Unknown", "two")]),
    "a pod beside it tells": ("stuck/unknown", [*IN_A_STEP, *marked_as_unready("one")]),
    "a pod elsewhere does not": ("running", [*IN_A_STEP, *marked_as_unready("two")]),
    "its node knows better than a pod beside it": ("running", [*IN_A_STEP, *marked_as_unready("one"), node("True")]),
}


@pytest.mark.parametrize(("expected", "items"), CASES.values(), ids=CASES)
def test_verdict(plain, expected, items):
    repo = plain(samples.flux_files(WITH_SETUP))
    repo.see(items, takenAt=at(10_000))
    assert repo.verdicts()["a"] == expected
