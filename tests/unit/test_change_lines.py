"""A retry's messages say each change once, and leave none out."""

from types import SimpleNamespace

import pytest

from gitgen.core.differences import Difference, Origin
from gitgen.core.model import State
from gitgen.core.records import Retried
from gitgen.core.values import ValueChange
from gitgen.views.retry_changes import change_lines


def lines(changes, differences):
    """The lines of a retry of a and b, in which a has these changes and these differences."""
    a = Retried("a", 0, State.FAILED, changes=tuple(ValueChange(*change) for change in changes))
    differing = [Difference(*difference, Origin.SET, ("a",)) for difference in differences]
    scenarios = (a, Retried("b", 0, State.FAILED))
    return change_lines(SimpleNamespace(scenarios=scenarios, differences=differing, changes=(), chart=None))


@pytest.mark.parametrize(
    ("change", "difference", "said"),
    [
        (("memory", "1Gi", "2Gi"), ("limit", "1Gi", "2Gi"), "memory: 1Gi -> 2Gi"),
        (("memory", None, "2Gi"), ("limit", "1Gi", "2Gi"), "memory: 1Gi -> 2Gi"),
        (("heap", "1g", "2g"), ("args[0]", "-Xmx1g", "-Xmx2g"), "heap: 1g -> 2g"),
        (("tag", None, "1.38"), ("image", "busybox:1.37", "busybox:1.38"), "tag: 1.37 -> 1.38"),
        (("threads", None, 4), ("env[THREADS].value", None, "4"), "threads set to 4"),
    ],
)
def test_a_value_and_the_field_that_it_reaches_share_a_line(change, difference, said):
    assert lines([change], [difference]) == [f"{said} (--set; a), in {difference[0]}"]


def test_what_only_looks_alike_keeps_its_own_line():
    said = lines([("shards", None, 1)], [("limit", "512Mi", "1Gi")])
    assert said == ["shards set to 1 (a)", "limit: 512Mi -> 1Gi (--set; a)"]


def test_two_values_that_changed_alike_are_not_mixed_up():
    said = lines([("reads", 1, 2), ("writes", 1, 2)], [("env[writes]", "1", "2"), ("args[0]", "1", "2")])
    assert said == ["writes: 1 -> 2 (--set; a), in env[writes]", "reads: 1 -> 2 (a)", "args[0]: 1 -> 2 (--set; a)"]
