"""What earlier releases wrote. Never edit those files: add a folder for a new format."""

import json
import re
import subprocess

import pytest
import yaml

from gitgen.checks import live_release
from tests.support import samples
from tests.support.golden import golden
from tests.support.processes import run
from tests.support.repos import FIXTURES, ROOT, Repo, files_in

FIRST = FIXTURES / "formats/1"


def test_a_finished_run_still_opens(make):
    repo = make({**samples.STRESS, **files_in(FIRST / "repo")})
    repo.cluster_flags = ["--snapshot", FIRST / "snapshot.json"]
    expected = yaml.safe_load((FIRST / "expected.yaml").read_text())
    past = repo.gitgen("history", "-o", "json").json
    outcomes = {}
    for retry in past["retries"]:
        outcomes[retry["name"]] = {scenario["name"]: scenario["outcome"] for scenario in retry["scenarios"]}
    assert outcomes == expected["outcomes"]
    assert sorted(event["type"] for event in past["events"]) == expected["events"]
    (report,) = repo.gitgen("report", "--run", "last", "-o", "json").json["releases"]
    assert report["latency"]["runTime"]["count"] == expected["timed"]
    # The next run is committed, and the snapshot is from before it.
    assert set(repo.verdicts().values()) == {"waiting"}
    repo.commit({str(path): None for path in repo.root.rglob("*-start2.yaml")})
    assert repo.verdicts() == expected["verdicts"]


def imported(folder, root):
    repo = Repo(root)
    repo.git("init", "-q", "-b", "main")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=(folder / "commits").read_bytes(), check=True)
    repo.git("reset", "-q", "--hard")
    return repo


def cut_to(old, new):
    """The new output, without the fields that have been added since."""
    if isinstance(old, dict):
        return {key: cut_to(value, new[key]) for key, value in old.items()}
    return [cut_to(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def verified(repo, *flags):
    """The retries that `verify` checks. It must find nothing."""
    return [result["name"] for result in repo.gitgen("verify", *flags, "-o", "json").json["retries"]]


@pytest.mark.parametrize("engine", ["flux", "argo"])
def test_a_run_that_the_first_release_left_half_way_carries_on(tmp_path, renderers, engine):
    folder = FIRST / f"half-way-{engine}"
    repo = imported(folder, tmp_path)
    repo.cluster_flags = ["--snapshot", folder / "snapshot.json"]
    before = repo.head
    for command, old in json.loads((folder / "printed.json").read_text()).items():
        # Every release gives a commit's date as git does, and an older git writes UTC as an offset.
        new = json.loads(repo.gitgen(command, "-o", "json").out.replace('+00:00"', 'Z"'))
        assert cut_to(old, new) == old, command
    assert verified(repo) == ["soak-retry1"]
    (explained,) = repo.gitgen("why", "soak", "a", "-o", "json").json["scenarios"]
    assert [attempt["attempt"] for attempt in explained["attempts"]] == [0, 1]

    (made,) = repo.gitgen("retry", "-o", "json").json["retries"]
    assert (made["name"], made["scenarios"]) == ("soak-retry2", ["a"])
    golden(f"upgrading/not-checked-{engine}.json", json.dumps(made["notChecked"], indent=2) + "\n")
    values = repo.yaml("lab/apps/soak-retry2/values.yaml")
    assert (values["scenarios"], values["image"]["tag"]) == ([{"name": "a", "memory": "2Gi"}], "debug")
    assert all("retry2" in path or path.endswith("apps/kustomization.yaml") for path in made["files"])
    assert verified(repo, "--against", before) == ["soak-retry2"]
    assert repo.retry() == []


def test_the_upgrade_notes_command_lists_just_the_commits_in_which_the_second_release_leaked(tmp_path):
    repo = imported(FIRST / "leaked", tmp_path)
    (command,) = re.findall(r"```\n(git log .*?)```", (ROOT / "docs/upgrading.md").read_text(), re.DOTALL)
    listed = set(re.findall(r"^([0-9a-f]{7,}) ", run("sh", "-c", command, cwd=tmp_path), re.MULTILINE))
    commits = repo.git("log", "--format=%h").split()
    leaking = {commit for commit in commits if re.search(r"^\+.*s3cr3t", repo.git("show", commit), re.MULTILINE)}
    assert listed == leaking
    assert 4 == len(leaking) < len(commits) - 2


def test_a_snapshot_of_the_second_release_still_shows_what_will_differ_and_its_secrets_go_no_further(
    tmp_path, renderers
):
    repo = imported(FIRST / "leaked", tmp_path)
    repo.git("reset", "-q", "--hard", repo.git("rev-list", "--max-parents=0", "HEAD"))
    repo.cluster_flags = ["--snapshot", FIRST / "leaked/snapshot.json"]
    assert "s3cr3t" in (FIRST / "leaked/snapshot.json").read_text()
    (made,) = repo.gitgen("retry", "--only", "a", "--set", "mode=slow", "-o", "json").json["retries"]
    assert [(each["from"], each["to"]) for each in made["differences"] if each["source"] == "--set"] == [
        ("fast", "slow")
    ]
    assert live_release.CHECK.claim in made["checks"]
    assert "s3cr3t" not in repo.git("show") + repo.gitgen("snapshot").out
