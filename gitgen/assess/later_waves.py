"""The scenarios that have no workload because a sync goes wave by wave, and has not come to them."""

from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from gitgen.core.copy_records import side_of
from gitgen.core.errors import UsageError
from gitgen.core.model import Observation, Outcome, State, Sync
from gitgen.core.sides import Side
from gitgen.core.troubles import TroubleKind
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.manifests import objects
from gitgen.picking.release import Release

_AHEAD = Outcome(State.WAITING, "the sync has not yet come to its wave")
_NOT_REACHED = Outcome(State.MISSING, "the last sync failed before it came to its wave")


def with_later_waves(
    judgement: Judgement, release: Release, observation: Observation, with_retries: Callable[[], Release]
) -> Judgement:
    """The judgement, with those scenarios waiting whose turn is yet to come.

    Only an unfinished sync has any, and only then is the release built `with_retries` and rendered.
    """
    if judgement.restarting or judgement.finished:
        return judgement
    records = {retry.record.attempt: retry.record for retry in judgement.run.records.attempts}

    @cache
    def not_reached(attempt: int) -> frozenset[str]:
        """The scenarios of an attempt, none of whose workloads its unfinished sync has applied."""
        applied = sync_of(attempt).applied_so_far
        if applied is None:
            return frozenset()
        try:
            owners = _owners_in_retry(with_retries(), side_of(records[attempt])) if attempt else release.owners
        except UsageError:  # with no render, nothing shows which workloads a scenario has
            return frozenset()
        reached = {scenario for workload, scenario in owners.items() if workload in applied}
        return frozenset(owners.values()) - reached

    def sync_of(attempt: int) -> Sync:
        identity = records[attempt].deployed_as if attempt else release.base.identity
        return observation.syncs.get(identity.name, Sync(applied=False))

    verdicts = []
    for verdict in judgement.verdicts:
        if _may_be_in_a_later_wave(verdict, judgement) and verdict.name in not_reached(verdict.attempt):
            trouble = sync_of(verdict.attempt).trouble
            has_given_up = trouble is not None and trouble.kind is TroubleKind.STALLED
            verdicts.append(replace(verdict, outcome=_NOT_REACHED if has_given_up else _AHEAD))
        else:
            verdicts.append(verdict)
    return replace(judgement, verdicts=tuple(verdicts))


def _may_be_in_a_later_wave(verdict: Verdict, judgement: Judgement) -> bool:
    """Whether it lacks its workload. A retry that has made none at all stays as one that is not applied."""
    is_lacking = verdict.workload is None and verdict.outcome.state in (State.MISSING, State.WAITING, State.STUCK)
    return is_lacking and (verdict.attempt == 0 or bool(judgement.workloads.get(verdict.attempt)))


def _owners_in_retry(release: Release, attempt: Side) -> dict[str, str]:
    """By the name of each workload that a retry renders, its scenario."""
    retry = release.attempts.get(attempt)
    rendered = release.picking.workloads_of(retry, outline=True) if retry else {}
    return {objects.workload_name(item): scenario for scenario, workloads in rendered.items() for item in workloads}
