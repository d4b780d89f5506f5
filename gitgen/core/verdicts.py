"""What judging gives: a verdict for each scenario."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from enum import IntEnum, auto

from gitgen.core.attribution import ByAttempt
from gitgen.core.model import RETRIED_BY_DEFAULT, UNDER_WAY, Cause, Frozen, Outcome, State, Workload
from gitgen.core.records import Retried, Verdicts, verdict_key
from gitgen.core.runs import Run
from gitgen.core.strays import Stray
from gitgen.core.troubles import Trouble


class Verdict(Frozen, frozen=True):
    """What has become of one scenario, and the attempt that shows it."""

    name: str
    attempt: int
    outcome: Outcome
    workload: Workload | None = None  # the one that decided
    workloads: tuple[Workload, ...] = ()  # all of that attempt
    earlier: tuple[Retried, ...] = ()  # why it was retried before, in this run
    busy: tuple[Workload, ...] = ()  # still at work, from any attempt or run
    replaced: bool = False  # the newest evidence is from an earlier attempt, whose workload was made again
    cancelled: bool = False  # by `gitgen cancel`, even if it went on to pass
    trouble: Trouble | None = None  # what the engine says, if it has no workload
    notes: tuple[str, ...] = ()  # on one that may hang

    @property
    def avoided_by_patch(self) -> tuple[str, ...]:
        """The nodes that a patch had its last retry avoid."""
        return self.earlier[-1].avoided_by_patch if self.earlier else ()

    @property
    def state_of_work(self) -> State:
        """Its state, with a silent scenario counted as the running one that it is."""
        return State.RUNNING if self.outcome.cause is Cause.SILENT else self.outcome.state

    @property
    def under_way(self) -> bool:
        return self.outcome.state in UNDER_WAY or bool(self.busy)


class Judgement(Frozen, frozen=True):
    """The verdicts of one run, and the workloads that they rest on."""

    run: Run
    verdicts: tuple[Verdict, ...]
    workloads: ByAttempt  # from any run
    unlisted: tuple[Workload, ...]  # their scenario is no longer in the values
    finished: bool
    restarting: bool  # `gitgen start` has asked for the next run
    strays: tuple[Stray, ...] = ()  # of the retries of any run
    troubles: tuple[Trouble, ...] = ()  # of the base, its retries, and what they depend on


def last_activity(judgement: Judgement) -> datetime | None:
    """When a workload was last made or ended, as the cluster or the run's records show it."""
    times = [record.last_activity for record in judgement.run.records.in_order()]
    for workloads in judgement.workloads.values():
        for workload in workloads:
            times += [workload.created, workload.times.ended]
    return max(filter(None, times), default=None)


class _Precedence(IntEnum):
    """Which of one attempt's workloads speaks for it. A person's stop or a doubt outranks a plain failure."""

    STOPPED = auto()
    DOUBTFUL_FAILURE = auto()
    STUCK = auto()
    PLAIN_FAILURE = auto()
    DISRUPTED = auto()
    RUNNING = auto()
    WAITING = auto()
    OTHER = auto()


_PRECEDENCE_OF_STATE = {
    State.CANCELLED: _Precedence.STOPPED,
    State.STUCK: _Precedence.STUCK,
    State.RUNNING: _Precedence.RUNNING,
    State.WAITING: _Precedence.WAITING,
}


def _precedence(workload: Workload) -> _Precedence:
    outcome = workload.outcome
    if outcome.state is not State.FAILED:
        return _PRECEDENCE_OF_STATE.get(outcome.state, _Precedence.OTHER)
    if outcome.cause is Cause.DISRUPTED:
        return _Precedence.DISRUPTED
    if outcome.cause in RETRIED_BY_DEFAULT:
        return _Precedence.PLAIN_FAILURE
    return _Precedence.DOUBTFUL_FAILURE


def decisive_workload(workloads: Iterable[Workload]) -> Workload | None:
    """The one of an attempt's workloads whose outcome is the attempt's."""
    return min(workloads, key=_precedence, default=None)


def decisive_attempts(judgement: Judgement) -> list[Verdict]:
    """A verdict on each attempt of the run that the cluster holds, going by its own workloads alone."""
    names = {verdict.name for verdict in judgement.verdicts}
    names_by_attempt = {0: names}
    for retry in judgement.run.records.attempts:
        names_by_attempt[retry.record.attempt] = names & retry.scenarios
    attempts = []
    for number, own_names in names_by_attempt.items():
        by_scenario = defaultdict(list)
        for workload in judgement.workloads.get(number, ()):
            if workload.scenario in own_names:
                by_scenario[workload.scenario].append(workload)
        for name, workloads in by_scenario.items():
            decisive = min(workloads, key=_precedence)
            attempts.append(Verdict(name, number, decisive.outcome, decisive, tuple(workloads)))
    return attempts


def compact(verdicts: Iterable[Verdict]) -> Verdicts:
    """The verdicts as a record holds them."""
    names = defaultdict(list)
    for verdict in verdicts:
        names[verdict_key(verdict.outcome.state, verdict.outcome.cause)].append(verdict.name)
    return dict(sorted(names.items()))


def stop_commands(verdicts: Iterable[Verdict]) -> list[str]:
    """The kubectl command that stops each workload of these scenarios that runs, or could."""
    commands = []
    for verdict in verdicts:
        for workload in (*verdict.workloads, *verdict.busy):
            if workload.active or workload.lingering:
                commands.append(workload.stop_command)
    return list(dict.fromkeys(commands))


def may_be_retried(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Those that have neither passed nor are under way."""
    return [verdict for verdict in verdicts if verdict.outcome.state not in (State.PASSED, *UNDER_WAY)]


def absent_from_base(judgement: Judgement) -> list[str]:
    """The scenarios that the base has no workload for."""
    present = {workload.scenario for workload in judgement.workloads.get(0, ()) if not workload.leaving}
    return [verdict.name for verdict in judgement.verdicts if verdict.name not in present]
