"""How each attempt of a run ended, from the records and from whatever the cluster still holds.

This is the only place that weighs the two. The cluster is newer, but its evidence fades and a record's does not.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from gitgen.core.failures import ending_of, without_text
from gitgen.core.model import UNDER_WAY, Cause, Frozen, Outcome, State, Times, Workload
from gitgen.core.records import AttemptMetrics, Retried, SummaryRecord
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.remembered import AttemptKey, adds_nothing, if_ended, is_open, remembered
from gitgen.core.timeline import ScenarioAttempt
from gitgen.core.verdicts import Judgement, decisive_attempts


class LiveAttempt(Frozen, frozen=True):
    """What the cluster shows of one attempt at a scenario."""

    ending: Retried
    measurements: tuple[AttemptMetrics, ...]


class RunAttempts:
    """The attempts of one run. Without `live`, they are as git alone knows them."""

    def __init__(
        self,
        records: ReleaseRecords,
        summary: SummaryRecord | None,
        live: Mapping[AttemptKey, LiveAttempt] | None = None,
        unrecorded: Iterable[Retried] = (),
    ) -> None:
        """`unrecorded` are endings that have no verdict, and that the next record will hold."""
        self.remembered = remembered(records)
        self._live = live or {}
        self._evidence: dict[AttemptKey, Retried] = {}
        self._by_workload: dict[str, Retried] = {}  # by its UID
        for past in records.endings():
            self._learn(past.ending)
        for ending in unrecorded:
            self.remembered[ending.name, ending.attempt] = Outcome(ending.state, "", ending.cause)
            self._evidence[ending.name, ending.attempt] = ending

        self._summed_up: dict[AttemptKey, list[AttemptMetrics]] = defaultdict(list)
        if summary:
            for measurement in summary.attempts:
                self._summed_up[measurement.scenario, measurement.attempt].append(measurement)

        self._numbers: dict[str, set[int]] = defaultdict(set)
        for name, number in (*self._summed_up, *self.remembered, *self._live):
            self._numbers[name].add(number)
        self._retried: dict[str, list[Retried]] = defaultdict(list)
        for retry in records.attempts:
            for name in sorted(retry.scenarios):
                self._numbers[name].add(retry.record.attempt)
            for retried in retry.record.scenarios:
                self._retried[retried.name].append(retried)

    def _learn(self, ending: Retried) -> None:
        """Keep a recorded ending, unless it only shows that the evidence of a known one has gone."""
        key = (ending.name, ending.attempt)
        if adds_nothing(ending, self._evidence.get(key)):
            return
        self._evidence[key] = ending
        if ending.workload:
            self._by_workload[ending.workload.uid] = ending

    @property
    def names(self) -> list[str]:
        """The scenarios that have any attempt, in the summary's order if there is one."""
        return list(self._numbers)

    def of(self, name: str, deciding: int, verdict: Outcome | None) -> tuple[ScenarioAttempt, ...]:
        """A scenario's attempts, oldest first, given which one decides and what the verdict is."""
        attempts = []
        for number in sorted({deciding, *self._numbers.get(name, ())}):
            key = (name, number)
            ending = self.ending(key)
            shown: Outcome | Retried | None = ending
            if number == deciding:
                ending = _ending_under_verdict(key, ending, verdict)
                shown = verdict
            attempt = ScenarioAttempt(
                number,
                state=shown.state if shown else None,
                cause=shown.cause if shown else None,
                decides=number == deciding,
                ending=ending,
            )
            attempts.append(replace(attempt, measurements=self._measurements(key, attempt)))
        return tuple(attempts)

    def ending(self, key: AttemptKey) -> Retried | None:
        """How an attempt itself ended, or where it stands. None if nothing shows that."""
        recorded = self._recorded_ending(key)
        if key not in self._live:
            return recorded
        live = self._live[key].ending
        if recorded is None or _are_other_workloads(recorded, live):
            return live
        if _record_knows_better(recorded, live):
            return _filled_from(recorded, live)
        return _filled_from(live, recorded)

    def retried_after(self, name: str, deciding: int) -> tuple[Retried | None, ...]:
        """For each retry of a scenario, how the attempt before it ended. None where nothing shows that.

        That may be more than the retry's record says.
        """
        all_retried = self._retried.get(name, [])
        last_retried = {retried.attempt: retried for retried in all_retried}
        endings: list[Retried | None] = []
        for retried in all_retried:
            has_decided_again = retried.attempt == deciding or retried is not last_retried[retried.attempt]
            if retried.state in (State.FAILED, State.PASSED):
                endings.append(retried)
            elif has_decided_again:
                # Its workload was made again, and the attempt's ending is now that of the new one.
                endings.append(self._end_of_the_same_workload(retried))
            else:
                # It may have gone on since. Or its workload had gone, and an earlier record has its failure.
                endings.append(self.ending((name, retried.attempt)))
        return tuple(endings)

    def _end_of_the_same_workload(self, retried: Retried) -> Retried | None:
        """What the records say last of the very workload that was retried, if that is an end."""
        last = self._by_workload.get(retried.workload.uid, retried) if retried.workload else retried
        return None if last.state in UNDER_WAY else last

    def _recorded_ending(self, key: AttemptKey) -> Retried | None:
        outcome = self.remembered.get(key)
        if is_open(outcome):
            outcome = _summed_up_outcome(self._summed_up.get(key, ())) or outcome
        outcome = if_ended(outcome)
        if outcome is None:
            return None
        evidence = self._evidence.get(key)
        if evidence is None:
            name, number = key
            return Retried(name, number, outcome.state, outcome.cause)
        if _is_same_verdict(evidence, outcome):
            return evidence
        return _restated(evidence, outcome)

    def _measurements(self, key: AttemptKey, attempt: ScenarioAttempt) -> tuple[AttemptMetrics, ...]:
        """The times and figures of an attempt's workloads, each marked with the attempt's state."""
        summed_up = self._summed_up.get(key, [])
        measurements: Sequence[AttemptMetrics]
        if key in self._live:
            unfaded = _unfaded(self._live[key].measurements, summed_up)
            measurements = [_with_peaks_of(one, summed_up) for one in unfaded]
        elif summed_up:
            measurements = summed_up
        else:
            evidence = self._evidence.get(key)
            times = evidence.times if evidence else None
            measurements = [AttemptMetrics(*key, state=None, times=times or Times())]
        return tuple(
            replace(measurement, state=attempt.state, cause=attempt.cause, decides=attempt.decides)
            for measurement in measurements
        )


