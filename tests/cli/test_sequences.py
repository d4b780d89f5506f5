"""The promises, in the orders of commands that need each guard, and in orders that nobody thought of.

`make search` runs many more of those.
"""

import os
import shutil

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.support.search.machine import Sequences
from tests.support.search.reviewed_world import ReviewedWorld
from tests.support.search.stories import STORIES


@pytest.fixture(autouse=True)
def only_git(tmp_path, monkeypatch, renderers):
    """Hide Helm and kustomize, so that many more orders fit in the time. Renders have tests of their own."""
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    # The world sets git's clock, and this puts it back.
    for name in ("GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"):
        monkeypatch.setenv(name, "")


@pytest.mark.parametrize("story", STORIES)
def test_the_promises_hold_when(story, tmp_path):
    with ReviewedWorld(tmp_path) as world:
        STORIES[story](world)


def test_no_order_of_commands_breaks_a_promise():
    limits = settings(
        max_examples=int(os.environ.get("SEARCH_EXAMPLES", "4")),
        stateful_step_count=int(os.environ.get("SEARCH_STEPS", "10")),
        phases=[Phase.generate],
        derandomize=False,
    )
    seeded = seed(int(os.environ.get("SEARCH_SEED", "0")))
    run_state_machine_as_test(seeded(Sequences), settings=limits)
