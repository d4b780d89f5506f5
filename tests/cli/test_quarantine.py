"""Setting a known error aside until a date. The clock is the snapshot's, so no test depends on today."""

import csv
import io
import re
from datetime import date
from xml.etree import ElementTree

import pytest

from gitgen import api
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.calls import calls
from tests.support.golden import golden, lines_with, worded
from tests.support.layouts import BASE, PARENT, flux_runs, plainest
from tests.support.nights import DAY, see_night
from tests.support.programs import need
from tests.support.samples import entries, flux_files, said

BUG = "error: 3 of 1000 messages lost"
SAME_BUG = "error: 17 of 2000 messages lost"
NEW_BUG = "error: connection refused"
pytestmark = pytest.mark.usefixtures("renderers")


@pytest.fixture
def nightly(make):
    """The first night: a has the known bug, and b has passed."""
    repo = make(flux_files(entries("a", "b")))
    see_night(repo, 1, a=BUG, b="pass")
    return repo


def quarantine(repo, *words, until="2026-01-19", reason="BUG-7"):
    """The changes that were made."""
    terms = ("--until", until, "--reason", reason)
    return repo.gitgen("quarantine", "soak", *(words or ["a"]), *terms, "-o", "json").json["changes"]


def step(repo, name="a"):
    return repo.status()[name]["step"]


def standing(repo):
    return repo.gitgen("status", "-o", "json").json["releases"][0]["quarantines"]


def gate(repo, *flags):
    """Whether it passed, the scenarios with a finding, and those that it lists as quarantined."""
    answer = repo.gitgen("gate", "soak", "-o", "json", *flags, code=None).json
    return answer["passed"], *([item["scenario"] for item in answer[key]] for key in ("findings", "quarantined"))


def test_a_known_bug_from_its_first_night_until_it_is_fixed(nightly):
    before = nightly.state()
    words = ("quarantine", "soak", "a", "--for", "14d", "--reason", "BUG-7")
    golden("quarantine/dry-run.txt", re.sub(r"Gitgen-Plan: \w+", "", nightly.gitgen(*words, "--dry-run").out))
    assert nightly.state() == before
    nightly.gitgen(*words)
    assert quarantine(nightly) == []
    a = nightly.status()["a"]
    assert (a["state"], a["step"], a["retry"], a["needsPerson"]) == ("failed", "quarantined", False, False)
    assert nightly.retry() == []
    nightly.gitgen("finish", "soak")
    assert gate(nightly, "--run", "last") == (True, [], ["a"])

    see_night(nightly, 2, a=NEW_BUG, b=SAME_BUG)
    assert nightly.retry("--dry-run") == ["a", "b"]
    worded("quarantine/another-error", nightly.status()["a"]["notes"][0])
    nightly.gitgen("finish", "soak")
    assert gate(nightly, "--run", "last") == (False, ["a", "b"], [])

    for night in (3, 4, 5):
        see_night(nightly, night, a="pass", b="pass")
        assert [one["recovered"] for one in standing(nightly)] == [night == 5]
        nightly.gitgen("finish", "soak")
    see_night(nightly, 6, a="running", b="running")
    worded("quarantine/recovered", lines_with(nightly.gitgen("status").out, "--lift"))

    # A verdict no longer reads the run in which it was made.
    see_night(nightly, 6, a=SAME_BUG, b="pass")
    assert (step(nightly), standing(nightly)[0]["recovered"]) == ("quarantined", False)
    nightly.gitgen("quarantine", "soak", "a", "--lift", "--reason", "fixed in 1.4")
    assert (step(nightly), standing(nightly)) == ("retry", [])
    assert nightly.gitgen("quarantine", "soak", "a", "--lift", "-o", "json").json["changes"] == []


def test_it_holds_to_the_end_of_its_day_in_utc_and_can_be_renewed(nightly):
    quarantine(nightly, until="2026-01-06")
    see_night(nightly, 2, a=BUG, b="pass", later=DAY - 1)
    assert (step(nightly), standing(nightly)[0]["expired"]) == ("quarantined", False)
    see_night(nightly, 2, a=BUG, b="pass", later=DAY)
    assert step(nightly) == "retry"
    worded("quarantine/expired", lines_with(nightly.gitgen("status").out, "--lift"))
    see_night(nightly, 3, a="running", b="running")
    quarantine(nightly, until="2026-02-01")
    assert [(one["until"], one["expired"]) for one in standing(nightly)] == [("2026-02-01", False)]


