"""Deleting a retry's marked claims through git: its release stays for one more run, and runs nothing."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from gitgen.core.errors import UsageError
from gitgen.core.text import some
from gitgen.core.volumes import Fate, Volume
from gitgen.engines.protocol import Risk
from gitgen.engines.volumes import CannotEmpty, Emptying
from gitgen.manifests import objects, resources_list
from gitgen.manifests.documents import is_kind, name_of
from gitgen.manifests.model import Document, Layout, ResolvedRelease
from gitgen.picking.release import Release
from gitgen.retry.removal import removal
from gitgen.runs import delete_hooks
from gitgen.runs.inventory import Inventory
from gitgen.system.tree import Files


@dataclass(frozen=True)
class Emptied:
    """A release that takes a retry's place."""

    layout: Layout
    files: Files  # its own, and those of the retry's that it still needs
    deleted: list[Volume]


def emptied_layout(release: Release, retry_name: str) -> Layout:
    """Where an emptied retry is. It is out of the retry's folder, since no command may take it for a retry."""
    return release.layout(f"{retry_name}-emptied")


def empty(release: Release, inventory: Inventory) -> Emptied:
    """Make the release that deletes a retry's claims, and prove that it runs nothing. Or raise `CannotEmpty`."""
    retry = inventory.retry
    deployed = inventory.deployed
    if retry is None or deployed is None:
        raise CannotEmpty("it could not be rendered")
    if retry.runs_delete_hooks and delete_hooks.of_retry(release, retry) != []:
        raise CannotEmpty("its chart's delete hooks would then not run")
    name = inventory.record.name
    held = {volume: claim for volume, claim in deployed.claims.items() if volume.is_named}
    held = {volume: claim for volume, claim in held.items() if volume.fate is not Fate.APART}
    if not held:
        raise CannotEmpty("no render shows them as they are in the cluster")
    emptying = Emptying(
        built=release.built,
        name=name,
        retry=retry,
        rendered=deployed.rendered,
        claims=list(held.values()),
        layout=release.layout(name),
        new_layout=emptied_layout(release, name),
    )
    emptied = Emptied(emptying.new_layout, release.engine.volumes.emptied_files(emptying), [])
    edits = with_emptied(release, removal(release, [inventory.record]), emptied)
    rendered = _render_emptied(release, edits, emptying)
    _check_holds_only_the_claims(rendered, emptying)
    going = release.engine.volumes.deleted_by(rendered, emptying.claims)
    if not going:
        raise CannotEmpty(f"{release.engine.title} would leave them all the same")
    return replace(emptied, deleted=[volume for volume, claim in held.items() if claim in going])


def with_emptied(release: Release, edits: Files, emptied: Emptied) -> Files:
    """Add an emptied retry to edits that remove the retry."""
    overlay = release.built.overlay
    if not overlay.parent:
        return {**edits, **emptied.files}
    listing = edits.get(overlay.parent) or release.built.tree.read(overlay.parent)
    listing = resources_list.add(listing, overlay.entry(emptied.layout.entry), overlay.parent)
    return {**edits, **emptied.files, overlay.parent: listing}


def left_emptied(release: Release, retry_names: Iterable[str]) -> list[str]:
    """Those of these retries that git still holds as an emptied release."""
    return [name for name in retry_names if release.built.tree.has(emptied_layout(release, name).manifest)]


def without_emptied(release: Release, edits: Files, retry_names: Collection[str]) -> Files:
    """Add to these edits the removal of emptied retries, and of what they still needed in the retries' folders."""
    tree = release.built.tree
    overlay = release.built.overlay
    result = dict(edits)
    for name in retry_names:
        layout = emptied_layout(release, name)
        own_layout = release.layout(name)
        needed = filter(own_layout.is_generated, tree.under(own_layout.folder))
        result |= dict.fromkeys([layout.manifest, *tree.under(layout.folder), *needed])
        if overlay.parent:
            listing = result.get(overlay.parent) or tree.read(overlay.parent)
            result[overlay.parent] = resources_list.remove(listing, overlay.entry(layout.entry), overlay.parent)
    return result


def _render_emptied(release: Release, edits: Files, emptying: Emptying) -> list[Document]:
    """Build the overlay with these edits, and render what takes the retry's place as the engine would next."""
    engine = release.engine
    identity = emptying.retry.identity
    try:
        after = release.after(edits, run_kustomize=True)
        releases = [document for document in after.built.documents if is_kind(document, engine.kind, engine.group)]
        manifests = [document for document in releases if name_of(document) == identity.name]
        if len(manifests) != 1 or after.risks(Risk.NOT_APPLIED, layout=emptying.new_layout):
            raise CannotEmpty(f"{engine.title} would not apply {emptying.new_layout.manifest}")
        resolved = engine.read(after.built, manifests[0], emptying.new_layout.manifest)
        if resolved.paused or _place_of(resolved) != _place_of(emptying.retry):
            raise CannotEmpty(f"the overlay would pause or move {emptying.new_layout.manifest}")
        if engine.installs_with_helm:
            resolved = replace(resolved, revision=emptying.retry.revision + 1)
        return after.render(resolved).objects
    except UsageError as error:
        raise CannotEmpty(f"it would no longer build once emptied ({error.problem.splitlines()[0]})") from None


def _place_of(resolved: ResolvedRelease) -> tuple[str | None, ...]:
    return resolved.identity.namespace, resolved.identity.target_namespace, resolved.cluster


def _check_holds_only_the_claims(rendered: list[Document], emptying: Emptying) -> None:
    namespace = emptying.retry.identity.target_namespace
    keys = {objects.key(claim, namespace) for claim in emptying.claims}
    if others := [objects.title(item) for item in rendered if objects.key(item, namespace) not in keys]:
        raise CannotEmpty(f"once emptied it would still deploy {some(others)}")
