"""What must have ended before a commit may remove or replace it."""

from gitgen.assess.assess import Assessment
from gitgen.core.errors import Refused
from gitgen.core.model import UNDER_WAY
from gitgen.core.records import Attempt
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some


def check_retries_ended(assessment: Assessment, deployed: list[Attempt]) -> None:
    numbers = {attempt.record.attempt for attempt in deployed}
    busy = [
        workload.name
        for number in numbers
        for workload in assessment.judgement.workloads.get(number, ())
        if workload.active
    ]
    busy += [
        v.name
        for v in assessment.judgement.verdicts
        if v.attempt in numbers
        and v.outcome.state in UNDER_WAY
        and not v.workloads
        and not assessment.judgement.restarting
    ]
    if busy:
        raise Refused(
            f"a retry of {assessment.release.name} still runs or is yet to start, and removing it would stop it: "
            f"{some(busy)}.\n"
            "  Wait for it, or suspend it. For one that will never start, `gitgen cancel` its scenarios.",
            RefusalKind.NOT_ENDED,
        )


def check_run_ended(assessment: Assessment) -> None:
    release, judgement = assessment.release, assessment.judgement
    busy = [w.name for each in judgement.workloads.values() for w in each if w.active]
    if busy := busy or [verdict.name for verdict in judgement.verdicts if verdict.under_way]:
        raise Refused(
            f"{release.name} has not ended, and a fresh run would stop {some(busy)}.\n  Wait for them, "
            "or stop them yourself.",
            RefusalKind.NOT_ENDED,
        )
