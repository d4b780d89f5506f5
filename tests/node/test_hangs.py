"""A test that hangs, and shards that fail, as a real kubelet shows them."""

from tests.support.node import shell
from tests.support.node.guest import PATIENCE_SECONDS
from tests.support.processes import until

POLICY = {"silentAfter": "5s", "rules": [{"when": {"scenario": "shards"}, "set": {"indexes": "{{ failedIndexes }}"}}]}
SHARD = 'echo "shard $JOB_COMPLETION_INDEX"; [ $JOB_COMPLETION_INDEX != 1 ] || [ -n "$MENDED" ]'
SCENARIOS = [
    {"name": "hung", **shell("echo connecting; sleep 3000")},
    {"name": "busy", **shell("while true; do echo working; sleep 1; done")},
    {"name": "shards", "workers": 2, "backoffLimitPerIndex": 0, **shell(SHARD)},
]


def test_a_quiet_test_is_silent_whatever_the_nodes_clock_says_and_a_shard_keeps_its_number(live, pods, node):
    # By the control plane's clock, even the newest line of `busy` is then older than silentAfter.
    with node.clock_behind(30):
        repo = live(SCENARIOS, policy=POLICY)
        pods.says("busy", "working")
        pods.says("hung", "connecting")
        pods.settle("shards")
        until(lambda: repo.verdicts()["hung"] == "stuck/silent", "the silence", PATIENCE_SECONDS)
        until(lambda: pods.log("busy").count("working") > 6, "busy to be older than silentAfter", PATIENCE_SECONDS)
        until(lambda: repo.verdicts()["busy"] == "running", "a line of busy", PATIENCE_SECONDS)
        assert repo.status()["busy"]["notes"] == []
        assert repo.retry("--set=env.MENDED=yes") == ["shards"]

        repo.install("soak-retry1")
        pods.settle("shards")
        assert len(pods.all("shards")) == 3
        assert pods.log("shards") == "shard 1\n"
        assert repo.verdicts()["shards"] == "passed"
