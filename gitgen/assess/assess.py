"""The assess step: one release, its records and its cluster, judged.

Every command that reads a cluster starts here."""

import logging
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import msgspec

from gitgen.assess.queries import query_of
from gitgen.assess.release_records import needs_older_runs, records_of, with_landing_times
from gitgen.assess.scenario_names import scenario_of
from gitgen.cluster.events import Events
from gitgen.cluster.namespace_index import FromChart, marks_of
from gitgen.cluster.objects import Event
from gitgen.cluster.source import ClusterObjects, Query
from gitgen.core import naming
from gitgen.core.durations import parse_duration
from gitgen.core.errors import BehindCluster, Refused
from gitgen.core.judge import Judgement, Verdict, judge
from gitgen.core.model import NO_NAMESPACE, Identity, Observation, State, Sync
from gitgen.core.policy import check_names
from gitgen.core.records import ReleaseRecords
from gitgen.core.refusals import RefusalKind
from gitgen.core.runs import NO_RUN
from gitgen.core.text import some
from gitgen.engines.release import Release
from gitgen.ledger.record_store import RecordStore
from gitgen.manifests import kustomizations
from gitgen.system.background import in_background
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import RUNS_JUDGED, RUNS_SHOWN
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    target: Target
    commit: str
    release: Release
    store: RecordStore
    records: ReleaseRecords
    query: Query
    contents: ClusterObjects
    seen: Observation
    judgement: Judgement
    unknown_retry: str | None  # one that the cluster has and this commit does not
    trusted: bool  # a person has said that this is the right cluster
    has_uncommitted_parts: bool = False  # `release` and `records` hold the first parts of a retry that was split

    @property
    def observation(self) -> Observation:
        return self.seen

    @property
    def run(self) -> str | None:
        return None if self.judgement.run.id == NO_RUN else self.judgement.run.id

    @property
    def sync(self) -> Sync:
        return self.seen.syncs.get(self.release.base.identity.name, Sync(applied=False))

    @property
    def record_fields(self) -> dict[str, Any]:
        """The fields that every record starts with."""
        run = self.judgement.run
        return {
            "release": self.release.name,
            "environment": self.target.environment.name,
            "run": run.id,
            "base_workloads": run.uids,
            "cluster": None if self.seen.cluster == NO_NAMESPACE else self.seen.cluster,
            "replaced": {v.name: v.attempt for v in self.judgement.verdicts if v.replaced} or None,
        }

    @property
    def other_cluster(self) -> str | None:
        """Says so if the records were made on another."""
        recorded, seen = self.records.cluster, self.seen.cluster
        if self.trusted or not (recorded and seen) or recorded == seen:
            return None
        here = "has no such namespace" if seen == NO_NAMESPACE else f"has {seen}"
        return (
            f"this is not the cluster that {self.release.name} was last seen on: its namespace "
            f"{self.release.namespace} had the UID {recorded}, and this one {here}"
        )

    def check_cluster_knows_it(self) -> None:
        """Seeing nothing is no evidence that anything has ended."""
        same = self.seen.cluster and self.seen.cluster == self.records.cluster
        if not (self.trusted or same or self.judgement.workloads or self.sync.applied):
            raise Refused(
                f"this cluster shows no sign of {self.release.name}, so gitgen cannot tell that its jobs have ended.\n"
                "  Check the context. If it is right, and the Jobs have expired, add --trust-cluster.",
                RefusalKind.NO_SIGN,
            )

    def check_in_step(self) -> None:
        """Git and the cluster must be speaking of the same thing before anything is committed."""
        if self.other_cluster:
            raise Refused(
                f"{self.other_cluster}.\n  Check the context. If the cluster or the namespace was made again, "
                "add --trust-cluster.",
                RefusalKind.ANOTHER_CLUSTER,
            )
        if self.unknown_retry:
            raise BehindCluster(
                f"the cluster has {self.unknown_retry}, and this clone has no record of it.\n"
                "  Run `git pull`. If it is left over from history that was rewritten, "
                "delete it from the cluster once its jobs have ended.",
                RefusalKind.BEHIND,
            )


def _owners(release: Release, records: ReleaseRecords) -> dict[str, int]:
    owners = dict.fromkeys(release.base.marks, 0)
    for record in (attempt.record for attempt in records.attempts):
        owners.update(dict.fromkeys(release.engine.marks(record.deployed_as), record.attempt))
    return owners


def _unknown_retry(release: Release, records: ReleaseRecords, seen: Observation, judgement: Judgement) -> str | None:
    place, base = release.built.overlay, release.base.identity
    revision = seen.syncs[base.name].revision if base.name in seen.syncs else None

    def identity(number: int) -> Identity:
        template, room = release.config.retry_name, place.name_limit
        name = naming.retry_name(template, release.name, number, revision, room)
        helm_name = naming.retry_name(template, base.release_name, number, revision, naming.HELM_NAME_LIMIT)
        return msgspec.structs.replace(base, name=place.built_name(name), release_name=helm_name)

    # Another overlay of the same base has retries with the same labels, under other names.
    for name, sync in sorted(seen.syncs.items()):
        if sync.attempt and sync.attempt > records.last_attempt and name == identity(sync.attempt).name:
            return name
    if sum(map(len, judgement.workloads.values())) == len(seen.workloads):
        return None
    # Without access to HelmReleases or Applications, the workloads' own marks still tell.
    following = identity(records.last_attempt + 1)
    marks = set(release.engine.marks(following))
    return following.name if any(not marks.isdisjoint(workload.marks) for workload in seen.workloads) else None


