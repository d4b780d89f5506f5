"""Unticking, where it meets a refused scenario, a quarantine and a retry in parts."""

import pytest

from gitgen.api import Scope, Via
from gitgen.commands.watch.release import WatchedRelease
from gitgen.core.schedule import Timing
from gitgen.publish.upstream import Upstream
from gitgen.workspace.workspace import Workspace
from tests.support import budgets, samples
from tests.support.boxes import boxes_in, untick
from tests.support.nights import see_night
from tests.support.samples import entries, jobs

pytestmark = [pytest.mark.parametrize("forge", ["github"], indirect=True), pytest.mark.usefixtures("renderers")]
FORGE = {"type": "github"}


def offered(forge):
    return [list(boxes_in(pull["body"])) for pull in forge.pulls() if pull["state"] == "open"]


def test_a_refused_scenario_does_not_keep_an_unticked_one_in(make, forge, monkeypatch):
    monkeypatch.setattr("gitgen.core.schedule.LASTING", 0)
    files = {**samples.flux_files(entries("a", "b", "chaos1"), forge=FORGE), **budgets.TOO_WIDE}
    repo = make(files, jobs(a="error", b="oom", chaos1="error"))
    repo.publish(forge)
    workspace = Workspace(Scope(repo.root, "soak", snapshot=repo.cluster_flags[1]))
    upstream = Upstream(workspace, workspace.one_target(), unattended=True)
    watch = WatchedRelease(upstream, Via.PULL_REQUEST, Timing(settle=0, interval=0), has_page=False)
    watch.step(lambda result: None)
    untick(forge, 1, "b")
    watch.step(lambda result: None)
    assert offered(forge) == [["a"]]


def test_an_untick_outlasts_the_quarantine_that_closed_its_pull_request(make, forge):
    repo = make(samples.flux_files(entries("a", "b"), forge=FORGE))
    see_night(repo, 1, a="error: 3 messages lost", b="oom")
    repo.publish(forge)
    repo.retry("--pr", "--no-render")
    untick(forge, 1, "b")
    repo.gitgen("quarantine", "soak", "a", "--for=2d", "--reason=BUG-7", "--push")
    assert offered(forge) == []
    repo.gitgen("quarantine", "soak", "a", "--lift", "--push")
    repo.retry("--pr", "--no-render")
    assert offered(forge) == [["a"]]


@pytest.mark.parametrize("options", [(), ("--set-for=c:memory=2Gi",)], ids=["plain", "by-hand"])
def test_a_retry_in_parts_loses_the_part_that_is_unticked(make, forge, monkeypatch, options):
    monkeypatch.setattr("gitgen.engines.flux.retry.CONFIG_MAP_LIMIT", 5000)
    files = samples.flux_files(entries("a", "b", "c", args=["x" * 2000]), forge=FORGE)
    repo = make(files, jobs(a="error", b="error", c="error"))
    repo.publish(forge)
    repo.retry("--pr", "--no-render", *options)
    assert "soak-retry2" in forge.pulls()[0]["title"]
    untick(forge, 1, "a")
    repo.retry("--pr", "--no-render")
    assert offered(forge) == [["b", "c"]]
    forge.merge(1)
    repo.git("pull", "-q")
    paths = repo.git("ls-files", "lab/apps/soak-retry*/values.yaml").split()
    merged = {entry["name"]: entry.get("memory") for path in paths for entry in repo.yaml(path)["scenarios"]}
    assert (merged, repo.retry("--pr", "--no-render")) == ({"b": None, "c": "2Gi" if options else None}, [])
