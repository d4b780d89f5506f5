"""Which revision of the chart a retry runs."""

import logging
from collections.abc import Collection

from msgspec.structs import replace

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.records import RetryRecord
from gitgen.core.release_records import Attempt
from gitgen.core.request import Request
from gitgen.core.text import some
from gitgen.manifests.model import ChartSource
from gitgen.picking.release import Release
from gitgen.retry.draft import Draft

log = logging.getLogger(__name__)


def chart_revision(
    draft: Draft, request: Request, last_retry: Attempt | None, scenarios: Collection[str]
) -> str | None:
    """The revision that was asked for, or else the last retry's. None stands for the chart that git gives the base."""
    revision = _asked_for(request)
    if revision is None and last_retry:
        revision = _inherited(draft.with_earlier_retries, last_retry)
    if revision is None:
        revision = _still_holding(draft.release, scenarios)
    source = draft.release.base.chart
    if revision is None or source.kind != "git":
        return revision
    try:
        commit, _ = draft.releases.revisions.get(source.url, revision)
    except Unavailable as error:
        raise UsageError(f"--chart: {error.problem}", remedy=error.remedy) from None
    return commit


def chart_of(release: Release, retry: Attempt) -> ChartSource | None:
    """The chart that a person chose for an earlier retry, or else the base's. None if no build shows it.

    A reviewer may have chosen one by editing its manifest.
    """
    source = release.picking.chart_of(retry.record, release.attempts.get(retry.record.attempt))
    if source and _was_the_bases(source, retry.record):
        return release.base.chart
    return source


def _was_the_bases(source: ChartSource, record: RetryRecord) -> bool:
    """Whether a retry's chart is only what the base had at the time, pinned or not."""
    if record.chart or record.pin is None:
        return False
    return source.revision == record.pin.revision or not (record.pin.holds or source.is_exact)


def _still_holding(release: Release, scenarios: Collection[str]) -> str | None:
    """The revision that the engine built, if the chart in git no longer makes one of these scenarios."""
    as_built = release.as_built
    if as_built.revision is None:
        return None
    in_git = release.with_build(replace(as_built, revision=None))
    lacking = [name for name in scenarios if name not in in_git.entries]
    if not lacking:
        return None
    log.warning("the chart that git names no longer makes %s, so the retry gets the one that ran", some(lacking))
    return as_built.revision


def _asked_for(request: Request) -> str | None:
    if request.chart:
        return request.chart
    return request.under_review.chart if request.under_review else None


def _inherited(release: Release, last_retry: Attempt) -> str | None:
    source = chart_of(release, last_retry)
    revision = source.revision if source else last_retry.record.chart
    return None if revision == release.base.chart.revision else revision
