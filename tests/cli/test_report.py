"""Metrics of a known timeline, in each format."""

import re
from xml.etree import ElementTree

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gitgen.core.model import State, tally
from gitgen.views.report.rows import Cell, Row
from gitgen.views.report.standings import standings
from tests.support import samples
from tests.support.golden import lines_with, worded
from tests.support.layouts import PARENT
from tests.support.samples import CONFIG, at, entries, helm_release, jobs, kustomization
from tests.support.timeline import BASE, RETRY, play_runs, timed


def measured(repo, *flags):
    return repo.gitgen("report", "-o", "json", *flags).json["releases"][0]


def samples_of(text, metric, label):
    """The values of one metric of soak in lab, by one of its labels."""
    (family,) = (family for family in text_string_to_metric_families(text) if family.name == metric)
    assert {(sample.labels["environment"], sample.labels["release"]) for sample in family.samples} == {("lab", "soak")}
    return {sample.labels[label]: sample.value for sample in family.samples}


def test_the_metrics_match_those_worked_out_from_the_timeline(known):
    report = measured(known)
    assert report["firstAttempt"] == {
        "failed": 2,
        "ended": 4,
        "stuck": 0,
        "missing": 0,
        "rate": 0.5,
        "byCause": {"oom": 1, "error": 1},
    }
    assert report["final"] == {"failed": 1, "ended": 4, "stuck": 0, "missing": 0, "rate": 0.25, "byCause": {"error": 1}}
    # The third and the sixth of six.
    assert {stage: (s["p50"], s["p95"], s["p99"]) for stage, s in report["latency"].items()} == {
        "admitted": (0, 400, 400),  # 0 0 0 10 20 400
        "scheduled": (3, 408, 408),  # 1 2 3 14 26 408
        "firstRunning": (7, 410, 410),  # 3 5 7 20 30 410
        "allRunning": (20, 410, 410),  # 3 7 20 30 50 410
        "runTime": (200, 1000, 1000),  # 80 100 200 390 500 1000
    }
    assert report["jobsPerHour"] == pytest.approx(6 / 1000 * 3600)
    assert (report["peakJobs"], report["peakWorkers"]) == (4, 5)  # at 507: a, d, and both retries
    assert report["jobHoursKept"] == pytest.approx(400 / 3600)  # a's work when b failed
    assert report["figures"] == {"rps": {"count": 2, "p50": 10, "p95": 30, "p99": 30}}
    assert (report["flaky"], report["alwaysFailing"]) == ([], ["c"])
    assert report["suggestions"] == [{"scenario": "b", "changes": [{"path": "memory", "from": "1Gi", "to": "2Gi"}]}]
    assert report["resources"][0]["cpuPeak"] is None


def test_a_finished_run_reads_the_same_from_git_alone_and_feeds_the_next_runs_trend(known):
    before = measured(known)
    known.gitgen("finish", "soak")
    after = measured(known, "--run", "last")
    assert [s["outcome"] for s in after["retries"][0]["scenarios"]] == ["passed", "failed"]
    assert after | {"retries": []} == before | {"retries": []}
    known.see(*(timed(name, "pass", 5000, 5000, 5001, [5002], 5100, run=2) for name in "abcd"))
    report = measured(known)
    assert [trend["finalErrorRate"] for trend in report["trends"]] == [0.25, 0]
    assert (report["flaky"], report["alwaysFailing"]) == ([], [])
    assert {each["name"]: each["kind"] for each in report["acrossRuns"]} == {
        "b": "fixed",
        "c": "fixed",
        "a": "passing",
        "d": "passing",
    }


def test_the_other_formats_say_the_same_and_never_zero_for_unknown(known):
    suite = ElementTree.fromstring(known.gitgen("report", "-o", "junit").out)[0]
    assert (suite.get("tests"), [case.get("name") for case in suite if case.find("failure") is not None]) == (
        "4",
        ["c"],
    )
    text = known.gitgen("report", "-o", "prometheus").out
    assert samples_of(text, "gitgen_error_ratio", "attempt") == {"first": 0.5, "final": 0.25}
    assert all(re.fullmatch(r'# (HELP|TYPE) .+|\w+\{(\w+="[^"]*",?)+\} [\d.e+-]+', line) for line in text.splitlines())
    # Nothing has sampled CPU or memory, so neither is among these.
    worded("report/metrics", "\n".join(family.name for family in text_string_to_metric_families(text)))
    assert "| jobs | unknown | unknown |" in known.gitgen("report").out


@pytest.mark.parametrize(
    ("flag", "limit", "code"),
    [
        ("--max-error-rate", "25%", 0),
        ("--max-error-rate", "0.2", 1),
        ("--max-first-error-rate", "25%", 1),
        ("--max-latency", "allRunning:p50=20s", 0),
        ("--max-latency", "allRunning:p95=5m", 1),
        ("--max-error-rate", "5", 2),
    ],
)
def test_thresholds(known, flag, limit, code):
    known.gitgen("report", flag, limit, code=code)


def test_a_failure_counts_in_the_end_if_its_retry_never_ran(known):
    known.see(BASE)
    assert measured(known)["final"]["rate"] == 0.5


