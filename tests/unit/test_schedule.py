"""When `watch` acts, with no clock."""

import pytest

from gitgen.core.model import Cause, State
from gitgen.core.schedule import Schedule, Situation, Standing, Step, Timing, should_continue

TIMING = Timing(settle=30, interval=20)


def failed(*names, cause=Cause.ERROR, **more):
    return Situation(wanted=frozenset(Standing(name, 0, State.FAILED, cause) for name in names), **more)


def acts_at(looks, timing=TIMING):
    """The moments at which a retry is made, given the situation at each look."""
    schedule, moments = Schedule(timing=timing, began=0), []
    for now, situation in looks.items():
        schedule, step = schedule.next(situation, now)
        if step.act:
            schedule, moments = schedule.acted_at(now), [*moments, now]
    return moments


def test_failures_are_gathered_until_none_has_come_for_the_settling_time():
    assert acts_at({0: failed("a"), 20: failed("a", "b"), 49: failed("a", "b"), 50: failed("a", "b")}) == [50]


def test_a_steady_trickle_puts_the_retry_off_for_only_five_settling_times():
    assert acts_at({now: failed(*map(str, range(now // 10 + 1))) for now in range(160)}) == [153]


def test_a_failure_is_retried_only_once_it_and_its_cause_have_lasted_however_short_the_settling_time():
    evicted = failed("a", cause=Cause.DISRUPTED)
    looks = {0: failed("a"), 1: failed(), 10: failed("a"), 12: evicted, 14: evicted, 15: evicted}
    assert acts_at(looks, Timing(settle=0)) == [15]


@pytest.mark.parametrize("may_act", [True, False])
@pytest.mark.parametrize(("unconfirmed", "end"), [(False, 13), (True, 25)])
def test_it_ends_only_on_verdicts_that_have_lasted(may_act, unconfirmed, end):
    schedule = Schedule(timing=TIMING, began=0)
    ends = []
    for now, state in enumerate([State.RUNNING] * 8 + [State.STUCK] * 2 + [State.PASSED] * 20):
        situation = Situation(
            standings=frozenset([Standing("a", 0, state)]),
            under_way=state is State.RUNNING,
            unconfirmed=unconfirmed,
            may_act=may_act,
        )
        schedule, step = schedule.next(situation, now)
        if step.wait is None:
            ends.append(now)
    assert ends[0] == end


def test_an_open_pull_request_is_looked_at_once_an_interval():
    assert acts_at(dict.fromkeys(range(0, 80, 10), failed("a"))) == [30, 50, 70]


def test_nothing_is_retried_while_it_may_not_act():
    assert acts_at(dict.fromkeys((0, 1000), failed("a", may_act=False))) == []


def test_pull_requests_are_tidied_once_nothing_has_been_wanted_for_a_while():
    assert acts_at(dict.fromkeys((0, 2, 3, 100), failed(has_pull_requests=True))) == [3]


@pytest.mark.parametrize(
    ("situation", "early", "late"),
    [
        (Situation(), 3, None),
        (Situation(under_way=True), 20, 20),
        (Situation(backoffs=(7, 900)), 7, 7),
        (Situation(not_deployed=True), 20, None),
        (Situation(behind_cluster=True), 20, None),
    ],
)
def test_it_waits_only_for_what_can_still_happen(situation, early, late):
    schedule, step = Schedule(timing=TIMING, began=0).next(situation, 0)
    assert (step, schedule.next(situation, 600)[1]) == (Step(False, early), Step(False, late))


def test_git_is_fetched_once_an_interval_and_after_acting():
    schedule = Schedule(timing=TIMING, began=0).fetched_at(100)
    assert [schedule.fetch_is_due(119), schedule.fetch_is_due(120)] == [False, True]
    assert schedule.acted_at(101).fetch_is_due(101)


@pytest.mark.parametrize(
    ("forever", "unreachable", "has_worked", "failing_for", "expected"),
    [
        (False, True, True, 3599, True),
        (False, True, True, 3600, False),
        (False, True, False, 0, False),
        (False, False, True, 4, True),
        (True, True, False, 10**6, True),
        (True, False, True, 10**6, True),
        (True, False, False, 0, False),
    ],
)
def test_which_errors_are_waited_out(forever, unreachable, has_worked, failing_for, expected):
    timing = Timing(forever=forever)
    assert should_continue(timing, unreachable=unreachable, has_worked=has_worked, failing_for=failing_for) is expected