def absent_from_base(judgement: Judgement) -> list[str]:
    """The scenarios that the base has no workload for."""
    there = {workload.scenario for workload in judgement.workloads.get(0, ()) if not workload.leaving}
    return [verdict.name for verdict in judgement.verdicts if verdict.name not in there]


def _with_drift(release: Release, seen: Observation, judgement: Judgement) -> Observation:
    """A base that lacks a workload is out of sync, whether or not its engine can be asked."""
    if not absent_from_base(judgement):
        return seen
    name = release.base.identity.name
    sync = msgspec.structs.replace(seen.syncs.get(name, Sync(applied=False)), drifted=True)
    return msgspec.structs.replace(seen, syncs={**seen.syncs, name: sync})


def _may_be_unseen(verdict: Verdict) -> bool:
    """It may be of a kind that was not listed, or a pod group that left only events. A Job is neither."""
    was_a_job = any(each.workload and each.workload.kind == "Job" for each in verdict.earlier)
    return not (verdict.workloads or was_a_job or verdict.outcome.state is State.PASSED)


def _named_by_the_cluster(release: Release, contents: ClusterObjects) -> Release:
    """The release with the scenarios that its workloads are labelled with, for values that do not show their names."""
    if not release.collection:
        log.warning("%s: its scenarios are encrypted, so gitgen knows only those that the cluster shows", release.name)
    names = set()
    for item in chain.from_iterable(contents.objects.values()):
        if not set(release.base.marks).isdisjoint(marks_of(item.metadata)):
            names.add(item.metadata.label(release.spec.naming_label or ""))
    return replace(release, names_in_cluster=tuple(sorted(filter(None, names))))


def assess(
    workspace: Workspace, target: Target, commit: str, *, everything: bool = False, earlier_runs: bool = False
) -> Assessment:
    """No verdict needs `earlier_runs`. `everything` adds those, and the events and times that a report shows."""
    release, source = workspace.releases.get(target, commit), workspace.clusters.source(target.environment)
    query = replace(query_of(workspace, target, release), everything=everything)
    reading = in_background(lambda: source.read(query))
    spec, folder = release.spec, target.config.folder
    store = workspace.releases.records(folder, commit, RUNS_SHOWN if everything or earlier_runs else RUNS_JUDGED)
    if not spec.naming_label:  # Helm renders while the cluster is read, and its workloads are judged
        owners = in_background(lambda: release.owners)
        workspace.observer.observe(reading.result(), query, target.config, release.engine.sync, FromChart())
        owners.result()
    if release.has_encrypted_names:
        release = _named_by_the_cluster(release, reading.result())
    check_names(frozenset[str]().union(*spec.groups), release.entries, f"{target.environment.file}: {release.name}")
    records, names = records_of(store, release), list(release.entries)

    def judged(
        contents: ClusterObjects, records: ReleaseRecords, from_chart: FromChart
    ) -> tuple[Observation, Judgement]:
        seen = workspace.observer.observe(contents, query, target.config, release.engine.sync, from_chart)
        stuck_after = parse_duration(target.config.policy.stuck_after)
        return seen, judge(names, scenario_of(release, records), _owners(release, records), records, seen, stuck_after)

    contents, from_chart = reading.result(), FromChart()
    seen, judgement = judged(contents, records, from_chart)
    if needs_older_runs(store, release.name, seen, judgement):
        store = workspace.releases.records(folder, commit)
        records = records_of(store, release)
        seen, judgement = judged(contents, records, from_chart)
    unseen = {verdict.name for verdict in judgement.verdicts if not (verdict.workloads or verdict.earlier)}
    if unseen and not spec.by_workload and (idle := unseen & release.idle_entries):
        names = [name for name in names if name not in idle]
        seen, judgement = judged(contents, records, from_chart)
    # What Jobs and pods leave unexplained is worth a second look, with events and with what the chart says.
    missing = any(map(_may_be_unseen, judgement.verdicts))
    if missing:
        query = replace(query, kinds=query_of(workspace, target, release, render=not release.local_chart).kinds)
        contents = source.read(replace(query, events=True))
    if seen.needs_render or (
        missing and Events(contents.of("Event", Event, release.namespace), []).show_a_stop_by_kueue
    ):
        has_retries = any(attempt.deployed for attempt in records.attempts) and bool(kustomizations.tool())
        from_chart = workspace.chart_facts.of_every_attempt(
            workspace.releases.get(target, commit, run_kustomize=has_retries)
        )
    timed = with_landing_times(store, records, judgement)
    if missing or seen.needs_render or timed != records:
        seen, judgement = judged(contents, timed, from_chart)
    seen = _with_drift(release, seen, judgement)
    if not judgement.restarting and (unlisted := [workload.name for workload in judgement.unlisted]):
        log.warning("%s: left alone, since the values no longer hold their scenario: %s", release.name, some(unlisted))
    if release.entries and not judgement.workloads and not records.attempts:
        labelled = f'has the label "{spec.label}"; check the context, and scenarios.label'
        sign = labelled if spec.naming_label else "is a workload that it renders; check the context"
        log.warning("%s: nothing of it in the namespace %s %s", release.name, release.namespace, sign)
    assessment = Assessment(
        target=target,
        commit=commit,
        release=release,
        store=store,
        records=timed,
        query=query,
        contents=contents,
        seen=seen,
        judgement=judgement,
        trusted=workspace.scope.trust_cluster,
        unknown_retry=_unknown_retry(release, records, seen, judgement),
    )
    if assessment.other_cluster:
        log.warning("%s", assessment.other_cluster)
    return assessment
