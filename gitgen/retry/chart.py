"""Which revision of the chart a retry runs."""

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.records import Attempt, RetryRecord
from gitgen.core.request import Request
from gitgen.manifests.model import ChartSource
from gitgen.picking.release import Release
from gitgen.retry.draft import Draft


def chart_revision(draft: Draft, request: Request, last_retry: Attempt | None) -> str | None:
    """The revision that was asked for, or else the last retry's. None stands for the base's chart."""
    revision = _asked_for(request)
    if revision is None and last_retry:
        revision = _inherited(draft.with_earlier_retries, last_retry)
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


def _asked_for(request: Request) -> str | None:
    if request.chart:
        return request.chart
    return request.under_review.chart if request.under_review else None


def _inherited(release: Release, last_retry: Attempt) -> str | None:
    source = chart_of(release, last_retry)
    revision = source.revision if source else last_retry.record.chart
    return None if revision == release.base.chart.revision else revision
