"""What must have ended before a commit may remove or replace it."""

from collections.abc import Collection, Iterable

from gitgen.core.errors import Refused
from gitgen.core.model import UNDER_WAY, Cause
from gitgen.core.refusals import RefusalKind
from gitgen.core.release_records import Attempt
from gitgen.core.text import some
from gitgen.core.verdicts import Judgement, Verdict


def check_retries_have_ended(release_name: str, judgement: Judgement, retries: Iterable[Attempt]) -> None:
    """Refuse if one of these retries still runs, or is yet to start."""
    attempts = {retry.record.attempt for retry in retries}
    _check_all_are_judged(release_name, [verdict for verdict in judgement.verdicts if verdict.attempt in attempts])
    busy = _active_workloads(judgement, attempts)
    if not judgement.restarting:
        busy += _yet_to_start(judgement, attempts)
    if busy:
        raise Refused(
            f"a retry of {release_name} still runs or is yet to start, and removing it would stop it: {some(busy)}.",
            RefusalKind.NOT_ENDED,
            remedy="Wait for it, or suspend it. For one that will never start, `gitgen cancel` its scenarios.",
        )


def check_run_has_ended(release_name: str, judgement: Judgement) -> None:
    """Refuse if any workload of the release is active, or any scenario is under way."""
    _check_all_are_judged(release_name, judgement.verdicts)
    busy = _active_workloads(judgement, judgement.workloads)
    if not busy:
        busy = [verdict.name for verdict in judgement.verdicts if verdict.under_way]
    if busy:
        raise Refused(
            f"{release_name} has not ended, and a fresh run would stop {some(busy)}.",
            RefusalKind.NOT_ENDED,
            remedy="Wait for the run to end, or stop its jobs yourself.",
        )


def _check_all_are_judged(release_name: str, verdicts: Iterable[Verdict]) -> None:
    if names := [verdict.name for verdict in verdicts if verdict.outcome.cause is Cause.UNJUDGED]:
        raise Refused(
            f"gitgen cannot judge {some(names)} of {release_name}, so this commit might stop what still runs.",
            RefusalKind.NOT_ENDED,
            remedy="Mend what `gitgen status` names. If you know that it has ended, `gitgen cancel` it.",
        )


def _active_workloads(judgement: Judgement, attempts: Collection[int]) -> list[str]:
    names: list[str] = []
    for attempt in attempts:
        names += [workload.name for workload in judgement.workloads.get(attempt, ()) if workload.active]
    # A stray may have no scenario, and is then not among those.
    names += [stray.workload.name for stray in judgement.strays if stray.attempt in attempts and stray.workload.active]
    return list(dict.fromkeys(names))


def _yet_to_start(judgement: Judgement, attempts: set[int]) -> list[str]:
    """The scenarios that wait for one of these attempts to make their workloads."""
    return [
        verdict.name
        for verdict in judgement.verdicts
        if verdict.attempt in attempts and verdict.outcome.state in UNDER_WAY and not verdict.workloads
    ]
