"""A Timeline as `watch` knows it, whose next steps say whether anything will retry a failure unasked."""

import dataclasses

from msgspec.structs import replace

from gitgen.core.failures_to_act import Act
from gitgen.core.timeline import NextStep, Step, Timeline, Watching

_MASS_FAILURE = "too many failed at once for watch to retry them, though `gitgen retry` goes ahead"


def with_watching(timeline: Timeline, watching: Watching, *, is_mass_failure: bool) -> Timeline:
    """Say what `watch` does about each retry that is still to be made. It promises none while it cannot act."""
    cannot_act = any(
        failure.act in (Act.READ, Act.RETRY) and not failure.holds_scenarios for failure in timeline.failures_to_act
    )
    if cannot_act and watching is not Watching.FOLLOWS:
        watching = Watching.CANNOT_ACT
    scenarios = []
    for scenario in timeline.scenarios:
        step = scenario.next
        if step.kind is Step.RETRY and is_mass_failure:
            step = NextStep(Step.HELD, needs_person=True, held=_MASS_FAILURE, rule=step.rule, notes=step.notes)
        elif step.kind is Step.RETRY:
            step = replace(step, watching=watching)
        scenarios.append(replace(scenario, next=step))
    return dataclasses.replace(timeline, scenarios=scenarios)
