"""A trial in `history`, and beside the other commands."""

import csv
import io
import shlex

import pytest

from gitgen.core.refusals import RefusalKind
from gitgen.ledger import record_store, trial_store
from tests.support import charts, samples
from tests.support.golden import golden
from tests.support.layouts import BASE
from tests.support.samples import CONFIG, USUAL, config, entries, jobs, said
from tests.support.trials import copies_of, counts
from tests.support.volumes import RESULTS, chart_with

pytestmark = pytest.mark.usefixtures("renderers")


def past(repo, *options):
    return {trial["name"]: trial for trial in repo.gitgen("history", *options, "-o", "json").json["trials"]}


def test_history_has_a_finished_a_reverted_and_a_deployed_trial(repo, monkeypatch, tmp_path):
    def on(day, person):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"2020-01-0{day}T12:00:00Z")
        monkeypatch.setenv("GIT_AUTHOR_NAME", person)

    on(1, "Ada")
    repo.gitgen("try", "soak", "a", "--each", "memory=2Gi,1Gi", "--times", "4", "--no-render")
    assert repo.gitgen("history", "-o", "json").json["retries"] == []
    endings = ["pass"] * 4 + ["oom"] * 4
    repo.see(USUAL, *(jobs(name, a=how) for name, how in zip(copies_of("soak-try1", 8), endings, strict=True)))
    on(2, "Bo")
    repo.gitgen("try", "soak", "b", "c", "--no-render")
    repo.git("revert", "--no-edit", "HEAD")
    reverted = repo.head
    on(3, "Cy")
    repo.gitgen("try", "soak", "c", "--set", "/image.tag=v2", "--no-render")
    repo.gitgen("finish", "soak")

    assert [(one["people"]["askedBy"].split()[0], one["removedIn"]) for one in past(repo).values()] == [
        ("Ada", repo.head),
        ("Bo", reverted),
        ("Cy", None),
    ]
    text = repo.gitgen("history").out
    for commit in repo.git("log", "--format=%h", "--abbrev=7").split():
        text = text.replace(commit, "<commit>")
    golden("trials/history.txt", text[text.index("soak-try1") :])
    rows = csv.DictReader(io.StringIO(repo.gitgen("history", "-o", "csv").out))
    assert [(row["type"], row["retry"], row["scenario"], row["outcome"].partition(":")[0]) for row in rows] == [
        ("trial", "soak-try1", "a", "passed 4 of 4"),
        ("trial", "soak-try1", "a", "failed 4 of 4"),
        ("trial", "soak-try2", "b, c", "unknown"),
        ("trial", "soak-try3", "c", "unknown"),
    ]
    assert list(past(repo, "--scenario", "c")) == ["soak-try2", "soak-try3"]
    assert past(repo, "--until", "2020-01-01") == {"soak-try1": past(repo)["soak-try1"]}

    repo.publish(tmp_path / "remote.git")
    of_a_shallow_clone = past(repo.clone(tmp_path / "shallow", "--depth=1"))["soak-try1"]
    assert (of_a_shallow_clone["commit"], of_a_shallow_clone["firstFailing"]) == (None, "memory=1Gi")

    read = []
    decode = record_store.decode_record
    for module in (record_store, trial_store):
        monkeypatch.setattr(module, "decode_record", lambda data, path: read.append(path) or decode(data, path))
    assert list(past(repo, "--since", "2020-01-02", "--until", "2020-01-02")) == ["soak-try2"]
    assert read == ["lab/apps/soak-try2/trial.yaml"]


def test_a_trial_and_a_retry_merge_cleanly_and_verify_stops_it_on_a_base_that_has_changed(repo):
    repo.git("switch", "-qc", "trial")
    repo.gitgen("try", "soak", "c", "--times", "2")
    repo.git("switch", "-q", "main")
    repo.retry()
    before = repo.head
    repo.git("merge", "-q", "--no-edit", "trial")
    listed = repo.yaml("lab/apps/kustomization.yaml")["resources"]
    assert listed == ["soak-try1", "soak-try1-2", "soak.yaml", "soak-retry1"]
    repo.gitgen("verify", "--against", before, "--strict")
    repo.see(USUAL, jobs("soak-try1", c="running"), jobs("soak-try1-2", c="error"), jobs("soak-retry1", a="running"))
    repo.gitgen("doctor")

    repo.git("reset", "-q", "--hard", before)
    base = repo.yaml(BASE)
    base["spec"]["values"]["image"] = {"tag": "new"}
    repo.commit({BASE: base})
    changed = repo.head
    repo.git("merge", "-q", "--no-edit", "trial")
    assert {finding["kind"] for finding in repo.findings("--against", changed)} == {RefusalKind.OUT_OF_DATE}
    assert counts(repo) == [(0, 1, 1)], "once it is merged all the same, it is judged like any other"


