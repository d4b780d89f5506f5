"""The scenarios that gitgen has no way to judge, since it does not know their kind or may not read it."""

import logging
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from gitgen.assess.reading import ClusterReading
from gitgen.config.kinds import with_their_parts
from gitgen.core.errors import UsageError
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import some
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.manifests import objects
from gitgen.picking import unknown_kinds
from gitgen.picking.release import Release

log = logging.getLogger(__name__)


def why_unjudged(
    judgement: Judgement, cluster: ClusterReading, release: Release, *, is_rendered: bool
) -> dict[str, str]:
    """The reason for each such scenario. Unless `is_rendered`, the chart is rendered only if one has no workload."""
    seen = {verdict.name for verdict in judgement.verdicts if verdict.workload}
    if not is_rendered and seen.issuperset(release.entries):
        return {}
    return _of_unknown_kinds(release, judgement) | _of_forbidden_kinds(release, cluster.objects.forbidden_kinds)


def with_unjudged(judgement: Judgement, reasons: Mapping[str, str]) -> Judgement:
    """The judgement, in which no such scenario is missing, or passed on the strength of its other workloads."""
    if not reasons:
        return judgement
    verdicts = [_unjudged(verdict, reasons.get(verdict.name)) for verdict in judgement.verdicts]
    return replace(judgement, verdicts=tuple(verdicts))


def _of_unknown_kinds(release: Release, judgement: Judgement) -> dict[str, str]:
    """By scenario, the objects that stand where its workload would. Warn of those that are no scenario's."""
    unknown = unknown_kinds.possible_tests(release.built_base)
    if not unknown:
        return {}
    if others := [item for item in unknown if item.scenario not in release.entries]:
        log.warning("%s: %s. %s", release.name, unknown_kinds.describe(others), unknown_kinds.REMEDY)
    has_a_workload = set(release.owners.values())
    reasons = {}
    for verdict in judgement.verdicts:
        own = unknown_kinds.behind(verdict.name, unknown)
        if own and not (verdict.workload or verdict.name in has_a_workload):
            reasons[verdict.name] = f"{unknown_kinds.describe(own)}; describe its kind under `kinds` in gitgen.yaml"
    return reasons


def unread_kinds(release: Release, forbidden: Collection[str]) -> list[str]:
    """Those of the forbidden kinds that the release uses."""
    if not forbidden:
        return []  # without a render
    used = with_their_parts(release.rendered_kinds or (), release.config.known_kinds)
    return [kind.full for kind in used if kind.full in forbidden]


def _of_forbidden_kinds(release: Release, forbidden: Collection[str]) -> dict[str, str]:
    """By scenario, the kind of its workloads that may not be listed. Warn of every such kind."""
    unread = unread_kinds(release, forbidden)
    if not unread:
        return {}
    log.warning("%s: gitgen may not list %s; docs/security.md says what it needs", release.name, some(unread))
    try:
        by_scenario = release.picking.workloads_of(release.deployed, outline=True)
    except UsageError as error:
        log.debug("cannot tell which scenarios have those kinds: %s", error)
        return {}
    reasons = {}
    for scenario, workloads in by_scenario.items():
        if kinds := [kind for kind in map(objects.kind_of, workloads) if kind in unread]:
            reasons[scenario] = f"gitgen may not list {kinds[0]}, so it cannot tell what became of it"
    return reasons


def _unjudged(verdict: Verdict, reason: str | None) -> Verdict:
    state = verdict.outcome.state
    is_recorded_as_passed = state is State.PASSED and verdict.workload is None
    if reason is None or is_recorded_as_passed or state in (State.RUNNING, State.CANCELLED):
        return verdict
    return replace(verdict, outcome=Outcome(State.STUCK, reason, Cause.UNJUDGED), trouble=None)
