"""`history` for an auditor: people, costs, periods and the spreadsheet."""

import csv
import io
from datetime import date

import pytest

from gitgen import api
from gitgen.core.history import EventType, History, PastEvent
from gitgen.ledger.repository import Repository
from tests.support import large, samples
from tests.support.golden import worded
from tests.support.repos import Repo
from tests.support.samples import entries, job, jobs, said

TESTER = "Tester <tester@example.com>"
ANN = "Ann <ann@example.com>"
GITEA_MERGE = (
    "Merge pull request 'Retry' (#7) from gitgen/lab/soak-retry1 into main\n\n"
    "Reviewed-on: https://git.example.com/team/ops/pulls/7\nReviewed-by: Bob <bob@example.com>"
)


def rows(repo, *flags):
    return list(csv.DictReader(io.StringIO(repo.gitgen("history", "-o", "csv", *flags).out)))


def cells(found, *columns):
    return [tuple(row[column] for column in columns) for row in found]


def test_the_audit_names_the_people_the_cost_and_the_saving_and_says_what_nobody_knows(make, renderers, monkeypatch):
    # At the retry, d has passed in 100 seconds, and c has run for 200 of its 900.
    failed = said("a", "3 messages lost") + jobs(b="oom", d="pass", e="error")
    repo = make(samples.flux_files(entries(*"abcde")), failed, job("c", "running"))
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-01-05T23:30:00-02:00")
    repo.git("checkout", "-qb", "pr")
    repo.retry("--skip", "e", "--set-for", "a:memory=1Gi")
    repo.git("checkout", "-q", "main")
    repo.git("-c", "user.name=Ann", "-c", "user.email=ann@example.com", "merge", "--no-ff", "pr", "-m", GITEA_MERGE)
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-01-07T00:00:00Z")
    repo.gitgen("cancel", "soak", "e", "--reason", '=HYPERLINK("x"), and\nmore')
    before_the_finish = cells(rows(repo), "outcome", "cost_seconds", "saved_seconds")
    assert before_the_finish[0] == ("unknown", "unknown", "unknown")

    retried = job("a", "pass", "soak-retry1", start=200, end=230) + job("b", "oom", "soak-retry1", start=200, end=250)
    repo.see(failed, job("c", "pass", end=900), retried)
    repo.gitgen("finish", "soak")
    found = rows(repo)
    assert cells(found, "type", "scenario", "outcome", "cost_seconds", "spared", "saved_seconds") == [
        ("retry", "a", "passed", "30", "2", "300"),
        ("retry", "b", "failed (oom)", "50", "", ""),
        ("cancel", "e", "", "", "", ""),
    ]
    assert cells(found[1:], "date", "asked_by", "edited_by", "approved_by", "merged_by") == [
        ("2026-01-06T01:30:00Z", TESTER, "nobody", "Bob <bob@example.com>", ANN),
        ("2026-01-07T00:00:00Z", TESTER, "", "unknown", "unknown"),
    ]
    assert found[2]["reason"] == '\'=HYPERLINK("x"), and\nmore'
    text = repo.gitgen("history").out
    for commit in repo.git("log", "--format=%H").split():
        text = text.replace(commit[:7], "<commit>")
    worded("history/audit", text)

    assert cells(rows(repo, "--until", "2026-01-06"), "outcome") == [("passed",), ("failed (oom)",)]
    assert cells(rows(repo, "--since", "2026-01-06T03:31+02:00"), "type") == [("cancel",)]
    assert rows(repo, "--until", "2026-01-05") == []
    assert cells(rows(repo, "--scenario", "[be]"), "scenario") == [("b",), ("e",)]
    assert cells(rows(repo, "--scenario", found[0]["signature"]), "scenario") == [("a",)]
    for flags in (["--scenario", "x*"], ["--since", "yesterday"], ["--since", "2026-01-02", "--until", "2026-01-01"]):
        repo.refuses("history", *flags, code=2)

    # A release that recorded no costs left a summary, and a renamed folder keeps its dates.
    (path,) = (repo.root / "lab/apps/soak-runs").glob("*-finish.yaml")
    finish = repo.yaml(path)
    del finish["costs"]
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-03-01T00:00:00Z")
    repo.commit({path: finish})
    repo.git("mv", "lab/apps", "lab/suites")
    repo.commit({samples.CONFIG: samples.config({"manifest": "suites/soak.yaml"})})
    assert rows(repo, "--until", "2026-01-31") == found
    in_a_day = api.history(api.Scope(repo.root), since=date(2026, 1, 6), until=date(2026, 1, 6))
    assert [row.cost_seconds for row in api.history_rows(in_a_day)] == [30, 50]


@pytest.mark.parametrize(
    ("text", "is_marked"),
    [
        *((text, True) for text in ("=1+1", " +1", "\t-x", "@a", "\x1b[0m=1", "007", "1e3", "1-2", "mar-1", "TRUE")),
        *((text, False) for text in ("send", 'a;=1,"b"', "20260105-000000-1234", "marathon-1", "größe")),
    ],
)
def test_text_in_a_cell_stays_text(text, is_marked):
    cancel = PastEvent(EventType.CANCEL, "lab", "soak", "run", 0, None, None, None, (text,), "why")
    (row,) = csv.DictReader(io.StringIO(api.history_csv(History((), (cancel,), shallow=False))))
    assert row["scenario"] == "'" * is_marked + text.removeprefix("\x1b[0m")


def test_a_period_reads_only_its_own_runs(tmp_path, renderers, monkeypatch):
    repo = Repo(tmp_path / "ops", samples.flux_files())
    large.add_finished_runs(repo, tmp_path / "once", list("abc"), 40)
    reads = []
    read_blobs = Repository._read_blobs
    monkeypatch.setattr(Repository, "_read_blobs", lambda self, ids: reads.extend(ids) or read_blobs(self, ids))
    path_of = {blob: path for path, blob in Repository(repo.root).tree(repo.head).blobs.items()}

    def records_read(*period):
        reads.clear()
        retries = [row["retry"] for row in rows(repo, *period)]
        paths = [path_of[blob] for blob in reads]
        return retries, [path for path in paths if "/soak-r" in path and not path.endswith("kustomization.yaml")]

    retries, paths = records_read("--since", "2025-12-15", "--until", "2025-12-16")
    assert retries == ["soak-retry20", "soak-retry21"]
    # Each run's retry, for its heading and then whole, its finish and its start. And the heading of the next retry.
    assert len(paths) == 2 * 4 + 1
    assert records_read("--since", "2030-01-01") == ([], [])
    assert len(records_read()[1]) == 40 * 3


def test_a_period_that_ends_within_a_run_still_knows_what_a_later_retry_recorded(repo, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-01-05T12:00:00Z")
    repo.retry()
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2026-01-06T12:00:00Z")
    repo.see(samples.USUAL, job("a", "oom", "soak-retry1", start=200, end=240))
    repo.retry()
    repo.git("revert", "--no-edit", "HEAD")
    assert cells(rows(repo, "--until", "2026-01-05"), "outcome", "cost_seconds") == [("failed (oom)", "40")]
    assert cells(rows(repo, "--since", "2026-01-06"), "retry", "removed_in") == [("soak-retry2", repo.head)]
