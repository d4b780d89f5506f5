"""Operators' workloads through the real API server. The operators do not run here, so the test writes statuses."""

from gitgen.config.kinds import PARTS
from gitgen.core.refusals import RefusalKind
from tests.support import operators, samples
from tests.support.operators import EVERY_STATE, POD
from tests.support.processes import until
from tests.support.web import Proxy

CASES = {
    name: EVERY_STATE[name]
    for name in ("k6-too-few-users", "ray-app-failed", "spa-rerun", "vol-failed", "app-cleaned-up", "wor-terminated")
}


def test_each_kind_is_read_from_its_own_group_and_one_that_is_forbidden_is_said(make, cluster, kubelet, tmp_path):
    namespace = kubelet.namespace
    for kind in (*CASES.values(), *PARTS.values()):
        cluster.define(kind.api_version, kind.kind)
    files = operators.files(CASES)
    base = files["lab/apps/soak.yaml"]
    base["metadata"]["namespace"] = namespace
    repo = make(files)
    cluster.helm_install("soak", repo.root / "charts/own", namespace, base["spec"]["values"])
    stored = {}
    for name, case in CASES.items():
        path = f"/apis/{case.api_version}/namespaces/{namespace}/{case.kind.lower()}s/{name}-soak-1"
        stored[name] = cluster.call("PATCH", path, {"spec": case.edits or {}, "status": case.status})
    pod = operators.owned_by(stored["vol-failed"], samples.manifest("v1", "Pod", "work-0", namespace, **POD))
    kubelet.report(cluster.call("POST", kubelet.path, pod), "error")

    expected = {name: case.verdict for name, case in CASES.items()}
    with Proxy(cluster) as proxy:
        repo.use(cluster.write_kubeconfig(tmp_path / "proxied", url=proxy.origin))
        until(lambda: repo.verdicts() == expected, "the verdicts")
        (retry,) = repo.gitgen("retry", "--dry-run", "-o", "json").json["retries"]
        assert (set(retry["scenarios"]), retry["differences"]) == ({"ray-app-failed", "vol-failed"}, [])

        proxy.fault = lambda request: "/batch.volcano.sh/" in request.path and (403, {"message": "forbidden"})
        expected["vol-failed"] = "stuck/unjudged"
        assert repo.verdicts() == expected
        assert "Job.batch.volcano.sh" in repo.gitgen("doctor", code=1).out
        assert "vol-failed" in repo.refuses("start", "soak", kind=RefusalKind.NOT_ENDED)
        repo.gitgen("snapshot", tmp_path / "snapshot.json")
    assert repo.verdicts("--snapshot", tmp_path / "snapshot.json") == expected
