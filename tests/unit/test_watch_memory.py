"""Under `watch`, evidence only accumulates, in whatever order lists and watches bring it."""

import threading
from contextlib import closing
from datetime import timedelta
from itertools import product

import pytest

from gitgen.cluster.decoding import Decoder
from gitgen.cluster.engine import Engines
from gitgen.cluster.from_chart import FromChart
from gitgen.cluster.live import LiveCluster
from gitgen.cluster.memory import Memory
from gitgen.cluster.observe import Observer
from gitgen.cluster.sharing import Sharing
from gitgen.cluster.snapshots import Snapshot, encode
from gitgen.cluster.source import ClusterObjects
from gitgen.cluster.watched import WatchedCluster
from gitgen.config.schema import ReleaseConfig
from gitgen.core.model import Cause, State
from gitgen.engines.definition import ENGINE_RESOURCES
from tests.support.kubelet import now
from tests.support.kubernetes import write_kubeconfig
from tests.support.samples import EPOCH, at
from tests.support.shapes import TEST, deleted, ended, event, on_pod, shaped, told
from tests.support.watching import QUERY, verdict_of
from tests.support.web import Web

ENGINES = Engines(tuple(ENGINE_RESOURCES))
DRAINED = told("EvictionByEvictionAPI", 102)
STILL_RUNNING = (1, "status", "phase", "Running")
LOST = (*TEST, "state", {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}})
JUST_NOW = (*TEST, "state", "terminated", "finishedAt", now())

# How its Job ends, the verdict, and each state of its pod in turn. A test ends at 100, by a clock that is behind.
STORIES = {
    "deleted, it exits with 0": (
        "pass",
        (State.FAILED, Cause.POD_GONE),
        [shaped("running"), shaped("running", *deleted(102)), shaped("pass", *deleted(104, 0))],
    ),
    "deleted by force, it exits with 0": (
        "pass",
        (State.FAILED, Cause.POD_GONE),
        [shaped("running"), shaped("running", *deleted(102, 0)), shaped("pass", *deleted(102, 0))],
    ),
    "drained, and its last status does not say so": (
        "gone",
        (State.FAILED, Cause.DISRUPTED),
        [shaped("running"), shaped("running", *deleted(102), DRAINED), shaped("pass", *deleted(104, 0))],
    ),
    "it passes, and is deleted before its pod has ended": (
        "gone",
        (State.PASSED, None),
        [shaped("running"), shaped("pass", STILL_RUNNING), shaped("pass", *deleted(100))],
    ),
    "it passes, and its node is drained at once": (
        "pass",
        (State.PASSED, None),
        [shaped("running"), shaped("pass"), shaped("pass", *deleted(103, 0), DRAINED)],
    ),
    "it runs out of memory, and its container is removed": (
        "gone",
        (State.FAILED, Cause.OOM),
        [shaped("oom"), shaped("oom", LOST), shaped("oom", LOST, *deleted(200, 0))],
    ),
    "it exits with 137 by itself, and is cleaned up": (
        "gone",
        (State.FAILED, Cause.ERROR),
        [shaped("error", (*TEST, "state", ended(137)), *edits) for edits in ([], deleted(200, 0))],
    ),
}


def decoded(manifest):
    return Decoder(ENGINES).from_manifest(manifest["kind"], manifest)


def recorded(cluster_objects, tmp_path):
    (tmp_path / "record.json").write_bytes(encode(Sharing((), job_text=False).cut(cluster_objects), "lab"))
    return Snapshot(tmp_path / "record.json", engines=ENGINE_RESOURCES).cluster_objects


def interleavings(count):
    """Each way in which one list, of any state, can fall among a watch's notices of all of them."""
    for listed, position in product(range(count), range(count + 1)):
        steps = [("watch", state) for state in range(count)]
        steps.insert(position, ("list", listed))
        yield steps


def remembered(pods, steps):
    """What is left of a pod that has gone, after these sights of it."""
    memory = Memory(())
    for source, state in steps:
        if source == "list":
            memory.merge([pods[state]], EPOCH)
        else:
            memory.note(pods[state], has_gone=state == len(pods) - 1)
    return memory.merge([], EPOCH)


@pytest.mark.parametrize(("how", "expected", "states"), STORIES.values(), ids=STORIES)
def test_the_verdict_is_the_same_wherever_a_list_falls_and_survives_a_recording(how, expected, states, tmp_path):
    pods = [decoded(pod) for _, pod in states]
    for steps in interleavings(len(pods)):
        objects = {"Job": [decoded(shaped(how)[0])], "Pod": remembered(pods, steps)}
        cluster_objects = ClusterObjects(EPOCH, objects, engines=ENGINES)
        assert verdict_of(cluster_objects) == expected, steps
        assert verdict_of(recorded(cluster_objects, tmp_path)) == expected, steps


def test_a_restart_is_no_older_sight_when_the_kubelet_has_already_dropped_the_crash():
    crashed = decoded(shaped("running", (*TEST, "state", ended(1, when=50)))[1])
    restarted = decoded(shaped("running", (*TEST, "state", {"running": {"startedAt": at(80)}}))[1])
    memory = Memory([crashed])
    memory.note(restarted, has_gone=False)
    (pod,) = memory.merge([restarted], EPOCH)
    (test,) = pod.status.container_statuses
    assert test.state == restarted.status.container_statuses[0].state
    assert test.last_state == crashed.status.container_statuses[0].state


