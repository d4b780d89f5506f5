"""`gitgen doctor`."""

import os
from collections.abc import Iterator
from functools import partial

from gitgen.assess.assess import Assessment, assess
from gitgen.assess.priorities import PreemptionRisks
from gitgen.assess.queries import query_of
from gitgen.assess.release_records import records_of
from gitgen.assess.specs import live_releases
from gitgen.checks import containers, copyable, live_release, others_unchanged
from gitgen.checks.applied import misplaced, unknown_applier
from gitgen.core.errors import GitgenError, Refused, Unreachable, UsageError
from gitgen.core.links import links_of
from gitgen.core.model import Output, State
from gitgen.core.paths import dig
from gitgen.core.policy import with_rules_values
from gitgen.core.records import Retried
from gitgen.core.text import plural, some
from gitgen.discovery.trial import try_a_retry
from gitgen.engines.protocol import Risk
from gitgen.engines.release import Release
from gitgen.manifests import kustomizations, objects
from gitgen.manifests.model import Document, Finding
from gitgen.manifests.rendering import Renderer
from gitgen.runs.next_run import check_fresh
from gitgen.runs.run_number import raise_run
from gitgen.system import delivery
from gitgen.system.process import NOTIFY_VARIABLE, TOKEN_VARIABLES, find_tool, notify_urls
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.releases import RUNS_JUDGED
from gitgen.workspace.workspace import Workspace


class Diagnosis(Output, frozen=True):
    """`level` is ok, not checked, note or problem."""

    level: str
    subject: str
    detail: str
    fix: str | None = None


def _problem(subject: str, finding: Finding, level: str = "problem") -> Diagnosis:
    return Diagnosis(level, subject, str(finding).partition("\n")[0], finding.remedy)


def _tools() -> Iterator[Diagnosis]:
    for name, found in (("helm", find_tool("helm")), ("kustomize or kubectl", kustomizations.tool())):
        fix = "Install it: `retry` and `verify` need it for their checks."
        yield (
            Diagnosis("ok", "tools", f"{name} is on PATH")
            if found
            else Diagnosis("problem", "tools", f"{name} is not on PATH", fix)
        )


def _notifications() -> Iterator[Diagnosis]:
    for number, url in enumerate(notify_urls(), 1):
        which = f"URL {number} of {NOTIFY_VARIABLE}"
        if delivery.parses(url):
            yield Diagnosis("ok", "notify", f"{which} parses; nothing was sent to it")
        else:
            yield Diagnosis(
                "problem", "notify", f"{which} is no Apprise URL", "Separate the URLs with spaces, and check its form."
            )


def _links(target: Target) -> Iterator[Diagnosis]:
    try:
        links_of(target.environment.config.links, "", "", Retried("", 0, State.FAILED))
    except UsageError as error:
        yield Diagnosis("problem", target.environment.file, str(error))


def _forge(target: Target) -> Iterator[Diagnosis]:
    if target.environment.config.forge and not any(map(os.environ.get, TOKEN_VARIABLES)):
        fix = f"Set the one of {', '.join(TOKEN_VARIABLES)} that is for your forge."
        yield Diagnosis("note", "forge", "no token is set, so --pr cannot open a pull request", fix)


def _render(release: Release, workloads: list[Document], renderer: Renderer, attempt: int) -> Iterator[Finding]:
    base, label = release.base, release.spec.naming_label
    yield from others_unchanged.random_workloads(release, renderer)
    yield from containers.unknown_names(release.spec, workloads, base.file)
    if lacking := sorted(release.entries.keys() - release.idle_entries - set(release.owners.values())):
        yield Finding(
            f'no workload has the label "{label}" for {some(lacking)}.'
            if label
            else f"{some(lacking)} makes no workload.",
            "Check scenarios.label and `kinds` in gitgen.yaml, or have `gitgen init` write it again.",
            base.file,
        )
    elif release.entries:
        yield from try_a_retry(release, renderer, attempt)
    ttl = ("ttlSecondsAfterFinished",)
    if brief := [
        objects.title(w)
        for w in workloads
        if dig(w, "spec", *ttl) is not None or dig(w, "spec", "runPolicy", *ttl) is not None
    ]:
        problem = f"ttlSecondsAfterFinished erases the results of {some(brief, 2)}, which then show as missing."
        yield Finding(
            problem,
            "Keep `gitgen watch` running. Or remove it between runs, and let `gitgen finish` clean up.",
            base.file,
        )


def _next_run(release: Release, subject: str, renderer: Renderer) -> Diagnosis:
    try:
        check_fresh(release, raise_run(release, may_add=True)[2], renderer)
    except (UsageError, Refused) as error:
        problem, _, remedy = str(error).partition("\n")
        return Diagnosis(
            "note", subject, f"`gitgen start` cannot begin a new run: {problem}", " ".join(remedy.split()) or None
        )
    return Diagnosis("ok", subject, "`gitgen start` can begin a new run")


