"""`status` on recorded clusters, and its exit code."""

import pytest
import yaml

from tests.support import samples
from tests.support.repos import FIXTURES, files_in
from tests.support.samples import entries, jobs


def test_every_recorded_case_gets_its_verdict(make):
    repo = make(files_in(FIXTURES / "verdicts/repo"))
    found = repo.status("--snapshot", FIXTURES / "verdicts/cluster.json")
    expected = yaml.safe_load((FIXTURES / "verdicts/expected.yaml").read_text())
    assert {name: {key: s[key] for key in ("state", "cause", "retry")} for name, s in found.items()} == expected
    assert [s["state"] for s in found.values()][:10] == ["failed"] * 10


@pytest.mark.parametrize("case", sorted(path.name for path in (FIXTURES / "clusters").iterdir()))
def test_states_from_real_controllers_and_from_bug_reports_get_their_verdicts(make, renderers, case):
    folder = FIXTURES / "clusters" / case
    found = make({**samples.STRESS, **files_in(folder / "repo")}).status("--snapshot", folder / "cluster.json")
    expected = yaml.safe_load((folder / "expected.yaml").read_text())
    assert {name: {key: found[name][key] for key in wanted} for name, wanted in expected.items()} == expected
    assert found.keys() == expected.keys()


def test_a_job_whose_scenario_left_the_values_gets_a_warning(make):
    ran = make(samples.flux_files(entries("a")), jobs(a="pass", old="error")).gitgen("status", "--check", "-o", "json")
    assert "old-soak-1" in ran.err
    (release,) = ran.json["releases"]
    assert [scenario["name"] for scenario in release["scenarios"]] == ["a"]


def test_check_fails_unless_all_passed(make):
    make(samples.flux_files(), samples.USUAL).gitgen("status", "--check", code=1)
