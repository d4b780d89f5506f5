"""Holding a scenario that runs a Job for each of some indexes, and has lost one of those Jobs."""

from msgspec.structs import replace

from gitgen.core.indexes import in_words, indexes_of
from gitgen.core.model import Outcome, State
from gitgen.core.remembered import remembered
from gitgen.core.verdicts import Judgement, Verdict


def with_lost_indexes(judgement: Judgement) -> Judgement:
    """The judgement, in which such a scenario is `missing`. The Jobs that are left cannot speak for the lost one."""
    if not any(map(_lost_indexes, judgement.verdicts)):
        return judgement
    recorded = remembered(judgement.run.records)
    verdicts = []
    for verdict in judgement.verdicts:
        lost = _lost_indexes(verdict)
        earlier_sight = recorded.get((verdict.name, verdict.attempt))
        if lost and not (earlier_sight and earlier_sight.state is State.PASSED):
            reason = f"no Job runs index {in_words(lost)}: deleted, expired or never created"
            verdict = replace(verdict, outcome=Outcome(State.MISSING, reason))
        verdicts.append(verdict)
    return replace(judgement, verdicts=tuple(verdicts))


def _lost_indexes(verdict: Verdict) -> frozenset[int]:
    if verdict.outcome.state not in (State.PASSED, State.FAILED):
        return frozenset()
    indexes = indexes_of(verdict.workloads)
    return indexes.wanted - indexes.passed - indexes.failed - indexes.unfinished
