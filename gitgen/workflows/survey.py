"""One release, its records and its cluster, judged. Every command that reads a cluster starts here."""

import logging
import re
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from gitgen.cluster.contents import Contents, Query
from gitgen.cluster.observe import observe
from gitgen.config.schema import Kind
from gitgen.core import naming
from gitgen.core.durations import parse_duration
from gitgen.core.errors import BehindCluster, UsageError
from gitgen.core.judge import Judgement, judge
from gitgen.core.model import Identity, Observation, State, Sync
from gitgen.core.paths import get_path
from gitgen.core.policy import check_names
from gitgen.core.records import Attempt, StartRecord, Story
from gitgen.core.runs import NO_RUN
from gitgen.core.text import some
from gitgen.core.values import Values
from gitgen.delivery.model import VALUES_NAME
from gitgen.delivery.release import Release
from gitgen.delivery.rendering import Renderer
from gitgen.ledger.archive import Archive
from gitgen.ledger.record_files import RECORD_NAME
from gitgen.system.background import in_background
from gitgen.system.yaml_read import load_map
from gitgen.workflows.workspace import Target, Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Survey:
    target: Target
    commit: str
    release: Release
    story: Story
    contents: Contents
    seen: Observation
    judgement: Judgement
    unknown_retry: str | None  # one that the cluster has and this commit does not

    @property
    def run(self) -> str | None:
        return None if self.judgement.run.id == NO_RUN else self.judgement.run.id

    @property
    def sync(self) -> Sync:
        return self.seen.syncs.get(self.release.base.identity.name, Sync(applied=False))

    @property
    def heading(self) -> dict[str, Any]:
        """The fields that every record starts with."""
        run = self.judgement.run
        return {
            "release": self.release.name,
            "environment": self.target.environment.name,
            "run": run.id,
            "base_workloads": run.uids,
        }

    def check_not_behind(self) -> None:
        if self.unknown_retry:
            raise BehindCluster(
                f"the cluster has {self.unknown_retry}, and this clone has no record of it.\n"
                "  Run `git pull`. If it is left over from history that was rewritten, delete it from the cluster."
            )


def retry_values(release: Release, folder: str, text: str | None = None) -> tuple[Values, dict[str, Any]]:
    """A retry's values file, and its entries."""
    file = f"{folder}/{VALUES_NAME}"
    values = load_map(release.site.tree.text(file) if text is None else text, file)
    collection = get_path(values, release.spec.at)
    return values, release.entries_in(collection, file) if collection else {}


def story_of(archive: Archive, release: Release) -> Story:
    attempts = []
    for filed in (filed for filed in archive.retries if filed.record.release == release.name):
        record = filed.record
        deployed = archive.tree.has(release.layout(record.name).manifest)
        names = {retried.name for retried in record.scenarios}
        if filed.edited:
            try:
                names |= retry_values(release, filed.folder, archive.last_values(filed))[1].keys()
            except UsageError:  # once it is removed, nobody can mend it
                if deployed:
                    raise
        attempts.append(
            Attempt(record, filed.folder, frozenset(names), deployed, filed.removed.id if filed.removed else None)
        )
    return Story(tuple(attempts), tuple(event for event in archive.events.values() if event.release == release.name))


def _rendered_kinds(release: Release) -> set[str] | None:
    try:
        with Renderer() as renderer:
            return {
                str(item.get("kind")) for item in renderer.start(release.site.checkout, release.base).result().objects
            }
    except UsageError as error:
        log.debug("cannot tell the kinds from a render: %s", error)
        return None


def _query(release: Release, names: set[str]) -> Query:
    known = release.config.known_kinds
    kinds = [kind for name, kind in known.items() if name in names]
    kinds += [known[kind.through] for kind in kinds if kind.through in known and kind.through not in names]
    return Query(release.base.identity, release.name, release.namespace, tuple(kinds))


def query_of(workspace: Workspace, release: Release, *, render: bool = False) -> Query:
    """Only the kinds that the release uses: as configured, or else as its chart shows."""
    config, chart = release.config, release.chart_at_hand
    if config.kinds is not None or workspace.scope.snapshot:
        return _query(release, {kind.kind if isinstance(kind, Kind) else kind for kind in config.kinds or ()})
    text = chart.templates if chart else ""
    mentioned = {name for name in config.known_kinds if re.search(rf"kind: *[\"']?{name}\b", text)}
    if not mentioned and not render and not workspace.memo.get((id(config), "rendered")):
        return _query(release, set())
    workspace.memo[id(config), "rendered"] = True
    if (key := ("kinds", release.digest)) not in workspace.memo:
        workspace.memo[key] = _rendered_kinds(release)
    return _query(release, workspace.memo[key] or mentioned)


