"""Why Argo CD would not apply a retry as it is written, or would apply more."""

import posixpath
from collections.abc import Iterator

from gitgen.engines.argo.application import GENERATOR_KIND, GROUP, Application
from gitgen.engines.argo.generators import GitGenerator, git_generators
from gitgen.engines.protocol import Subject
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.directory import SKIP_MARK
from gitgen.manifests.documents import search
from gitgen.manifests.model import Finding, Layout
from gitgen.system.tree import Tree


def not_applied(subject: Subject) -> Iterator[Finding]:
    """Find what is wrong with the place of the retry's files."""
    built = subject.built
    layout = subject.layout
    yield from _caught_by_a_generator(built, layout)
    yield from _inside_a_chart(built, layout, subject.resolved.chart.name)
    yield from _marked_to_skip(built.tree, layout.manifest)
    yield from _left_out_by_the_parent(built, layout.manifest)


def _caught_by_a_generator(built: BuiltOverlay, layout: Layout) -> Iterator[Finding]:
    files = [layout.manifest, *built.tree.under(layout.folder)]
    remedy = "Set `overlay` in gitgen.yaml to a folder outside it, which a parent Application applies."
    for file, application_set in search(built.tree, GENERATOR_KIND, GROUP):
        for generator in git_generators(application_set):
            for pattern in _patterns_that_catch(generator, layout.folder, files):
                problem = f'the generator\'s "{pattern}" would catch {layout.folder} and deploy the whole suite again.'
                yield built.finding(file, ("spec", "generators"), problem, remedy)


def _patterns_that_catch(generator: GitGenerator, folder: str, files: list[str]) -> Iterator[str]:
    """The first rule to match among `directories`, and among `files`, unless another there excludes the match."""
    for_folder = [rule for rule in generator.folder_rules if rule.folders_among([folder])]
    for_files = [rule for rule in generator.file_rules if rule.files_among(files)]
    for rules in (for_folder, for_files):
        if rules and not any(rule.excludes for rule in rules):
            yield rules[0].pattern


def _inside_a_chart(built: BuiltOverlay, layout: Layout, own_chart: str) -> Iterator[Finding]:
    chart = _nearest_chart_above(built.tree, layout.folder)
    is_top_of_parent = chart == built.overlay.folder and chart != own_chart
    if chart and not is_top_of_parent:
        problem = f"{layout.folder} would be inside this chart, which would take in the retry's files."
        remedy = "Set `overlay` in gitgen.yaml to a plain or kustomized folder, or to the top of the parent's chart."
        yield Finding(problem, remedy, f"{chart}/Chart.yaml")


def _nearest_chart_above(tree: Tree, folder: str) -> str | None:
    above = posixpath.dirname(folder)
    while above:
        if tree.has(f"{above}/Chart.yaml"):
            return above
        above = posixpath.dirname(above)
    return None


def _marked_to_skip(tree: Tree, manifest: str) -> Iterator[Finding]:
    if tree.has(manifest) and SKIP_MARK in tree.text(manifest):
        yield Finding(f"it holds the text {SKIP_MARK}, so a parent would skip it.", "Take that text out.", manifest)


def _left_out_by_the_parent(built: BuiltOverlay, manifest: str) -> Iterator[Finding]:
    parent = built.overlay.applier
    if parent is None or kustomizations.file_in(built.tree, parent.path):
        return
    directory = Application(parent.document).sources[0].directory
    relative = posixpath.relpath(manifest, parent.path or ".")
    if not directory.lets_through(relative):
        problem = f"its directory.include or exclude leaves out {relative}, so Argo CD would never apply the retry."
        remedy = "Widen the pattern for retries alone, or change retryName."
        yield built.finding(parent.file, ("spec", "source", "directory"), problem, remedy)
