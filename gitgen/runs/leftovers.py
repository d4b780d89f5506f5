"""The retries that stay in the cluster although `finish` takes them out of git."""

import shlex

from gitgen.assess.assessment import Assessment
from gitgen.assess.troubles import Chains
from gitgen.cluster.engine import EngineObject
from gitgen.core.copy_records import side_of
from gitgen.core.model import Identity
from gitgen.core.records import RetryRecord
from gitgen.engines.rollout import InGit
from gitgen.picking.release import Release


def warning(assessment: Assessment, release: Release, record: RetryRecord) -> str | None:
    """Say that removing a retry from git leaves it in the cluster, if it does. `release` is built with its retries."""
    engine = release.engine
    identity = record.deployed_as
    if not _is_pruned(assessment, release, identity.name):
        command = _delete_command(release, identity, assessment.target.environment.config.context)
        return (
            f"{record.name} stays in the cluster, since its {engine.applier_title} does not prune. "
            f"Once this commit is applied, delete it with `{command}`"
        )
    sync = assessment.observation.syncs.get(identity.name)
    resolved = release.attempts.get(side_of(record))
    reason = engine.outlives_removal(InGit(release.built, resolved)) if resolved else None
    if sync and sync.suspended:
        reason = "it is suspended"
    return f"the workloads of {record.name} stay in the cluster, since {reason}" if reason else None


def _is_pruned(assessment: Assessment, release: Release, name: str) -> bool:
    """The cluster is asked first, since another repository may hold or patch what applies the retry."""
    live_name = Chains(assessment.cluster, release).applier(name)
    live = assessment.cluster.engine_object(live_name) if live_name else None
    if isinstance(live, EngineObject) and not live.prunes:
        return False
    in_git = release.built.overlay.applier
    return in_git is None or release.engine.volumes.prunes(in_git)


def _delete_command(release: Release, identity: Identity, context: str | None) -> str:
    kind = f"{release.engine.resource.plural}.{release.engine.group}"
    where = ["--context", context] if context else []
    return shlex.join(["kubectl", *where, "-n", identity.namespace, "delete", kind, identity.name])
