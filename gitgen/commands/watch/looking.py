"""What `watch` reads of one release in a round: git, the cluster and the forge."""

from dataclasses import dataclass
from functools import partial

from gitgen.assess.assess import Depth, assess
from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.plan import Plan, plan
from gitgen.assess.timelines import Timelines
from gitgen.core.errors import GitgenError, NoRemote
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.timeline import Timeline
from gitgen.core.verdicts import Judgement
from gitgen.publish import following
from gitgen.publish.pending_starts import Proposed, pending_start, proposed_commits
from gitgen.publish.protocol import Way
from gitgen.publish.reviews import reviews_if_reachable
from gitgen.publish.upstream import Upstream


@dataclass(frozen=True, kw_only=True)
class Look:
    """What one round saw."""

    assessment: Assessment
    planned: Plan
    timeline: Timeline  # without the failures to act
    earlier_runs: list[Timeline]  # only where the gate's answer is needed
    pending_start: Proposed | None  # then that commit was assessed, since the cluster's run is no longer wanted


class Looker:
    """Looks at a release. It asks the remote and the forge only once for each fetch."""

    def __init__(self, upstream: Upstream, way: Way, *, has_page: bool, tells_people: bool) -> None:
        self.last: Look | None = None
        self.commit = upstream.listed_at or ""  # the one to look at
        self._upstream = upstream
        self._workspace = upstream.workspace
        self._way = way
        self._has_page = has_page
        self._tells_people = tells_people
        # The page has no login and a notification goes anywhere, so they get no more of a job's text than git does.
        self._job_text = JobText.PUBLISHED if has_page or tells_people else JobText.NONE
        self._timelines = Timelines(upstream.workspace, upstream.target)
        self._outage: following.Outage | None = None
        self._proposed: list[Proposed] = []
        self._reviews: Reviews | None = None  # read once after each fetch

    def look(self) -> Look:
        """Assess and plan. An error of the forge is raised last, so that the page stays current."""
        forge_error = None
        assessment = self._assess(self.commit or self._workspace.repo.head())
        assessment.warn_of_doubts()
        start = pending_start(self._workspace.repo, assessment, self._proposed)
        if start:
            assessment = self._assess(start.commit)
        try:
            self._reviews = self._reviews or self._read_reviews(assessment.judgement)
        except GitgenError as error:
            forge_error = error

        planned = plan(self._workspace, assessment, Request(), self._reviews or Reviews())
        self.last = Look(
            assessment=assessment,
            planned=planned,
            timeline=self._timelines.live(assessment, planned, self._job_text),
            earlier_runs=self._timelines.before(assessment) if self._needs_the_gate(assessment) else [],
            pending_start=start,
        )
        if forge_error:
            raise forge_error
        return self.last

    def fetch(self) -> None:
        """Move on to the newest commit. If the remote cannot be reached, stay with the newest that is known."""
        if self._outage:
            self._outage.check_is_over()
            self._outage = None
        try:
            self._fetch()
        except NoRemote as error:
            self.commit = self.commit or following.newest_known(self._upstream)
            if not self._way.reaches_remote:
                self._outage = following.Outage(self._upstream.remote, error)
            raise

    def _fetch(self) -> None:
        # These come first, so that a start that is merged in between is not missed.
        self._proposed = proposed_commits(self._upstream) if self._may_be_started_anew() else []
        if self._way.reaches_remote:
            self.commit = following.newest_applied(self._upstream)
        else:
            self.commit = following.newest_here_or_there(self._upstream)
        self._reviews = None

    def _may_be_started_anew(self) -> bool:
        """Whether a start may be on its way. None is made while a job runs, so a healthy run costs no request."""
        if self.last is None:
            return True
        return not any(verdict.busy for verdict in self.last.assessment.judgement.verdicts)

    def _assess(self, commit: str) -> Assessment:
        """Assess as deeply as the last look needed, and again if this one turns out to need more."""
        assess_to = partial(assess, self._workspace, self._upstream.target, commit)
        if self._has_page or (self.last and self._needs_the_gate(self.last.assessment)):
            return assess_to(Depth.REPORT)
        assessment = assess_to(Depth.VERDICTS)
        return assess_to(Depth.REPORT) if self._needs_the_gate(assessment) else assessment

    def _needs_the_gate(self, assessment: Assessment) -> bool:
        """Whether its answer is shown on a page, or may go out in the notice that the run has ended."""
        may_have_ended = not any(verdict.under_way for verdict in assessment.judgement.verdicts)
        return self._has_page or (self._tells_people and may_have_ended)

    def _read_reviews(self, judgement: Judgement) -> Reviews:
        if self._way.reaches_remote:
            return self._way.reviews(judgement)
        return reviews_if_reachable(self._upstream, judgement)
