"""`watch` tells people what it cannot do, and that it has ended."""

import html
import re
import secrets
from contextlib import contextmanager

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from gitgen.core.refusals import RefusalKind
from tests.support import budgets
from tests.support.asking import ask
from tests.support.chat import Chat
from tests.support.processes import free_port, until
from tests.support.programs import need
from tests.support.prometheus import Prometheus
from tests.support.pull_requests import on_gitea
from tests.support.repos import ROOT
from tests.support.samples import entries
from tests.support.troubles import release_status
from tests.support.watching import watching

QUICK = ("--settle=0", "--interval=1s")


@pytest.fixture
def chat(monkeypatch):
    with Chat() as chat:
        monkeypatch.setenv("GITGEN_NOTIFY", chat.url)
        yield chat


@contextmanager
def short_lived_token(gitea):
    """A token that Gitea has revoked afterwards."""
    tokens = f"{gitea.url}/api/v1/users/bot/tokens"
    login = urllib3.make_headers(basic_auth=f"bot:{gitea.token}")
    made = ask("POST", tokens, json={"name": secrets.token_hex(4), "scopes": ["all"]}, headers=login).json()
    yield made["sha1"]
    assert ask("DELETE", f"{tokens}/{made['id']}", headers=login).status == 204


def served(port, path):
    """What the watcher serves, with code between backticks as `status` has it."""
    text = ask("GET", f"http://127.0.0.1:{port}{path}", retries=False).data.decode()
    return html.unescape(re.sub("</?code>", "`", text))


def failing(port):
    """The categories of error whose metric is above 0."""
    families = {family.name: family for family in text_string_to_metric_families(served(port, "/metrics"))}
    return [sample.labels["category"] for sample in families["gitgen_failures_to_act"].samples if sample.value]


def failures_in(repo):
    failures = release_status(repo)["failuresToAct"]
    return [(each["act"], each["category"], each["scenarios"]) for each in failures]


@on_gitea
def test_a_refused_scenario_is_held_until_it_is_mended_and_a_dead_token_is_told(
    live, kubelet, forge, chat, tmp_path, monkeypatch
):
    need("prometheus")
    repo = live(entries("a", "chaos"), files=budgets.TOO_WIDE, forge={"type": "gitea"})
    repo.publish(forge)
    other = repo.clone(tmp_path / "other")
    kubelet.play({"a-soak-1": "error", "chaos-soak-1": "error"})
    port = free_port()
    token = short_lived_token(forge.gitea)
    monkeypatch.setenv(forge.variable, token.__enter__())
    with watching(repo, tmp_path, "--pr", "--forever", "--serve", f"127.0.0.1:{port}", *QUICK) as watch:
        monkeypatch.setenv(forge.variable, forge.token)
        assert "chaos:" in chat.hears(RefusalKind.SELECTOR)
        watch.says("Opened")
        other.git("fetch", "-q")
        branch = f"origin/{forge.pulls()[0]['branch']}"
        assert "chaos" not in other.git("show", f"{branch}:lab/apps/soak-retry1/values.yaml")

        assert failures_in(repo) == [("retry", "refused", ["chaos"])]
        assert {name: (one["step"], one["retry"]) for name, one in repo.status().items()} == {
            "a": ("review", True),
            "chaos": ("held", False),
        }
        assert failures_in(other) == []
        assert {name: bool(one["notes"]) for name, one in other.status().items()} == {"a": False, "chaos": True}
        until(lambda: failing(port) == ["refused"], "the metric")
        assert release_status(repo)["failuresToAct"][0]["summary"] in served(port, "/")
        with Prometheus(tmp_path / "prometheus", port, ROOT / "docs/examples/alerts.rules") as prometheus:
            until(lambda: "GitgenCannotAct" in prometheus.alerts(), "the alert")

        other.commit(budgets.MENDED)
        other.git("push", "-q")
        watch.says("Updated")
        until(lambda: failing(port) == [], "the metric to clear")
        assert (failures_in(repo), repo.status()["chaos"]["step"]) == ([], "review")

        token.__exit__(None, None, None)
        chat.hears("token")
        until(lambda: failing(port) == ["forge-rejected"], "the metric")
    assert len(chat.with_words(RefusalKind.SELECTOR)) == 1

    # Without --forever, a token that is dead from the start ends it.
    monkeypatch.setenv(forge.variable, "dead")
    assert other.fork("watch", "--pr", env={}).code == 4
    assert "token" in chat.hears("an error has ended")


@on_gitea
def test_a_rejected_push_and_the_timeout_are_told_though_the_receiver_falters(live, kubelet, forge, chat, tmp_path):
    repo = live(entries("a"), forge={"type": "gitea"})
    repo.publish(forge)
    forge.call("POST", "/branch_protections", {"rule_name": "main", "enable_push": False})
    kubelet.play({"a-soak-1": "error"})
    until(lambda: repo.verdicts() == {"a": "failed/error"}, "the Job to fail")
    chat.fails(times=1)
    with watching(repo, tmp_path, "--push", "--settle=0", "--interval=1h", "--timeout=1s") as watch:
        assert watch.wait(90) == 1
    assert len(chat.with_words("rejected the push")) == len(chat.with_words("timeout")) == 1
    assert failures_in(repo) == [("retry", "push-rejected", ["a"])]
    assert repo.retry("--pr") == ["a"]
    assert failures_in(repo) == []


def test_it_ends_when_all_that_is_left_is_refused_and_one_503_does_not_lose_the_news(live, kubelet, chat, tmp_path):
    repo = live(entries("chaos"), files=budgets.TOO_WIDE)
    repo.publish(tmp_path / "remote.git")
    kubelet.play({"chaos-soak-1": "error"})
    ends = iter([(503, {})])
    chat.fault = lambda request: next(ends, None) if "ended" in request.body["title"] else None
    with watching(repo, tmp_path, "--push", "--settle=1s", "--interval=1s") as watch:
        assert watch.wait(90) == 1
    assert next(ends, None) is None
    assert len(chat.with_words("gitgen finish soak")) == len(chat.with_words(RefusalKind.SELECTOR)) == 1
    assert repo.status()["chaos"]["step"] == "held"


@on_gitea
def test_after_a_start_it_waits_for_the_next_run_wherever_that_commit_is(live, kubelet, forge, chat, tmp_path):
    repo = live(entries("a", "b"), {"run": 1}, forge={"type": "gitea"})
    repo.publish(forge)
    kubelet.play({"a-soak-1": "pass", "b-soak-1": "error"})
    until(lambda: repo.verdicts() == {"a": "passed", "b": "failed/error"}, "last night's run to end")
    repo.gitgen("start", "soak")
    assert "gitgen_error_ratio" not in repo.gitgen("report", "-o", "prometheus").out
    with watching(repo, tmp_path, "--pr", *QUICK) as unpushed:
        unpushed.says("2 waiting")
        unpushed.terminate()
        assert unpushed.wait(60) == 1
    assert "1 failed" not in unpushed.said()

    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.gitgen("start", "soak", "--pr")
    with watching(repo, tmp_path, "--pr", "--timeout=3m", *QUICK) as watch:
        chat.hears("/pulls/1")
        forge.merge(1)
        watch.says("not yet applied")
        repo.install("soak", {"run": 2, "scenarios": entries("a", "b")})
        kubelet.play({"a-soak-2": "pass", "b-soak-2": "pass"})
        assert watch.wait(90) == 0
    assert "1 failed" not in watch.said()
    assert (len(forge.pulls()), len(chat.with_words("gitgen finish soak"))) == (1, 1)
