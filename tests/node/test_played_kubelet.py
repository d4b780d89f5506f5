"""The played kubelet, which most tests use, beside the real one."""

from tests.support.node.endings import PLAYED, bring_about_played, real_and_played, real_and_played_killing
from tests.support.processes import until


def test_it_writes_what_the_real_one_writes(suite, pods):
    repo = suite(**PLAYED)
    bring_about_played(pods)

    for how in PLAYED:
        real, played = real_and_played(how, pods.wait(how))
        assert played == real, how
    real, played = until(lambda: real_and_played_killing(pods.wait("killed"), pods.events("killed")), "the event")
    assert played == real
    assert repo.verdicts() == {
        "running": "running",
        "pass": "passed",
        "error": "failed/error",
        "init": "failed/init",
        "oom": "failed/oom",
        "killed": "failed/pod-gone",
    }
