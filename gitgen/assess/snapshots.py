"""Assessments as a snapshot, for `snapshot` and `watch --record`."""

from collections.abc import Sequence
from itertools import chain

from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.reading import ClusterReading
from gitgen.assess.silence import answers_on_silence
from gitgen.assess.troubles import appliers_in_git
from gitgen.cluster import snapshots
from gitgen.cluster.engine import EngineObject
from gitgen.cluster.sharing import Sharing
from gitgen.cluster.source import ClusterObjects
from gitgen.config.schema import Environment
from gitgen.core import digests
from gitgen.core.errors import UsageError
from gitgen.core.failures import TOLD_BY_THE_JOB
from gitgen.core.model import Usage
from gitgen.core.verdicts import Judgement, Verdict, may_be_retried
from gitgen.picking.release import Release


def check_one_cluster(environments: Sequence[Environment]) -> None:
    """Raise an error if a snapshot would have to hold several clusters."""
    if len(environments) > 1:
        raise UsageError("a snapshot holds one cluster; choose its environment with --env")


def snapshot_of(assessments: Sequence[Assessment], *, logs: bool, usage: tuple[Usage, ...] = ()) -> bytes:
    """Encode what the assessments read, as far as it may leave the cluster. `logs` lets a job's own text in."""
    configs = [assessment.release.config for assessment in assessments]
    labels = [config.scenarios.naming_label for config in configs]
    sharing = Sharing(
        scenario_labels=set(filter(None, labels)),
        # Releases that share a namespace share its pods, so each must agree.
        job_text=logs or all(config.policy.log_lines for config in configs),
        kinds={kind for config in configs for kind in config.known_kinds.values()},
    )
    snapshot = ClusterObjects(max(assessment.observation.now for assessment in assessments), usage=usage)
    for assessment in assessments:
        cluster = assessment.cluster
        verdicts = assessment.judgement.verdicts
        snapshot.add(sharing.cut(cluster.objects))
        snapshot.add(sharing.cut(cluster.priorities()))
        snapshot.add(sharing.cut(_engine_objects(cluster, assessment.release)))
        _add_specs(snapshot, cluster, assessment.release, assessment.judgement)
        silent_period = assessment.release.config.policy.silent_period
        snapshot.quiet |= answers_on_silence(verdicts, silent_period, assessment.observation.now)
        for of_one_release in (verdicts, *(copy.verdicts for copy in assessment.copies)):
            if not sharing.job_text:
                snapshot.signatures |= _signatures(cluster, of_one_release)
            if logs:
                snapshot.logs |= _logs(cluster, of_one_release)
    return snapshots.encode(snapshot, assessments[0].target.environment.name)


def _engine_objects(cluster: ClusterReading, release: Release) -> ClusterObjects:
    """The engine's objects on which the release depends, as far as they can be read."""
    kept = ClusterObjects(cluster.objects.now, engines=cluster.objects.engines)
    for name, item in cluster.engine_objects(*appliers_in_git(release)).items():
        if isinstance(item, EngineObject):
            kept.objects.setdefault(name.kind, []).append(item)
    return kept


def _add_specs(snapshot: ClusterObjects, cluster: ClusterReading, release: Release, judgement: Judgement) -> None:
    """Add the specs that a retry is compared with: those of the failed workloads, the base's too, and the releases."""
    failed = may_be_retried(judgement.verdicts)
    has_grow_rule = any(rule.grow for rule in release.config.policy.rules)
    specs = cluster.failed_specs(failed, with_failed_pods=has_grow_rule)
    base_specs = cluster.base_specs(judgement, [verdict.name for verdict in failed if verdict.attempt])
    snapshots.keep_specs(snapshot, chain(*specs.values(), *base_specs.values()))

    live_releases = map(digests.with_blocks_as_text, cluster.live_releases().values())
    snapshots.keep_specs(snapshot, live_releases, release.engine.spec_states)
    if release.definition.is_generator:
        snapshots.keep_generated_release(snapshot, release.vetted.manifest)


def _signatures(cluster: ClusterReading, verdicts: Sequence[Verdict]) -> dict[str, str]:
    """By container, the signature of each termination message, so that a snapshot without the text can give it."""
    told = [verdict for verdict in verdicts if verdict.outcome.cause in TOLD_BY_THE_JOB]
    endings = cluster.endings.of(told, JobText.NONE)
    signatures = {}
    for verdict in told:
        if signature := endings[verdict.name].signature:
            signatures[cluster.endings.container_key(verdict)] = signature
    return signatures


def _logs(cluster: ClusterReading, verdicts: Sequence[Verdict]) -> dict[str, str]:
    """By container, the log of each that decided a verdict."""
    with_a_pod = [verdict for verdict in verdicts if verdict.outcome.pod]
    logs = cluster.logs(with_a_pod)
    return {
        cluster.endings.container_key(verdict): logs[verdict.name] for verdict in with_a_pod if verdict.name in logs
    }