def test_a_pod_that_is_newer_than_a_list_has_not_vanished():
    memory = Memory(())
    pod = decoded(shaped("running")[1])
    memory.note(pod, has_gone=False)
    assert (memory.merge([], EPOCH), memory.merge([pod], EPOCH)) == ([], [pod])


def test_a_disruption_that_was_called_off_is_forgotten():
    memory = Memory(())
    memory.merge([decoded(shaped("running", DRAINED)[1])], EPOCH)
    (pod,) = memory.merge([decoded(shaped("pass")[1])], EPOCH)
    assert pod.status.condition("DisruptionTarget") is None


@pytest.fixture
def server(tmp_path):
    """It lists its `items`, and forbids the plurals in `forbidden`."""

    def answer(request):
        plural = request.path.partition("?")[0].rpartition("/")[2]
        if plural in web.forbidden:
            return 403, {}
        if "watch=" in request.path:
            return 503, {}
        items = [item for item in web.items if f"{item['kind'].lower()}s" == plural]
        return 200, {"metadata": {"name": "stress"}, "items": items}

    with Web() as web:
        web.answer = answer
        web.forbidden = ()
        kubeconfig = write_kubeconfig(tmp_path / "config", {"server": web.origin}, {})
        web.live = LiveCluster(kubeconfig, None, engines=ENGINE_RESOURCES)
        yield web


def test_a_probes_kill_outlasts_its_pod_its_events_and_the_watch_that_saw_it(server, tmp_path):
    made, pod = shaped("pass", JUST_NOW)
    about = {"kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}
    server.items = [made, pod, event("Unhealthy", "Liveness probe failed: sekrit", 98, **about)]
    server.items.append(event("Killing", "Stopping container test", 99, **about))
    with closing(WatchedCluster(server.live, threading.Event())) as watched:
        assert verdict_of(watched.read(QUERY)) == (State.FAILED, Cause.ERROR)
        server.items = [made]
        watched.refresh()
        earlier = recorded(watched.read(QUERY), tmp_path)
    assert "sekrit" not in (tmp_path / "record.json").read_text()
    with closing(WatchedCluster(server.live, threading.Event(), earlier)) as later:
        assert verdict_of(later.read(QUERY)) == (State.FAILED, Cause.ERROR)


def killed(container):
    return on_pod("Killing", f"Stopping container {container}", 99, "a-soak-1-x")


@pytest.mark.parametrize(
    ("items", "requests"),
    [
        (shaped("running"), 0),
        (shaped("pass"), 0),
        (shaped("pass", JUST_NOW), 1),
        ([*shaped("pass", JUST_NOW), killed("sidecar")], 1),
        ([*shaped("pass", JUST_NOW), killed("test")], 2),
    ],
)
def test_kills_are_asked_for_only_after_a_recent_end_and_other_events_only_after_a_kill(server, items, requests):
    server.items = items
    server.live.read(QUERY)
    assert sum("/events" in request.path for request in server.requests) == requests


def test_an_eviction_that_left_no_sign_in_the_pods_status_is_found(server):
    server.items = [*shaped("pass", JUST_NOW), on_pod("Evicted", "low on pids", 99, "a-soak-1-x"), killed("test")]
    assert verdict_of(server.live.read(QUERY)) == (State.FAILED, Cause.DISRUPTED)


def test_forbidden_events_get_one_warning(server, caplog):
    server.items = shaped("pass", JUST_NOW)
    server.forbidden = ["events"]
    for _ in range(2):
        server.live.read(QUERY)
    assert [record.levelname for record in caplog.records] == ["WARNING"]


CRASH = ended(1, when=50)
CRASHED = (*TEST, "lastState", CRASH)
BACKS_OFF = (*TEST, "state", {"waiting": {"reason": "CrashLoopBackOff"}})
# As a real kubelet wrote them, while a Job under OnFailure gave up and deleted its pod.
LAST_STATES = {
    "restarted, and then stopped": [shaped("running", CRASHED, *deleted(60)), shaped("killed", *deleted(101, 0))],
    "never restarted again": [
        shaped("running", CRASHED, BACKS_OFF, *deleted(49)),
        shaped("error", (*TEST, "state", CRASH), *deleted(101, 0)),
    ],
}


@pytest.mark.parametrize("last_states", LAST_STATES.values(), ids=LAST_STATES)
def test_the_crash_before_a_restart_is_remembered_when_the_kubelet_drops_it(last_states):
    states = [shaped("running"), *last_states]
    pods = [decoded(pod) for _, pod in states]
    on_failure = (0, "spec", "template", "spec", "restartPolicy", "OnFailure")
    for steps in interleavings(len(pods)):
        objects = {"Job": [decoded(shaped("gone", on_failure)[0])], "Pod": remembered(pods, steps)}
        seen = ClusterObjects(EPOCH, objects, engines=ENGINES)
        (workload,) = Observer().observe(seen, QUERY, ReleaseConfig(manifest="soak.yaml"), FromChart).workloads
        assert (workload.outcome.cause, workload.outcome.exit_code) == (Cause.ERROR, 1), steps
        assert workload.place.ended == EPOCH + timedelta(seconds=50)
