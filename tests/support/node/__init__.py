"""A real kubelet and containerd in a qemu guest, for the tests in tests/node.

Those tests share one guest and its control plane, which is what `cluster` means there. Each has a namespace of its own:

    def test_a_test_that_was_evicted_has_not_passed(suite, pods, node):
        repo = suite(long=shell(TRAPS_SIGTERM), short=shell("echo no; exit 1", job={"backoffLimit": 1}))
        pods.says("long", "working")
        with node.clock_behind(2), node.controllers_paused():
            pods.evict("long")
            pods.last_deleted("long")
        pods.settle("long", "short")
        assert repo.verdicts()["long"] != "passed"

- `suite` installs the plain chart of `scenarios.py` with Helm, and gives a `Repo` that reads this cluster.
  `repo.install("soak-retry1")` installs a retry. `live` does the same with charts/stress, and takes `shell` too.
- `pods` is a `Pods`. It waits for pods, reads their logs and events, and deletes or evicts them.
- `node` is a `Node`. It sets the clock back, pauses the controllers, and has the kubelet evict (`short_of`).

The only image is busybox:1.37, and pods have no network. The guest is emulated, so each pod costs some seconds: keep to
about eight at once, and wait for states, never for times.

The first test downloads Debian's packages and builds the guest's disk in `.node`. To share one between several
checkouts, name a folder in `GITGEN_NODE_CACHE`. Any number of guests can run from it at once.
"""

from tests.support.node.node import Node, real_node
from tests.support.node.pods import Pods
from tests.support.node.scenarios import TRAPS_SIGTERM, allocates, shell

__all__ = ["TRAPS_SIGTERM", "Node", "Pods", "allocates", "real_node", "shell"]
