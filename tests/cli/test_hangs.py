"""Tests that hang: their age, `silentAfter`, and the note on a slow one. tests/node asks a real kubelet."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from gitgen.core.refusals import RefusalKind
from gitgen.ledger import record_store
from gitgen.picking import base
from tests.support import samples
from tests.support.golden import golden, worded
from tests.support.kubernetes import write_kubeconfig
from tests.support.processes import until
from tests.support.repos import to_dump
from tests.support.samples import at, entries, job, jobs
from tests.support.watching import watching
from tests.support.web import Web

pytestmark = pytest.mark.usefixtures("renderers")
POLICY = {"silentAfter": "30m"}
HOUR = 3600
QUIET = (200, b"")
A_LINE = (200, b"2026-01-05T00:00:00.")


class ApiServer(Web):
    """Lists these objects, and answers for the log of each scenario. It also takes notifications."""

    def __init__(self, objects, **logs):
        super().__init__()
        self.items = json.loads(to_dump(objects))["items"]
        self.logs = logs

    def answer(self, request):
        *_, holder, last = ["", *urlsplit(request.path).path.split("/")]
        if last == "log":
            return self.logs[holder.partition("-")[0]]
        if "watch=true" in request.path:
            return 200, b""
        kind = {"jobs": "Job", "pods": "Pod"}.get(last)
        return 200, {"metadata": {"name": "stress"}, "items": [item for item in self.items if item["kind"] == kind]}

    def asked_of_logs(self):
        return [parse_qs(urlsplit(request.path).query) for request in self.requests if "/log?" in request.path]


@pytest.fixture
def served(make, tmp_path, request):
    def served(objects, policy=POLICY, **logs):
        server = ApiServer(objects, **logs)
        request.addfinalizer(server.__exit__)
        repo = make(samples.flux_files(entries(*logs), policy=policy))
        repo.use(write_kubeconfig(tmp_path / "config", {"server": server.origin}, {"token": "t"}))
        return repo, server

    return served


def quiet(*pods, container="test"):
    """What a snapshot keeps of pods that have logged nothing for 30 minutes."""
    return {f"stress/{pod}/{container}/1800s": True for pod in pods}


def test_status_shows_how_old_each_attempt_is(make):
    repo = make(samples.flux_files(entries(*"abcd")), samples.USUAL)
    repo.retry()
    repo.see(samples.USUAL, job("a", "running", "soak-retry1", start=26 * HOUR), takenAt=at(26 * HOUR + 150))
    assert {name: row["created"] for name, row in repo.status().items()} == {
        "a": at(26 * HOUR),
        "b": at(0),
        "c": at(0),
        "d": None,
    }
    golden("hangs/ages.txt", repo.gitgen("status").out)


def test_only_an_empty_answer_of_the_kubelet_is_silence_and_a_snapshot_says_the_same(served, tmp_path):
    excuse = (200, b"unable to retrieve container logs for containerd://1")
    logs = {"hung": QUIET, "busy": A_LINE, "denied": (403, {}), "dead": (500, {}), "removed": excuse}
    repo, server = served([jobs(**dict.fromkeys(logs, "running"))], **logs)
    live = repo.status()
    assert repo.verdicts() == {**dict.fromkeys(logs, "running"), "hung": "stuck/silent"}
    assert {name for name, row in live.items() if row["notes"]} == {"denied", "dead", "removed"}
    assert {name for name, row in live.items() if row["needsPerson"]} == {"hung"}
    assert {asked["sinceSeconds"][0] for asked in server.asked_of_logs()} == {"1800"}
    worded("hangs/why", repo.gitgen("why", "soak", "hung", "denied").out)

    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert repo.status("--snapshot", tmp_path / "kept.json") == live


def test_no_log_is_read_without_silent_after(served):
    repo, server = served([jobs(a="running")], policy={}, a=QUIET)
    assert (repo.verdicts(), server.asked_of_logs()) == ({"a": "running"}, [])


def test_watch_tells_a_person_once_and_neither_retries_nor_ends(served, tmp_path, monkeypatch):
    rules = [{"when": {"cause": "silent"}, "retry": True}]
    repo, server = served([jobs(a="running")], policy={**POLICY, "rules": rules}, a=QUIET)
    repo.publish(tmp_path / "remote.git")
    before = repo.head
    monkeypatch.setenv("GITGEN_NOTIFY", f"{server.origin.replace('http', 'json')}/told")

    def told():
        return [request.body for request in server.requests if request.path == "/told"]

    def rounds():
        return sum("/jobs?limit=1000" in request.path for request in server.requests)

    with watching(repo, tmp_path, "--push", "--settle=0", "--interval=0.5s") as watch:
        until(told, "a notification")
        seen = rounds()
        until(lambda: rounds() >= seen + 4, "more rounds")
        assert watch.poll() is None
    (notice,) = told()
    worded("hangs/notice", f"{notice['title']}\n{notice['message']}")
    assert repo.git("ls-remote", "origin", "main").startswith(before)
    assert len(server.asked_of_logs()) == 1


def test_no_command_stops_a_silent_test_or_runs_it_twice_without_force(make):
    repo = make(samples.flux_files(entries("a"), policy=POLICY), job("a", "error"))
    repo.retry()
    repo.see(job("a", "error"), job("a", "running", "soak-retry1", start=200), quiet=quiet("a-soak-retry1-1-x"))
    assert repo.verdicts() == {"a": "stuck/silent"}
    assert repo.retry() == []
    assert repo.gitgen("report", "-o", "json").json["releases"][0]["underWay"]
    repo.refuses("retry", "soak", "--only", "a", kind=RefusalKind.NEEDS_FORCE)
    repo.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)
    repo.refuses("start", "soak", kind=RefusalKind.NOT_ENDED)
    assert repo.retry("soak", "--only", "a", "--force") == ["a"]
    repo.refuses("finish", "soak", kind=RefusalKind.NOT_ENDED)


def test_a_run_that_is_finished_beside_a_silent_test_is_unfinished_and_may_yet_pass(make):
    repo = make(samples.flux_files(entries("a"), policy=POLICY))
    repo.see(job("a", "running"), quiet=quiet("a-soak-1-x"))

    def outcome_of_finish():
        repo.gitgen("finish", "soak")
        return repo.yaml(repo.git("ls-files", "*-finish.yaml"))["outcome"]

    assert outcome_of_finish() == "unfinished"
    repo.see(job("a", "pass"))
    assert outcome_of_finish() == "passed"


@pytest.mark.parametrize(("ran_for", "verdict"), [(1799, "running"), (1800, "stuck/silent")])
@pytest.mark.parametrize("lag", [0, HOUR])
def test_a_test_is_as_old_as_the_control_planes_clock_says(plain, lag, ran_for, verdict):
    made, pod = job("a", "running")
    image_pull = 600
    pod["status"]["startTime"] = at(-lag)
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = at(image_pull - lag)
    suite = plain(samples.flux_files(entries("a"), policy=POLICY))
    suite.see([made, pod], quiet=quiet("a-soak-1-x"), takenAt=at(image_pull + ran_for))
    assert suite.verdicts() == {"a": verdict}


@pytest.mark.parametrize(
    ("first", "quiet_pods", "verdict"),
    [
        ("running", ["a-soak-1-x", "a2-soak-1-x"], "stuck/silent"),
        ("running", ["a2-soak-1-x"], "running"),
        ("error", ["a2-soak-1-x"], "stuck/silent"),
        ("error", [], "failed/error"),
    ],
)
def test_a_scenario_is_silent_once_all_that_still_runs_of_it_is(plain, first, quiet_pods, verdict):
    suite = plain(samples.flux_files(entries("a"), policy=POLICY))
    answers = dict.fromkeys(quiet("a-soak-1-x", "a2-soak-1-x"), False) | quiet(*quiet_pods)
    suite.see(job("a", first), job("a", "running", tag="2"), quiet=answers)
    assert suite.verdicts() == {"a": verdict}
    assert not suite.status()["a"]["retry"]


def test_an_init_step_can_be_silent(plain):
    made, pod = job("a", "running")
    step, test = pod["status"]["initContainerStatuses"][0], pod["status"]["containerStatuses"][0]
    step["state"], test["state"] = test["state"], {"waiting": {"reason": "PodInitializing"}}
    suite = plain(samples.flux_files(entries("a"), policy=POLICY))
    suite.see([made, pod], quiet=quiet("a-soak-1-x", container="setup"))
    assert suite.verdicts() == {"a": "stuck/silent"}


@pytest.mark.parametrize("period", ["0", "10", "soon"])
def test_a_wrong_silent_after_is_rejected(make, period):
    repo = make(samples.flux_files(policy={"silentAfter": period}), samples.USUAL)
    assert "gitgen.yaml" in repo.refuses("status", code=2)


def test_a_test_that_has_run_three_times_as_long_as_its_longest_pass_gets_a_note(make, monkeypatch):
    repo = make(samples.flux_files(entries("a", "never")))
    for run, took in enumerate([600, 100], 1):
        times = {"run": run, "start": run * HOUR, "end": run * HOUR + took}
        repo.see(jobs(options=times, a="pass", never="error"))
        repo.gitgen("finish", "soak")
        repo.gitgen("start", "soak")
    parsed = []
    decode = record_store.decode_record
    monkeypatch.setattr(record_store, "decode_record", lambda data, path: parsed.append(path) or decode(data, path))

    def notes_after(seconds, never="running"):
        parsed.clear()
        repo.see(jobs(options={"run": 3, "start": 3 * HOUR}, a="running", never=never), takenAt=at(3 * HOUR + seconds))
        return {name: row["notes"] for name, row in repo.status().items() if row["notes"]}

    assert notes_after(299, never="pass") == {}
    assert sum("-summary" in path for path in parsed) == 1
    assert notes_after(1799) == {}
    late = notes_after(1800)
    assert list(late) == ["a"]
    worded("hangs/slow", late["a"][0])
    assert repo.verdicts() == {"a": "running", "never": "running"}

    monkeypatch.setattr(base, "LEAST_SAVED", 1)
    assert notes_after(1800) == notes_after(1800) == late
    assert sum("-summary" in path for path in parsed) == 0
