"""`why`, and the rest of the loop from a failure to its fix."""

import os
import re

import pytest

from gitgen.cluster.snapshots import Snapshot
from gitgen.system import progress
from tests.support import samples
from tests.support.golden import lines_with, worded
from tests.support.kubelet import DIGEST
from tests.support.layouts import BASE, config_map, from_map
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, config, entries, helm_release, jobs, kustomization, said

LINKS = {"logs": "https://logs.example.com/?q={{ pod }}&from={{ start }}&node={{ node }}"}
LOG = "starting\n\x1b[31mERROR: cannot connect with ghp_" + "a1" * 18 + "\x1b[0m\n" + "closing down\n" * 9
RECORD = "lab/apps/soak-retry1/retry.yaml"


def why(repo, *words):
    return repo.gitgen("why", "soak", *words, "-o", "json").json


def test_why_shows_each_attempts_evidence_and_git_keeps_all_but_the_text(repo):
    repo.commit({CONFIG: config(links=LINKS)})
    first = said("a", "3 of 10000 messages lost")
    repo.see(first, jobs(b="running", c="pass"), logs={"stress/a-soak-1-x/test": LOG})
    a, b = why(repo)["scenarios"]
    (attempt,) = a["attempts"]
    assert (attempt["message"], attempt["pod"], attempt["node"], attempt["imageDigest"]) == (
        "3 of 10000 messages lost",
        "a-soak-1-x",
        "node 1",
        DIGEST,
    )
    assert attempt["excerpt"] == ["starting", "ERROR: cannot connect with [redacted]", "closing down"]
    assert attempt["links"] == {
        "logs": "https://logs.example.com/?q=a-soak-1-x&from=2026-01-05T00%3A00%3A00Z&node=node%201"
    }
    assert (a["step"], b["state"]) == ("retry", "running")
    worded("why/next-after-one-failure", a["next"])

    repo.retry("--set", "memory=1Gi")
    assert not any(text in repo.text(RECORD) + repo.git("log", "-1") for text in ("messages lost", "cannot connect"))
    repo.see(said("a", "17 of 10000 messages lost", "soak-retry1", start=200), jobs(b="pass", c="pass"))
    told = why(repo)
    (a,) = told["scenarios"]
    assert [(each["signature"], each["node"], each["message"]) for each in a["attempts"]] == [
        (attempt["signature"], "node 1", None),
        (attempt["signature"], "node 1", "17 of 10000 messages lost"),
    ]
    assert a["attempts"][1]["changes"] == [{"path": "memory", "from": None, "to": "1Gi"}]
    worded("why/next-after-the-same-failure", a["next"])
    worded("why/seen-in-this-run", told["groups"][0]["seen"])
    worded("why/warning-of-the-same-failure", repo.gitgen("retry", "--dry-run").err)

    repo.gitgen("finish", "soak")
    repo.cluster_flags = []
    alone = repo.gitgen("why", "soak", "-o", "json")
    worded("why/with-no-cluster", alone.err.replace(os.environ["KUBECONFIG"], "<kubeconfig>"))
    (a,) = alone.json["scenarios"]
    assert (a["state"], [(each["pod"], each["imageDigest"]) for each in a["attempts"]]) == (
        "failed",
        [("a-soak-1-x", DIGEST), ("a-soak-retry1-1-x", DIGEST)],
    )
    repo.see(said("c", "9 of 10000 messages lost", run=2, start=900))
    worded("why/seen-in-an-earlier-run", why(repo)["groups"][0]["seen"])


def test_with_log_lines_git_alone_has_the_text_and_says_what_it_cannot_know(repo):
    repo.commit({CONFIG: config(policy={"logLines": 3})})
    repo.see(said("a", None), jobs(b="running", c="pass"), logs={"stress/a-soak-1-x/test": LOG})
    repo.retry()
    a = why(repo, "a", "--run", "last")["scenarios"][0]
    assert "ERROR: cannot connect with [redacted]" in a["attempts"][0]["excerpt"]
    assert (a["state"], a["attempts"][1]["state"], "a1a1a1a1" in repo.text(RECORD)) == (None, None, False)


def test_failures_that_left_no_text_are_not_called_one_error(repo):
    repo.see(jobs(a="error", b="error", c="oom"))
    groups, *_ = repo.gitgen("why", "soak").out.split("\n\n")
    worded("why/failures-with-no-text", groups)
    worded("why/a-mistyped-scenario", repo.refuses("why", "soak", "aa", code=2))


def test_two_hundred_failures_read_as_three_errors(make, renderers):
    repo = make(samples.flux_files(entries(*(f"case-{n}" for n in range(200)))), samples.three_errors())
    worded("why/two-hundred-failures", repo.gitgen("why", "soak").out)


def test_a_mistake_in_a_link_is_named_by_doctor(repo):
    repo.commit({CONFIG: config(links={"logs": "https://x.example.com/{{ pods }}"})})
    assert "links.logs" in repo.gitgen("doctor", code=1).out


def test_half_a_utf16_pair_in_a_jobs_figures_breaks_nothing(repo):
    repo.see(said("a", '{"s\\udc80":1}'), jobs(b="pass", c="pass"))
    repo.gitgen("report", "-o", "html")
    repo.gitgen("finish", "soak")
    (summary,) = (path.relative_to(repo.root) for path in repo.root.glob("lab/apps/soak-runs/*-summary.yaml"))
    repo.edit(summary, "{s: 1", '{"s\\uDC80": 1')
    assert "s" in repo.gitgen("report", "--run", "last", "-o", "json").json["releases"][0]["figures"]


