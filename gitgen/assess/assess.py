"""The assess step, with which every command that reads a cluster starts: read all that is needed, then judge once."""

import logging
from collections.abc import Collection
from dataclasses import replace
from enum import Enum, auto
from functools import cache, partial

import msgspec

from gitgen.assess.assessment import Assessment
from gitgen.assess.builds import Builds
from gitgen.assess.copies import CopyJudge
from gitgen.assess.landings import Landings
from gitgen.assess.later_waves import with_later_waves
from gitgen.assess.lost_indexes import with_lost_indexes
from gitgen.assess.namespaces import (
    Seen,
    every_other_namespace,
    hints_at_other_namespaces,
    other_namespaces,
    with_namespaces,
)
from gitgen.assess.queries import query_of
from gitgen.assess.reading import ClusterReading
from gitgen.assess.release_records import needs_older_runs, records_of
from gitgen.assess.scenario_names import (
    as_its_workloads_are_named,
    scenario_names,
    sort_workloads,
    strays_in,
    with_names_from_the_cluster,
)
from gitgen.assess.silence import with_silences
from gitgen.assess.slow_tests import with_slow_tests
from gitgen.assess.troubles import with_troubles
from gitgen.assess.unjudged import why_unjudged, with_unjudged
from gitgen.assess.unknown_retries import unknown_retry
from gitgen.cluster.from_chart import FromChart
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.core.durations import parse_duration
from gitgen.core.judge import judge
from gitgen.core.model import Cause, Observation, Sync
from gitgen.core.patterns import no_match
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.runs import current_run, without_leftovers
from gitgen.core.text import some
from gitgen.core.verdicts import Judgement, absent_from_base
from gitgen.manifests import kustomize
from gitgen.picking.release import Release
from gitgen.system.background import in_background
from gitgen.workspace.chart_facts import facts_of_every_attempt
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import RUNS_JUDGED, RUNS_SHOWN, Releases
from gitgen.workspace.retry_names import retry_names
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Depth(Enum):
    """How much a command needs to have read. The verdicts differ only where a namespace would go unread."""

    VERDICTS = auto()
    START = auto()  # also renders all that may be deployed, only to be sure of the namespaces that it uses
    RETRY = auto()  # also the records of earlier runs, which tell whether an error is new
    REPORT = auto()  # also the events and the times that only a report shows
    FINISH = auto()  # all that a start and a report need


def assess(workspace: Workspace, target: Target, commit: str, depth: Depth = Depth.VERDICTS) -> Assessment:
    """Read one release from a commit and from its cluster, and give each scenario its verdict."""
    releases = workspace.releases
    folder = target.config.folder
    release = releases.get(target, commit)

    # Read the cluster, while git is read and Helm renders.
    source = workspace.clusters.source(target.environment)
    query = query_of(release, workspace.scope, target.environment, everything=depth in (Depth.REPORT, Depth.FINISH))
    listing = in_background(partial(source.read, query))
    store = releases.records(folder, commit, RUNS_JUDGED if depth in (Depth.VERDICTS, Depth.START) else RUNS_SHOWN)
    if not release.spec.naming_label:
        release.owners  # noqa: B018 (without a label, only a render tells the workloads apart)
    seen = _look(workspace, target, commit, query, listing.result())
    seen = _with_other_namespaces(workspace, target, commit, query, seen, depth)
    objects = seen.objects
    observation = seen.observation

    # Read the records that bear on what the cluster holds.
    if release.has_encrypted_names:
        release = with_names_from_the_cluster(release, objects)
    if needs_older_runs(store.recent, release, observation.workloads):
        store = releases.records(folder, commit)
    records = records_of(store, release)

    # Find the chart that the engine built, if git's gives other names than the cluster has.
    sync = observation.syncs.get(release.base.identity.name, Sync(applied=False))
    builds = Builds(workspace, target, commit, release, sync)
    release = as_its_workloads_are_named(builds, records, observation.workloads)
    _check_groups(release.spec.groups, release.entries, f"{target.environment.file}: {release.name}")
    workloads = sort_workloads(release, records, observation.workloads)
    if 0 in workloads:
        workloads[0] = without_leftovers(workloads[0], records)
    # A workload whose scenario has left the values must not make this run look like an earlier one.
    base_workloads = [workload for workload in workloads.get(0, ()) if workload.scenario in release.entries]
    run = current_run(base_workloads, records)
    landings = Landings(releases, target, release, store)
    run = landings.added_to(run, workloads, observation.syncs)

    # Judge.
    names = scenario_names(release, run.records, workloads)
    stuck_after = parse_duration(target.config.policy.stuck_after)
    judgement = judge(names, run, workloads, observation, stuck_after, release.base.identity.name)
    with_retries = partial(_with_retries, releases, target, commit)
    judgement = with_later_waves(judgement, release, observation, with_retries)
    judgement = msgspec.structs.replace(judgement, strays=strays_in(release, records, observation))
    cluster = ClusterReading(source, query, objects, workspace.logs, target.config, list(observation.syncs))
    judgement = with_troubles(judgement, cluster, release, observation)
    judgement = with_lost_indexes(judgement)
    judgement = with_silences(judgement, source, target.config.policy.silent_period, observation.now)
    judgement = with_slow_tests(judgement, store, release.name, observation.now)
    is_rendered = _is_rendered_for_the_query(workspace, release) or not release.spec.naming_label
    unjudged = why_unjudged(judgement, cluster, release, is_rendered=is_rendered)
    judgement = with_unjudged(judgement, unjudged)
    copy_judge = CopyJudge(
        release=release,
        store=store,
        observation=observation,
        cluster=cluster,
        landings=landings,
        unjudged=unjudged,
        with_retries=with_retries,
    )

    next_names = retry_names(release, partial(releases.other_releases, target, commit), sync.revision)
    _warn_of_what_is_unseen(release, records, judgement)
    return Assessment(
        target=target,
        commit=commit,
        release=release,
        store=store,
        records=records,
        cluster=cluster,
        observation=_with_drift(observation, release.base.identity.name, judgement),
        builds=builds,
        judgement=judgement,
        copies=copy_judge.all(),
        unknown_retry=unknown_retry(next_names, records.last_attempt, release.engine, observation, workloads),
        unread_namespaces=seen.unread,
        trusted=workspace.scope.trust_cluster,
    )


