"""The how-to's own commands, over six nights on a real API server."""

import json
import re
import shlex

from tests.support.docs import blocks
from tests.support.gates import asked, kinds_in
from tests.support.golden import worded
from tests.support.kubelet import DIGEST
from tests.support.processes import until
from tests.support.samples import CONFIG, entries
from tests.support.watching import watching
from tests.support.web import Web

PAGE = "how-to/gate-a-release.md"
APP = "registry.example.com/app"
KNOWN_BUG = "3 of 10000 messages lost"
NEW_BUG = "panic: nil pointer dereference"
PASSES = None


class Pipeline:
    """Runs the page's commands, and plays the engine and the tests in between."""

    def __init__(self, repo, kubelet, tmp_path):
        self.repo = repo
        self.kubelet = kubelet
        self.tmp_path = tmp_path
        self.night = 0

    def commands(self, block):
        lines = blocks(PAGE, "bash")[block].replace("$TAG", f"v{self.night}").splitlines()
        return [shlex.split(line.removesuffix("|| true"))[1:] for line in lines]

    def run(self, *errors, throughput=1000):
        """A night on which each attempt of `receive` ends with one of these errors. Gives the gate's answer."""
        self.night += 1
        start, watch, finish, gate = self.commands(0)
        self.repo.gitgen(*start)
        self.repo.install("soak", self.repo.yaml("lab/apps/soak.yaml")["spec"]["values"])
        run = self.night + 1
        send = f"send-soak-{run}"
        self.kubelet.play({send: "pass"}, {send: json.dumps({"throughput": throughput})})
        self._end(f"receive-soak-{run}", errors[0])

        number = len(self.repo.git("ls-files", "*/retry.yaml").split()) + 1
        with watching(self.repo, self.tmp_path, *watch[1:], "--settle=0", "--interval=1s") as watcher:
            for error in errors[1:]:
                watcher.says("Pushed")
                self.repo.install(f"soak-retry{number}")
                self._end(f"receive-soak-retry{number}-{run}", error)
            until(lambda: watcher.poll() is not None, "the end of watch")
        assert ("Pushed" in watcher.said()) == (len(errors) > 1)

        live = asked(self.repo, *gate[4:])
        self.repo.gitgen(*finish)
        (self.repo.root / "run.json").unlink()
        assert asked(self.repo, *gate[2:]) == live
        return live

    def _end(self, job, error):
        self.kubelet.play({job: "error" if error else "pass"}, {job: error})


def test_the_pipeline_ships_the_good_builds_and_stops_the_bad_ones(live, kubelet, tmp_path, monkeypatch):
    (config,) = blocks(PAGE, "yaml")
    values = {"run": 1, "image": {"repository": APP, "tag": "v0"}}
    repo = live(entries("send", "receive"), values, {CONFIG: config})
    repo.publish(tmp_path / "remote.git")
    kubelet.play({"send-soak-1": "pass", "receive-soak-1": "pass"}, {"send-soak-1": '{"throughput": 1000}'})
    repo.gitgen("finish", "soak", "--push")
    # An earlier release wrote the same summary without the images.
    (summary,) = repo.git("ls-files", "*-summary.yaml").split()
    repo.commit({summary: re.sub(r", images: \[[^]]*\]", "", repo.text(summary))})
    repo.git("push", "-q")
    pipeline = Pipeline(repo, kubelet, tmp_path)

    good = pipeline.run(PASSES)
    assert (good["passed"], good["images"]) == (True, [f"{APP}:v1@{DIGEST}"])
    assert [figure["state"] for figure in good["figures"]] == ["too-few-runs"]

    flaky = pipeline.run("connection refused", PASSES)
    assert flaky["passed"]
    assert kinds_in(asked(repo, "--strict")["findings"]) == {"receive": "flaky"}

    known_bug = pipeline.run(KNOWN_BUG, KNOWN_BUG)
    assert kinds_in(known_bug["findings"]) == {"receive": "failed"}
    assert [(figure["state"], figure["earlierRuns"]) for figure in known_bug["figures"]] == [("within", 3)]
    quarantine, gate = pipeline.commands(1)
    repo.gitgen(*quarantine)
    set_aside = asked(repo, *gate[2:])
    assert set_aside["passed"]
    assert [listed["scenario"] for listed in set_aside["quarantined"]] == ["receive"]

    new_bug = pipeline.run(NEW_BUG, NEW_BUG)
    assert (kinds_in(new_bug["findings"]), new_bug["quarantined"]) == ({"receive": "failed"}, [])

    with Web() as chat, monkeypatch.context() as patch:
        chat.answer = lambda request: (200, {})
        patch.setenv("GITGEN_NOTIFY", chat.origin.replace("http", "json"))
        slower = pipeline.run(KNOWN_BUG, throughput=400)
    (message,) = (request.body for request in chat.requests)
    worded("gate/the-run-has-ended", f"{message['title']}\n{message['message']}")
    assert (kinds_in(slower["findings"]), len(slower["quarantined"])) == ({"send": "regressed"}, 1)

    fixed = pipeline.run(PASSES)
    assert (fixed["passed"], fixed["quarantined"], fixed["notChecked"]) == (True, [], [])
    (lift,) = pipeline.commands(2)
    before = repo.head
    repo.gitgen(*lift)
    assert repo.head != before

    # A later job has only a fresh clone, and may be about another build.
    later_job = repo.clone(tmp_path / "later", "--depth=1")
    assert asked(later_job, *pipeline.commands(0)[-1][2:]) == fixed
    assert kinds_in(asked(later_job, *gate[2:])["findings"]) == dict.fromkeys((None, "send", "receive"), "other-image")
