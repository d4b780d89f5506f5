"""Noting a test that has run three times as long as it ever took to pass."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.durations import format_duration
from gitgen.core.model import State
from gitgen.core.records import SummaryRecord
from gitgen.core.verdicts import Judgement

_TIMES_AS_LONG = 3
# A large suite's summaries are slow to read. Past this many attempts, a scenario with no pass is taken to have none.
_MOST_ATTEMPTS_SEARCHED = 5000


def with_slow_tests(judgement: Judgement, summaries: Iterable[SummaryRecord], now: datetime) -> Judgement:
    """The judgement, with a note on each such scenario. `summaries` come newest first, and are read only as needed."""
    ran_for = {}
    for verdict in judgement.verdicts:
        tests = [test for workload in verdict.workloads for test in workload.running]
        if tests and verdict.outcome.state is State.RUNNING:
            ran_for[verdict.name] = (now - min(test.scheduled for test in tests)).total_seconds()
    longest = _longest_passes_of_the_slow(ran_for, summaries) if ran_for else {}

    verdicts = []
    for verdict in judgement.verdicts:
        if verdict.name in longest:
            note = f"it has run three times as long as it ever took to pass ({format_duration(longest[verdict.name])})"
            verdict = replace(verdict, notes=(*verdict.notes, f"{note}, and may hang"))
        verdicts.append(verdict)
    return replace(judgement, verdicts=tuple(verdicts))


def _longest_passes_of_the_slow(ran_for: Mapping[str, float], summaries: Iterable[SummaryRecord]) -> dict[str, float]:
    """By scenario, the seconds of its longest pass, if it has run three times as long as that."""
    suspects = set(ran_for)
    longest: dict[str, float] = {}
    searched = 0
    for summary in summaries:
        for name, took in _passes(summary):
            if name in suspects:
                longest[name] = max(took, longest.get(name, 0))
                if ran_for[name] < _TIMES_AS_LONG * took:
                    suspects.remove(name)
        searched += len(summary.attempts)
        if searched >= _MOST_ATTEMPTS_SEARCHED:
            suspects.intersection_update(longest)
        if not suspects:
            break
    return {name: took for name, took in longest.items() if name in suspects}


def _passes(summary: SummaryRecord) -> Iterator[tuple[str, float]]:
    """Each pass of a run, as its scenario and its seconds. Those leave out any wait for a node, as `ran_for` does."""
    for attempt in summary.attempts:
        times = attempt.times
        began = times.scheduled or times.admitted or times.created
        if attempt.state is State.PASSED and began and times.ended:
            yield attempt.scenario, max((times.ended - began).total_seconds(), 1)
