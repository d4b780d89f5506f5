"""From what was read to an Observation."""

from gitgen.cluster import jobs, owners, pod_groups
from gitgen.cluster.contents import Contents, Query
from gitgen.cluster.objects import Deployer
from gitgen.cluster.scene import Scene
from gitgen.config.schema import ReleaseConfig
from gitgen.core.durations import parse_duration
from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL, Observation, Sync
from gitgen.core.naming import label_value
from gitgen.core.text import one_line


def _sync(item: Deployer, engine: str) -> Sync:
    status = item.status
    number = item.metadata.label(RETRY_LABEL) or ""
    attempt = int(number) if number.isdecimal() else None
    if engine == "flux":
        newest = status.history[0] if status.history else None
        ready = next((c for c in status.conditions if c.type == "Ready"), None)
        applied = any(r.status in ("deployed", "superseded") for r in status.history) or bool(
            ready and ready.status == "True"
        )
        problem = one_line(ready.message) if ready and ready.status == "False" else ""
        revision = str(newest.version) if newest and newest.version else None
        return Sync(applied, attempt, revision, newest.chart_version if newest else None, problem=problem)
    last = status.history[-1] if status.history else None
    revision = (last.revision or next(iter(last.revisions), None)) if last else None
    problems = [c.message for c in status.conditions if c.type.endswith("Error")]
    problems += (
        [status.operation_state.message] if status.operation_state.phase in ("Failed", "Error", "Running") else []
    )
    return Sync(
        applied=bool(last) or status.operation_state.phase == "Succeeded" or status.sync.status == "Synced",
        attempt=attempt,
        revision=revision[:7] if revision and len(revision) >= 40 else revision or None,
        chart_version=revision if revision and len(revision) < 40 else None,
        drifted=status.sync.status == "OutOfSync",
        problem=one_line(problems[0]) if problems else "",
    )


def observe(contents: Contents, query: Query, config: ReleaseConfig) -> Observation:
    scene = Scene(contents, query, config.scenarios.container, parse_duration(config.policy.stuck_after))
    workloads = (*jobs.read(scene), *pod_groups.read(scene), *owners.read(scene, config.known_kinds))
    base = query.base
    syncs = {
        item.metadata.name: _sync(item, base.engine)
        for item in contents.of("HelmRelease" if base.engine == "flux" else "Application", Deployer, base.namespace)
        if item.metadata.name == base.name or item.metadata.label(RETRY_OF_LABEL) == label_value(query.release)
    }
    return Observation(contents.now, tuple(sorted(workloads, key=lambda w: (w.name, w.uids))), syncs)
