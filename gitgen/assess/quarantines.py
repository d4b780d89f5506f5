"""Which failures of a run are set aside, and which quarantines it is time to lift."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.live_attempts import live_attempts
from gitgen.assess.reading import ClusterReading
from gitgen.core.attempts import RunAttempts
from gitgen.core.known_errors import Comparison, can_be_set_aside, compare, final_record
from gitgen.core.model import State
from gitgen.core.passes import Passes
from gitgen.core.quarantines import PASSES_TO_RECOVER, Quarantine, StandingQuarantine, by_scenario
from gitgen.core.records import Retried
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.ledger.quarantine_files import quarantines_in

# A cancel, or a Job that has been deleted, may have a failure beneath it.
_MAY_HAVE_FAILED = (State.FAILED, State.CANCELLED, State.MISSING)


def standing_files(assessment: Assessment) -> dict[str, Quarantine]:
    """The release's quarantines that nobody has lifted, by path."""
    return quarantines_in(assessment.store.tree, assessment.store.folder, assessment.release.name)


def compare_with_quarantines(assessment: Assessment) -> dict[str, Comparison]:
    """By scenario, for each that has a quarantine and has failed. Only their logs are read."""
    judgement = assessment.judgement
    quarantines: Collection[Quarantine]
    now: datetime | None
    if finish := final_record(judgement.run.records):
        # What held for a run stays as it was recorded, whatever has expired or been lifted since.
        quarantines = finish.quarantined
        now = None
    else:
        quarantines = standing_files(assessment).values()
        now = assessment.observation.now

    own = by_scenario(quarantines)
    verdicts = [verdict for verdict in judgement.verdicts if verdict.name in own and _has_ended_badly(verdict)]
    if not verdicts:
        return {}
    failures = Failures(assessment.cluster, judgement, verdicts)
    return {verdict.name: compare(failures.of(verdict), own[verdict.name], now) for verdict in verdicts}


def held_for_the_run(assessment: Assessment) -> tuple[Quarantine, ...]:
    """The quarantines that cover a failure of the run, as the record of its end keeps them."""
    held: list[Quarantine] = []
    for comparison in compare_with_quarantines(assessment).values():
        held += comparison.covering
    return tuple(held)


def _has_ended_badly(verdict: Verdict) -> bool:
    """A workload that is still at work may yet fail in another way."""
    return verdict.outcome.state in _MAY_HAVE_FAILED and not verdict.busy


class Failures:
    """How some scenarios have failed, from the cluster and the records, with no more text than git may hold."""

    def __init__(self, cluster: ClusterReading, judgement: Judgement, verdicts: Sequence[Verdict]) -> None:
        self._cluster = cluster
        live = live_attempts(cluster, replace(judgement, verdicts=tuple(verdicts)), JobText.PUBLISHED)
        self._attempts = RunAttempts(judgement.run.records, summary=None, live=live)

    def of(self, verdict: Verdict) -> list[Retried]:
        """The end of each failed workload of the attempt that decides, so that one error cannot hide another."""
        deciding = self._attempts.ending((verdict.name, verdict.attempt))
        if deciding is None or deciding.state is not State.FAILED:
            return []
        failures = [deciding]
        for workload in verdict.workloads:
            if workload is not verdict.workload and workload.outcome.state is State.FAILED:
                by_itself = Verdict(verdict.name, verdict.attempt, workload.outcome, workload, (workload,))
                failures += self._cluster.endings_to_publish([by_itself]).values()
        return failures

    def newest_errors(self, verdict: Verdict) -> list[Retried]:
        """The errors of the attempt that decides, or else of the last one before it that had any."""
        if errors := list(filter(can_be_set_aside, self.of(verdict))):
            return errors
        earlier = [self._attempts.ending((verdict.name, retried.attempt)) for retried in verdict.earlier]
        return [ending for ending in earlier if ending and can_be_set_aside(ending)][-1:]


def standing_quarantines(assessment: Assessment) -> list[StandingQuarantine]:
    """The quarantines that nobody has lifted, each with whether it is time to."""
    quarantines = standing_files(assessment).values()
    if not quarantines:
        return []
    passes = Passes(assessment.records, assessment.judgement)
    return [
        StandingQuarantine(
            quarantine,
            has_expired=quarantine.has_expired(assessment.observation.now),
            has_recovered=passes.in_a_row(quarantine.scenario, after=quarantine.run) >= PASSES_TO_RECOVER,
        )
        for quarantine in quarantines
    ]
