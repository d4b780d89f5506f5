"""Logs that the kubelet no longer has."""

from tests.support.node import shell
from tests.support.node.guest import PATIENCE_SECONDS
from tests.support.processes import until
from tests.support.watching import watching

ERRORS = {
    "broker": "ERROR: cannot reach the broker",
    "checksum": "ERROR: the checksum differs",
    "deleted": "ERROR: a message was lost",
    "restarted": "ERROR: the index is corrupt",
}
GATED = {"schedulingGates": [{"name": "example.com/not-yet"}]}
# It fails once. Its Job then gives up and deletes the pod, in which it has begun again and takes long to stop.
RESTARTED = shell(
    f"if [ -e /kept/ran ]; then echo warming up; sleep 3000; fi; touch /kept/ran; echo {ERRORS['restarted']}; exit 1",
    container={"volumeMounts": [{"name": "kept", "mountPath": "/kept"}]},
    pod={"restartPolicy": "OnFailure", "terminationGracePeriodSeconds": 3000, "volumes": [{"name": "kept"}]},
    job={"backoffLimit": 1},
)


def fails(name, **fields):
    return shell(f"echo starting; echo {ERRORS[name]}; exit 1", **fields)


def attempts(repo):
    explained = repo.gitgen("why", "soak", *ERRORS, "-o", "json").json
    return {scenario["name"]: scenario["attempts"][0] for scenario in explained["scenarios"]}


def test_a_log_that_has_gone_is_no_error_and_watch_has_kept_it(suite, pods, node, cluster, tmp_path):
    # While `last` waits, none of its group is retried, so the retry's record is made after the logs have gone.
    settings = {"release": {"scenarios": {"together": [[*ERRORS, "last"]]}}, "policy": {"logLines": 5}}
    repo = suite(
        settings,
        broker=fails("broker"),
        checksum=fails("checksum"),
        deleted=fails("deleted", pod=GATED),
        restarted=RESTARTED,
        last=shell("true", pod=GATED),
    )
    remote = tmp_path / "remote.git"
    repo.publish(remote)
    pods.settle("broker", "checksum")
    pods.wait("restarted", lambda pod: pod["metadata"].get("deletionTimestamp"), "the deletion")
    pods.says("restarted", "warming up")
    assert attempts(repo)["restarted"]["excerpt"] == [ERRORS["restarted"]]
    names = {scenario: pods.wait(scenario)["metadata"]["name"] for scenario in ERRORS}

    with watching(repo, tmp_path, "--push", "--settle=1s", "--interval=2s", "--verbose") as watch:

        def has_kept(scenario):
            until(lambda: f"kept the log of test in {names[scenario]}" in watch.said(), scenario, PATIENCE_SECONDS)

        has_kept("broker")
        cluster.call("PATCH", f"{pods.path}/{names['deleted']}", {"spec": {"schedulingGates": None}})
        pods.settle("deleted")
        for scenario in ERRORS:
            has_kept(scenario)
        for scenario in ("deleted", "restarted"):
            cluster.call("DELETE", f"{pods.path}/{names[scenario]}?gracePeriodSeconds=0")
            pods.gone(scenario)
        with node.short_of("disk"):
            for scenario in ("broker", "checksum"):
                until(lambda name=scenario: "unable to retrieve" in pods.log(name), "its removal", PATIENCE_SECONDS)

        without_watch = attempts(repo)
        for scenario in ("broker", "checksum"):
            attempt = without_watch[scenario]
            assert (attempt["cause"], attempt["excerpt"], attempt["signature"]) == ("error", [], None)

        last_job = f"/apis/batch/v1/namespaces/{pods.namespace}/jobs/last-soak-1"
        cluster.call("PATCH", last_job, {"spec": {"activeDeadlineSeconds": 1}})
        until(lambda: "retry1" in repo.git("-C", remote, "log", "--stat", "main"), "the retry", PATIENCE_SECONDS)

    repo.git("pull", "-q")
    recorded = {each["name"]: each for each in repo.yaml("lab/apps/soak-retry1/retry.yaml")["scenarios"]}
    assert {name: recorded[name].get("line") for name in ERRORS} == ERRORS
    assert len({recorded[name]["signature"] for name in ERRORS}) == len(ERRORS)
