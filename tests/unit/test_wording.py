"""The words for a verdict and for a changed value, which every view shares."""

import pytest

from gitgen.core.differences import Difference, Origin
from gitgen.core.model import Cause, State, verdict_text
from gitgen.core.text import markdown
from gitgen.core.values import ValueChange, changes


@pytest.mark.parametrize(
    ("state", "cause", "reason", "said"),
    [
        (State.RUNNING, None, "running", "running"),
        (State.PASSED, None, "passed", "passed"),
        (State.PASSED, None, "", "passed"),
        (State.RUNNING, None, "running; 3 of 50 indexes passed", "running: 3 of 50 indexes passed"),
        (State.PASSED, None, "passed, as recorded in git", "passed: as recorded in git"),
        (State.FAILED, Cause.ERROR, "failed", "failed (error)"),
        (State.FAILED, Cause.ERROR, "failed to pull", "failed (error): failed to pull"),
        (State.FAILED, Cause.OOM, "test was OOMKilled", "failed (oom): test was OOMKilled"),
        (None, None, "no record says how it ended", "unknown: no record says how it ended"),
    ],
)
def test_a_verdict_names_its_state_once(state, cause, reason, said):
    assert verdict_text(state, cause, reason) == said


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("1.3", "1.4", "tag: 1.3 -> 1.4"),
        (None, "1.4", "tag set to 1.4"),
        ("1.3", None, "tag: 1.3 -> (unset)"),
        (None, None, "tag changed"),
        ("1.3", "", 'tag: 1.3 -> ""'),
        (0, False, "tag: 0 -> false"),
        (["-x"], ["é", None], 'tag: ["-x"] -> ["é", null]'),
    ],
)
def test_a_value_and_a_field_change_in_the_same_words(old, new, said):
    assert str(ValueChange("tag", old, new)) == said
    assert Difference("tag", old, new, Origin.SET, ()).line == said


def test_a_new_secret_is_hidden_and_the_words_around_it_are_not():
    (change,) = changes({}, {"password": "hunter2"})
    assert markdown(f"{change} (--set)") == r"password set to \[redacted\] (--set)"
