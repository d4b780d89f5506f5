"""What to ask a cluster about a release."""

import re
from collections.abc import Collection

from gitgen.cluster.source import Query
from gitgen.config.schema import Kind
from gitgen.engines.release import Release
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace


def query_of(workspace: Workspace, target: Target, release: Release, *, render: bool = False) -> Query:
    known, names = release.config.known_kinds, _kind_names(workspace, release, render)
    kinds = [kind for name, kind in known.items() if name in names]
    kinds += [known[kind.through] for kind in kinds if kind.through in known and kind.through not in names]
    context = workspace.scope.context or target.environment.config.context
    return Query(
        release.engine.resource, release.base.identity, release.name, release.namespace, tuple(kinds), context=context
    )


def _kind_names(workspace: Workspace, release: Release, render: bool) -> Collection[str]:
    """Only the kinds that the release uses: as configured, or else as its chart shows."""
    config, chart = release.config, release.local_chart
    if config.kinds is not None or workspace.scope.snapshot:
        return {kind.kind if isinstance(kind, Kind) else kind for kind in config.kinds or ()}
    text = chart.templates if chart else ""
    mentioned = {name for name in config.known_kinds if re.search(rf"kind: *[\"']?{name}\b", text)}
    if not (mentioned or render or workspace.chart_facts.was_asked(release)):
        return set()
    summary = workspace.chart_facts.of(release, release.base)
    return summary.kinds if summary else mentioned
