"""Which words count as a failure's own, and how many of them are shown."""

import pytest

from tests.support import samples
from tests.support.samples import CONFIG, at, config, job, jobs, said
from tests.support.shapes import TEST, deleted, ended, shaped

REFUSED = 'failed to pull and unpack image "example.com/load:1": not found'
PULLS = {
    "ErrImagePull": REFUSED,
    "ImagePullBackOff": f'Back-off pulling image "example.com/load:1": ErrImagePull: {REFUSED}',
}
RECORD = "lab/apps/soak-retry1/retry.yaml"


def why(repo, *words):
    return repo.gitgen("why", "soak", *words, "-o", "json").json


def last_attempt(repo, *words):
    return why(repo, "a", *words)["scenarios"][0]["attempts"][-1]


def without_image(scenario, reason, message, release="soak", image="example.com/load:1", part="containerStatuses"):
    made, pod = job(scenario, "running", release)
    pod["status"]["phase"] = "Pending"
    pod["status"]["containerStatuses"][0]["state"] = {"waiting": {"reason": "PodInitializing"}}
    pod["status"][part][0] |= {"image": image, "state": {"waiting": {"reason": reason, "message": message}}}
    return [made, pod]


def test_a_missing_image_is_one_error_whichever_reason_the_kubelet_gives(repo):
    seen = []
    # Before 1.32, a back-off did not repeat the error.
    for reason, message in (*PULLS.items(), ("ImagePullBackOff", 'Back-off pulling image "example.com/load:1"')):
        repo.see(without_image("a", reason, message), takenAt=at(9000))
        seen.append(last_attempt(repo))
    assert seen[0]["signature"]
    assert {attempt["signature"] for attempt in seen} == {seen[0]["signature"]}
    assert seen[0]["reason"] == seen[1]["reason"]


def test_the_images_of_two_init_steps_are_two_errors(repo):
    images = {"a": "example.com/seed", "b": "example.com/deploy"}
    stuck = [without_image(name, "ErrImagePull", "", image=images[name], part="initContainerStatuses") for name in "ab"]
    repo.see(*stuck, takenAt=at(9000))
    assert [group["scenarios"] for group in why(repo, "a", "b")["groups"]] == [["a"], ["b"]]
    assert last_attempt(repo)["image"] == images["a"]


def test_a_missing_image_is_known_again_from_a_record_with_an_older_signature(repo):
    repo.see(without_image("a", "ErrImagePull", REFUSED), jobs(b="pass", c="pass"), takenAt=at(9000))
    assert repo.retry("--only", "a") == ["a"]
    repo.edit(RECORD, repo.yaml(RECORD)["scenarios"][0]["signature"], "0ld5e7a1")
    again = without_image("a", "ImagePullBackOff", PULLS["ImagePullBackOff"], "soak-retry1")
    repo.see(again, jobs(b="pass", c="pass"), takenAt=at(9000))
    (group,) = why(repo)["groups"]
    assert (group["isNew"], group["repeated"]) == (False, ["a"])


def test_lines_also_limits_a_message_that_is_the_end_of_the_log(repo):
    error = "ERROR: cannot reach the broker"
    chatter = [f"{letter * 3} {other * 12} went by" for letter in "ghijklmn" for other in "qrstuvwxyz"]
    repo.commit({CONFIG: config(policy={"logLines": 20})})
    repo.see(said("a", "\n".join([*chatter[:10], error, *chatter[11:]])), jobs(b="pass", c="pass"))
    for count in (1, 5, 20):
        shown = last_attempt(repo, "--lines", str(count))["message"].splitlines()
        assert (len(shown), error in shown) == (count, True)
    repo.retry()
    recorded = why(repo, "a", "--run", "last", "--lines", "1")["scenarios"][0]["attempts"][0]
    assert recorded["message"] == error


@pytest.mark.parametrize(
    "excuse",
    [
        "unable to retrieve container logs for containerd://595f978531f5",
        'failed to try resolving symlinks in path "/var/log/pods/x/test/0.log": lstat /var/log/pods/x: no such file',
        'failed to open log file "/var/log/pods/x/test/0.log": open /var/log/pods/x/test/0.log: no such file',
    ],
)
def test_the_kubelets_word_that_it_has_no_log_is_neither_a_log_nor_a_message(repo, excuse):
    fallback = f"Error on reading termination message from logs: {excuse}"
    repo.see(said("a", fallback), logs={"stress/a-soak-1-x/test": excuse})
    attempt = last_attempt(repo)
    assert (attempt["signature"], attempt["message"], attempt["excerpt"]) == (None, None, [])
    # A test of a cluster may well print the same words.
    repo.see(samples.job("a", "error"), logs={"stress/a-soak-1-x/test": f"{excuse}\n"})
    assert last_attempt(repo)["excerpt"] == [excuse]


def test_the_message_is_that_of_the_crash_and_not_of_the_restart_that_was_stopped(repo):
    crashed, stopped = ended(1, when=50), ended(143)
    crashed["terminated"]["message"] = "the index is corrupt"
    stopped["terminated"]["message"] = "warming up"
    policies = [
        (0, "spec", "template", "spec", "restartPolicy", "OnFailure"),
        (1, "spec", "restartPolicy", "OnFailure"),
    ]
    repo.see(shaped("killed", *policies, *deleted(99), (*TEST, "state", stopped), (*TEST, "lastState", crashed)))
    attempt = last_attempt(repo)
    assert (attempt["exitCode"], attempt["message"]) == (1, "the index is corrupt")
