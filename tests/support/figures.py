"""Timelines whose scenarios have figures, made with no git and no cluster."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from gitgen.core.baselines import with_figures
from gitgen.core.model import State, Times
from gitgen.core.records import AttemptMetrics, Retried
from gitgen.core.rules import Better, FigureRule
from gitgen.core.timeline import NextStep, Scenario, ScenarioAttempt, Step, Subject, Timeline

START = datetime(2026, 1, 1, tzinfo=UTC)
HIGHER = FigureRule(Better.HIGHER, "20%")
LOWER = FigureRule(Better.LOWER, "20%")


def workload(seconds=100, has_pod=True, **figures):
    times = Times(created=START, admitted=START, ended=START + timedelta(seconds=seconds))
    workers = ((START, times.ended),) if has_pod else None
    return AttemptMetrics("", 0, None, times=times, workers=workers, figures=figures or None)


def scenario(*workloads, name="a", state=State.PASSED):
    workloads = tuple(replace(one, scenario=name) for one in workloads)
    attempt = ScenarioAttempt(0, state, None, decides=True, ending=Retried(name, 0, state), measurements=workloads)
    step = NextStep(Step.NOTHING)
    return Scenario(name=name, state=state, cause=None, reason="", attempt=0, attempts=(attempt,), next=step)


def runs(rules, *nights):
    """A Timeline for each night, which is a list of scenarios, one scenario, or the `rps` of the only one."""
    subject = Subject(release="soak", environment="lab", namespace="stress", figures=rules)
    timelines = []
    for number, night in enumerate(nights, 1):
        if isinstance(night, int | float):
            night = scenario(workload(rps=night))
        scenarios = night if isinstance(night, list) else [night]
        timelines.append(Timeline(subject=subject, run=f"night-{number:02}", scenarios=scenarios, is_finished=True))
    return timelines


def compared(rules, *nights):
    """The last night, compared with those before it."""
    *earlier, last = runs(rules, *nights)
    return with_figures(last, earlier)