def ended_since_recorded(judgement: Judgement) -> tuple[Retried, ...]:
    """The ends that the cluster shows, and that no verdict and no record holds. The next record keeps them."""
    if judgement.restarting:
        return ()
    return (*_ends_of_superseded(judgement), *_failures_of_cancelled(judgement), *failures_of_dropped(judgement))


def failures_of_dropped(judgement: Judgement) -> list[Retried]:
    """The base's unrecorded failures in this run, of scenarios that the values no longer hold."""
    if not judgement.unlisted:
        return []
    base = judgement.workloads.get(0, ())
    listed = {verdict.name for verdict in judgement.verdicts}
    began = min((workload.created for workload in base if workload.scenario in listed), default=None)
    failed = {}
    for workload in base:
        ended = workload.times.ended
        # One that ended before this run began is left over from an earlier one.
        is_of_this_run = began is not None and (ended is None or ended >= began)
        if is_of_this_run and workload.scenario not in listed and workload.outcome.state is State.FAILED:
            failed[workload.scenario, 0] = workload
    return _unrecorded(failed, judgement)


def _failures_of_cancelled(judgement: Judgement) -> list[Retried]:
    failed = {}
    for verdict in judgement.verdicts:
        is_cancelled = verdict.cancelled and verdict.outcome.state is State.CANCELLED
        if is_cancelled and verdict.workload and verdict.workload.outcome.state is State.FAILED:
            failed[verdict.name, verdict.attempt] = verdict.workload
    return _unrecorded(failed, judgement)


def _unrecorded(failed: Mapping[AttemptKey, Workload], judgement: Judgement) -> list[Retried]:
    known = remembered(judgement.run.records) if failed else {}
    endings = []
    for key, workload in failed.items():
        if key not in known or known[key].state is not State.FAILED:
            endings.append(without_text(ending_of(*key, workload.outcome, workload, log=None, lines=0)))
    return endings


