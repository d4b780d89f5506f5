"""Flux settings that restart jobs, or keep a retry from being applied."""

from collections.abc import Iterator

from gitgen.core.errors import Unavailable
from gitgen.core.paths import dig
from gitgen.core.record_paths import VALUES_NAME
from gitgen.engines.flux import encrypted, sources
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.source_ignore import ignored_by
from gitgen.engines.protocol import Risk, RiskFinders, Subject
from gitgen.manifests import kustomizations, overlay
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import Finding, ResolvedRelease

_BETWEEN_RUNS = "Change it between runs, since the change is itself an upgrade."
_CATCHES_UP = (
    "Flux then applies all that was committed meanwhile, so first check that none of that edits a running release."
)


def _moves(built: BuiltOverlay, resolved: ResolvedRelease, origin: sources.ChartOrigin) -> bool:
    """Whether the chart's source may move with gitgen's commit. A doubt counts, given what is at stake."""
    chart = origin.chart
    branch = sources.git_ref(origin.source)[0] if chart.kind == "git" else None
    if origin.follows_commits or branch not in built.branches:
        return origin.follows_commits
    try:
        # One repository can have URLs that look nothing alike.
        return chart.url is None or built.checkout.tree_at(chart.url, str(branch)).has(built.config.manifest)
    except Unavailable:
        return bool(built.tree.under(chart.name))


def _restarts_on_commit(subject: Subject) -> Iterator[Finding]:
    built, resolved = subject.built, subject.resolved
    name = resolved.identity.name
    origin = sources.origin(built, resolved.manifest, resolved.identity.namespace, resolved.file)
    if (
        origin.template.get("reconcileStrategy") == "Revision"
        and not (resolved.paused or HelmRelease(resolved.manifest).spec.get("suspend") is True)
        and _moves(built, resolved, origin)
    ):
        yield built.finding(
            resolved.file,
            ("spec", "chart", "spec", "reconcileStrategy"),
            f'reconcileStrategy: Revision makes Flux upgrade "{name}" on every commit, which restarts its jobs.',
            f"For this run, first run `flux suspend helmrelease {name} -n {resolved.identity.namespace}`. Only then "
            "commit `suspend: true` on it, since that commit is a new revision too. "
            "Between runs, use ChartVersion or keep the chart in another repository, and resume it.",
        )


def _reruns(subject: Subject) -> Iterator[Finding]:
    view, name = HelmRelease(subject.resolved.manifest), subject.resolved.identity.name

    def found(path: tuple[str, ...], problem: str, remedy: str) -> Finding:
        return subject.built.finding(subject.resolved.file, ("spec", *path), problem, f"{remedy} {_BETWEEN_RUNS}")

    if waiting := [action.name for action in view.actions if action.waits_for_jobs]:
        yield found(
            (waiting[0],),
            f'Flux waits for the Jobs of "{name}", and fails the release if they outlast its timeout.',
            f"Set {' and '.join(f'{action}.disableWait' for action in waiting)} to true.",
        )
    for action in view.actions:
        if action.remediates:
            problem = (
                f'{action.name} remediation uninstalls or rolls back "{name}" after a failure, '
                "which recreates its Jobs."
            )
            yield found((action.name, "remediation"), problem, f"Remove {action.name}.remediation.")
        if action.retries_on_failure:
            problem = f'RetryOnFailure upgrades "{name}" again after a failure, which recreates its Jobs.'
            yield found((action.name, "strategy"), problem, f"Remove {action.name}.strategy.")
    if view.corrects_drift:
        problem = f'drift correction brings back any Job of "{name}" that is deleted or expires.'
        yield found(("driftDetection",), problem, "Set driftDetection.mode to warn.")


def _never_starts(subject: Subject) -> Iterator[Finding]:
    source = f"{subject.layout.folder}/source.yaml"
    if subject.built.tree.has(source) and subject.resolved.chart.revision is None:
        problem = "the overlay moves this source to another namespace, so the retry would not find its chart."
        yield Finding(problem, "Between runs, move the chart's source to the namespace of the HelmRelease.", source)
    unhashed = encrypted.names_as_written(subject.built).values()
    for entry in HelmRelease(subject.resolved.manifest).values_from:
        if entry.get("name") in unhashed:
            problem = f"kustomize does not give the retry the hashed name of the encrypted {entry['name']}."
            remedy = "Between runs, set `disableNameSuffixHash: true` on its generator."
            yield Finding(problem, remedy, subject.resolved.file)


def _not_applied(subject: Subject) -> Iterator[Finding]:
    built, place = subject.built, subject.built.overlay
    if kustomizations.file_in(built.tree, place.root) is None:
        for file in overlay.scan(built.tree, place.root, recursive=True)[1]:
            if not ignored_by(built, file):
                problem = (
                    f"this is no manifest, and {place.root or '.'} has no kustomization.yaml, "
                    "so Flux's build of it fails."
                )
                yield Finding(
                    problem, f"Move the file out of that folder, or list it in .sourceignore. {_CATCHES_UP}", file
                )
    folder = subject.layout.folder
    written = [f"{folder}/{name}" for name in (VALUES_NAME, "kustomization.yaml")]
    for file in (subject.layout.manifest, *written, *filter(subject.layout.is_generated, built.tree.under(folder))):
        if culprit := ignored_by(built, file):
            problem = f"an ignore rule of Flux's source leaves out {file}, so the retry would not be built."
            rule = f"!/{folder.rpartition('/')[0]}/**"
            remedy = (
                f"Let it through, with a last rule such as `{rule}`. Flux applies any other file that this lets in."
            )
            yield Finding(problem, remedy, culprit)
            break
    if place.applier and dig(place.applier.document, "spec", "suspend"):
        problem = "this Kustomization is suspended, so Flux would not apply the retry."
        yield built.finding(place.applier.file, ("spec", "suspend"), problem, f"Resume it. {_CATCHES_UP}")


FINDERS: RiskFinders = {
    Risk.NOT_APPLIED: _not_applied,
    Risk.NEVER_STARTS: _never_starts,
    Risk.RESTARTS_ON_COMMIT: _restarts_on_commit,
    Risk.RERUNS: _reruns,
}