def _unknown_retry(release: Release, story: Story, seen: Observation, judgement: Judgement) -> str | None:
    place, base = release.site.overlay, release.base.identity
    revision = seen.syncs[base.name].revision if base.name in seen.syncs else None

    def identity(number: int) -> Identity:
        template, room = release.config.retry_name, place.name_limit
        name = naming.retry_name(template, release.name, number, revision, room)
        helm_name = naming.retry_name(template, base.release_name, number, revision, naming.HELM_NAME_LIMIT)
        return msgspec.structs.replace(base, name=place.built_name(name), release_name=helm_name)

    # Another overlay of the same base has retries with the same labels, under other names.
    for name, sync in sorted(seen.syncs.items()):
        if sync.attempt and sync.attempt > story.last_attempt and name == identity(sync.attempt).name:
            return name
    if sum(map(len, judgement.workloads.values())) == len(seen.workloads):
        return None
    # Without access to HelmReleases or Applications, the workloads' own marks still tell.
    following = identity(story.last_attempt + 1)
    marks = set(following.marks)
    return following.name if any(not marks.isdisjoint(workload.marks) for workload in seen.workloads) else None


def absent_from_base(release: Release, judgement: Judgement) -> list[str]:
    """The scenarios that the base has no workload for."""
    there = {workload.labels[release.spec.label] for workload in judgement.workloads.get(0, ()) if not workload.leaving}
    return [name for name in release.entries if name not in there]


def _with_drift(release: Release, seen: Observation, judgement: Judgement) -> Observation:
    """A base that lacks a workload is out of sync, whether or not its engine can be asked."""
    if not absent_from_base(release, judgement):
        return seen
    name = release.base.identity.name
    sync = msgspec.structs.replace(seen.syncs.get(name, Sync(applied=False)), drifted=True)
    return msgspec.structs.replace(seen, syncs={**seen.syncs, name: sync})


def _with_landing_times(archive: Archive, story: Story, judgement: Judgement) -> Story:
    """Only what seems not to be applied is worth asking git about."""
    waiting = {v.attempt for v in judgement.verdicts if v.outcome.state is State.WAITING and not v.workloads}
    attempts = tuple(
        msgspec.structs.replace(a, landed=archive.landed(f"{a.folder}/{RECORD_NAME}"))
        if a.record.attempt in waiting
        else a
        for a in story.attempts
    )
    starts = [
        path for path, e in archive.events.items() if isinstance(e, StartRecord) and e in judgement.run.story.events
    ]
    return Story(attempts, story.events, archive.landed(starts[0]) if starts else None)


def survey(workspace: Workspace, target: Target, commit: str, *, everything: bool = False) -> Survey:
    release, source = workspace.release(target, commit), workspace.source(target.environment)
    query = replace(query_of(workspace, release), everything=everything)
    reading = in_background(lambda: source.read(query))
    spec, archive = release.spec, workspace.archive(target.config.folder, commit)
    together = frozenset(name for group in spec.together for name in group)
    check_names(together, release.entries, f"{target.environment.file}: {release.name}")
    story = story_of(archive, release)

    def judged(contents: Contents, story: Story) -> tuple[Observation, Judgement]:
        seen, stuck_after = observe(contents, query, target.config), parse_duration(target.config.policy.stuck_after)
        return seen, judge(release.entries, spec.label, release.base.identity, story, seen, stuck_after)

    contents = reading.result()
    seen, judgement = judged(contents, story)
    missing = any(verdict.outcome.state is State.MISSING for verdict in judgement.verdicts)
    # A chart from elsewhere is fetched for its kinds only when Jobs and Pods leave something unexplained.
    kinds = query_of(workspace, release, render=True).kinds if missing and not release.chart_at_hand else query.kinds
    timed = _with_landing_times(archive, story, judgement)
    if (kinds, timed) != (query.kinds, story):
        contents = source.read(replace(query, kinds=kinds))
        seen, judgement = judged(contents, timed)
    seen = _with_drift(release, seen, judgement)
    if strays := [workload.name for workload in judgement.strays]:
        log.warning("%s: left alone, since the values no longer hold their scenario: %s", release.name, some(strays))
    if release.entries and not judgement.workloads and not story.attempts:
        log.warning(
            '%s: nothing of it in the namespace %s has the label "%s"; check the context, and scenarios.label',
            *(release.name, release.namespace, spec.label),
        )
    return Survey(
        target, commit, release, timed, contents, seen, judgement, _unknown_retry(release, story, seen, judgement)
    )
