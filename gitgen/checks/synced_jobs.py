"""What the sync that a commit sets off would do to running jobs. Only a render shows that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from gitgen.checks.live_release import live_risks
from gitgen.core.errors import UsageError
from gitgen.core.model import Sync
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.manifests.model import Document, Finding, ResolvedRelease
from gitgen.picking.release import Release


@dataclass
class SyncedJobs:
    """What was found in the releases that a commit can sync."""

    findings: list[Finding] = field(default_factory=list)
    unrendered: list[str] = field(default_factory=list)  # the names of those that could not be looked at

    @property
    def doubt(self) -> str:
        return f"a commit can sync {some(self.unrendered)}, and no render shows whether that would restart running jobs"


def examine(
    own: Release, releases: Iterable[Release], syncs: Mapping[str, Sync], live: Mapping[str, Document], *, render: bool
) -> SyncedJobs:
    """Look at each attempt of the releases that a commit can sync. No other is rendered.

    `live` holds those of `own` as the cluster has them.
    """
    result = SyncedJobs()
    for release in releases:
        for resolved in release.attempts.values():
            name = resolved.identity.name
            find = partial(_risks, release, resolved, live.get(name) if release.config == own.config else None)
            if not find(None, Risk.REVIVES_ON_COMMIT, Risk.MAY_REVIVE):
                continue
            if not render:
                result.unrendered.append(name)
                continue
            try:
                result.findings += find(syncs.get(name), Risk.RENDER_RESTARTS_ON_COMMIT)
            except UsageError:
                result.unrendered.append(name)
    return result


def _risks(
    release: Release, resolved: ResolvedRelease, live: Document | None, sync: Sync | None, *wanted: Risk
) -> list[Finding]:
    findings = release.risks(*wanted, of=resolved, sync=sync)
    if live:
        findings += live_risks(release, resolved, live, sync, *wanted)
    return findings
