"""The Change that says "do not retry these scenarios in this run"."""

from collections.abc import Collection, Sequence

from gitgen.assess.assessment import Assessment
from gitgen.core.errors import UsageError
from gitgen.core.failure_keys import failure_keys
from gitgen.core.records import CancelRecord
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.text import some
from gitgen.core.verdicts import Judgement, Verdict, compact, stop_commands
from gitgen.retry.change import Change, NothingToDo
from gitgen.runs.run_commit import RunCommit, change_of
from gitgen.workspace.workspace import Workspace


def cancel_change(
    workspace: Workspace, assessment: Assessment, scenarios: frozenset[str], reason: str
) -> Change | NothingToDo:
    """Record a cancel of those scenarios that are not cancelled yet.

    Once `start` is committed, "this run" is the one that it asked for.
    """
    release_name = assessment.release.name
    judgement = assessment.judgement
    if assessment.run is None:
        raise UsageError(f"{release_name} has no run in this cluster, so there is nothing to cancel; check the context")
    assessment.check_in_step()

    earlier = _earlier_cancels(judgement, assessment.records)
    wanted = [verdict for verdict in judgement.verdicts if verdict.name in scenarios]
    verdicts = [verdict for verdict in wanted if not _is_covered(verdict, earlier)]
    if not verdicts:
        return NothingToDo(f"Nothing to cancel in {release_name}: already cancelled in this run.")

    # A cluster that shows no sign of the release may be another, so git must not remember what it lacks.
    has_verdicts = not (judgement.restarting or assessment.is_unseen)
    record = CancelRecord(
        **assessment.record_fields,
        after_attempt=assessment.records.last_attempt,
        scenarios=tuple(verdict.name for verdict in verdicts),
        reason=reason,
        verdicts=compact(judgement.verdicts) if has_verdicts else {},
        for_next_run=judgement.restarting,
        sequence=_next_sequence(earlier, assessment.records.last_attempt),
    )
    return change_of(workspace, assessment, _commit(record, verdicts))


def failures_of(judgement: Judgement, scenarios: Collection[str]) -> set[str]:
    """The keys by which a pull request lists these scenarios' failures."""
    keys: set[str] = set()
    for verdict in judgement.verdicts:
        if verdict.name in scenarios:
            keys |= failure_keys(verdict, judgement.run.id)
    return keys


def _earlier_cancels(judgement: Judgement, records: ReleaseRecords) -> list[CancelRecord]:
    """The cancels that already hold for the run that a new one would be for."""
    if not judgement.restarting:
        return [event for event in judgement.run.records.events if isinstance(event, CancelRecord)]
    return records.cancels_for_run_after(judgement.run.id)


def _next_sequence(cancels: Sequence[CancelRecord], last_attempt: int) -> int:
    """A number that puts a new cancel after those that were made since the last retry."""
    taken = [cancel.sequence for cancel in cancels if cancel.after_attempt == last_attempt]
    return max(taken) + 1 if taken else 0


def _is_covered(verdict: Verdict, cancels: Sequence[CancelRecord]) -> bool:
    """Whether one of the cancels names the scenario, and came after its newest attempt."""
    return any(verdict.name in cancel.scenarios and cancel.after_attempt >= verdict.attempt for cancel in cancels)


def _commit(record: CancelRecord, verdicts: Sequence[Verdict]) -> RunCommit:
    which_run = "the next" if record.for_next_run else "this"
    return RunCommit(
        name=record.name,
        records={record.label: record},
        subject=f"Cancel {some(record.scenarios, 3)} in {record.release} for {which_run} run",
        lines=[f"{name}: {record.reason}" for name in record.scenarios],
        scenarios=record.scenarios,
        advice=_how_to_stop(verdicts),
    )


def _how_to_stop(verdicts: Sequence[Verdict]) -> tuple[str, ...]:
    reminder = "A cancel only prevents retries: it does not stop a running Job."
    commands = stop_commands(verdicts)
    if not commands:
        return (reminder,)
    return (f"{reminder} To stop:", *(f"  {command}" for command in commands))
