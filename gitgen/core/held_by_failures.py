"""A Timeline with what gitgen could not do, which holds the scenarios whose retry was refused."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from gitgen.core.failures_to_act import FailureToAct, still_standing
from gitgen.core.timeline import NextStep, Scenario, Step, Timeline


def with_failures_to_act(timeline: Timeline, failures: Sequence[FailureToAct]) -> Timeline:
    """Add the failures that still stand."""
    if not failures:
        return timeline
    to_retry = {scenario.name for scenario in timeline.scenarios if scenario.next.is_retry}
    standing = still_standing(failures, to_retry)
    holds = {name: failure for failure in standing if failure.holds_scenarios for name in failure.scenarios}
    scenarios = [_held(one, holds[one.name]) if one.name in holds else one for one in timeline.scenarios]
    return dataclasses.replace(timeline, scenarios=scenarios, failures_to_act=standing)


def _held(scenario: Scenario, failure: FailureToAct) -> Scenario:
    step = scenario.next
    held = NextStep(Step.HELD, needs_person=True, held=failure.why_held, rule=step.rule, notes=step.notes)
    return replace(scenario, next=held)
