"""Which chart a HelmRelease's history says that Flux deployed.

A HelmChart's `observedSourceArtifactRevision` is no help. It follows every commit, even while the chart that was built
from an earlier one stays in use.
"""

import re

from gitgen.core.as_built import ReportedChart, plain_version
from gitgen.core.model import Sync
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.manifests.model import ResolvedRelease

# The start of a commit or a digest, the HelmChart's generation, or both.
_ADDED_SUFFIX = re.compile(r"(?P<hash>[0-9a-f]{12})(\.[0-9]+)?|[0-9]+")


def reported_chart(base: ResolvedRelease, sync: Sync) -> ReportedChart | None:
    """Read the version and the digest of the last Helm release. None if the cluster gives none."""
    if not sync.chart_version:
        return None
    version = published_version(base, sync.chart_version)
    _, _, after_the_plus = sync.chart_version.partition("+")
    added = _ADDED_SUFFIX.fullmatch(after_the_plus)
    suffix = after_the_plus if added else ""
    if base.chart.kind != "git":
        is_its_own = version == sync.chart_version
        return ReportedChart(revision=sync.chart_digest or version, version_suffix="" if is_its_own else suffix)
    if added and added["hash"]:
        return ReportedChart(revision=added["hash"], version_suffix=suffix)
    return ReportedChart(version=plain_version(version), version_suffix=suffix)


def published_version(base: ResolvedRelease, deployed_version: str) -> str:
    """The version that a repository or a registry holds, without any suffix that Flux has added to it."""
    if base.chart.values_files or HelmRelease(base.manifest).chart_ref:
        return deployed_version.partition("+")[0]
    return deployed_version
