"""Rules, rewrites and scripts."""

import json

import pytest

from gitgen.core.errors import UsageError
from tests.support import samples
from tests.support.golden import golden
from tests.support.plain_files import new_file
from tests.support.samples import JVM, MEMORY, entries, job


@pytest.fixture
def ruled(plain, renderers):
    """One scenario, a, under these rules."""

    def ruled(rules, *objects, files=None, entry=JVM, **policy):
        usual = samples.flux_files(entries("a", **entry), policy={"rules": rules, **policy})
        return plain(usual | (files or {}), *objects)

    return ruled


def entry_in(proof):
    """The scenario's entry in the retry's values."""
    (entry,) = new_file(proof, "lab/apps/soak-retry1/values.yaml")["scenarios"]
    return entry


def record_in(proof):
    """What the retry's record says of the scenario."""
    (recorded,) = new_file(proof, "lab/apps/soak-retry1/retry.yaml")["scenarios"]
    return recorded


@pytest.mark.parametrize(
    ("when", "matches"),
    [
        ({"exitCode": [42, 1]}, True),
        ({"exitCode": 2}, False),
        ({"scenario": "[ab]*", "container": "test"}, True),
        ({"scenario": "a", "container": "setup"}, False),
        ({"attempt": 0, "retries": [0]}, True),
        ({"attempt": 1}, False),
        ({"log": "^FATAL"}, True),
        ({"log": "^disk"}, False),
    ],
)
def test_the_first_rule_that_matches_decides(ruled, when, matches):
    repo = ruled([{"when": when, "retry": False}, {"name": "otherwise"}])
    repo.see(job("a", "error"), logs={"stress/a-soak-1-x/test": "starting\nFATAL: disk\n"})
    found = repo.status()["a"]
    assert (found["retry"], found["rule"]) == ((False, "rule 1") if matches else (True, "otherwise"))


def test_a_held_cause_is_retried_only_by_a_rule_that_names_it(ruled):
    by_name = ruled([{"when": {"scenario": "a"}, "retry": True}], job("a", "gone"))
    assert by_name.proof()["scenarios"] == []
    by_cause = ruled([{"when": {"cause": "pod-gone"}, "retry": True}], job("a", "gone"))
    assert by_cause.proof()["scenarios"] == ["a"]


def test_at_the_cap_the_same_failure_is_held(ruled):
    repo = ruled([MEMORY], job("a", "oom"), entry={"memory": "2Gi", "args": ["-Xmx1536m"]})
    golden("rules/at-the-cap.txt", repo.status()["a"]["reason"] + "\n")
    assert repo.proof()["scenarios"] == []


def test_set_takes_values_and_jinja_and_keeps_types(ruled):
    wanted = {
        "priorityClassName": "high",
        "env.WHY": "{{ cause }}-{{ exitCode }}",
        "deadlineSeconds": "{{ 60 * (attempt + 2) }}",
    }
    proof = ruled([{"set": wanted}], job("a", "error"), entry={}).proof()
    assert record_in(proof).get("notes", []) == []
    assert entry_in(proof) == {
        "name": "a",
        "priorityClassName": "high",
        "env": {"WHY": "error-1"},
        "deadlineSeconds": 120,
    }


def test_jinja_is_sandboxed(ruled):
    repo = ruled([{"set": {"env.X": "{{ scenario.__class__ }}"}}], job("a", "error"))
    with pytest.raises(UsageError, match=r"__class__.* is unsafe"):
        repo.proof()


FAILING_SCRIPTS = {
    "exits": "raise SystemExit('broken')",
    "hangs": "import time; time.sleep(60)",
    "prints-no-answer": "print('hello')",
    "floods": "while True: print('x' * 9999)",
    "renames": 'print(\'{"values": {"name": "b"}}\')',
}


@pytest.mark.parametrize("how", FAILING_SCRIPTS)
def test_when_a_script_fails_the_retry_goes_ahead_unchanged_and_says_so(ruled, how):
    files = {"lab/hook.py": FAILING_SCRIPTS[how]}
    limit = "1s" if how == "hangs" else "30s"
    proof = ruled([{"script": "hook.py"}], job("a", "error"), files=files, scriptTimeout=limit).proof()
    assert entry_in(proof) == {"name": "a", **JVM}
    golden(f"rules/a-script-{how}.txt", "\n".join(record_in(proof)["notes"]) + "\n")


def test_a_script_gets_the_failure_and_no_token(ruled, monkeypatch, tmp_path):
    monkeypatch.setenv("GITEA_TOKEN", "sesame-1234")
    monkeypatch.setenv("A_URL", "https://x:sesame-1234@example.com")
    code = (
        "import json, os, sys; given = json.load(sys.stdin); json.dump([given, dict(os.environ)], "
        f"open(r'{tmp_path}/seen', 'w'))"
    )
    repo = ruled([{"script": "a hook.py"}], job("a", "error"), files={"lab/a hook.py": code})
    repo.status()
    given, environment = json.loads((tmp_path / "seen").read_text())
    facts = {
        "scenario": "a",
        "attempt": 0,
        "cause": "error",
        "exitCode": 1,
        "container": "test",
        "log": None,
        "failedIndexes": [],
        "history": [],
    }
    assert given == {**facts, "values": {"name": "a", **JVM}}
    assert "sesame" not in str(environment)
