"""The logs that `watch` fetches as containers fail."""

import threading

import msgspec
import pytest

from gitgen.cluster.container_logs import LogName
from gitgen.cluster.kept_logs import KeptLogs
from gitgen.cluster.objects import Pod
from tests.support.processes import until
from tests.support.shapes import RUNS, ended


def pod(name, state, last_state=None, owner="Job"):
    metadata = {"name": name, "namespace": "stress", "ownerReferences": [{"kind": owner, "controller": True}]}
    status = {"name": "test", "state": state, "lastState": last_state or {}}
    return msgspec.convert({"metadata": metadata, "status": {"containerStatuses": [status]}}, Pod)


@pytest.fixture
def asked():
    return []


@pytest.fixture
def logs(asked):
    """Each log can be had only once, and says how it was asked for."""

    def fetch(name):
        is_new = name not in asked
        asked.append(name)
        return ("previous" if name.is_previous else "current") if is_new else None

    closed = threading.Event()
    kept = KeptLogs(fetch, closed)
    kept.follow(["Job"])
    yield kept
    closed.set()


def test_a_log_that_was_asked_for_just_as_its_container_restarted_gives_way_to_the_previous_one(logs, asked):
    crashed = pod("a", ended(1))
    name = LogName("stress", "a", "test", crashed.status.container_statuses[0].ending.finished_at)
    passed_over = [pod("passed", ended(0)), pod("running", RUNS), pod("served", ended(1), owner="ReplicaSet")]
    for seen in (*passed_over, crashed, crashed, pod("a", RUNS, ended(1))):
        logs.note(seen)
    until(lambda: len(asked) >= 2, "the requests")
    assert set(asked[:2]) == {name, name._replace(is_previous=True)}
    until(lambda: logs.get(name) == "previous", "the previous log")
    assert {each.pod for each in asked} == {"a"}
