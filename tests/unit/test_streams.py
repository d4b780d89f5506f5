"""When the store of `watch` lists again, and what it makes of a stream that is older than its list."""

import json
import threading
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from gitgen.cluster import lags, store
from gitgen.cluster.live import LiveCluster
from gitgen.cluster.watched import WatchedCluster
from gitgen.config.kinds import PRESETS
from gitgen.engines.definition import ENGINE_RESOURCES
from tests.support import samples
from tests.support.kubernetes import write_kubeconfig
from tests.support.processes import until
from tests.support.shapes import shaped
from tests.support.watching import QUERY, verdict_of
from tests.support.web import Web

JOB_SET = "JobSet.jobset.x-k8s.io"


class ApiServer(Web):
    """Lists its `items` at `version`. A watch hangs, unless it has something to tell."""

    def __init__(self):
        super().__init__()
        self.items = []
        self.version = 10
        self._lines = {}

    def tell(self, version, item):
        """Send one change on the watch of its kind, and wait until the watcher asks for what follows."""
        item = {**item, "metadata": {**item["metadata"], "resourceVersion": str(version)}}
        self._lines[f"{item['kind'].lower()}s"] = json.dumps({"type": "MODIFIED", "object": item}).encode() + b"\n"
        until(lambda: any(f"resourceVersion={version}&" in one.path for one in self.requests), "the next watch")

    def answer(self, request):
        plural = request.path.partition("?")[0].rpartition("/")[2]
        if "watch=" not in request.path:
            items = [item for item in self.items if f"{item['kind'].lower()}s" == plural]
            return 200, {"metadata": {"name": "stress", "resourceVersion": str(self.version)}, "items": items}
        while plural not in self._lines and not self.closing.wait(0.02):
            pass
        return 200, self._lines.pop(plural, b"")

    @property
    def lists(self):
        return sum("/pods?limit=" in request.path for request in self.requests)


@pytest.fixture
def server():
    with ApiServer() as server:
        yield server


@pytest.fixture
def watched(server, tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", {"server": server.origin}, {})
    with closing(WatchedCluster(LiveCluster(kubeconfig, None, engines=ENGINE_RESOURCES), threading.Event())) as watched:
        yield watched


def read_again(watched, query=QUERY):
    watched.next_round()
    return watched.read(query)


def test_a_stream_that_is_behind_a_list_does_not_undo_it(server, watched):
    server.items = shaped("running")
    watched.read(QUERY)
    server.items = shaped("error")
    server.version = 20
    watched.refresh()
    listed = verdict_of(watched.read(QUERY))
    for version, item in enumerate(shaped("running"), 11):
        server.tell(version, item)
    assert verdict_of(read_again(watched)) == listed == ("failed", "error")
    assert server.lists == 2


def test_what_the_engine_has_just_applied_is_listed_and_so_is_not_missing(server, watched):
    release = samples.helm_release()
    server.items = [release]
    watched.read(QUERY)
    assert (read_again(watched).objects["Job"], server.lists) == ([], 1)
    status = {"conditions": [{"type": "Ready", "status": "True"}], "history": [{"status": "deployed", "version": 1}]}
    server.items = [{**release, "status": status}, *shaped("running")]
    assert verdict_of(read_again(watched)) == ("running", None)
    read_again(watched)
    assert server.lists == 2


def test_a_change_of_another_kind_is_not_believed_while_its_pods_are_unheard_of(server, watched, monkeypatch):
    monkeypatch.setattr(store, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(lags, "_REACTION", timedelta())
    query = replace(QUERY, kinds=(PRESETS[JOB_SET],))
    job_set = samples.manifest("jobset.x-k8s.io/v1alpha2", "JobSet", "a", "stress")
    server.items = [job_set]
    watched.read(query)
    server.tell(11, job_set)
    read_again(watched, query)
    assert server.lists == 2
