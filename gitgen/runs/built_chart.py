"""The charts of the old run and of the new one. Flux builds a chart in git only once for each version."""

from dataclasses import dataclass, replace

import msgspec

from gitgen.assess.assessment import Assessment
from gitgen.core.as_built import plain_version
from gitgen.core.errors import UsageError
from gitgen.manifests import objects
from gitgen.picking.release import Release


@dataclass(frozen=True)
class Upgrade:
    """The base before and after a start, each with the chart that the engine uses for it."""

    before: Release
    after: Release

    @property
    def stale_chart(self) -> str | None:
        """A sentence that says so, if the new run gets another chart than git holds."""
        revision = self.after.as_built.revision
        if revision is None:
            return None
        return (
            f"{self.after.engine.title} still uses the chart of the commit {revision[:12]}, "
            "and deploys later edits only once you raise the chart's version."
        )


def upgrade_to(edited: Release, assessment: Assessment) -> Upgrade:
    """Work out which chart the engine has built for the base, and whether the edited base gets that one too."""
    before = _as_built(assessment)
    as_built = before.as_built
    if not _keeps_its_build(assessment):
        as_built = msgspec.structs.replace(as_built, revision=None)
    return Upgrade(before, edited.with_build(as_built))


def _keeps_its_build(assessment: Assessment) -> bool:
    """Whether the engine knows the chart only by a version, which is still the one in git."""
    reported = assessment.builds.reported
    if reported is None or reported.version is None:
        return False
    release = assessment.release
    in_git = release.built.checkout.chart(release.base.chart)
    return reported.version == plain_version(in_git.metadata.get("version"))


def _as_built(assessment: Assessment) -> Release:
    """Of the charts that the engine may have built, the likeliest of those that best explain the workloads' names."""
    builds = assessment.builds
    candidates = list(builds)
    if len(candidates) <= 1:
        return next(iter(candidates), assessment.release)
    live_names = {workload.name for workload in assessment.judgement.workloads.get(0, ())}
    revision = assessment.sync.revision or ""
    helm_revision = int(revision) if assessment.release.engine.installs_with_helm and revision.isdecimal() else 1

    def count_unexplained(release: Release) -> int:
        try:
            rendered = release.render(replace(release.deployed, revision=helm_revision), outline=True).objects
        except UsageError:
            return len(live_names) + 1  # worse than any that renders
        return len(live_names.difference(map(objects.workload_name, rendered)))

    return min(sorted(candidates, key=builds.likelihood), key=count_unexplained)
