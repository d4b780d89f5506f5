"""What the cluster shows of the scenarios that are to run again."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache

from gitgen.assess.assessment import Assessment
from gitgen.assess.plan import Plan
from gitgen.checks.candidate import Failed
from gitgen.checks.imitation import Misfits
from gitgen.cluster.source import ClusterObjects
from gitgen.core.model import Cause, Observation
from gitgen.core.records import Retried
from gitgen.manifests.model import Document
from gitgen.system.background import in_background


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a retry is checked against, and what its record quotes. The slow parts are read while Helm renders."""

    observation: Observation
    running_count: int  # the scenarios that are still at work
    failed: Future[Mapping[str, Failed]]  # by scenario, the attempt that the retry follows
    endings: Future[Mapping[str, Retried]]  # by scenario, how that attempt ended
    live_releases: Callable[[], Mapping[str, Document]]
    priorities: Callable[[], ClusterObjects]


def read_evidence(assessment: Assessment, planned: Plan, misrendered: Misfits, *, render: bool) -> Evidence:
    """Begin to read the evidence for the scenarios that the plan has chosen."""
    verdicts = [decision.verdict for decision in planned.chosen]
    identities = {attempt.record.attempt: attempt.record.deployed_as for attempt in assessment.records.attempts}
    newest_attempt = planned.last.newest.record.attempt if planned.last.newest else 0

    def read_failed() -> dict[str, Failed]:
        # Without a render there is nothing to compare a workload's spec with.
        specs = assessment.cluster.failed_specs(verdicts if render else [])
        failed = {}
        for verdict in verdicts:
            identity = identities.get(verdict.attempt, assessment.release.base.identity)
            sync = assessment.observation.syncs.get(identity.name)
            failed[verdict.name] = Failed(
                identity,
                revision=sync.revision if sync else None,
                is_newest=verdict.attempt == newest_attempt,
                out_of_memory=verdict.outcome.cause is Cause.OOM,
                specs=specs.get(verdict.name, ()),
                misrendered=misrendered.get(verdict.name, ()),
            )
        return failed

    return Evidence(
        observation=assessment.observation,
        running_count=sum(bool(verdict.busy) for verdict in assessment.judgement.verdicts),
        failed=in_background(read_failed),
        endings=in_background(lambda: assessment.cluster.endings_to_publish(verdicts)),
        live_releases=cache(assessment.cluster.live_releases),
        priorities=cache(assessment.cluster.priorities),
    )