def _ends_of_superseded(judgement: Judgement) -> tuple[Retried, ...]:
    if not judgement.run.records.attempts:
        return ()
    known = remembered(judgement.run.records)
    deciding = {verdict.name: verdict.attempt for verdict in judgement.verdicts}
    endings = []
    for attempt in decisive_attempts(judgement):
        recorded = known.get((attempt.name, attempt.attempt))
        was_cancelled = recorded is not None and recorded.state is State.CANCELLED  # which stops no workload
        if attempt.attempt == deciding[attempt.name] or not (is_open(recorded) or was_cancelled):
            continue
        has_ended = attempt.outcome.state in (State.PASSED, State.FAILED)
        was_stopped = attempt.outcome.state is State.CANCELLED and if_ended(recorded) is None
        if has_ended or was_stopped:
            ending = ending_of(attempt.name, attempt.attempt, attempt.outcome, attempt.workload, log=None, lines=0)
            endings.append(without_text(ending))
    return tuple(endings)


def _ending_under_verdict(key: AttemptKey, own: Retried | None, verdict: Outcome | None) -> Retried | None:
    """The ending of the attempt that decides, which is the verdict unless a failure lies beneath that."""
    if verdict is None:
        return own
    if own is None:
        return ending_of(*key, verdict, workload=None, log=None, lines=0)
    hides_a_failure = own.cause is not None and verdict.state in (State.CANCELLED, State.MISSING)
    if hides_a_failure or (_is_same_verdict(own, verdict) and own.reason):
        return own
    return _restated(own, verdict)


def _is_same_verdict(ending: Retried, outcome: Outcome) -> bool:
    return ending.state is outcome.state and ending.cause is outcome.cause


def _restated(ending: Retried, outcome: Outcome) -> Retried:
    """The same evidence under another outcome. A signature holds only for the cause that it was made of."""
    signature = ending.signature if ending.cause is outcome.cause else None
    return replace(ending, state=outcome.state, cause=outcome.cause, reason=outcome.reason, signature=signature)


def _are_other_workloads(recorded: Retried, live: Retried) -> bool:
    if recorded.workload is None or live.workload is None:
        return False
    return recorded.workload.uid != live.workload.uid


def _record_knows_better(recorded: Retried, live: Retried) -> bool:
    """Whether the cluster's view is the poorer one: the pod has gone, or the workload was stopped after its retry."""
    if live.cause is Cause.POD_GONE:
        return True
    is_the_same_workload = recorded.workload is not None
    return is_the_same_workload and (recorded.state is State.FAILED or live.state is State.CANCELLED)


def _filled_from(ending: Retried, other: Retried) -> Retried:
    """An ending, with what only the other view of it has. Git keeps the facts, and the cluster the job's text."""
    is_same_error = ending.cause is other.cause
    return replace(
        ending,
        workload=ending.workload or other.workload,
        pod=ending.pod or other.pod,
        node=ending.node or other.node,
        container=ending.container or other.container,
        image=ending.image or other.image,
        image_digest=ending.image_digest or other.image_digest,
        times=ending.times or other.times,
        signature=ending.signature or (other.signature if is_same_error else None),
        line=ending.line or other.line,
        message=ending.message or other.message,
        excerpt=other.excerpt if len(other.excerpt) > len(ending.excerpt) else ending.excerpt,
    )


def _summed_up_outcome(measurements: Iterable[AttemptMetrics]) -> Outcome | None:
    """How a run's summary says that an attempt ended: as the worst of its workloads."""
    outcomes = [Outcome(one.state, "", one.cause) for one in measurements if one.state]
    worst = min(outcomes, key=lambda outcome: list(State).index(outcome.state), default=None)
    if worst is None or worst.state in UNDER_WAY:
        return None
    return worst


def _unfaded(live: Sequence[AttemptMetrics], summed_up: Sequence[AttemptMetrics]) -> Sequence[AttemptMetrics]:
    """The live measurements, unless pods have gone since the summary was made of the same workloads."""

    def worker_count(measurements: Sequence[AttemptMetrics]) -> int:
        return sum(len(measurement.workers or ()) for measurement in measurements)

    recorded_ends = {measurement.times.ended for measurement in summed_up}
    are_the_same = all(measurement.times.ended in recorded_ends for measurement in live)
    return summed_up if are_the_same and worker_count(live) < worker_count(summed_up) else live


def _with_peaks_of(live: AttemptMetrics, summed_up: Sequence[AttemptMetrics]) -> AttemptMetrics:
    """A live measurement, with the summary's peaks if this reading has no samples of its own."""
    if live.cpu_peak is not None or not summed_up:
        return live
    return replace(live, cpu_peak=summed_up[-1].cpu_peak, memory_peak=summed_up[-1].memory_peak)