@pytest.mark.parametrize(("argo", "fate"), [(False, "kept"), (True, "kept"), (False, "deleted")])
def test_finish_keeps_a_trials_volumes_unless_told_to_delete_them(make, argo, fate):
    def job(scenario, how, release, **times):
        return samples.job(scenario, how, release, argo=argo, name=f"{scenario}-{release}", **times)

    under = charts.under_argo if argo else charts.under_flux
    base = job("a", "error", "soak") + job("b", "pass", "soak")
    repo = make({**under(chart_with(RESULTS)), CONFIG: config()}, base)
    repo.gitgen("try", "soak", "a", "--times", "2")
    names = copies_of("soak-try1", 2)
    repo.see(base, *(job("a", "pass", name) for name in names))
    before = repo.head
    repo.gitgen("finish", "soak", *(["--delete-volumes"] if fate == "deleted" else []))
    volumes = repo.yaml(repo.git("ls-files", "*-try1.yaml"))["volumes"]
    assert [copy[fate] for copy in volumes] == [[f"{name}-results"] for name in names]
    repo.gitgen("verify", "--against", before, "--strict")

    # What was emptied to delete the claims goes with the next run.
    assert bool(repo.git("ls-files", "lab/apps/soak-try*")) == (fate == "deleted")
    repo.see(*(samples.job(name, "pass", argo=argo, start=9000, end=9100, run=2) for name in "ab"))
    repo.gitgen("finish", "soak")
    assert repo.git("ls-files", "lab/apps/soak-try*") == ""


def test_why_offers_a_trial_that_runs_what_the_last_attempt_ran_and_then_shows_its_errors(make):
    base = [*said("a", "timed out"), *said("b", "timed out"), *jobs(c="oom")]
    repo = make(
        samples.flux_files(entries(*"abc"), policy={"rules": [{"when": {"cause": "error"}, "maxRetries": 3}]}), base
    )
    odd = ("a:args=[x, '1', 2]", 'a:note=it\'s "so"', "a:version='1.10'", "b:env.PASSWORD=hunter2", "c:memory=2Gi")
    repo.retry("--no-render", "--set", "/image.tag=v2", *(word for one in odd for word in ("--set-for", one)))
    first = [
        *said("a", "timed out", "soak-retry1"),
        *said("b", "timed out", "soak-retry1"),
        *jobs("soak-retry1", c="pass"),
    ]
    repo.see(base, first)
    assert repo.retry("--no-render", "--only", "a") == ["a"]
    repo.see(base, first, jobs("soak-retry2", a="pass"))

    flaky, broken = repo.gitgen("why", "soak", "-o", "json").json["trialOffers"]
    assert [(one["scenario"], one["doubt"], one["lacks"]) for one in (flaky, broken)] == [
        ("a", "flaky", []),
        ("b", "broken", ["env.PASSWORD"]),
    ]
    _gitgen, *words = shlex.split(flaky["command"])
    repo.gitgen(*words, "--times", "3", "--no-render")
    assert repo.yaml("lab/apps/soak-try1/values.yaml") == repo.yaml("lab/apps/soak-retry2/values.yaml")

    failed = [said("a", f"{count} messages lost", name) for count, name in enumerate(copies_of("soak-try1", 2), 7)]
    repo.see(base, first, jobs("soak-retry2", a="pass"), *failed)
    golden("trials/why.txt", repo.gitgen("why", "soak").out.partition("\n\na in ")[2])
    of_another = repo.gitgen("why", "soak", "c", "-o", "json").json
    assert (of_another["trialOffers"], of_another["trialFailures"]) == ([], [])
