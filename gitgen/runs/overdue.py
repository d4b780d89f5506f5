"""The ways out when the next run is committed, and has not begun."""

import dataclasses

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.core.durations import parse_duration
from gitgen.core.errors import Refused
from gitgen.core.judge import judge
from gitgen.core.model import State
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.verdicts import Judgement


def is_overdue(judgement: Judgement) -> bool:
    """Whether the engine has had its time to begin the run that is committed."""
    return not any(verdict.outcome.state is State.WAITING for verdict in judgement.verdicts)


def ways_out(release_name: str) -> list[str]:
    return [
        f"`gitgen status {release_name}` gives the engine's reason, if it has one. Mend that, and the run begins.",
        f"Or start another with `gitgen start {release_name} --again`, "
        f"or close the run before it with `gitgen finish {release_name}`.",
    ]


def as_before_the_start(assessment: Assessment) -> Assessment:
    """The assessment of the run that a start has ended. Refuse while the next one may be about to begin."""
    judgement = assessment.judgement
    stuck_after = assessment.target.config.policy.stuck_after
    if not is_overdue(judgement):
        raise Refused(
            f"the next run of {assessment.release.name} is committed, and may begin at any moment.",
            RefusalKind.NOT_ENDED,
            remedy=f"Wait for it. If it has not begun {stuck_after} after it has landed, run this again in this clone.",
        )
    records = dataclasses.replace(judgement.run.records, start_is_set_aside=True)
    run = replace(judgement.run, records=records)
    names = [verdict.name for verdict in judgement.verdicts]
    earlier = judge(names, run, judgement.workloads, assessment.observation, parse_duration(stuck_after))
    return dataclasses.replace(assessment, judgement=replace(earlier, strays=judgement.strays))


def check_no_part_has_begun(release_name: str, judgement: Judgement) -> None:
    """Refuse if the base has a workload that no record of the ended run holds.

    A record that named it would tie the next run to the ended one, and so hide it for good.
    """
    run = judgement.run
    unrecorded = set(run.uids).difference(*(record.base_workloads for record in run.records.in_order()))
    if names := [workload.name for workload in judgement.workloads.get(0, ()) if unrecorded.issuperset(workload.uids)]:
        raise Refused(
            f"the next run of {release_name} has begun in part, with {some(names)}.",
            RefusalKind.NOT_ENDED,
            remedy=f"Mend what `gitgen status {release_name}` gives as the reason, and the rest begins. "
            f"Or let that part end, and run `gitgen start {release_name} --again`.",
        )
