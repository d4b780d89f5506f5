"""How the example's scenarios end, in the demo's recordings and in the lab."""

import json
from hashlib import sha256
from typing import NamedTuple


class Ending(NamedTuple):
    how: str  # one of the played kubelet's ENDINGS
    message: str | None = None


LONG = ("reconnect", "failover", "long-poll", "idle")
FAILURES = {
    "receive": Ending("error", "3 of 10000 messages lost"),
    "large-batch": Ending("oom"),
    "cold-start": Ending("init", "cannot create the queue: quota exceeded"),
}


def passing(scenario, throughput=4200):
    """A pass. Only `send` reports a figure."""
    return Ending("pass", json.dumps({"throughput": throughput}) if scenario == "send" else None)


def scenario_of(item):
    return item["metadata"].get("labels", {}).get("scenario")


def image_id_of(pod):
    """What a runtime would report for the pod's image, with a digest that is made up from its tag."""
    image = pod["spec"]["containers"][0]["image"]
    repository, _, _tag = image.rpartition(":")
    return f"{repository}@sha256:{sha256(image.encode()).hexdigest()}"
