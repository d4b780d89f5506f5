"""What the gate holds against a scenario that has not passed, and against a run of which it has seen nothing."""

from gitgen.core.findings import Finding, FindingKind
from gitgen.core.model import GONE_WRONG, Cause, State, verdict_text
from gitgen.core.records import Retried
from gitgen.core.text import one_line
from gitgen.core.timeline import Scenario, Timeline

_HAS_RUN = (State.RUNNING, State.PASSED, State.FAILED)


def why_it_is_another_run(timeline: Timeline) -> str | None:
    """A sentence that says so, if the Timeline's run is not the one that a person is asking about."""
    if timeline.is_restarting:
        return f"the next run is committed, and nothing shows it yet; `--run {timeline.run}` asks about the one before"
    if timeline.start_under_review:
        return f"the next run waits in {timeline.start_under_review}; merge or close that first"
    if timeline.other_cluster:
        return timeline.other_cluster
    if timeline.run and timeline.is_unseen:
        return "the cluster shows no sign of the release; check the context, or add `--run last` to ask git alone"
    return None


def why_nothing_was_seen(timeline: Timeline) -> str | None:
    """A sentence that says so, if nothing shows that any test has run."""
    if timeline.run is None:
        return "the cluster shows no run of the release" if timeline.read_at else "git holds no run of the release"
    if not timeline.scenarios:
        return "the run has no scenarios"
    if not any(map(_has_run, timeline.scenarios)):
        return "nothing shows that any scenario has run"
    return None


def finding_on_verdict(scenario: Scenario, *, is_over: bool) -> Finding:
    """The finding on a scenario that has not passed. `is_over` says that no later record will tell more of it."""
    name = scenario.name
    if scenario.state is State.CANCELLED:
        why = f": {scenario.cancel_reason}" if scenario.cancel_reason else ""
        failed = scenario.cancelled_failure
        after = f" after attempt {failed.attempt} ended as {_verdict(failed)}" if failed else ""
        return Finding(name, FindingKind.CANCELLED, f"a person stopped it{after}{why}")

    failure = _last_failure(scenario)
    is_silent = scenario.cause is Cause.SILENT  # it still runs
    has_gone_wrong = scenario.state in GONE_WRONG and not is_silent
    is_last_word = scenario.state is None and is_over
    if failure and (has_gone_wrong or is_last_word):
        ending = verdict_text(failure.state, failure.cause, one_line(failure.reason))
        return Finding(name, FindingKind.FAILED, f"attempt {failure.attempt} ended as {ending}")
    if has_gone_wrong:
        return Finding(name, FindingKind.FAILED, "its workload is missing, and no record says that it passed")

    standing = f"is {verdict_text(scenario.state, scenario.cause)}" if scenario.state else "has no recorded end"
    return Finding(name, FindingKind.UNFINISHED, f"attempt {scenario.attempt} {standing}")


def _has_run(scenario: Scenario) -> bool:
    return any(attempt.ending and attempt.ending.state in _HAS_RUN for attempt in scenario.attempts)


def _last_failure(scenario: Scenario) -> Retried | None:
    if scenario.failure:
        return scenario.failure
    for attempt in reversed(scenario.attempts):
        if attempt.ending and attempt.ending.cause:
            return attempt.ending
    return None


def _verdict(ending: Retried) -> str:
    return verdict_text(ending.state, ending.cause)
