"""`gitgen cancel`."""

from collections.abc import Iterable

from gitgen.core.errors import UsageError
from gitgen.core.judge import compact, stop_commands
from gitgen.core.naming import short_hash
from gitgen.core.policy import check_names
from gitgen.core.records import CancelRecord
from gitgen.core.text import printable, redact, some
from gitgen.workflows import run_records
from gitgen.workflows.desk import failure_keys
from gitgen.workflows.proposal import Proposal, Result, Via
from gitgen.workflows.publishing import Publisher
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.workspace import Scope, Workspace


def cancel(
    scope: Scope, scenarios: Iterable[str], reason: str, *, via: Via = Via.COMMIT, dry_run: bool = False
) -> Result:
    """Commit "do not retry these in this run". It stops nothing that runs."""
    wanted, reason = frozenset(scenarios), redact(printable(reason)).strip()
    if not reason:
        raise UsageError("give a --reason, for whoever reads the history")
    workspace = Workspace(scope)
    target = workspace.one_target()

    failures: set[str] = set()

    def propose(commit: str) -> tuple[Survey, Proposal | str]:
        found = survey(workspace, target, commit)
        release, judgement = found.release.name, found.judgement
        check_names(wanted, found.release.entries, release)
        if found.run is None:
            raise UsageError(
                f"{release} has no run in this cluster, so there is nothing to cancel in; check the context"
            )
        cancels = [event for event in judgement.run.story.events if isinstance(event, CancelRecord)]
        verdicts = [
            verdict
            for verdict in judgement.verdicts
            if verdict.name in wanted
            and not any(verdict.name in c.scenarios and c.after_attempt >= verdict.attempt for c in cancels)
        ]
        names = tuple(verdict.name for verdict in verdicts)
        if not names:
            return found, f"Nothing to cancel in {release}: already cancelled in this run."
        failures.update(*(failure_keys(verdict, judgement.run.id) for verdict in verdicts))
        last = found.story.last_attempt
        record = CancelRecord(
            **found.heading, after_attempt=last, scenarios=names, reason=reason, verdicts=compact(judgement.verdicts)
        )
        stops = stop_commands(verdicts)
        advice = (
            "A cancel only prevents retries: it does not stop a running Job." + " To stop:" * bool(stops),
            *(f"  {c}" for c in stops),
        )
        ending = f"cancel-{short_hash(repr((judgement.run.id, last, names)), 6)}"
        subject = f"Cancel {some(names, 3)} in {release} for this run"
        lines = [f"{name}: {reason}" for name in names]
        return found, run_records.propose(
            workspace, found, f"{release}-{ending}", {ending: record}, subject, lines, scenarios=names, advice=advice
        )

    publisher = Publisher(workspace, target, via, dry_run)
    result = publisher.publish(propose)
    if result.action == "pushed":
        publisher.close_retries(f"{some(result.scenarios)} was cancelled; the next retry leaves that out.", failures)
    return result
