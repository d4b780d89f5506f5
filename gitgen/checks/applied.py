"""The engine will apply the retry, and on one cluster only."""

from collections.abc import Iterator

from gitgen.checks.candidate import SPARE_RETRIES, Candidate
from gitgen.checks.check import Check, NotChecked
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.engines.release import Release
from gitgen.manifests.model import Finding, Layout


def misplaced(release: Release, layout: Layout) -> Iterator[Finding]:
    """Why a retry written there would not be applied, or would be applied too widely."""
    place = release.built.overlay
    yield from release.risks(Risk.NOT_APPLIED, layout=layout)
    if sharers := place.users or tuple(a.file for a in place.appliers if len(place.appliers) > 1):
        yield Finding(
            f"{place.folder or '.'} is used by {some(sharers)}, so a retry there would run for each of them.",
            "Set `overlay` in gitgen.yaml to a folder that only this cluster builds.",
            release.config.manifest,
        )
    if place.applier and place.applier.pinned:
        problem = (
            f"{place.root or '.'} is applied from the fixed revision {place.applier.pinned}, "
            "which will never hold the retry."
        )
        remedy = "Between runs, have it follow a branch. Or set `overlay` to a folder that does."
        yield Finding(problem, remedy, place.applier.file)


def unknown_applier(release: Release) -> str | None:
    """Why the repository does not show that a file added to the overlay gets applied."""
    place = release.built.overlay
    if place.applier is None:
        return f"no {release.engine.applier_title} in this repository applies {place.root or 'its root'}"
    return place.applier.doubt


def _examine(candidate: Candidate) -> Iterator[Finding]:
    place, layout = candidate.after.built.overlay, candidate.layout
    if findings := list(misplaced(candidate.after, layout)):
        yield from findings
    elif candidate.document is None:
        problem = f"building {place.root or '.'} does not give {candidate.declared.name} with its gitgen labels."
        remedy = f"List {place.entry(layout.entry)} under `resources`, and keep the labels. {SPARE_RETRIES}"
        yield Finding(problem, remedy, place.parent or layout.manifest)
    elif doubt := unknown_applier(candidate.after):
        raise NotChecked(doubt)


CHECK = Check("the engine will apply it", _examine, RefusalKind.NOT_APPLIED)
