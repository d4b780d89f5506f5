"""A scenario's next step in words, for every view that gives one."""

from typing import assert_never

from gitgen.core.model import Cause, State
from gitgen.core.timeline import NextStep, Scenario, Step, Watching

WAITS_FOR_REVIEW = "waits for review"
_FUTILE = "It failed in the same way before, so retrying alone is unlikely to help. "
_FATES = {
    Step.RETRY: "can be retried",
    Step.REVIEW: WAITS_FOR_REVIEW,
    Step.DECLINED: "was declined",
    Step.HELD: "is held",
    Step.QUARANTINED: "is quarantined",
}
_WATCHED_FATES = {
    Watching.FOLLOWS: "can be retried, but watch only follows",
    Watching.PUSHES: "will be retried",
    Watching.PROPOSES: "will be proposed for a retry",
    Watching.CANNOT_ACT: "can be retried, but watch cannot act now",
}


def fate(step: NextStep) -> str:
    """The few words that stand beside a failure, or none where its verdict says it all."""
    if step.needs_person:
        return "needs a person"
    if step.watching:
        return _WATCHED_FATES[step.watching]
    return _FATES.get(step.kind, "")


def advice(scenario: Scenario, release: str) -> str:
    """Tell a person what to do about a scenario. Commands are between backticks."""
    next_step = _next_step(scenario, release)
    if scenario.next.untick:
        return f"Note that {scenario.next.untick}. {next_step}"
    if scenario.next.watching:
        return f"It {fate(scenario.next)}. {next_step}"
    return next_step


def _next_step(scenario: Scenario, release: str) -> str:
    step = scenario.next
    retry = f"gitgen retry {release}"
    retry_it = f"{retry} --only {scenario.name}"
    futile = _FUTILE if scenario.fails_again else ""
    if about_the_engine := _about_the_engine(scenario, retry_it):
        return about_the_engine
    match step.kind:
        case Step.NOTHING:
            return "Nothing: it has passed."
        case Step.WAIT if step.notes and scenario.state is State.RUNNING:
            return f"Wait for it, though {'; '.join(step.notes)}."
        case Step.WAIT:
            return "Wait for it."
        case Step.RETRY:
            return futile + _how_to_retry(scenario, retry)
        case Step.REVIEW:
            return f"A retry waits for review. Merge or close {step.pull_request}, or add to it with `{retry} --pr`."
        case Step.DECLINED | Step.HELD:
            return f"{futile}It is held: {step.held}."
        case Step.QUARANTINED:
            return f"Nothing: it is {step.held}. `{retry_it}` runs it all the same."
        case Step.MEND:
            return _how_to_mend(scenario.cause, retry_it)
        case Step.STOPPED:
            return f"Nothing: someone stopped it. `{retry_it} --force` runs it all the same."
        case Step.NAME_IT:
            return f"`{retry_it}` runs it again."
        case Step.NEXT_RUN if scenario.quarantine:
            return f"Nothing: the run is finished, and its error was quarantined {scenario.quarantine.terms}."
        case Step.NEXT_RUN:
            return f"{futile}The run is finished. `gitgen start {release}` begins the next."
        case Step.ASK_THE_CLUSTER:
            return f"Git alone cannot tell. Ask the cluster, with `gitgen status {release}`."
        case _:
            assert_never(step.kind)


def _how_to_retry(scenario: Scenario, retry: str) -> str:
    if changes := scenario.next.changes:
        return f"`{retry}` runs it again, with {', '.join(map(str, changes))}."
    if scenario.fails_again:
        return f"Change it, with `{retry} --set-for {scenario.name}:PATH=VALUE` or `--chart`."
    return f"`{retry}` runs it again."


def _how_to_mend(cause: Cause | None, retry_it: str) -> str:
    if cause is Cause.UNJUDGED:
        return "Describe its kind under `kinds` in gitgen.yaml, or let gitgen list it: see docs/workloads.md."
    if cause is Cause.SILENT:
        return f"gitgen leaves it alone. If it hangs, suspend it and run `{retry_it} --force`."
    return (
        "Mend what holds it up in the cluster, and it may yet start. "
        f"To change a value, run `{retry_it} --set PATH=VALUE`."
    )


def _about_the_engine(scenario: Scenario, retry_it: str) -> str | None:
    """What to do about a scenario whose workload the engine has not made, where that is the next step."""
    trouble = scenario.trouble
    match scenario.next.kind:
        case Step.WAIT | Step.MEND if trouble and trouble.remedy:
            return trouble.remedy
        case Step.MEND if scenario.cause is Cause.NOT_APPLIED:
            return "Check that its commit is pushed to the branch that the engine follows, and that the engine runs."
        case Step.NAME_IT if trouble and trouble.is_failure:
            return f"{trouble.remedy} Or run it in a new retry, with `{retry_it}`."
        case _:
            return None
