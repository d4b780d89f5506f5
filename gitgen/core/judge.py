"""From a release's workloads and records to one verdict for each scenario."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from gitgen.core.attribution import ByAttempt
from gitgen.core.durations import format_duration
from gitgen.core.model import UNDER_WAY, Cause, Observation, Outcome, State, Sync, Workload
from gitgen.core.recorded_verdicts import removal_outcome
from gitgen.core.records import Retried
from gitgen.core.release_records import Attempt
from gitgen.core.remade import Remade
from gitgen.core.remembered import RecordedFailures, cancel_decides, latest_cancels, may_be_stopped, remembered
from gitgen.core.runs import Run
from gitgen.core.text import one_line
from gitgen.core.troubles import Trouble, TroubleKind
from gitgen.core.verdicts import Judgement, Verdict, decisive_workload

_HAS_RUN = (State.RUNNING, State.PASSED, State.FAILED)


def judge(
    names: Iterable[str],
    run: Run,
    workloads: ByAttempt,
    observation: Observation,
    stuck_after: timedelta,
    base: str = "",
) -> Judgement:
    """Give each named scenario its verdict. `workloads` are those of the release, from any run.

    `base` is the name of the base's HelmRelease or Application.
    """
    of_scenario: dict[str, ByAttempt] = {name: {} for name in names}
    unlisted = []
    for number in sorted(workloads):
        for workload in workloads[number]:
            if workload.scenario in of_scenario:
                of_scenario[workload.scenario].setdefault(number, []).append(workload)
            elif not workload.leaving:
                unlisted.append(workload)

    run_judge = _Judge(run, workloads, observation, stuck_after, base)
    return Judgement(
        run=run,
        verdicts=tuple(run_judge.verdict(name, own) for name, own in of_scenario.items()),
        workloads=workloads,
        unlisted=tuple(unlisted),
        finished=run.records.has_finish,
        restarting=run.records.has_start,
    )


class _Judge:
    """Judges the scenarios of one run, one at a time."""

    def __init__(
        self, run: Run, workloads: ByAttempt, observation: Observation, stuck_after: timedelta, base: str
    ) -> None:
        records = run.records
        self._records = records
        self._observation = observation
        self._stuck_after = stuck_after
        self._is_finished = records.has_finish
        self._is_restarting = records.has_start
        self._start_landed = run.start_landed
        self._base_has_workloads = bool(workloads.get(0))
        base_trouble = observation.syncs.get(base, Sync(applied=False)).trouble
        is_current = base_trouble and not base_trouble.is_outdated_by(run.start_landed)
        self._trouble_of_base = base_trouble if is_current else None
        self._retries = {attempt.record.attempt: attempt for attempt in records.attempts}
        self._remembered = remembered(records)
        self._cancels = latest_cancels(records)
        self._remade = Remade(records)

        self._recorded_base_uids: set[str] = set()
        for record in records.in_order():
            self._recorded_base_uids.update(record.base_workloads)

        # The attempts of which some workload was ever seen.
        self._seen_applied = {number for number in workloads if workloads[number]}
        for (_, number), outcome in self._remembered.items():
            if outcome.state in _HAS_RUN:
                self._seen_applied.add(number)

        self._newest_retry: dict[str, int] = {}
        self._earlier: dict[str, list[Retried]] = defaultdict(list)
        for number, retry in sorted(self._retries.items()):
            self._newest_retry.update(dict.fromkeys(retry.scenarios, number))
            for retried in retry.record.scenarios:
                self._earlier[retried.name].append(retried)

    def verdict(self, name: str, all_workloads: ByAttempt) -> Verdict:
        """The verdict on one scenario, given its own workloads."""
        earlier = tuple(self._earlier.get(name, ()))
        busy = _still_at_work(all_workloads, earlier)
        workloads = {number: own for number, own in all_workloads.items() if not self._is_unlisted(name, number)}
        newest = self._newest_retry.get(name, 0)
        number = self._deciding_attempt(name, newest, workloads, earlier)
        decisive = decisive_workload(workloads.get(number, ()))

        if self._is_restarting:
            outcome = self._before_the_next_run()
        else:
            outcome = self._present(name, number, decisive) if decisive else self._absent(name, number)
            outcome = self._after_any_stop(name, number, outcome, is_busy=bool(busy))

        return Verdict(
            name,
            number,
            outcome,
            workload=decisive,
            workloads=tuple(workloads.get(number, ())),
            earlier=earlier,
            busy=busy,
            replaced=number != newest,
            cancelled=name in self._cancels,
        )

    @cached_property
    def _recorded_failures(self) -> RecordedFailures:
        return RecordedFailures(self._records)

    def _is_unlisted(self, name: str, number: int) -> bool:
        """Whether this retry was not meant to run the scenario. Nobody reviewed that, so it is no evidence."""
        return number in self._retries and name not in self._retries[number].scenarios

    def _deciding_attempt(self, name: str, newest: int, workloads: ByAttempt, earlier: tuple[Retried, ...]) -> int:
        """The newest attempt, unless an earlier one's workload has been made again since."""
        if newest == 0:
            return 0
        if newest not in workloads and self._absent(name, newest).state is State.WAITING:
            return newest
        return self._remade.newest_evidence(name, newest, workloads, earlier)

    def _present(self, name: str, number: int, workload: Workload) -> Outcome:
        """The outcome of an attempt that is in the cluster. A recorded failure outlives its evidence."""
        outcome = workload.outcome
        recorded = self._remembered.get((name, number))
        if recorded is None or recorded.state is not State.FAILED:
            return outcome
        may_be_the_recorded_workload = number > 0 or workload.uids[0] in self._recorded_base_uids
        if outcome.state is State.PASSED and may_be_the_recorded_workload:
            reason = f"it was recorded as failed ({recorded.cause}), and the evidence of that is gone"
            return Outcome(State.MISSING, reason)
        # This lets it be retried, so it needs proof: a person may have made the Job again, and then stopped it.
        if outcome.cause is Cause.POD_GONE and self._recorded_failures.include((name, number), workload):
            return Outcome(State.FAILED, f"{recorded.cause}, as recorded before its pod went", recorded.cause)
        return outcome

    def _absent(self, name: str, number: int) -> Outcome:
        """The outcome of an attempt that has no workload in the cluster."""
        recorded = self._remembered.get((name, number))
        if recorded:
            if recorded.state is State.PASSED:
                return Outcome(State.PASSED, "passed, as recorded in git")
            if self._is_finished and recorded.state not in UNDER_WAY:
                return Outcome(recorded.state, "as recorded when the run finished", recorded.cause)
            if recorded.state is State.FAILED:
                return Outcome(State.MISSING, f"had failed ({recorded.cause}), and has since been deleted or expired")

        retry = self._retries.get(number)
        if retry is None:
            return Outcome(State.MISSING, "not in the cluster: deleted, expired or never created")
        sync = self._sync_of(retry)
        retry_name = retry.record.name
        gone = Outcome(State.MISSING, f"{retry_name} was applied, but its workload is gone")
        if sync.applied or not retry.deployed or (recorded and recorded.state in _HAS_RUN):
            return gone
        if number not in self._seen_applied:
            return self._not_applied(retry_name, retry.landed, sync.trouble)
        # The engine has made some of its workloads, and has never succeeded.
        if sync.trouble is None:
            return gone
        if sync.trouble.kind is TroubleKind.FAILED:
            return Outcome(State.WAITING, f"the rest of {retry_name} is committed, and not yet applied")
        return Outcome(State.MISSING, f"{retry_name} has no workload for it")

    def _before_the_next_run(self) -> Outcome:
        """The outcome of every scenario once `start` has asked for a run of which nothing shows."""
        outcome = self._not_applied("the next run", self._start_landed, self._trouble_of_base)
        if outcome.state is State.STUCK and not (self._base_has_workloads or self._trouble_of_base):
            # A run that has come and gone with no record looks just the same.
            return replace(outcome, reason=f"{outcome.reason}, or all its Jobs have expired since")
        return outcome

    def _not_applied(self, what: str, landed: datetime | None, trouble: Trouble | None) -> Outcome:
        """The outcome of a commit that the engine has not acted on: waiting, until it is late or given up."""
        if trouble and trouble.kind is TroubleKind.STALLED:
            return Outcome(State.STUCK, f"{what} is not applied", Cause.NOT_APPLIED)
        if landed is None:
            return Outcome(State.WAITING, f"{what} is committed, and this clone has not seen it pushed")
        if self._observation.now - landed >= self._stuck_after:
            late = format_duration(self._stuck_after.total_seconds())
            return Outcome(State.STUCK, f"{what} is not applied {late} after it landed", Cause.NOT_APPLIED)
        return Outcome(State.WAITING, f"{what} is committed, and not yet applied")

    def _after_any_stop(self, name: str, number: int, outcome: Outcome, *, is_busy: bool) -> Outcome:
        """The outcome, or `cancelled` if a person has cancelled the scenario or removed its retry."""
        if not may_be_stopped(outcome):
            return outcome

        still = " (its workload still runs)" if is_busy else ""
        cancel = self._cancels.get(name)
        if cancel and cancel_decides(cancel, number, outcome):
            return replace(outcome, state=State.CANCELLED, cause=None, reason=f"{one_line(cancel.reason)}{still}")

        retry = self._retries.get(number)
        is_yet_to_be_pruned = is_busy and outcome.state in UNDER_WAY
        if retry and retry.removed_by and not is_yet_to_be_pruned and self._was_removed_by_a_person(name, number):
            removal = removal_outcome(retry.record.name, retry.removed_by)
            return replace(removal, reason=f"{removal.reason}{still}")
        return outcome

    def _was_removed_by_a_person(self, name: str, number: int) -> bool:
        """Tell a revert from `finish`, which removes retries too, and records those that a person had removed."""
        if not self._is_finished:
            return True
        recorded = self._remembered.get((name, number))
        return recorded is not None and recorded.state is State.CANCELLED

    def _sync_of(self, retry: Attempt) -> Sync:
        return self._observation.syncs.get(retry.record.deployed_as.name, Sync(applied=False))


def _still_at_work(workloads: ByAttempt, earlier: tuple[Retried, ...]) -> tuple[Workload, ...]:
    """A scenario's active workloads. One that was retried for being stuck counts only if it has begun to run."""
    superseded = {retried.workload.uid for retried in earlier if retried.workload and retried.state is State.STUCK}
    busy = []
    for of_attempt in workloads.values():
        for workload in of_attempt:
            is_running = workload.outcome.state is State.RUNNING
            if workload.active and (is_running or workload.uids[0] not in superseded):
                busy.append(workload)
    return tuple(busy)
