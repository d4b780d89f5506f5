"""`gitgen doctor`."""

from collections.abc import Iterator

from gitgen.core.errors import GitgenError, Unreachable, UsageError
from gitgen.core.past import Shown
from gitgen.core.paths import dig
from gitgen.core.text import plural, some
from gitgen.delivery import kustomizations, objects, safety
from gitgen.delivery.model import Finding
from gitgen.delivery.proof import misplaced
from gitgen.delivery.release import Release
from gitgen.delivery.rendering import Renderer
from gitgen.system.process import find_tool
from gitgen.workflows.survey import query_of, survey
from gitgen.workflows.workspace import Scope, Target, Workspace


class Check(Shown, frozen=True):
    """`level` is ok, note or problem."""

    level: str
    subject: str
    detail: str
    fix: str | None = None


def _problem(subject: str, finding: Finding, level: str = "problem") -> Check:
    return Check(level, subject, str(finding).partition("\n")[0], finding.remedy)


def _tools() -> Iterator[Check]:
    for name, found in (("helm", find_tool("helm")), ("kustomize or kubectl", kustomizations.tool())):
        fix = "Install it: `retry` and `verify` need it for their checks."
        yield (
            Check("ok", "tools", f"{name} is on PATH")
            if found
            else Check("problem", "tools", f"{name} is not on PATH", fix)
        )


def _render(release: Release) -> Iterator[Finding]:
    base, label = release.base, release.spec.label
    with Renderer() as renderer:
        workloads = objects.workloads(
            renderer.start(release.site.checkout, base).result().objects, release.config.known_kinds
        )
        yield from safety.unsteady(release, renderer)
    if unlabelled := sorted(release.entries.keys() - {objects.scenario_of(item, label) for item in workloads}):
        problem = f'no workload has the label "{label}" for {some(unlabelled)}.'
        yield Finding(
            problem,
            "Label each workload with its scenario, or set scenarios.label or scenarios.enabled in gitgen.yaml.",
            base.file,
        )
    ttl = ("ttlSecondsAfterFinished",)
    if brief := [
        objects.title(w)
        for w in workloads
        if dig(w, "spec", *ttl) is not None or dig(w, "spec", "runPolicy", *ttl) is not None
    ]:
        problem = f"ttlSecondsAfterFinished erases the results of {some(brief, 2)}, which then show as missing."
        yield Finding(problem, "Remove it and let `gitgen finish` clean up, or keep `gitgen watch` running.", base.file)


def _base(release: Release, subject: str) -> Iterator[Check]:
    site, engine, base = release.site, release.engine, release.base
    yield Check(
        "ok",
        subject,
        f"{plural(len(release.entries), 'scenario')} at {release.spec.path}, in the namespace {release.namespace}",
    )
    findings = [
        *engine.disturbances(site, base, None),
        *engine.hazards(site, base),
        *misplaced(release, release.layout(f"{release.name}-retry1")),
    ]
    try:
        findings += _render(release)
    except UsageError as error:
        findings.append(Finding(str(error), "Without a render, `retry` needs --no-render.", base.file))
    yield from (_problem(subject, finding) for finding in findings)
    yield from (_problem(subject, finding, "note") for finding in engine.cautions(site, base))
    if not findings:
        yield Check("ok", subject, "it renders, and no setting of it restarts jobs")


def _cluster(workspace: Workspace, target: Target, release: Release, subject: str) -> Iterator[Check]:
    found, source = survey(workspace, target, workspace.repo.head()), workspace.source(target.environment)
    yield Check(
        "ok",
        subject,
        f"the cluster shows {plural(sum(map(len, found.judgement.workloads.values())), 'workload')} of it",
    )
    if not workspace.scope.snapshot:
        from gitgen.cluster.live import Live

        access = source.access(query_of(workspace, release)) if isinstance(source, Live) else {}
        for name in (name for name, readable in access.items() if not readable):
            yield Check(
                "note", subject, f"{name} cannot be read, so some verdicts are less exact", "See docs/security.md."
            )


def doctor(scope: Scope) -> list[Check]:
    """Check the tools, the access to the cluster, and the settings of each base."""
    workspace = Workspace(scope)
    checks = list(_tools())
    for target in workspace.targets():
        subject = target.config.manifest
        try:
            release = workspace.release(target, workspace.repo.head())
            subject = f"{target.environment.name}/{release.name}"
            checks += _base(release, subject)
            checks += _cluster(workspace, target, release, subject)
        except GitgenError as error:
            checks.append(Check("problem", "cluster" if isinstance(error, Unreachable) else subject, str(error)))
    return checks
