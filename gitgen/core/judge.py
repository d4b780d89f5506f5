"""From a release's workloads and records to one verdict for each scenario."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from gitgen.core.durations import format_duration
from gitgen.core.model import (
    RETRIED_BY_DEFAULT,
    UNDER_WAY,
    Cause,
    Frozen,
    Observation,
    Outcome,
    State,
    Workload,
)
from gitgen.core.records import (
    CancelRecord,
    FinishRecord,
    ReleaseRecords,
    Retried,
    RetryRecord,
    StartRecord,
    Verdicts,
    verdict_key,
)
from gitgen.core.runs import Run, current_run
from gitgen.core.text import one_line

# From the attempt and the workload. None for a workload that is no scenario's.
ScenarioOf = Callable[[int, Workload], str | None]


class Verdict(Frozen, frozen=True):
    name: str
    attempt: int
    outcome: Outcome
    workload: Workload | None = None  # the one that decided
    workloads: tuple[Workload, ...] = ()  # all of the newest attempt
    earlier: tuple[Retried, ...] = ()  # why it was retried before, in this run
    busy: tuple[Workload, ...] = ()  # still at work, from any attempt or run
    replaced: bool = False  # the newest evidence is from an earlier attempt, whose workload was made again
    cancelled: bool = False  # by `gitgen cancel`, even if it went on to pass
    error_text: str = ""  # why the engine has not applied its retry, in words that are for the terminal alone

    def for_the_terminal(self, reason: str) -> str:
        """A reason for this verdict, followed by the engine's own words."""
        return f"{reason}: {self.error_text}" if self.error_text else reason

    @property
    def under_way(self) -> bool:
        return self.outcome.state in UNDER_WAY or bool(self.busy)


class Judgement(Frozen, frozen=True):
    run: Run
    verdicts: tuple[Verdict, ...]
    workloads: dict[int, list[Workload]]  # by attempt, from any run
    unlisted: tuple[Workload, ...]  # their scenario is no longer in the values
    finished: bool
    restarting: bool  # `gitgen start` has asked for the next run


def compact(verdicts: Iterable[Verdict]) -> Verdicts:
    grouped = defaultdict(list)
    for verdict in verdicts:
        grouped[verdict_key(verdict.outcome.state, verdict.outcome.cause)].append(verdict.name)
    return dict(sorted(grouped.items()))


def stop_commands(verdicts: Iterable[Verdict]) -> list[str]:
    """For each workload of these scenarios that runs, or could."""
    workloads = (workload for verdict in verdicts for workload in (*verdict.workloads, *verdict.busy))
    return list(dict.fromkeys(workload.stop_command for workload in workloads if workload.active or workload.lingering))


def quota_holders(judgement: Judgement) -> list[Workload]:
    """Failed workloads that do nothing, and keep quota that a retry may be waiting for."""
    return [w for each in judgement.workloads.values() for w in each if w.holds_quota and not w.active]


def _by_attempt(
    owners: Mapping[str, int], workloads: Iterable[Workload], scenario_of: ScenarioOf
) -> dict[int, list[Workload]]:
    found: dict[int, list[Workload]] = defaultdict(list)
    for workload in workloads:
        number = next((owners[mark] for mark in workload.marks if mark in owners), None)
        if number is not None and (name := scenario_of(number, workload)) is not None:
            found[number].append(replace(workload, scenario=name))
    return {number: _not_replaced(owned) for number, owned in found.items()}


def _not_replaced(workloads: list[Workload]) -> list[Workload]:
    """Drop the workloads on their way out whose place a later one has taken."""
    newest: dict[str, datetime] = {}
    for workload in workloads:
        newest[workload.scenario] = max(newest.get(workload.scenario, workload.created), workload.created)
    return [w for w in workloads if not (w.leaving and w.times.ended and w.times.ended < newest[w.scenario])]


def _weight(workload: Workload) -> int:
    """Among one scenario's workloads the lowest decides, so a person's stop or a doubt outranks a plain failure."""
    state, cause = workload.outcome.state, workload.outcome.cause
    if state is State.FAILED:
        return 4 if cause is Cause.DISRUPTED else 3 if cause in RETRIED_BY_DEFAULT else 1
    return {State.CANCELLED: 0, State.STUCK: 2, State.RUNNING: 5, State.WAITING: 6}.get(state, 7)