def test_a_finished_run_is_judged_by_the_quarantines_that_held_for_it(nightly):
    nightly.gitgen("finish", "soak")
    first = nightly.gitgen("status", "-o", "json").json["releases"][0]["run"]
    see_night(nightly, 2, a=BUG, b="pass")
    nightly.gitgen("finish", "soak")
    assert gate(nightly) == (False, ["a"], [])
    quarantine(nightly, until="2026-01-06")  # the morning after
    assert gate(nightly) == gate(nightly, "--run", "last") == (True, [], ["a"])
    assert gate(nightly, "--run", first) == (False, ["a"], [])

    see_night(nightly, 2, a=BUG, b="pass", later=30 * DAY)
    nightly.gitgen("quarantine", "soak", "a", "--lift")
    assert gate(nightly) == gate(nightly, "--run", "last") == (True, [], ["a"])
    nightly.see(takenAt=samples.at(40 * DAY))  # its Jobs have expired
    assert "quarantined" in nightly.status()["a"]["reason"]


def test_a_run_that_was_only_started_over_keeps_what_held_even_beneath_a_cancel(nightly):
    nightly.gitgen("cancel", "soak", "a", "--reason", "known")
    quarantine(nightly)
    assert gate(nightly) == (True, [], ["a"])
    (started,) = nightly.gitgen("start", "soak", "-o", "json").json["changes"]
    assert gate(nightly, "--run", started["run"]) == (True, [], ["a"])


def test_a_person_who_names_it_retries_it_and_its_next_error_counts(nightly, tmp_path):
    quarantine(nightly)
    nightly.publish(tmp_path / "remote.git")
    assert nightly.retry("--only", "*", "--dry-run") == []
    nightly.gitgen("finish", "soak", "--push")
    assert nightly.retry("soak", "--only", "a", "--force", "--push") == ["a"]
    see_night(nightly, 1, said("a", NEW_BUG, "soak-retry1", start=200), a=BUG, b="pass")
    assert gate(nightly) == gate(nightly, "--run", "last") == (False, ["a"], [])


def test_a_scenario_can_have_two_and_a_signature_lifts_one(nightly):
    assert nightly.retry() == ["a"]
    quarantine(nightly)  # the error before the retry, which has not begun
    (first,) = standing(nightly)
    see_night(nightly, 1, said("a", NEW_BUG, "soak-retry1", start=200), a=BUG, b="pass")
    assert step(nightly) == "retry"
    worded("quarantine/a-further-one", quarantine(nightly, "*", reason="BUG-8")[0]["advice"][-1])
    assert (step(nightly), len(standing(nightly))) == ("quarantined", 2)
    nightly.commit({BASE: samples.helm_release(values={"scenarios": entries("b")})})
    nightly.gitgen("quarantine", "soak", f"signature:{first['signature']}", "--lift")
    assert [one["reason"] for one in standing(nightly)] == ["BUG-8"]
    nightly.gitgen("quarantine", "soak", "a", "--lift")
    assert standing(nightly) == []


def test_a_signature_from_a_log_is_not_guessed_where_the_log_cannot_be_read(nightly):
    see_night(nightly, 1, a="error", b="error", logs={"a": BUG})
    worded("quarantine/loose", lines_with(quarantine(nightly, "a", "b")[0]["message"], "b: "))
    see_night(nightly, 1, a="error", b="error", logs={"b": BUG})
    assert (step(nightly, "a"), step(nightly, "b")) == ("quarantined", "quarantined")  # the very same Jobs

    see_night(nightly, 2, a="error", b="error", logs={"a": SAME_BUG})
    assert (step(nightly, "a"), step(nightly, "b")) == ("quarantined", "quarantined")
    see_night(nightly, 2, a="error", b="error", logs={"b": BUG})
    status = nightly.status()
    assert (status["a"]["step"], status["b"]["step"]) == ("retry", "retry")
    worded("quarantine/doubts", "\n".join(status["a"]["notes"] + status["b"]["notes"]))
    see_night(nightly, 2, a="disrupted", b="oom")
    assert (step(nightly, "a"), step(nightly, "b")) == ("retry", "retry")


@pytest.mark.parametrize(
    ("how", "expected"), [("pass", "quarantined"), ("oom", "retry"), ("disrupted", "retry"), ("running", "held")]
)
def test_it_hides_nothing_that_another_workload_of_the_scenario_does(nightly, how, expected):
    quarantine(nightly)
    see_night(nightly, 1, samples.job("a", how, tag="z"), a=BUG, b="pass")
    assert step(nightly) == expected


def test_it_does_not_hold_up_the_rest_of_its_group(make):
    repo = make(flux_files(entries("a", "b"), {"scenarios": {"together": [["a", "b"]]}}))
    see_night(repo, 1, a=BUG, b="pass")
    quarantine(repo)
    assert repo.retry() == []
    see_night(repo, 1, a=BUG, b=NEW_BUG)
    assert repo.retry() == ["a", "b"]


