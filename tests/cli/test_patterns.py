"""Globs and `signature:HASH`, wherever a scenario can be named."""

import pytest

from gitgen.core.errors import UsageError
from gitgen.core.patterns import pick
from gitgen.core.refusals import RefusalKind
from gitgen.core.request import Request
from gitgen.retry.request import parse_setting_for, with_matches
from tests.support import samples
from tests.support.samples import entries, jobs, said

# a1 and b1 share an error. a3 has lost its pod, a4 runs, a5 has passed, and a6 is missing.
NAMES = ("a1", "a2", "a3", "a4", "a5", "a6", "b1")
SEEN = (
    said("a1", "3 messages lost"),
    said("a2", None),
    said("b1", "70 messages lost"),
    jobs(a3="gone", a4="running", a5="pass"),
)
LOGS = {"stress/a2-soak-1-x/test": "ERROR: connection refused\n"}


@pytest.fixture
def suite(make, renderers):
    repo = make(samples.flux_files(entries(*NAMES), policy={"maxRetries": 1}))
    repo.see(*SEEN, logs=LOGS)
    return repo


def explained(repo, *words):
    return [scenario["name"] for scenario in repo.gitgen("why", "soak", *words, "-o", "json").json["scenarios"]]


def signature(repo, name):
    return "signature:" + repo.gitgen("why", "soak", name, "-o", "json").json["groups"][0]["signature"]


def test_a_name_that_matches_exactly_wins_and_case_counts():
    scenarios = {"a[12]": None, "a1": "0f0f0f0f", "A2": None}
    assert pick(["a[12]"], scenarios, "soak") == {"a[12]"}
    assert pick(["a?"], scenarios, "soak") == {"a1"}
    assert pick(["signature:0F0F0F0F"], scenarios, "soak") == {"a1"}


@pytest.mark.parametrize("word", ["b*", "a", "signature:", "signature:0f", "signature:*", "["])
def test_a_word_that_stands_for_nothing_is_an_error(word):
    with pytest.raises(UsageError, match="soak has no"):
        pick(["a1", word], {"a1": "0f0f0f0f", "a2": None}, "soak")


def test_a_glob_for_another_release_leaves_this_one_out():
    assert not with_matches(Request(only=frozenset(["b*"])), {"a": None}).covers_all


@pytest.mark.parametrize(
    ("text", "scenario"), [("signature:0f0f0f0f:cpu=a:b", "signature:0f0f0f0f"), ("signature:face=1", "signature")]
)
def test_set_for_tells_a_signature_from_a_scenario_of_that_name(text, scenario):
    assert parse_setting_for(text).scenario == scenario


def test_a_pattern_never_reruns_what_is_healthy_stopped_or_missing_even_with_force(suite):
    suite.gitgen("cancel", "soak", signature(suite, "a2"), "--reason", "known")
    assert suite.retry("soak", "--only", "a*,a3", "--force", "--dry-run") == ["a1", "a3"]
    assert suite.retry("--only", "a[2-6]") == []
    assert suite.retry("--only", "a*") == ["a1"]

    suite.see(*SEEN, said("a1", "4 messages lost", "soak-retry1"))
    suite.refuses("retry", "--only", "a1", kind=RefusalKind.NEEDS_FORCE)
    assert suite.retry("--only", "?1", "--dry-run") == ["b1"]
    assert suite.retry("soak", "--only", "*", "--force", "--dry-run") == ["a1", "b1"]


def test_one_word_stands_for_every_failure_with_one_error(suite):
    lost = signature(suite, "a1")
    assert explained(suite, lost) == ["a1", "b1"]
    assert explained(suite, "a[45]") == ["a4", "a5"]
    for option in (["--skip", "signature:00000000"], ["--only", "c*"], ["--set-for", "a[45]:x=1"]):
        suite.refuses("retry", *option, code=2)
    assert "both" in suite.refuses("retry", "--only", "a1", "--skip", lost, code=2)
    assert suite.retry("--only", lost, "--skip", "b*", "--dry-run") == ["a1"]

    suite.retry("--set-for", f"{lost}:memory=1Gi", "--set-for", "a*:args=[-v]")
    assert suite.yaml("lab/apps/soak-retry1/values.yaml")["scenarios"] == [
        {"name": "a1", "memory": "1Gi", "args": ["-v"]},
        {"name": "a2", "args": ["-v"]},
        {"name": "b1", "memory": "1Gi"},
    ]


def test_a_cancel_by_pattern_takes_back_an_unpushed_retry_that_holds_a_match(pushed):
    pushed.retry()
    pushed.gitgen("cancel", "soak", "[a]", "--reason", "known", "--push")
    assert pushed.verdicts()["a"] == "cancelled"
    assert not (pushed.root / "lab/apps/soak-retry1").exists()
