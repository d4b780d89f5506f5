"""The engine will apply the retry, and on one cluster only."""

from collections.abc import Iterator

from gitgen.checks.candidate import SPARE_RETRIES, Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import NotChecked
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.manifests.model import Finding, Layout
from gitgen.manifests.overlay import Overlay
from gitgen.picking.release import Release


def misplaced(release: Release, layout: Layout) -> Iterator[Finding]:
    """Find why a retry written there would not be applied, or would be applied too widely."""
    overlay = release.built.overlay
    yield from release.risks(Risk.NOT_APPLIED, layout=layout)
    if sharers := _sharers(overlay):
        yield Finding(
            f"{overlay.folder or '.'} is used by {some(sharers)}, so a retry there would run for each of them.",
            "Set `overlay` in gitgen.yaml to a folder that only this cluster builds.",
            release.config.manifest,
        )
    if overlay.applier and overlay.applier.pinned:
        yield Finding(
            f"{overlay.root or '.'} is applied from the fixed revision {overlay.applier.pinned}, "
            "which will never hold the retry.",
            "Between runs, have it follow a branch. Or set `overlay` to a folder that does.",
            overlay.applier.file,
        )


def _sharers(overlay: Overlay) -> tuple[str, ...]:
    """The files that each build or apply the overlay, if several do."""
    if overlay.users:
        return overlay.users
    if len(overlay.appliers) > 1:
        return tuple(applier.file for applier in overlay.appliers)
    return ()


def unknown_applier(release: Release) -> str | None:
    """Say why the repository does not show that a file added to the overlay gets applied, if it does not."""
    overlay = release.built.overlay
    if overlay.applier is None:
        return f"no {release.engine.applier_title} in this repository applies {overlay.root or 'its root'}"
    return overlay.applier.doubt


def _examine(candidate: Candidate) -> Iterator[Finding]:
    overlay = candidate.after.built.overlay
    layout = candidate.layout
    if findings := list(misplaced(candidate.after, layout)):
        yield from findings
    elif candidate.document is None:
        yield Finding(
            f"building {overlay.root or '.'} does not give {candidate.declared.name} with its gitgen labels.",
            f"List {overlay.entry(layout.entry)} under `resources`, and keep the labels. {SPARE_RETRIES}",
            overlay.parent or layout.manifest,
        )
    elif doubt := unknown_applier(candidate.after):
        raise NotChecked(doubt)


CHECK = Check("the engine will apply it", _examine, RefusalKind.NOT_APPLIED)
