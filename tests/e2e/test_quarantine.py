"""A quarantine by pull request and by push, and under `watch`, with real Gitea and a real API server."""

import json

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.nights import see_night
from tests.support.samples import CONFIG, entries
from tests.support.web import Web

BUG = "error: 3 of 1000 messages lost"
TERMS = ("--for", "14d", "--reason", "BUG-7")


def quarantine(repo, *words):
    changes = repo.gitgen("quarantine", "soak", *words, "-o", "json").json["changes"]
    return changes[0]["action"] if changes else "nothing"


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_a_retry_under_review_loses_what_is_quarantined_by_any_way(repo, forge, tmp_path):
    repo.commit({CONFIG: samples.config(forge={"type": "gitea"})})
    repo.publish(forge)
    see_night(repo, 1, a=BUG, b=BUG, c="oom")
    assert repo.retry("--pr", "--set", "memory=1Gi") == ["a", "b", "c"]

    assert [quarantine(repo, "a", *TERMS, "--pr") for _ in range(2)] == ["opened", "unchanged"]
    reviewer = repo.clone(tmp_path / "reviewer", "-b", forge.pulls()[1]["branch"])
    assert "not checked" not in reviewer.gitgen("verify", "--strict", "--against", "origin/main").out.lower()
    forge.merge(2)
    reviewer.git("fetch", "-q")
    reviewer.git("switch", "-q", forge.pulls()[0]["branch"])
    (finding,) = reviewer.findings("--against", "origin/main")
    assert (finding["kind"], "/quarantine-a-" in finding["file"]) == (RefusalKind.OUT_OF_DATE, True)
    assert repo.retry("--pr", "--set", "memory=2Gi") == ["b", "c"]

    # What a person names afterwards stays in, and passes.
    assert repo.retry("--pr", "--only", "a") == repo.retry("--pr", "--only", "c") == ["a", "b", "c"]
    reviewer.git("fetch", "-q")
    reviewer.git("reset", "-q", "--hard", "@{upstream}")
    reviewer.gitgen("verify", "--against", "origin/main")

    repo.git("pull", "-q")
    assert quarantine(repo, "b", *TERMS) == "committed"
    repo.refuses("retry", "--pr", kind=RefusalKind.UNPUSHED)
    assert quarantine(repo, "b", *TERMS, "--push") == "pushed"
    assert forge.pulls()[0]["state"] == "closed"
    assert repo.retry("--pr") == ["c"]
    assert quarantine(repo, "a", "--lift", "--pr") == "opened"
    forge.merge(4)
    assert repo.retry("--pr") == ["a", "c"]


def test_watch_neither_retries_it_nor_pages_and_says_when_a_date_has_passed(live, kubelet, tmp_path, monkeypatch):
    repo = live(entries("a", "b"), policy={"maxRetries": 0})
    repo.publish(tmp_path / "remote.git")
    kubelet.play({"a-soak-1": "error", "b-soak-1": "error"}, {"a-soak-1": BUG, "b-soak-1": BUG})
    repo.gitgen("quarantine", "soak", "a", "b", *TERMS)
    (path,) = repo.git("ls-files", "*/quarantine-b-*").split()
    repo.edit(path, repo.yaml(path)["until"], "2020-01-01")
    repo.git("push", "-q")
    with Web() as chat:
        chat.answer = lambda request: (200, {})
        monkeypatch.setenv("GITGEN_NOTIFY", chat.origin.replace("http", "json"))
        ran = repo.fork("watch", "--push", "--settle=0", "--interval=1s", "--timeout=3m", env={})
    assert "The quarantine of b ended on 2020-01-01" in ran.out
    told = json.dumps([request.body for request in chat.requests])
    assert "--only b" in told
    assert "--only a" not in told
