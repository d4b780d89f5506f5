"""The operators' fixtures, held against those projects' own CRDs. The project does not ship these."""

import json
import os
from pathlib import Path

import pytest

from tests.support import operators, samples
from tests.support.kubernetes import Cluster
from tests.support.programs import need

CRDS = os.environ.get("GITGEN_OPERATOR_CRDS")
STRICT = "?fieldValidation=Strict"


@pytest.mark.skipif(not CRDS, reason="GITGEN_OPERATOR_CRDS names no folder of CRDs")
def test_each_state_is_valid_and_gets_its_verdict_once_the_api_server_has_filled_it_in(tmp_path, plain, renderers):
    need("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "openssl")
    cases = operators.EVERY_STATE
    (tmp_path / "cluster").mkdir()
    with Cluster(tmp_path / "cluster") as cluster:
        cluster.kubectl("create", "-f", Path(CRDS))
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=300s")
        cluster.namespace("stress")
        seen = []
        for name, case in cases.items():
            top, *owned = case.objects(name)
            stored = store(cluster, top)
            seen += [{**stored, "metadata": top["metadata"]}, *owned]
        misspelled = {"stage": "finished", "stages": "finished"}
        with pytest.raises(AssertionError, match="stages"):
            store(cluster, {**cases["k6-passed"].objects("other")[0], "status": misspelled})

    lab = plain(operators.files(cases))
    lab.see(seen, takenAt=operators.NOW)
    assert lab.verdicts() == {name: case.verdict for name, case in cases.items()}


def store(cluster, item):
    """Create an object and write its status, with unknown fields as errors, and give what the server keeps."""
    name = item["metadata"]["name"]
    path = f"/apis/{item['apiVersion']}/namespaces/stress/{item['kind'].lower()}s"
    new = samples.manifest(item["apiVersion"], item["kind"], name, "stress", spec=item["spec"])
    created = cluster.call("POST", path + STRICT, new)
    # A Workflow's status is no subresource.
    status = "" if item["kind"] == "Workflow" else "/status"
    stored = cluster.call("PUT", f"{path}/{name}{status}{STRICT}", {**created, "status": item["status"]})
    assert item["status"].keys() <= stored.get("status", {}).keys(), json.dumps(stored)
    return stored