class _Judge:
    def __init__(self, run: Run, owned: dict[int, list[Workload]], seen: Observation, stuck_after: timedelta) -> None:
        self.owned, self.seen, self.stuck_after, self.records = owned, seen, stuck_after, run.records
        self.attempts = {attempt.record.attempt: attempt for attempt in run.records.attempts}
        self.remembered = run.records.remembered()
        self.finished = any(isinstance(event, FinishRecord) for event in run.records.events)
        self.restarting = any(isinstance(event, StartRecord) for event in run.records.events)
        self.cancels = {
            name: event
            for event in sorted(run.records.events, key=lambda event: event.after_attempt)
            if isinstance(event, CancelRecord)
            for name in event.scenarios
        }
        self.recorded = {uid for record in run.records.in_order() for uid in record.base_workloads}
        judging = (r for r in reversed(run.records.in_order()) if not (isinstance(r, CancelRecord) and r.for_next_run))
        last = next(judging, None)
        self.known_base = frozenset(last.base_workloads if last else ())
        # A retry is newer than the replaced workload that led to it.
        rerun = {retried.name for retried in last.scenarios} if isinstance(last, RetryRecord) else set()
        self.replaced = {name: n for name, n in ((last and last.replaced) or {}).items() if name not in rerun}
        ran = (State.RUNNING, State.PASSED, State.FAILED)
        self.once_seen = {number for (_, number), (state, _) in self.remembered.items() if state in ran}
        self.newest: dict[str, int] = {}
        self.earlier: dict[str, list[Retried]] = defaultdict(list)
        for number, attempt in sorted(self.attempts.items()):
            self.newest.update(dict.fromkeys(attempt.scenarios, number))
            for retried in attempt.record.scenarios:
                self.earlier[retried.name].append(retried)

    def verdict(self, name: str, found: Sequence[tuple[int, Workload]]) -> Verdict:
        newest = max([self.newest.get(name, 0), *(n for n, _ in found if n in self.attempts)])
        number = self._newest_evidence(name, newest, found) if newest else 0
        current = tuple(workload for n, workload in found if n == number)
        decisive = min(current, key=_weight, default=None)
        outcome = self._present(name, number, decisive) if decisive else self._absent(name, number)
        earlier = tuple(self.earlier.get(name, ()))
        superseded = {retried.workload.uid for retried in earlier if retried.workload and retried.state is State.STUCK}
        busy = tuple(
            workload
            for _, workload in found
            if workload.active and (workload.outcome.state is State.RUNNING or workload.uids[0] not in superseded)
        )
        outcome = self._stopped(name, number, outcome, bool(busy)) or outcome
        if self.restarting:
            outcome = self._unapplied("the next run", self.records.start_landed)
        return Verdict(
            name,
            number,
            outcome,
            workload=decisive,
            workloads=current,
            earlier=earlier,
            busy=busy,
            replaced=number != newest,
            cancelled=name in self.cancels,
            error_text="" if decisive else self._error_text(number, outcome),
        )

    def _error_text(self, number: int, outcome: Outcome) -> str:
        attempt = self.attempts.get(number)
        if attempt is None or self.restarting or outcome.state not in (State.WAITING, State.STUCK):
            return ""
        sync = self.seen.syncs.get(attempt.record.deployed_as.name)
        return sync.error_text if sync else ""

    def _newest_evidence(self, name: str, newest: int, found: Sequence[tuple[int, Workload]]) -> int:
        """The newest attempt, unless an earlier one's workload has been made again since."""
        retry_made = max((workload.created for n, workload in found if n == newest), default=None)
        if retry_made is None and self._absent(name, newest).state is State.WAITING:
            return newest
        again = [
            (workload.created, n)
            for n, workload in found
            if n < newest and (n == 0 or n in self.attempts) and self._was_made_again(name, n, workload, retry_made)
        ]
        if again:
            return max(again)[1]
        recorded = self.replaced.get(name, newest)
        made = max((workload.created for n, workload in found if n == recorded), default=None)
        return newest if made and retry_made and retry_made > made else recorded

    def _was_made_again(self, name: str, number: int, workload: Workload, retry_made: datetime | None) -> bool:
        if retry_made and workload.created < retry_made:
            return False
        if number == 0:
            # What the last record knew of, it has already weighed.
            return self.known_base.isdisjoint(workload.uids)
        failed = [retried.times for retried in self.earlier[name] if retried.attempt == number and retried.times]
        return bool(retry_made and workload.created > retry_made) or any(
            times.ended and workload.created > times.ended for times in failed if retry_made is None
        )

    def _present(self, name: str, number: int, workload: Workload) -> Outcome:
        outcome, (state, cause) = workload.outcome, self.remembered.get((name, number), (None, None))
        if outcome.state is State.PASSED and state is State.FAILED and (number or workload.uids[0] in self.recorded):
            return Outcome(State.MISSING, f"it was recorded as failed ({cause}), and the evidence of that is gone")
        if outcome.cause is Cause.POD_GONE and state is State.FAILED and cause is not Cause.POD_GONE:
            return Outcome(State.FAILED, f"{cause}, as recorded before its pod went", cause)
        return outcome

    def _absent(self, name: str, number: int) -> Outcome:
        state, cause = self.remembered.get((name, number), (None, None))
        if state is State.PASSED:
            return Outcome(state, "passed, as recorded in git")
        if state is not None and state not in UNDER_WAY and self.finished:
            return Outcome(state, "as recorded when the run finished", cause)
        if state is State.FAILED:
            return Outcome(State.MISSING, f"had failed ({cause}), and has since been deleted or expired")
        attempt = self.attempts.get(number)
        if attempt is None:
            return Outcome(State.MISSING, "not in the cluster: deleted, expired or never created")
        sync = self.seen.syncs.get(attempt.record.deployed_as.name)
        if (sync and sync.applied) or self.owned.get(number) or number in self.once_seen or not attempt.deployed:
            return Outcome(State.MISSING, f"{attempt.record.name} was applied, but its workload is gone")
        return self._unapplied(attempt.record.name, attempt.landed, sync.problem if sync else "")

    def _unapplied(self, what: str, landed: datetime | None, problem: str = "") -> Outcome:
        detail = f": {problem}" if problem else ""
        if landed and self.seen.now - landed >= self.stuck_after:
            late = format_duration(self.stuck_after.total_seconds())
            return Outcome(State.STUCK, f"{what} is not applied {late} after its commit{detail}", Cause.NOT_APPLIED)
        return Outcome(State.WAITING, f"{what} is committed, and not yet applied{detail}")

    def _stopped(self, name: str, number: int, outcome: Outcome, busy: bool) -> Outcome | None:
        """What a person has said through git."""
        if outcome.state is State.PASSED:
            return None
        cancel, attempt = self.cancels.get(name), self.attempts.get(number)
        if cancel and not (number > cancel.after_attempt and outcome.state in UNDER_WAY):
            still = " (its workload still runs)" if busy else ""
            return replace(outcome, state=State.CANCELLED, cause=None, reason=f"{one_line(cancel.reason)}{still}")
        # `finish` removes retries too, and its record says which a person had removed before.
        by_a_person = not self.finished or self.remembered.get((name, number), (None,))[0] is State.CANCELLED
        if attempt and attempt.removed_by and not busy and by_a_person:
            return Outcome(State.CANCELLED, f"{attempt.record.name} was removed in commit {attempt.removed_by[:7]}")
        return None


def judge(
    names: Iterable[str],
    scenario_of: ScenarioOf,
    owners: Mapping[str, int],
    records: ReleaseRecords,
    seen: Observation,
    stuck_after: timedelta,
) -> Judgement:
    """`owners` gives the attempt that each mark on a workload stands for."""
    owned = _by_attempt(owners, seen.workloads, scenario_of)
    found: dict[str, list[tuple[int, Workload]]] = {name: [] for name in names}
    unlisted = []
    for number, workloads in sorted(owned.items()):
        for workload in workloads:
            if workload.scenario in found:
                found[workload.scenario].append((number, workload))
            elif not workload.leaving:
                unlisted.append(workload)
    # A workload that an earlier run left behind must not make this run look like that one.
    run = current_run([workload for workload in owned.get(0, ()) if workload.scenario in found], records)
    judge_of_run = _Judge(run, owned, seen, stuck_after)
    verdicts = tuple(judge_of_run.verdict(name, workloads) for name, workloads in found.items())
    return Judgement(run, verdicts, owned, tuple(unlisted), judge_of_run.finished, judge_of_run.restarting)
