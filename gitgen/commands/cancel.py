"""`gitgen cancel`."""

from collections.abc import Iterable

from gitgen.assess.assess import Assessment, assess
from gitgen.core.errors import UsageError
from gitgen.core.failure_keys import failure_keys
from gitgen.core.judge import compact, stop_commands
from gitgen.core.naming import short_hash
from gitgen.core.policy import check_names
from gitgen.core.records import CancelRecord
from gitgen.core.text import printable, redact, some
from gitgen.publish.publisher import Publisher
from gitgen.publish.races import again_after_a_lost_race
from gitgen.publish.result import Result, Via
from gitgen.retry.change import Change, NothingToDo
from gitgen.runs import run_records
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def cancel(
    scope: Scope, scenarios: Iterable[str], reason: str, *, via: Via = Via.COMMIT, dry_run: bool = False
) -> Result:
    """Commit "do not retry these in this run". It stops nothing that runs."""
    wanted, reason = frozenset(scenarios), redact(printable(reason)).strip()
    if not reason:
        raise UsageError("give a --reason, for whoever reads the history")
    workspace = Workspace(scope)

    return _pipeline(Publisher(workspace, workspace.one_target(), via, dry_run), wanted, reason)


@again_after_a_lost_race
def _pipeline(publisher: Publisher, wanted: frozenset[str], reason: str) -> Result:
    assessment = assess(publisher.workspace, publisher.target, publisher.catch_up(cancelling=wanted))
    result = publisher.publish(assessment, _change(publisher.workspace, assessment, wanted, reason))
    if result.action == "pushed":
        verdicts, run = assessment.judgement.verdicts, assessment.judgement.run.id
        failures = {key for verdict in verdicts if verdict.name in wanted for key in failure_keys(verdict, run)}
        publisher.close_retries(f"{some(result.scenarios)} was cancelled; the next retry leaves that out.", failures)
    return result


def _change(workspace: Workspace, assessment: Assessment, wanted: frozenset[str], reason: str) -> Change | NothingToDo:
    release, judgement = assessment.release.name, assessment.judgement
    check_names(wanted, assessment.release.entries, release)
    if assessment.run is None:
        raise UsageError(f"{release} has no run in this cluster, so there is nothing to cancel in; check the context")
    # Once `start` is committed, "this run" is the one that it asked for.
    ahead = judgement.restarting
    events = assessment.records.events if ahead else judgement.run.records.events
    cancels = [
        e
        for e in events
        if isinstance(e, CancelRecord) and (not ahead or (e.for_next_run and e.run == judgement.run.id))
    ]
    verdicts = [
        verdict
        for verdict in judgement.verdicts
        if verdict.name in wanted
        and not any(verdict.name in c.scenarios and c.after_attempt >= verdict.attempt for c in cancels)
    ]
    names = tuple(verdict.name for verdict in verdicts)
    assessment.check_in_step()
    if not names:
        return NothingToDo(f"Nothing to cancel in {release}: already cancelled in this run.")
    last = assessment.records.last_attempt
    record = CancelRecord(
        **assessment.record_fields,
        after_attempt=last,
        scenarios=names,
        reason=reason,
        verdicts={} if ahead else compact(judgement.verdicts),
        for_next_run=ahead,
    )
    stops = stop_commands(verdicts)
    advice = (
        "A cancel only prevents retries: it does not stop a running Job." + " To stop:" * bool(stops),
        *(f"  {c}" for c in stops),
    )
    ending = f"cancel-{short_hash(repr((judgement.run.id, last, names)) + 'next' * ahead, 6)}"
    subject = f"Cancel {some(names, 3)} in {release} for {'the next' if ahead else 'this'} run"
    lines = [f"{name}: {reason}" for name in names]
    return run_records.change_of(
        workspace, assessment, f"{release}-{ending}", {ending: record}, subject, lines, scenarios=names, advice=advice
    )
