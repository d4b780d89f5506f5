"""Telling whether a failure is one that a quarantine has set aside."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.model import Cause, Frozen, State
from gitgen.core.quarantines import Quarantine, by_scenario
from gitgen.core.records import FinishRecord, Retried, StartRecord
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.runs import RunOutcome

# These say what happened to a pod, and nothing about the test.
_NO_ERROR_OF_ITS_OWN = (Cause.DISRUPTED, Cause.POD_GONE)


class Comparison(Frozen, frozen=True):
    """How the failures of one attempt compare with its scenario's quarantines."""

    covering: tuple[Quarantine, ...] = ()  # one for each failure. Empty unless every failure is set aside.
    doubt: str | None = None  # why the attempt is not set aside


def can_be_set_aside(ending: Retried) -> bool:
    """Whether an attempt has failed with an error of its own."""
    return ending.state is State.FAILED and ending.cause not in (None, *_NO_ERROR_OF_ITS_OWN)


def is_same_error(quarantine: Quarantine, failure: Retried) -> bool:
    """Whether this is the error that was set aside. A signature on only one side shows nothing."""
    if not can_be_set_aside(failure) or (failure.name, failure.cause) != (quarantine.scenario, quarantine.cause):
        return False
    if quarantine.signature and failure.signature:
        return quarantine.signature == failure.signature
    if failure.workload and failure.workload.uid in quarantine.workloads:
        return True  # it is the very failure, whether or not its log can be read
    return quarantine.is_loose and failure.signature is None and quarantine.exit_code == failure.exit_code


def marked_if_known(retried: Retried, quarantines: Iterable[Quarantine]) -> Retried:
    """A retried failure, which says so if it has a quarantine. One that is made later can then be told apart."""
    return replace(retried, despite_quarantine=any(is_same_error(quarantine, retried) for quarantine in quarantines))


def compare(failures: Sequence[Retried], quarantines: Sequence[Quarantine], now: datetime | None) -> Comparison:
    """Compare an attempt's failed workloads with its scenario's quarantines. Without `now`, none has expired."""
    holding = [quarantine for quarantine in quarantines if now is None or not quarantine.has_expired(now)]
    covering = []
    for failure in failures:
        quarantine = _naming(failure, holding)
        if quarantine is None:
            return Comparison(doubt=_why_not(failure, holding))
        covering.append(replace(quarantine, workloads=(failure.workload.uid,) if failure.workload else ()))
    return Comparison(tuple(covering))


def covered(comparisons: Mapping[str, Comparison]) -> dict[str, Quarantine]:
    """By scenario, the quarantine that sets its failure aside."""
    return {name: _to_show(comparison.covering) for name, comparison in comparisons.items() if comparison.covering}


def recorded_as_covered(records: ReleaseRecords) -> dict[str, Quarantine]:
    """As `covered`, going by what the finish or the start recorded that ended a run."""
    ends = [record for record in records.in_order() if isinstance(record, FinishRecord | StartRecord)]
    if not ends:
        return {}
    end = final_record(records) or ends[-1]
    held = by_scenario(end.quarantined)
    retried_since: set[str] = set()
    for retry in records.attempts:
        if retry.record.attempt > end.after_attempt:
            retried_since |= retry.scenarios
    return {name: _to_show(own) for name, own in held.items() if name not in retried_since}


def final_record(records: ReleaseRecords) -> FinishRecord | None:
    """A run's finish, unless that was made while some scenario was under way."""
    finish = records.last_finish
    return finish if finish and finish.outcome != RunOutcome.UNFINISHED else None


def _to_show(covering: Sequence[Quarantine]) -> Quarantine:
    """The one that speaks for a scenario whose workloads failed in several ways. A loose one must not go unsaid."""
    return max(covering, key=lambda quarantine: quarantine.is_loose)


def _naming(failure: Retried, quarantines: Iterable[Quarantine]) -> Quarantine | None:
    """The quarantine of this error. One with a signature is preferred to a loose one."""
    same = [quarantine for quarantine in quarantines if is_same_error(quarantine, failure)]
    return min(same, key=lambda quarantine: quarantine.is_loose, default=None)


def _why_not(failure: Retried, holding: Sequence[Quarantine]) -> str | None:
    """Say why quarantines that hold do not cover a failure of their scenario."""
    if not holding or not can_be_set_aside(failure):
        return None
    alike = [quarantine for quarantine in holding if quarantine.cause is failure.cause]
    if failure.signature is None and not all(quarantine.is_loose for quarantine in alike):
        return "it left no message, and no log that can be read, so nothing shows that this is its quarantined error"
    if failure.signature and any(quarantine.is_loose for quarantine in alike):
        return "this error has a signature and its quarantine has none, so nothing shows that they are the same"
    return "this is another error than the one in quarantine"
