"""What `finish` records of a run."""

import pytest

from gitgen.core.model import State
from gitgen.core.runs import run_outcome


@pytest.mark.parametrize(
    ("states", "outcome"),
    [
        ([], "unfinished"),
        ([State.PASSED], "passed"),
        ([State.PASSED, State.MISSING], "failed"),
        ([State.PASSED, State.CANCELLED], "failed"),
        ([State.FAILED, State.RUNNING], "unfinished"),
    ],
)
def test_a_run_has_passed_only_if_it_has_scenarios_and_all_passed(states, outcome):
    assert run_outcome(states) == outcome