def _base(release: Release, subject: str, renderer: Renderer, attempt: int) -> Iterator[Diagnosis]:
    idle, way = release.idle_entries, "by workload" if release.spec.by_workload else f"at {release.spec.path}"
    count = f"{plural(len(release.entries) - len(idle), 'scenario')} {way}, in the namespace {release.namespace}"
    yield Diagnosis("ok" if release.entries else "not checked", subject, count)
    if idle:
        yield Diagnosis(
            "note", subject, f"these entries make no workload, so they are no scenarios: {some(sorted(idle))}"
        )
    findings = [
        *release.risks(Risk.RESTARTS_ON_COMMIT, Risk.RERUNS, Risk.REVIVES_ON_COMMIT),
        *misplaced(release, release.layout(f"{release.name}-retry1")),
        *copyable.findings(release),
    ]
    notes = release.risks(Risk.MAY_REVIVE)
    try:
        rendered = renderer.start(release.built.checkout, release.base, whole=True).result().objects
        workloads = objects.workloads(rendered, release.config.known_kinds)
        findings += _render(release, workloads, renderer, attempt)
        notes += containers.unnamed_tests(release.spec, workloads, release.base.file)
    except UsageError as error:
        findings.append(Finding(str(error), "Without a render, `retry` needs --no-render.", release.base.file))
    yield from (_problem(subject, finding) for finding in findings)
    yield from (_problem(subject, finding, "note") for finding in notes)
    if release.entries and not findings:
        yield Diagnosis(
            "ok", subject, "it renders, a trial retry does too, and git holds no setting that restarts jobs"
        )
    if doubt := unknown_applier(release):
        yield Diagnosis("not checked", subject, f"whether a retry would be applied: {doubt}")
    if release.base.unseen:
        yield Diagnosis("not checked", subject, f"the values in {', '.join(release.base.unseen)}")


def _live(workspace: Workspace, assessment: Assessment, subject: str) -> Iterator[Diagnosis]:
    release = assessment.release
    what, name = f"the live {release.engine.kind}", release.base.identity.name
    live = live_releases(workspace, assessment).get(name)
    if live is None:
        yield Diagnosis("not checked", subject, f"{what}, which cannot be read", "See docs/security.md.")
        return
    wanted = (Risk.RESTARTS_ON_COMMIT, Risk.RERUNS, Risk.REVIVES_ON_COMMIT)
    risks = live_release.live_risks(release, release.base, live, None, *wanted)
    yield from (_problem(subject, finding) for finding in risks)
    if lines := live_release.drift(release, live):
        yield Diagnosis("note", subject, f"{what} differs from the one that git builds: {some(lines, 5)}")
    elif not release.definition.is_generator:
        yield Diagnosis("ok", subject, f"{what} is as git builds it")


def _cluster(workspace: Workspace, target: Target, release: Release, subject: str) -> Iterator[Diagnosis]:
    assessment, source = assess(workspace, target, workspace.repo.head()), workspace.clusters.source(target.environment)
    if count := sum(map(len, assessment.judgement.workloads.values())):
        yield Diagnosis("ok", subject, f"the cluster shows {plural(count, 'workload')} of it")
    else:
        yield Diagnosis(
            "not checked", subject, "the cluster shows no workload of it", "Check the context, or deploy it."
        )
    if assessment.other_cluster:
        yield Diagnosis("problem", subject, assessment.other_cluster, "Check the context.")
    yield from _live(workspace, assessment, subject)
    if not workspace.scope.snapshot:
        from gitgen.cluster.live import LiveCluster

        access = source.access(query_of(workspace, target, release)) if isinstance(source, LiveCluster) else {}
        for name in (name for name, readable in access.items() if not readable):
            yield Diagnosis(
                "note", subject, f"{name} cannot be read, so some verdicts are less exact", "See docs/security.md."
            )


def _priority_rules(
    workspace: Workspace, target: Target, release: Release, subject: str, renderer: Renderer
) -> Iterator[Diagnosis]:
    policy, source = release.config.policy, workspace.clusters.source(target.environment)
    risks = PreemptionRisks(release, renderer, partial(source.priorities, release.namespace), [None])
    for number, rule in enumerate(policy.rules, 1):
        entries = {name: with_rules_values(rule, name, entry) for name, entry in release.entries.items() if rule.set}
        if reasons := risks.of(risks.base_root, entries) if entries else {}:
            said = f"rule {rule.name or number} raises the priority, and {next(iter(reasons.values()))} healthy jobs"
            effect = (
                "policy.allowPreemption allows that"
                if policy.allow_preemption
                else "while any run, retries keep the base's"
            )
            fix = "Use a class with preemptionPolicy: Never, and under Kueue a ClusterQueue with no preemption."
            yield Diagnosis("note", subject, f"{said}; {effect}", fix)


def doctor(scope: Scope) -> list[Diagnosis]:
    """Check the tools, the access to the cluster, and the settings of each base."""
    workspace = Workspace(scope)
    checks = [*_tools(), *_notifications()]
    for target in workspace.targets():
        subject = target.config.manifest
        checks += (check for check in (*_links(target), *_forge(target)) if check not in checks)
        workspace.warn_of_uncommitted(target)
        try:
            release = workspace.releases.get(target, workspace.repo.head())
            subject = f"{target.environment.name}/{release.name}"
            with Renderer() as renderer:
                store = workspace.releases.records(target.config.folder, workspace.repo.head(), RUNS_JUDGED)
                records = records_of(store, release)
                checks += _base(release, subject, renderer, records.last_attempt + 1)
                checks.append(_next_run(release, subject, renderer))
                checks += _cluster(workspace, target, release, subject)
                checks += _priority_rules(workspace, target, release, subject, renderer)
        except GitgenError as error:
            checks.append(Diagnosis("problem", "cluster" if isinstance(error, Unreachable) else subject, str(error)))
    return checks