def test_doctor_checks_notification_urls_and_never_prints_them(repo, monkeypatch):
    monkeypatch.setenv("GITGEN_NOTIFY", "json://127.0.0.1:9/hush nosuch://hush")
    ran = repo.gitgen("doctor", "--verbose", code=1)
    worded("checks/notification-urls", re.sub(" +", " ", lines_with(ran.out, "GITGEN_NOTIFY")))
    assert "hush" not in ran.out + ran.err


def test_status_says_when_the_clone_is_behind(pushed, tmp_path):
    pushed.clone(tmp_path / "other").retry("--push")
    assert not pushed.gitgen("status").err
    pushed.git("fetch", "-q")
    assert pushed.gitgen("status", "-o", "json").json["releases"][0]["behind"] == 1
    worded("runs/a-clone-that-is-behind", pushed.gitgen("status").err)


def test_set_for_gives_two_scenarios_different_fixes(repo):
    repo.see(jobs(a="error", b="oom", c="pass"))
    worded("bad-input/set-for-one-that-passed", repo.refuses("retry", "--set-for", "c:memory=1Gi", code=2))
    assert "SCENARIO:PATH=VALUE" in repo.refuses("retry", "--set-for", "memory=1Gi", code=2)
    repo.retry("--set-for", "a:image=busybox:2", "--set-for", "b:memory=2Gi")
    assert repo.yaml("lab/apps/soak-retry1/values.yaml")["scenarios"] == [
        {"name": "a", "image": "busybox:2"},
        {"name": "b", "memory": "2Gi"},
    ]


VALUES = """\
run: 1
scenarios:
  # The big one.
  - name: a
    memory: "512Mi"  # enough?
    args:
      - -x

  # Small.
  - {name: b, args: [-x]}
  - name: c
"""
PROMOTED = """\
run: 2
scenarios:
  # The big one.
  - name: a
    memory: "1Gi"  # enough?
    args:
      - -x
      - -y
    env:
      MODE: "on"

  # Small.
  - {name: b, args: [-x, -y], memory: 1Gi, env: {MODE: "on"}}
  - name: c
"""


def indented(text, by):
    return "".join(" " * by * (line != "\n") + line for line in text.splitlines(keepends=True))


@pytest.mark.parametrize("where", ["inline", "ConfigMap", "CRLF"])
def test_promote_writes_what_made_retries_pass_and_keeps_the_layout(repo, where):
    def base(values):
        if where == "ConfigMap":
            holder = to_yaml({**config_map("v", {}), "data": {"values.yaml": "|"}}).replace("'|'", "|")
            return f"{to_yaml(helm_release(valuesFrom=[from_map('v')]))}---\n{holder}{indented(values, 4)}".encode()
        text = f"{to_yaml(helm_release())}  values:\n{indented(values, 4)}"
        return text.replace("\n", "\r\n" if where == "CRLF" else "\n").encode()

    repo.commit({BASE: base(VALUES), "lab/apps/kustomization.yaml": kustomization("soak.yaml")})
    failed = jobs(a="oom", b="oom", c="error")
    repo.see(failed)
    repo.retry(
        *(
            word
            for each in ("memory=1Gi", "args[1]=-y", 'env.MODE="on"', "/defaults.memory=3Gi")
            for word in ("--set", each)
        ),
        "--skip",
        "c",
    )
    repo.see(failed, jobs("soak-retry1", {"start": 200}, a="pass", b="pass"))
    repo.gitgen("finish", "soak")
    ran = repo.gitgen("start", "soak", "--promote")
    assert (repo.root / BASE).read_bytes() == base(PROMOTED)
    worded("runs/promoted", lines_with(ran.out, "Promote ", "Not promoted"))


def test_promote_leaves_a_cell_of_a_matrix_and_a_change_that_did_not_help(make, renderers):
    failed = jobs(**{"m-1": "oom", "m-2": "pass", "b": "oom"})
    repo = make(samples.flux_files([{"name": "m", "copies": 2}, {"name": "b"}]), failed)
    repo.retry("--set", "memory=1Gi")
    repo.see(failed, jobs("soak-retry1", {"start": 200}, **{"m-1": "pass", "b": "oom"}))
    worded(
        "runs/a-cell-is-not-promoted",
        lines_with(repo.gitgen("start", "soak", "--promote").out, "Promote ", "Not promoted"),
    )
    assert "1Gi" not in repo.text(BASE)


def test_logs_are_read_for_failed_containers_only_and_never_by_plain_status(repo, monkeypatch):
    repo.commit({CONFIG: config(policy={"logLines": 5})})
    asked, told = [], []
    monkeypatch.setattr(Snapshot, "log", lambda _, name: asked.append(name[:3]))
    repo.status()
    assert asked == []
    before = progress.listener.set(lambda *step: told.append(step))
    why(repo, "a", "b", "c")
    progress.listener.reset(before)
    assert (asked, told) == ([("stress", "a-soak-1-x", "test")], [("Reading logs", 1, 1)])
