"""Which chart an Application's history says that Argo CD synced."""

from collections.abc import Sequence
from dataclasses import replace

from gitgen.core.as_built import ReportedChart
from gitgen.core.model import Sync
from gitgen.engines.argo import sources
from gitgen.engines.argo.application import Application
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import ResolvedRelease


def reported_chart(built: BuiltOverlay, base: ResolvedRelease, sync: Sync) -> ReportedChart | None:
    """Read the revision of the last sync. None if the cluster gives none."""
    revision = synced_revision(built, base, sync.source_revisions)
    return ReportedChart(revision=revision) if revision else None


def synced_revision(built: BuiltOverlay, base: ResolvedRelease, revisions: Sequence[str]) -> str | None:
    """What was last synced of the chart's source, given what the cluster lists: one revision for each source."""
    application = Application(base.manifest)
    if len(revisions) != len(application.sources):
        return None
    revision = revisions[application.sources.index(sources.choose(built, application, base.file))]
    return revision if replace(base.chart, revision=revision).is_exact else None
