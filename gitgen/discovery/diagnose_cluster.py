"""What `doctor` says about a release from what the cluster shows."""

from collections.abc import Iterator
from functools import partial

from gitgen.assess.assess import assess
from gitgen.assess.assessment import Assessment
from gitgen.assess.priorities import PreemptionRisks
from gitgen.assess.signing_rules import signing_rules
from gitgen.assess.troubles import Chains
from gitgen.assess.unjudged import unread_kinds
from gitgen.checks.live_release import live_risks
from gitgen.checks.live_spec import drift
from gitgen.cluster.source import Query, Source
from gitgen.core.rewrites import with_rules_values
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import plural, some
from gitgen.core.troubles import TroubleKind
from gitgen.discovery.diagnose_render import diagnose_render
from gitgen.discovery.diagnose_signing import diagnose_signing
from gitgen.discovery.diagnosis import Diagnosis, Level, diagnosis_of
from gitgen.engines.protocol import Risk
from gitgen.ledger.signatures import configured_signature
from gitgen.manifests.model import Document
from gitgen.picking.release import Release
from gitgen.views.troubles import troubles_of
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

_GRANT_ACCESS = "See docs/security.md."


def diagnose_cluster(workspace: Workspace, target: Target, subject: str) -> Iterator[Diagnosis]:
    """Say whether this is the release's cluster, whether it runs what git builds, and what gitgen may not read."""
    assessment = assess(workspace, target, workspace.repo.head())
    release = assessment.release
    source = assessment.cluster.source
    yield _workloads(assessment, subject)
    yield from _troubles(assessment, subject)
    if unread := unread_kinds(release, assessment.cluster.objects.forbidden_kinds):
        yield Diagnosis(Level.PROBLEM, subject, f"gitgen may not list {some(unread)}", _GRANT_ACCESS)
    if assessment.other_cluster:
        yield Diagnosis(Level.PROBLEM, subject, assessment.other_cluster, "Check the context.")
    if assessment.unread:
        yield Diagnosis(Level.PROBLEM, subject, assessment.unread, _GRANT_ACCESS)
    live_base = assessment.cluster.live_releases().get(release.base.identity.name)
    yield from _live_base(release, live_base, subject)
    yield from diagnose_render(assessment, subject)
    if not workspace.scope.snapshot:
        yield from _access(source, assessment.cluster.query, subject)
    configured = configured_signature(workspace.repo)
    yield from diagnose_signing(signing_rules(assessment), configured, target.environment.config.forge, subject)
    yield from _priority_rules(release, source, subject)


def _workloads(assessment: Assessment, subject: str) -> Diagnosis:
    if count := sum(map(len, assessment.judgement.workloads.values())):
        return Diagnosis(Level.OK, subject, f"the cluster shows {plural(count, 'workload')} of it")
    is_explained = any(verdict.trouble for verdict in assessment.judgement.verdicts)
    fix = None if is_explained else "Check the context, or deploy it."
    return Diagnosis(Level.NOT_CHECKED, subject, "the cluster shows no workload of it", fix)


def _troubles(assessment: Assessment, subject: str) -> Iterator[Diagnosis]:
    """Name each of the engine's objects that is not ready, including those that only the next retry would need."""
    judgement = assessment.judgement
    of_base = Chains(assessment.cluster, assessment.release).troubles(assessment.release.base.identity.name)
    # A release can fail because one of its jobs did, and still have all of them.
    harmless = {sync.trouble.subject for sync in assessment.observation.syncs.values() if sync.trouble}
    harmless -= {verdict.trouble.subject for verdict in judgement.verdicts if verdict.trouble}
    troubles = {trouble.subject: trouble for trouble in (*of_base, *judgement.troubles)}.values()
    for trouble, said in zip(troubles, troubles_of(troubles, for_the_terminal=True), strict=True):
        if trouble.kind is TroubleKind.FORBIDDEN:
            yield Diagnosis(Level.NOT_CHECKED, subject, said.sentence, _GRANT_ACCESS)
        else:
            level = Level.PROBLEM if trouble.is_failure and trouble.subject not in harmless else Level.NOTE
            yield Diagnosis(level, subject, said.sentence, said.remedy)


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