def test_every_view_says_so_and_a_reason_stays_text(nightly):
    reason = "<b>@team</b>: #7\napiVersion: v1\nkind: x\nmetadata: [skip ci]"
    scope = api.Scope(path=nightly.root, release="soak", snapshot=nightly.cluster_flags[1])
    assert api.quarantine(scope, ["a"], reason, until=date(2026, 1, 19)).action is api.Action.COMMITTED
    (one,) = api.status(scope)[0].quarantines
    assert (one.reason, one.author, one.until) == (reason, "Tester <tester@example.com>", date(2026, 1, 19))
    assert "[skip ci]" not in nightly.git("log", "-1")
    assert api.why(scope).scenarios[0].step is api.Step.QUARANTINED
    page = nightly.gitgen("report", "-o", "html").out
    assert "is quarantined" in page
    assert "<b>@team" not in page
    suite = ElementTree.fromstring(nightly.gitgen("report", "-o", "junit").out).find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "1")
    assert "2026-01-19" in suite.find("testcase/skipped").get("message")
    assert BUG not in nightly.git("log", "-p")  # a job's text needs logLines


def test_bad_input_changes_nothing(nightly):
    see_night(nightly, 1, a=BUG, b="disrupted")
    why = ("--reason", "known")
    wrong = [
        ("a", *why),
        ("a", "--for", "14d"),
        ("a", "--for", "14d", "--lift"),
        ("a", "--for", "14", *why),
        ("a", "--for", "0", *why),
        ("a", "--for", "999999d" * 5, *why),
        ("a", "--until", "19.1.2026", *why),
        ("a", "--until", "2026-01-04", *why),
        ("a", "b", "--for", "14d", *why),
        ("b*", "--for", "14d", *why),
        ("aa", "--lift"),
    ]
    golden(
        "quarantine/bad-input.txt", "".join(nightly.refuses("quarantine", "soak", *words, code=2) for words in wrong)
    )


def test_its_file_may_be_edited_and_a_damaged_one_is_named(nightly):
    (path,) = [path for path in quarantine(nightly)[0]["files"] if "/quarantine-" in path]
    nightly.commit({path: re.sub("until: .*", "until: 2026-03-01 ", nightly.text(path)).replace("\n", "\r\n")})
    assert standing(nightly)[0]["until"] == "2026-03-01"
    nightly.edit(path, "2026-03-01", "soon")
    assert path in nightly.refuses("status", code=2)


def test_its_commit_is_refused_where_any_commit_restarts_jobs(nightly):
    base = samples.helm_release(template={"reconcileStrategy": "Revision"}, values={"scenarios": entries("a", "b")})
    nightly.commit({BASE: base})
    nightly.refuses("quarantine", "soak", "a", "--for", "1d", "--reason", "known", kind=RefusalKind.RESTARTS)


def test_flux_builds_the_same_from_a_folder_with_no_kustomization(make):
    need("flux")
    repo = make(plainest({PARENT: None}))
    see_night(repo, 1, a=BUG, b="running")
    before = flux_runs(repo)
    quarantine(repo)
    assert flux_runs(repo) == before != {}


def test_a_healthy_status_pays_one_read_of_git_however_many_there_are(make):
    names = [f"s{n}" for n in range(20)]
    repo = make(flux_files(entries(*names)))
    see_night(repo, 2, **dict.fromkeys(names, "running"))
    without = calls(repo, "status")
    see_night(repo, 1, **dict.fromkeys(names, BUG))
    assert quarantine(repo, "s*")[0]["scenarios"] == names
    see_night(repo, 2, **dict.fromkeys(names, "running"))
    counted = calls(repo, "status")
    assert counted["git"] <= without["git"] + 1
    assert counted["helm"] == without["helm"]


def test_history_lists_each_quarantine_renewal_and_lift(nightly, tmp_path):
    quarantine(nightly)
    nightly.retry("--only", "a")
    see_night(nightly, 2, a="running", b="running")
    quarantine(nightly, until="2026-02-01", reason="=still open")
    nightly.publish(tmp_path / "remote.git")
    nightly.gitgen("quarantine", "soak", "a", "--lift", "--reason", "fixed in 1.4")
    events = nightly.gitgen("history", "-o", "json").json["events"]
    assert [(one["type"], one["run"][:8], one["afterAttempt"], one["until"]) for one in events] == [
        ("quarantine", "20260105", 0, "2026-01-19"),
        ("quarantine", "20260106", 1, "2026-02-01"),
        ("lift", "20260106", 1, None),
    ]
    assert "fixed in 1.4" in nightly.gitgen("history").out

    by_signature = ("--scenario", f"signature:{events[0]['signature']}")
    rows = list(csv.DictReader(io.StringIO(nightly.gitgen("history", "-o", "csv", *by_signature).out)))
    assert sorted((row["type"], row["scenario"], row["until"][:10]) for row in rows) == [
        ("lift", "a", ""),
        ("quarantine", "a", "2026-01-19"),
        ("quarantine", "a", "2026-02-01"),
        ("retry", "a", ""),
    ]
    assert {row["asked_by"] for row in rows} == {"Tester <tester@example.com>"}

    (known,) = nightly.clone(tmp_path / "shallow", "--depth=1").gitgen("history", "-o", "json").json["events"]
    assert (known["commit"], known["author"], known["until"]) == (None, "Tester <tester@example.com>", "2026-02-01")
