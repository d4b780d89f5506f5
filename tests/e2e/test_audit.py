"""What `history` knows, from git alone, of pull requests that a real forge has merged."""

import csv
import io

import pytest

from tests.support import samples
from tests.support.samples import CONFIG, jobs

VALUES = "lab/apps/soak-retry1/values.yaml"


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_history_names_who_asked_edited_approved_and_merged_after_a_squash(repo, forge, tmp_path):
    repo.commit({CONFIG: samples.config(forge={"type": forge.kind})})
    repo.publish(forge)
    repo.gitgen("retry", "--pr", "--set", "memory=1Gi")
    theirs = repo.clone(tmp_path / "theirs", "--branch", "gitgen/lab/soak-retry1")
    theirs.write({VALUES: theirs.text(VALUES).replace("1Gi", "4Gi")})
    theirs.git("commit", "-qam", "Give it more", "--author=Ann <ann@example.com>")
    theirs.git("push", "-q")
    forge.review(1)
    forge.merge(1, "squash")
    repo.git("pull", "-q")
    repo.see(jobs(a="error", b="pass", c="pass"), jobs("soak-retry1", a="pass"))
    repo.gitgen("finish", "soak", "--push")

    (row,) = csv.DictReader(io.StringIO(repo.gitgen("history", "-o", "csv").out))
    assert (row["asked_by"], row["edited_by"], row["outcome"]) == ("Tester", "Ann", "passed")
    assert row["changes"] == "memory set to 4Gi (edit by Ann)"
    assert [row[column].split()[0] for column in ("approved_by", "merged_by")] == ["reviewer", "reviewer"]
    assert row["pull_request"].endswith(("#1", "/pulls/1"))
