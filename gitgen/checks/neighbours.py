"""The releases that share a namespace with a retry, as Helm renders them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from gitgen.checks.results import NotChecked
from gitgen.core.errors import UsageError
from gitgen.core.sides import Copy
from gitgen.core.text import some
from gitgen.manifests.collisions import RenderedRelease
from gitgen.manifests.model import ResolvedRelease
from gitgen.picking.release import Release
from gitgen.workspace.releases import Others

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Neighbours:
    """The other releases that a retry could touch: its base, its retries and trials, and those of other bases."""

    rendered: Sequence[RenderedRelease]
    unrendered: Sequence[str]  # by name, or by manifest where not even that could be read

    def need_all_rendered(self) -> None:
        """End a check as not checked, unless it has seen every one of them."""
        if self.unrendered:
            raise NotChecked(f"{some(list(self.unrendered))} could not be rendered from git")


def copies_of(release: Release) -> list[ResolvedRelease]:
    """The copies of all the release's trials."""
    return [resolved for side, resolved in release.attempts.items() if isinstance(side, Copy)]


def render_neighbours(own: Release, others: Others, namespace: str) -> Neighbours:
    """Render every attempt in the namespace. Another base that does not render is no reason to hold this one up."""
    attempts: list[tuple[Release, ResolvedRelease]] = []
    for release in (own, *others.same_environment):
        for attempt in release.attempts.values():
            resolved = release.deployed if attempt is release.base else attempt
            if resolved.identity.target_namespace == namespace:
                release.start_render(resolved, outline=True)  # so that they render side by side
                attempts.append((release, resolved))
    rendered = []
    unrendered = []
    names: set[str] = set()
    for release, resolved in attempts:
        identity = resolved.identity
        name = f"{identity.namespace}/{identity.name}" if identity.name in names else identity.name
        names.add(name)
        try:
            outline = release.render(resolved, outline=True)
        except UsageError as error:
            # A trial is no reason to hold up a retry either.
            if release is own and resolved not in copies_of(own):
                raise
            log.warning("%s", error)
            unrendered.append(name)
        else:
            rendered.append(RenderedRelease(identity.release_name, namespace, outline.objects))
    unrendered += others.unreadable_here
    if not own.known:
        unrendered.append(own.name)
    return Neighbours(rendered, unrendered)
