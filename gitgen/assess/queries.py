"""What to ask a cluster about a release."""

from gitgen.cluster.source import Query
from gitgen.config.kinds import with_their_parts
from gitgen.config.schema import Environment
from gitgen.core.durations import parse_duration
from gitgen.picking.release import Release
from gitgen.workspace.environments import Scope


def query_of(release: Release, scope: Scope, environment: Environment, *, everything: bool = False) -> Query:
    """The query for a release's workloads. It names only the kinds that the release uses, if those can be known."""
    known = release.config.known_kinds
    # A snapshot is read whole, so it needs no render.
    rendered = None if scope.snapshot else _rendered_kinds(release)
    listed = release.config.listed_kinds
    are_certain = bool(scope.snapshot) or rendered is not None or release.config.kinds is not None
    used = listed | (rendered or frozenset()) if are_certain else known
    return Query(
        engine=release.engine.resource,
        base=release.base.identity,
        release=release.name,
        namespace=release.namespace,
        kinds=with_their_parts(used, known),
        kinds_are_certain=are_certain,
        listed_kinds=listed,
        stuck_after=parse_duration(release.config.policy.stuck_after),
        everything=everything,
        # Pods that have no owner may have vanished, and left nothing but events.
        events=rendered is None or "Pod" in rendered,
        context=scope.context or environment.config.context,
    )


def _rendered_kinds(release: Release) -> frozenset[str] | None:
    """The kinds that the base renders. A chart from elsewhere is not pulled just for this."""
    return release.rendered_kinds if release.local_chart else None
