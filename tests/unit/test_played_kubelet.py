"""The played kubelet beside a recording of the real one. Unlike those of tests/node, these tests run anywhere."""

import json

import pytest

from gitgen.cluster.objects import Condition, ContainerStatus, Phase, PodStatus
from tests.support.kubelet import ENDINGS
from tests.support.node.endings import NOT_PLAYED, real_and_played, real_and_played_killing
from tests.support.repos import FIXTURES

RECORDED = json.loads((FIXTURES / "clusters/real-node/cluster.json").read_text())["items"]
PODS = {item["metadata"]["labels"]["scenario"]: item for item in RECORDED if item["kind"] == "Pod"}
EVENTS = [item for item in RECORDED if item["kind"] == "Event"]


@pytest.mark.parametrize("how", ["running", *ENDINGS])
def test_each_status_is_the_recorded_one(how):
    real, played = real_and_played(how, PODS[how])
    assert played == real


def test_the_order_to_stop_is_the_recorded_one():
    real, played = real_and_played_killing(PODS["killed"], EVENTS)
    assert played == real


@pytest.mark.parametrize("part", [PodStatus, Condition, ContainerStatus, Phase])
def test_gitgen_reads_no_field_that_is_not_played(part):
    assert NOT_PLAYED.isdisjoint(part.__struct_encode_fields__)
