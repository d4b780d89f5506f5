"""Editing a base's values without knowing which file holds them: try each, and read the release again."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from gitgen.core.errors import UsageError
from gitgen.core.record_paths import side_records
from gitgen.engines.rollout import Action, InGit, Rollout
from gitgen.manifests.documents import yaml_files
from gitgen.picking.release import Release
from gitgen.system.files import encode_like
from gitgen.system.tree import Files, Tree, is_under


@dataclass(frozen=True)
class EditedBase:
    """Edited files, and the release as it is with them."""

    files: Files
    release: Release


def edited_bases(release: Release, edit: Callable[[str], Iterable[str]]) -> Iterator[EditedBase]:
    """The release with each text that `edit` offers for each file, likeliest first. Those that break it are skipped."""
    tree = release.built.tree
    for path in _base_files(release):
        try:
            original = tree.text(path)
        except UsageError:
            continue
        for text in edit(original):
            files = {path: encode_like(text, tree.read(path))}
            try:
                after = release.after(files, run_kustomize=False)
            except UsageError:
                continue
            yield EditedBase(files, after)


def rollout_of(before: Release, after: Release) -> Rollout:
    """What the engine does about an edit of the base, once nothing holds it back."""

    def unpaused(release: Release) -> InGit:
        return InGit(release.built, replace(release.base, paused=None))

    return before.engine.rollout(unpaused(before), unpaused(after), moves_branch=True)


def is_deployed(before: Release, after: Release) -> bool:
    """Whether the engine acts on an edit. Flux does not on one in `valuesFiles`, which it takes for the chart's."""
    return rollout_of(before, after).action is not Action.NOTHING


def _base_files(release: Release) -> list[str]:
    """The files that may hold the base's values. The chart's own are left out, since other releases may use it."""
    tree = release.built.tree
    chart_folder = release.base.chart.name

    def unlikeliness(path: str) -> tuple[bool, bool]:
        return path != release.config.manifest, not is_under(path, release.built.overlay.root)

    paths = [path for path in yaml_files(tree) if not _is_in_a_retry(tree, path)]
    paths = [path for path in paths if not _is_the_charts(chart_folder, path)]
    return sorted(paths, key=unlikeliness)


def _is_in_a_retry(tree: Tree, path: str) -> bool:
    return any(map(tree.has, side_records(posixpath.dirname(path))))


def _is_the_charts(chart_folder: str, path: str) -> bool:
    return path == f"{chart_folder}/values.yaml" or path.startswith(f"{chart_folder}/templates/")
