"""The proof that a retry is safe. `retry` runs it before a commit, and `verify` after a reviewer's edits."""

from collections.abc import Iterator

from gitgen.core import scenarios
from gitgen.core.naming import LABEL_LIMIT
from gitgen.core.paths import dig, format_path, get_path
from gitgen.core.text import some
from gitgen.core.values import differences
from gitgen.delivery import safety
from gitgen.delivery.claims import Case, Proof
from gitgen.delivery.model import Deployment, Document, Finding, Layout
from gitgen.delivery.release import Release
from gitgen.delivery.render_checks import check_render
from gitgen.delivery.rendering import Renderer
from gitgen.system.yaml_read import load_map

SPARE_RETRIES = 'If a patch targets every release, spare retries with `labelSelector: "!gitgen/retry"` in its target.'


def prove(case: Case, renderer: Renderer | None, *, built: bool = True) -> Proof:
    """Without a renderer, or without `built`, it proves what it can without Helm or kustomize."""
    proof = Proof()
    everyone = [case.before, *case.others, *case.distant]
    calm = [
        *safety.disturbances(case.before, everyone, case.seen.syncs if case.seen else {}),
        *safety.altered(case.before, case.after),
    ]
    calm += safety.unsteady(case.before, renderer) if renderer and not calm else []
    proof.check("the base and earlier retries are unchanged", calm)
    if not built:
        proof.findings += misplaced(case.after, case.layout)
        return proof
    document = case.after.retries().get(case.claim.attempt)
    if (
        not proof.check("the engine will apply it", list(misplaced(case.after, case.layout)) or _absent(case, document))
        or not document
    ):
        return proof
    retry = proof.retry = case.after.engine.read(case.after.site, document, case.layout.manifest)
    if proof.check("its built manifest uses its values file", _manifest(case, retry)) and renderer:
        check_render(case, retry, renderer, proof)
    if retry.unseen:
        proof.notes.append(f"the checks could not see the values in {', '.join(retry.unseen)}")
    return proof


def misplaced(release: Release, layout: Layout) -> Iterator[Finding]:
    """Why a retry written there would not be applied, or would be applied too widely."""
    site = release.site
    place = site.overlay
    yield from release.engine.pickup(site, layout)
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
        yield Finding(problem, "Have it follow a branch, or set `overlay` to a folder that does.", place.applier.file)


def _absent(case: Case, document: Document | None) -> list[Finding]:
    place = case.after.site.overlay
    problem = f"building {place.root or '.'} does not give {case.claim.name} with its gitgen labels."
    remedy = f"List {place.entry(case.layout.entry)} under `resources`, and keep the labels. {SPARE_RETRIES}"
    return [] if document else [Finding(problem, remedy, place.parent or case.layout.manifest)]


def _manifest(case: Case, retry: Deployment) -> Iterator[Finding]:
    release, site = case.after, case.after.site
    file, name = case.layout.manifest, case.claim.name
    blamed = site.overlay.parent or file
    if retry.identity != case.claim.identity:
        got = retry.identity
        problem = (
            f"once built, {name} is {got.namespace}/{got.name} with the release name {got.release_name} in "
            f"{got.target_namespace}, unlike its record."
        )
        yield Finding(problem, f"Keep its names as gitgen wrote them. {SPARE_RETRIES}", blamed)
    if retry.paused:
        yield Finding(
            f"once built, {name} has {retry.paused}, so it would never start.",
            f"Undo that. {SPARE_RETRIES}",
            blamed,
        )
    if len(retry.identity.name) > LABEL_LIMIT:
        yield Finding(f"{retry.identity.name} is too long for a label.", "Shorten retryName in gitgen.yaml.", file)
    written = load_map(site.tree.text(case.values_file), case.values_file)
    # Lower layers and Argo CD's variables add keys, but nothing may change what the file says.
    overridden = [
        path
        for path, old, _ in differences(retry.resolve(written), retry.resolved)
        if old is not None or path[: len(release.spec.at)] == release.spec.at or _inline(retry)
    ]
    if overridden:
        problem = f"once built, {name} does not use {format_path(overridden[0][:3])} from {case.values_file}."
        if overridden[0][: len(release.spec.at)] == release.spec.at:
            problem += " It could rerun scenarios that did not fail."
        yield Finding(
            problem,
            f"Remove what overrides that file from the manifest, or make the copies equal. {SPARE_RETRIES}",
            blamed,
        )
        return
    collection = scenarios.collection_of(release.spec, retry.values, release.defaults)
    held = release.entries_in(collection, case.values_file).keys() if get_path(retry.values, release.spec.at) else set()
    if held != case.claim.scenarios:
        remedy = (
            f"Make {release.spec.path} there and `scenarios` in retry.yaml agree, "
            "or close this and run `gitgen retry` again."
        )
        yield Finding(f"its scenarios differ from its record: {case.mismatch(set(held))}.", remedy, case.values_file)
    for hazard in (*release.engine.disturbances(site, retry, None), *release.engine.hazards(site, retry)):
        yield Finding(hazard.problem, f"Take that setting off the retry. {SPARE_RETRIES}", hazard.file, hazard.line)
    source = case.layout.folder + "/source.yaml"
    if site.tree.has(source) and retry.chart.revision is None:
        problem = "the overlay moves this source to another namespace, so the retry would not find its chart."
        yield Finding(problem, "Keep the chart's source in the namespace of the HelmRelease.", source)


def _inline(retry: Deployment) -> bool:
    spec = retry.manifest.get("spec")
    helm = dig(spec, "sources", 0, "helm") or dig(spec, "source", "helm")
    return bool(dig(helm, "values")) and not dig(helm, "parameters")
