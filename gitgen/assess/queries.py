"""What to ask a cluster about a release."""

from collections.abc import Collection, Mapping

from gitgen.cluster.source import Query
from gitgen.config.schema import Environment, Kind
from gitgen.picking.release import Release
from gitgen.workspace.environments import Scope


def query_of(release: Release, scope: Scope, environment: Environment, *, everything: bool = False) -> Query:
    """The query for a release's workloads. It names only the kinds that the release uses, if those can be known."""
    known = release.config.known_kinds
    # A snapshot is read whole, so it needs no render.
    rendered = None if scope.snapshot else _rendered_kinds(release)
    if release.config.kinds is not None or scope.snapshot:
        used: Collection[str] | None = [_name_of(kind) for kind in release.config.kinds or ()]
    else:
        used = rendered
    return Query(
        engine=release.engine.resource,
        base=release.base.identity,
        release=release.name,
        namespace=release.namespace,
        kinds=_with_their_parts(known if used is None else used, known),
        kinds_are_certain=used is not None,
        everything=everything,
        # Pods that have no owner may have vanished, and left nothing but events.
        events=rendered is None or "Pod" in rendered,
        context=scope.context or environment.config.context,
    )


def _rendered_kinds(release: Release) -> frozenset[str] | None:
    """The kinds that the base renders. A chart from elsewhere is not pulled just for this."""
    return release.rendered_kinds if release.local_chart else None


def _name_of(kind: Kind | str) -> str:
    return kind.kind if isinstance(kind, Kind) else kind


def _with_their_parts(used: Collection[str], known: Mapping[str, Kind]) -> tuple[Kind, ...]:
    """The known kinds among those used, and the kinds through which they make their pods."""
    kinds = {name: kind for name, kind in known.items() if name in used}
    for kind in list(kinds.values()):
        if kind.through and kind.through in known:
            kinds[kind.through] = known[kind.through]
    return tuple(kinds.values())