def _look(workspace: Workspace, target: Target, commit: str, query: Query, objects: ClusterObjects) -> Seen:
    """Judge the workloads of the query's namespace, each on its own."""

    @cache
    def from_chart() -> FromChart:
        """What only renders of the base and its retries can say about their pods. Few assessments ask for it."""
        return facts_of_every_attempt(_with_retries(workspace.releases, target, commit))

    return Seen(objects, workspace.observer.observe(objects, query, target.config, from_chart))


def _with_other_namespaces(
    workspace: Workspace, target: Target, commit: str, query: Query, seen: Seen, depth: Depth
) -> Seen:
    """Read each other namespace that the render names. A render is not made just for this without a reason."""
    release = workspace.releases.get(target, commit)
    source = workspace.clusters.source(target.environment)
    is_a_dump = bool(workspace.scope.snapshot)
    is_rendered = _is_rendered_for_the_query(workspace, release)
    with_retries = partial(_with_retries, workspace.releases, target, commit)
    if depth in (Depth.START, Depth.FINISH):
        sync = seen.observation.syncs.get(release.base.identity.name, Sync(applied=False))
        names = every_other_namespace(Builds(workspace, target, commit, release, sync), with_retries)
    elif is_rendered or hints_at_other_namespaces(release, seen):
        names = other_namespaces(release, with_retries)
    else:
        return seen

    def look(other: Query) -> Seen:
        return _look(workspace, target, commit, other, source.read(other))

    queries = [replace(query, namespace=name) for name in names]
    return with_namespaces(seen, queries, look, release, is_a_dump=is_a_dump) if queries else seen


def _is_rendered_for_the_query(workspace: Workspace, release: Release) -> bool:
    return not workspace.scope.snapshot and release.local_chart is not None


def _with_retries(releases: Releases, target: Target, commit: str) -> Release:
    """The release with its retries, which show only in a real build of the overlay."""
    return releases.get(target, commit, run_kustomize=bool(kustomize.tool()))


def _check_groups(groups: list[set[str]], known: Collection[str], where: str) -> None:
    """Raise an error if `together` names a scenario that the release does not have."""
    if unknown := frozenset[str]().union(*groups).difference(known):
        raise no_match(min(unknown), known, where)


def _with_drift(observation: Observation, base: str, judgement: Judgement) -> Observation:
    """Mark the base as out of sync if it lacks a workload, whether or not its engine can be asked."""
    if not absent_from_base(judgement):
        return observation
    sync = observation.syncs.get(base, Sync(applied=False))
    drifted = msgspec.structs.replace(sync, drifted=True)
    return msgspec.structs.replace(observation, syncs={**observation.syncs, base: drifted})


def _warn_of_what_is_unseen(release: Release, records: ReleaseRecords, judgement: Judgement) -> None:
    """Say so if some workloads have no scenario, or if the release has no workloads at all."""
    stray_uids = {stray.workload.uids for stray in judgement.strays}  # the Timeline tells of those
    unlisted = [workload.name for workload in judgement.unlisted if workload.uids not in stray_uids]
    if unlisted and not judgement.restarting:
        why = "the values no longer hold their scenario"
        if not release.spec.naming_label:
            why = f"gitgen's render does not give their names, and so is not what {release.engine.title} deployed"
        log.warning("%s: left alone, since %s: %s", release.name, why, some(unlisted))

    is_explained = any(verdict.trouble or verdict.outcome.cause is Cause.UNJUDGED for verdict in judgement.verdicts)
    if release.entries and not (judgement.workloads or records.attempts or is_explained):
        if label := release.spec.naming_label:
            sign = f'has the label "{label}"; check the context, and scenarios.label'
        else:
            sign = "is a workload that it renders; check the context"
        log.warning("%s: nothing of it in the namespace %s %s", release.name, release.namespace, sign)
