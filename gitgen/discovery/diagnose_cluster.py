"""What `doctor` says about a release from what the cluster shows."""

from collections.abc import Iterator
from functools import partial

from gitgen.assess.assess import assess
from gitgen.assess.priorities import PreemptionRisks
from gitgen.checks.live_release import live_risks
from gitgen.checks.live_spec import drift
from gitgen.cluster.source import Query, Source
from gitgen.core.rewrites import with_rules_values
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import plural, some
from gitgen.discovery.diagnosis import Diagnosis, Level, diagnosis_of
from gitgen.engines.protocol import Risk
from gitgen.manifests.model import Document
from gitgen.picking.release import Release
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

_GRANT_ACCESS = "See docs/security.md."


def diagnose_cluster(workspace: Workspace, target: Target, subject: str) -> Iterator[Diagnosis]:
    """Say whether this is the release's cluster, whether it runs what git builds, and what gitgen may not read."""
    assessment = assess(workspace, target, workspace.repo.head())
    release = assessment.release
    source = assessment.cluster.source
    workload_count = sum(map(len, assessment.judgement.workloads.values()))
    yield _workloads(workload_count, subject)
    if assessment.other_cluster:
        yield Diagnosis(Level.PROBLEM, subject, assessment.other_cluster, "Check the context.")
    if assessment.unread:
        yield Diagnosis(Level.PROBLEM, subject, assessment.unread, _GRANT_ACCESS)
    live_base = assessment.cluster.live_releases().get(release.base.identity.name)
    yield from _live_base(release, live_base, subject)
    if not workspace.scope.snapshot:
        yield from _access(source, assessment.cluster.query, subject)
    yield from _priority_rules(release, source, subject)


def _workloads(count: int, subject: str) -> Diagnosis:
    if count:
        return Diagnosis(Level.OK, subject, f"the cluster shows {plural(count, 'workload')} of it")
    fix = "Check the context, or deploy it."
    return Diagnosis(Level.NOT_CHECKED, subject, "the cluster shows no workload of it", fix)


def _live_base(release: Release, live: Document | None, subject: str) -> Iterator[Diagnosis]:
    """Compare the base's HelmRelease or Application with the one that git builds."""
    what = f"the live {release.engine.kind}"
    if live is None:
        yield Diagnosis(Level.NOT_CHECKED, subject, f"{what}, which cannot be read", _GRANT_ACCESS)
        return
    wanted = (Risk.RESTARTS_ON_COMMIT, Risk.RERUNS, Risk.REVIVES_ON_COMMIT)
    for finding in live_risks(release, release.base, live, None, *wanted):
        yield diagnosis_of(finding, Level.PROBLEM, subject)
    if lines := drift(release, live):
        yield Diagnosis(Level.NOTE, subject, f"{what} differs from the one that git builds: {some(lines, 5)}")
    elif not release.definition.is_generator:
        yield Diagnosis(Level.OK, subject, f"{what} is as git builds it")


def _access(source: Source, query: Query, subject: str) -> Iterator[Diagnosis]:
    """Name what gitgen can do without, and may not read."""
    from gitgen.cluster.live import LiveCluster  # slow to import, and a snapshot does not need it

    if not isinstance(source, LiveCluster):
        return
    for name, is_readable in source.access(query).items():
        if not is_readable:
            detail = f"{name} cannot be read, so some verdicts are less exact"
            yield Diagnosis(Level.NOTE, subject, detail, _GRANT_ACCESS)


def _priority_rules(release: Release, source: Source, subject: str) -> Iterator[Diagnosis]:
    """Find the rules that would give a retry the priority to preempt healthy jobs."""
    policy = release.config.policy
    root = without_scenarios(release.spec, release.base.start)
    # One healthy job with no priority stands for any.
    risks = PreemptionRisks(release, root, [None], partial(source.priorities, release.namespace))
    if policy.allow_preemption:
        effect = "policy.allowPreemption allows that"
    else:
        effect = "while any run, retries keep the base's"
    for number, rule in enumerate(policy.rules, 1):
        if not (rule.set and release.entries):
            continue
        entries = {name: with_rules_values(rule, name, entry) for name, entry in release.entries.items()}
        if reasons := risks.of(entries):
            reason = next(iter(reasons.values()))
            detail = f"rule {rule.name or number} raises the priority, and {reason} healthy jobs; {effect}"
            fix = "Use a class with preemptionPolicy: Never, and under Kueue a ClusterQueue with no preemption."
            yield Diagnosis(Level.NOTE, subject, detail, fix)
