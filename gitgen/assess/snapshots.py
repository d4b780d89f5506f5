"""Assessments as a snapshot, for `snapshot` and `watch --record`."""

from collections.abc import Sequence
from itertools import chain

from gitgen.assess import endings
from gitgen.assess.assess import Assessment
from gitgen.assess.specs import failed_specs, live_releases
from gitgen.cluster import snapshots
from gitgen.cluster.sharing import Sharing
from gitgen.cluster.source import ClusterObjects, container_key
from gitgen.core import digests
from gitgen.core.errors import UsageError
from gitgen.core.model import UNDER_WAY, State, Usage
from gitgen.workspace.workspace import Workspace


def snapshot_of(
    workspace: Workspace, assessments: Sequence[Assessment], *, logs: bool, usage: tuple[Usage, ...] = ()
) -> bytes:
    """What the assessments read, as far as it may leave the cluster. `logs` lets a job's own text in."""
    configs = [assessment.release.config for assessment in assessments]
    sharing = Sharing(
        scenario_labels={label for config in configs if (label := config.scenarios.naming_label)},
        # Releases that share a namespace share its pods, so each must agree.
        job_text=logs or all(config.policy.log_lines for config in configs),
    )
    whole = ClusterObjects(max(assessment.contents.now for assessment in assessments), usage=usage)
    for assessment in assessments:
        source = workspace.clusters.source(assessment.target.environment)
        whole.add(sharing.cut(assessment.contents))
        whole.add(sharing.cut(source.priorities(assessment.release.namespace)))
        _add_specs(whole, workspace, assessment)
        if not sharing.job_text:
            whole.signatures |= endings.signatures(assessment)
        if logs:
            _add_logs(whole, workspace, assessment)
    return snapshots.encode(whole, assessments[0].target.environment.name)


def _add_specs(whole: ClusterObjects, workspace: Workspace, assessment: Assessment) -> None:
    """Add the specs that a retry is compared with: those of the failed workloads, and of the live releases."""
    release = assessment.release
    ended = [v for v in assessment.judgement.verdicts if v.outcome.state not in (State.PASSED, *UNDER_WAY)]
    grows = any(rule.grow for rule in release.config.policy.rules)
    specs = failed_specs(workspace, assessment, ended, with_failed_pods=grows)
    snapshots.keep_specs(whole, chain.from_iterable(specs.values()))
    releases = map(digests.with_blocks_as_text, live_releases(workspace, assessment).values())
    snapshots.keep_specs(whole, releases, release.engine.spec_states)
    if release.definition.is_generator:
        snapshots.keep_application(whole, release.vetted.manifest)


def _add_logs(whole: ClusterObjects, workspace: Workspace, assessment: Assessment) -> None:
    namespace = assessment.release.namespace
    failed = [verdict for verdict in assessment.judgement.verdicts if verdict.outcome.pod]
    texts = workspace.logs.of(workspace.clusters.source(assessment.target.environment), namespace, failed)
    for verdict in failed:
        if verdict.name in texts:
            whole.logs[container_key(namespace, verdict.outcome)] = texts[verdict.name]


def check_one_cluster(workspace: Workspace) -> None:
    if len(workspace.environments.chosen) > 1:
        raise UsageError("a snapshot holds one cluster; choose its environment with --env")
