"""A scenario whose wave a sync has not come to is waiting, and one that the sync made and has lost is not."""

import pytest

from tests.support.argo_samples import WAVE, annotated_chart
from tests.support.charts import under_argo
from tests.support.layouts import BASE
from tests.support.samples import CONFIG, application, at, config, entries, git_source, job

pytestmark = pytest.mark.usefixtures("renderers")
SOURCE = git_source(path="charts/own", valuesObject={"scenarios": entries("a") + entries("b", wave=1)})
FILES = {
    **under_argo(annotated_chart(f"{WAVE}: {{{{ .wave | default 0 | quote }}}}")),
    BASE: application(narrow="/charts/own", sources=[SOURCE]),
    CONFIG: config(),
}


def made(scenario, how, release="soak", **options):
    return job(scenario, how, release, argo=True, name=f"{scenario}-{release}", **options)


def syncing(manifest, phase, *applied):
    result = {"syncResult": {"resources": [{"kind": "Job", "name": name} for name in applied]}} if applied else {}
    return {**manifest, "status": {"operationState": {"phase": phase, "startedAt": at(0), **result}}}


@pytest.mark.parametrize(
    ("phase", "applied", "verdict"),
    [
        ("Running", ["a-soak"], "waiting"),
        ("Running", ["a-soak", "b-soak"], "missing"),
        ("Running", [], "missing"),
        ("Failed", ["a-soak"], "missing"),
        ("Terminating", ["a-soak"], "missing"),
        ("Succeeded", ["a-soak"], "missing"),
    ],
    ids=["not yet", "made and deleted", "no result", "failed", "stopped by a person", "over"],
)
def test_only_a_running_sync_that_has_not_made_it_leaves_a_scenario_waiting(plain, phase, applied, verdict):
    ops = plain(FILES, made("a", "running"), syncing(FILES[BASE], phase, *applied))
    assert ops.verdicts() == {"a": "running", "b": verdict}


def test_a_snapshot_keeps_the_wait_and_a_cancel_ends_it(make, tmp_path):
    repo = make(FILES, made("a", "running"), syncing(FILES[BASE], "Running", "a-soak"))
    (tmp_path / "taken.json").write_text(repo.gitgen("snapshot").out)
    assert repo.verdicts("--snapshot", tmp_path / "taken.json")["b"] == "waiting"
    repo.gitgen("cancel", "soak", "b", "--reason", "not wanted")
    assert repo.verdicts()["b"] == "cancelled"


def test_a_later_wave_of_a_retry_waits_however_long_the_first_takes(make):
    base = [made("a", "error"), made("b", "error")]
    repo = make({**FILES, CONFIG: config(policy={"stuckAfter": "0s"})}, *base)
    repo.retry()
    retry = syncing(repo.yaml("lab/apps/soak-retry1.yaml"), "Running", "a-soak-retry1")
    repo.see(*base, made("a", "running", "soak-retry1", start=200), retry)
    assert repo.verdicts() == {"a": "running", "b": "waiting"}
