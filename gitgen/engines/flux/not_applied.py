"""Why Flux would not apply a retry or a fresh run, or the retry would not start once it is applied."""

import posixpath
from collections.abc import Iterator

from gitgen.core.paths import dig
from gitgen.core.record_paths import VALUES_NAME
from gitgen.engines.flux import encrypted
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.layout import KUSTOMIZATION_NAME, SOURCE_NAME
from gitgen.engines.flux.source_ignore import ignored_by
from gitgen.engines.flux.sources import origin_of
from gitgen.engines.protocol import Subject
from gitgen.manifests import kustomizations, overlay
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import documents_in, mapping
from gitgen.manifests.model import Finding, Layout

_CATCHES_UP = (
    "Flux then applies all that was committed meanwhile, so first check that none of that edits a running release."
)


def not_applied(subject: Subject) -> Iterator[Finding]:
    """Find what keeps Flux from building the retry's files."""
    yield from _stray_files(subject.built)
    yield from _ignored(subject.built, subject.layout)
    yield from _suspended(subject.built, "the retry")


def keeps_old_run(subject: Subject) -> Iterator[Finding]:
    """Find a suspension in git that keeps Flux from upgrading the release."""
    built = subject.built
    resolved = subject.resolved
    yield from _suspended(built, "the commit")
    if resolved.paused:
        problem = f'"{resolved.identity.name}" is suspended, so Flux would not upgrade it.'
        yield built.finding(resolved.file, ("spec", "suspend"), problem, f"Take `suspend` out. {_CATCHES_UP}")


def never_starts(subject: Subject) -> Iterator[Finding]:
    """Find what the overlay's build does to a retry that leaves it without its chart or its values."""
    retry = subject.resolved
    own_source = f"{subject.layout.folder}/{SOURCE_NAME}"
    if _has_moved(subject, own_source):
        problem = "the overlay moves this source to another namespace, so the retry would not find its chart."
        yield Finding(problem, "Between runs, move the chart's source to the namespace of the HelmRelease.", own_source)
    unhashed_names = encrypted.names_as_written(subject.built).values()
    kubeconfig = mapping(retry.manifest, "spec", "kubeConfig", "secretRef")
    for entry in (*HelmRelease(retry.manifest).values_from, kubeconfig):
        if entry.get("name") in unhashed_names:
            problem = f"kustomize does not give the retry the hashed name of the encrypted {entry['name']}."
            yield Finding(problem, "Between runs, set `disableNameSuffixHash: true` on its generator.", retry.file)


def _has_moved(subject: Subject, own_source: str) -> bool:
    """Whether the retry names the source in this file, and the build does not give that under the same names."""
    built = subject.built
    if not built.tree.has(own_source):
        return False
    source = origin_of(built, subject.resolved).source
    return source not in built.documents and source in (None, *documents_in(built.tree, own_source))


def _stray_files(built: BuiltOverlay) -> Iterator[Finding]:
    """Find YAML that is no manifest in a folder without a kustomization, all of which Flux reads."""
    root = built.overlay.root
    if kustomizations.file_in(built.tree, root) is not None:
        return
    problem = f"this is no manifest, and {root or '.'} has no kustomization.yaml, so Flux's build of it fails."
    remedy = f"Move the file out of that folder, or list it in .sourceignore. {_CATCHES_UP}"
    for file in overlay.scan(built.tree, root, recursive=True).strays:
        if not ignored_by(built.tree, built.overlay.applier, file):
            yield Finding(problem, remedy, file)


def _ignored(built: BuiltOverlay, layout: Layout) -> Iterator[Finding]:
    """Find the first of the retry's files that the source leaves out."""
    always_written = [layout.manifest, f"{layout.folder}/{VALUES_NAME}", f"{layout.folder}/{KUSTOMIZATION_NAME}"]
    also_written = [file for file in built.tree.under(layout.folder) if layout.is_generated(file)]
    for file in always_written + also_written:
        if culprit := ignored_by(built.tree, built.overlay.applier, file):
            problem = f"an ignore rule of Flux's source leaves out {file}, so the retry would not be built."
            remedy = (
                f"Let it through, with a last rule such as `!/{posixpath.dirname(layout.folder)}/**`. "
                "Flux applies any other file that this lets in."
            )
            yield Finding(problem, remedy, culprit)
            return


def _suspended(built: BuiltOverlay, what: str) -> Iterator[Finding]:
    applier = built.overlay.applier
    if applier and dig(applier.document, "spec", "suspend"):
        problem = f"this Kustomization is suspended, so Flux would not apply {what}."
        yield built.finding(applier.file, ("spec", "suspend"), problem, f"Resume it. {_CATCHES_UP}")
