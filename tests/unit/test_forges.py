"""The CI examples keep to the rules that the forges set for forks, merge queues and tokens."""

import pytest
import yaml

from tests.support.docs import EXAMPLES
from tests.support.generate_docs import workflows

TEXTS = {path.stem: path.read_text() for path in EXAMPLES}


def job_of(name):
    (job,) = yaml.safe_load(TEXTS[name])["jobs"].values()
    return job


def test_verify_runs_in_a_merge_queue_and_compares_with_the_groups_parent():
    # PyYAML reads the key `on` as true.
    assert set(yaml.safe_load(TEXTS["github-verify"])[True]) == {"pull_request", "merge_group"}
    step = job_of("github-verify")["steps"][-1]
    assert step["run"] == 'gitgen verify --strict --against "$BASE"'
    assert step["env"]["BASE"] == "${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}"


@pytest.mark.parametrize("context", ["vars.", "secrets."])
def test_verify_needs_nothing_that_github_keeps_from_a_fork(context):
    assert context not in TEXTS["github-verify"]


def test_verify_on_gitlab_takes_neither_its_image_nor_its_target_branch_from_a_fork():
    job = yaml.safe_load(TEXTS["gitlab-verify"])["gitgen-verify"]
    assert "$" not in job["image"]
    assert "/$CI_MERGE_REQUEST_PROJECT_PATH.git" in job["script"][-2]


def test_the_examples_are_what_init_writes():
    written = {name.removesuffix(".yml"): text for name, text in workflows().items()}
    assert {**written, "github-nightly": TEXTS["github-nightly"]} == TEXTS, "run `make docs`"


def test_the_apps_token_is_made_in_the_job_and_outlives_it():
    job = job_of("github-retry")
    mint, checkout, *_, retry = job["steps"]
    assert mint["uses"].startswith("actions/create-github-app-token@")
    assert checkout["with"]["token"] == retry["env"]["GH_TOKEN"] == f"${{{{ steps.{mint['id']}.outputs.token }}}}"
    assert job["timeout-minutes"] < 60


def test_the_nightly_run_can_close_pull_requests_with_a_token_that_lasts_as_long_as_it_does():
    job = job_of("github-nightly")
    pushes = [step for step in job["steps"] if "--push" in step.get("run", "")]
    assert [step["env"]["GH_TOKEN"] for step in pushes] == ["${{ github.token }}"] * 3
    assert yaml.safe_load(TEXTS["github-nightly"])["permissions"]["pull-requests"] == "write"
    assert job["timeout-minutes"] <= 6 * 60