def agree(repo, *flags, verdicts=None):
    verdicts = verdicts or repo.verdicts()
    rows = measured(repo, *flags)["scenarios"]
    assert {row["name"]: "/".join(filter(None, (row["state"], row["cause"]))) for row in rows} == verdicts
    states = [verdict.partition("/")[0] for verdict in verdicts.values()]
    for form in ("markdown", "html"):
        assert tally(states) in repo.gitgen("report", "-o", form, *flags).out
    suite = ElementTree.fromstring(repo.gitgen("report", "-o", "junit", *flags).out)[0]
    assert int(suite.get("failures")) == states.count("failed") + sum(bool(row["cancelledFailure"]) for row in rows)
    counts = samples_of(repo.gitgen("report", "-o", "prometheus", *flags).out, "gitgen_scenarios", "state")
    assert counts["failed"] == states.count("failed")


def test_every_format_has_the_verdicts_of_status_after_an_expiry_a_cancel_a_finish_and_a_start(known):
    known.see(BASE, RETRY[:2])
    assert known.verdicts()["c"] == "missing"
    agree(known)
    known.see(BASE, RETRY)
    known.gitgen("cancel", "soak", "c", "--reason", "known")
    known.gitgen("finish", "soak")
    agree(known)
    agree(known, "--run", "last", verdicts=known.verdicts())
    known.gitgen("start", "soak")
    agree(known)
    worded("report/the-next-run-is-committed", lines_with(known.gitgen("report").out, "**"))
    assert measured(known)["firstAttempt"]["failed"] == 2


def test_stuck_and_missing_scenarios_are_errors_and_a_running_job_has_a_run_time(make):
    stuck = jobs(a="running")
    stuck[1]["status"] = {
        "phase": "Pending",
        "containerStatuses": [{"name": "test", "state": {"waiting": {"reason": "ImagePullBackOff"}}}],
    }
    repo = make(samples.flux_files(entries(*"abcd")))
    repo.see(stuck, jobs(b="pass", c="running"), takenAt=at(7200))
    ran = repo.gitgen("report", "--max-error-rate", "1%", code=1)
    worded("report/over-the-limit", ran.err)
    worded("report/stuck-and-missing", lines_with(ran.out, "**", "###", "2 of 3"))
    assert {row["name"]: row["attempts"][0]["seconds"] for row in measured(repo)["scenarios"]}["c"] == 7200
    assert "+2h" in repo.gitgen("report", "-o", "html").out


def test_flaky_broken_fixed_and_needs_a_change_are_told_apart_in_runs_that_were_never_finished(make):
    story = {"flaky": "P~P", "broken": "PFF", "fixed": "FPP", "hungry": "PP+", "removed": "FF", "steady": "PPP"}
    report = measured(play_runs(make, story))
    runs = [trend["run"] for trend in report["trends"]]
    assert [(each["name"], each["kind"], each["since"]) for each in report["acrossRuns"]] == [
        ("broken", "broken", runs[1]),
        ("hungry", "needs-change", None),
        ("flaky", "flaky", None),
        ("fixed", "fixed", runs[1]),
        ("steady", "passing", None),
    ]
    assert (report["flaky"], [trend["final"]["failed"] for trend in report["trends"]]) == (["flaky"], [2, 2, 1])


def test_the_worst_release_comes_first_and_one_with_no_run_spoils_nothing(known):
    releases = [{"manifest": "apps/calm.yaml"}, {"manifest": "apps/soak.yaml"}]
    calm = {"lab/apps/calm.yaml": helm_release("calm", values={"scenarios": entries("x")})}
    known.commit(
        {
            **calm,
            PARENT: kustomization("calm.yaml", "soak.yaml", "soak-retry1"),
            CONFIG: {"version": 1, "releases": releases},
        }
    )
    known.see(BASE, RETRY, jobs("calm", x="pass"))
    assert re.findall(r'href="#release-\d">(\w+)', known.gitgen("report", "-o", "html").out) == ["soak", "calm"]
    ran = known.gitgen("report", "--run", "last", "--max-error-rate", "100%", code=1)
    worded("report/from-git-alone", lines_with(ran.out, "**"))
    worded("report/limits-that-git-alone-cannot-prove", ran.err)
    assert re.search(r"\d\d:\d\d UTC", known.gitgen("history").out)


def test_a_release_of_which_no_run_shows_has_no_error_rate_and_is_within_no_limit(make):
    repo = make(samples.flux_files(entries("a", "b")), [])
    report = measured(repo)
    assert (report["run"], report["firstAttempt"]["rate"], report["final"]["rate"]) == (None, None, None)
    assert "gitgen_error_ratio{" not in repo.gitgen("report", "-o", "prometheus").out
    assert "100%" not in repo.gitgen("report", "-o", "markdown").out
    repo.gitgen("report", "--max-error-rate", "100%", code=1)


@pytest.mark.parametrize(("state", "kind"), [(State.STUCK, "broken"), (State.MISSING, "unproven")])
def test_an_old_pass_does_not_make_a_scenario_that_never_starts_passing(state, kind):
    def table(state):
        return [Row("a", (Cell(0, state, None, None, decides=True),), {}, None, None, state, None)]

    tables = {"1": table(State.PASSED), "2": table(state)}
    assert standings(tables, [])[0].kind == kind


def test_a_scenario_whose_first_run_has_yet_to_end_is_not_listed_among_the_standings(make):
    repo = make(samples.flux_files(entries("a", "b", "c")), samples.jobs(a="error", b="running"))
    page = repo.gitgen("report", "-o", "html").out
    assert re.findall(r'class="standing"><th><span class="name">(\w+)', page) == ["a", "c"]
