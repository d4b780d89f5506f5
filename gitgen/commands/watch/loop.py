"""The rounds of `gitgen watch`, over all its releases."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from gitgen.cluster.watched import WatchedCluster
from gitgen.commands.watch.environment import WatchedEnvironment
from gitgen.commands.watch.recording import Recording
from gitgen.commands.watch.release import WatchedRelease
from gitgen.core.errors import GitgenError, Unreachable, UsageError
from gitgen.core.schedule import LASTING, NEVER, Timing, shortest_pause, should_continue
from gitgen.publish.result import Result, Via
from gitgen.publish.upstream import Upstream
from gitgen.views.notices import EarlyEnd
from gitgen.views.report.server import ReportServer
from gitgen.views.status import ReleaseStatus
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
OnRound = Callable[[list[ReleaseStatus]], None]


class Watch:
    """Follows the cluster, and retries until nothing is left to do. With `Via.COMMIT` it only follows."""

    def __init__(
        self,
        scope: Scope,
        via: Via,
        timing: Timing,
        *,
        record: Path | None = None,
        serve: str | None = None,
        render: bool = True,
    ) -> None:
        if scope.snapshot:
            raise UsageError("watch follows a live cluster; use `gitgen retry --snapshot` for a file")
        self._workspace = Workspace(scope)
        self._timing = timing
        self._via = via
        self._render = render
        self._has_page = bool(serve)
        watched_files = {target.environment.file for target in self._workspace.targets()}
        self._environments = [
            WatchedEnvironment(self._workspace, environment, self._make_release)
            for environment in self._workspace.environments.chosen
            if environment.file in watched_files
        ]
        self._was_reloaded = False  # since the last round that had no error
        self._recording = Recording(self._workspace, record, timing.interval) if record else None
        self._clusters: list[WatchedCluster] = []
        self._changed = threading.Event()
        self._stopping = False
        self._early_end: EarlyEnd | None = None
        self._healthy: float | None = None  # when a round last had no error
        self._refreshed = NEVER
        self._server = None
        if serve:
            self._server = ReportServer(serve, len(self._releases), timing.interval)
            log.info("Serving the report at %s", self._server.url)

    def _make_release(self, target: Target, listed_at: str | None) -> WatchedRelease:
        upstream = Upstream(self._workspace, target, render=self._render, unattended=True, listed_at=listed_at)
        return WatchedRelease(upstream, self._via, self._timing, has_page=self._has_page)

    @property
    def _releases(self) -> list[WatchedRelease]:
        return [release for environment in self._environments for release in environment.releases]

    def stop(self) -> None:
        """End after the step in hand. This is safe in a signal handler."""
        self._stopping = True

    def run(self, on_round: OnRound, on_result: Callable[[Result], None]) -> list[ReleaseStatus]:
        """Watch until the end, and return each release's last status."""
        self._follow_clusters()
        try:
            self._loop(on_round, on_result)
        except Exception:
            self._early_end = EarlyEnd.ERROR
            raise
        finally:
            self._close()
        return self._statuses()

    def _follow_clusters(self) -> None:
        earlier = self._recording.earlier if self._recording else None
        clusters = self._workspace.clusters
        for environment in self._workspace.environments.chosen:
            watched = WatchedCluster(clusters.live(environment), self._changed, earlier, self._timing.interval)
            clusters.use(environment, watched)
            self._clusters.append(watched)

    def _close(self) -> None:
        for cluster in self._clusters:
            cluster.close()
        if self._server:
            self._server.close()
        for release in self._releases:
            release.send_last_notices(self._early_end)

    def _statuses(self) -> list[ReleaseStatus]:
        return [release.status for release in self._releases if release.status]

    def _loop(self, on_round: OnRound, on_result: Callable[[Result], None]) -> None:
        deadline = time.monotonic() + self._timing.timeout
        was_done = False
        confirmable: float | None = None  # from when a look can confirm the first
        while not self._stopping:
            began = time.monotonic()
            waits = self._round(began, on_result, may_be_the_last=was_done or began >= deadline)
            self._serve_and_record()
            on_round(self._statuses())
            is_done = not waits and not self._timing.forever
            if is_done and was_done:
                return
            # However short the timeout is, what the first look found may still be retried.
            confirmable = confirmable or time.monotonic() + LASTING
            deadline = max(deadline, confirmable)
            if time.monotonic() >= deadline and began >= confirmable:
                log.warning("the timeout is over")
                self._early_end = EarlyEnd.TIMEOUT
                return
            if is_done:
                # Before ending, look once more with git fetched and the cluster listed: one round is not one moment.
                for release in self._releases:
                    release.fetch_next_time()
            was_done = is_done
            now = time.monotonic()
            self._sleep(most=min(self._timing.rest(waits), deadline - now), least=shortest_pause(now - began))

    def _round(self, began: float, on_result: Callable[[Result], None], *, may_be_the_last: bool) -> list[float]:
        """Take one step for each release. Return how soon those that have more to do want the next."""
        self._changed.clear()
        for cluster in self._clusters:
            cluster.next_round()
            if may_be_the_last:
                cluster.refresh()
        for environment in self._environments:
            self._was_reloaded |= environment.fetch_if_due(began)
        waits = []
        has_failed = False
        for release in self._releases:
            try:
                self._refresh_if_due(began)
                wait = release.step(on_result)
            except GitgenError as error:
                if not self._waits_out(error, began, has_worked=release.has_worked):
                    raise
                log.warning("%s", error)
                wait = self._timing.after_failure
                has_failed = True
            if wait is not None:
                waits.append(wait)
        if not has_failed or self._healthy is None:
            self._healthy = began
        if self._was_reloaded and not has_failed:
            self._was_reloaded = False
            for cluster in self._clusters:
                cluster.close_unread()
        return waits

    def _refresh_if_due(self, now: float) -> None:
        # A chart may be on the same remote, and could then not be had again.
        if any(release.is_cut_off for release in self._releases):
            return
        if now - self._refreshed >= self._timing.interval:
            self._refreshed = now
            self._workspace.refresh()

    def _waits_out(self, error: GitgenError, now: float, *, has_worked: bool) -> bool:
        failing_for = 0 if self._healthy is None else now - self._healthy
        unreachable = isinstance(error, Unreachable)
        return should_continue(self._timing, unreachable=unreachable, has_worked=has_worked, failing_for=failing_for)

    def _serve_and_record(self) -> None:
        if self._server:
            self._server.releases = len(self._releases)
            self._server.pages = [release.page for release in self._releases if release.page]
        assessments = [release.assessment for release in self._releases if release.assessment]
        if self._recording and assessments:
            (cluster,) = self._clusters
            self._recording.write(cluster.live, assessments)

    def _sleep(self, *, most: float, least: float) -> None:
        """Sleep until something changes, but long enough that a busy cluster is not judged without a pause."""
        began = time.monotonic()
        while not self._stopping:
            slept = time.monotonic() - began
            has_news = slept >= least and self._changed.is_set()
            if has_news or slept >= max(most, 0.1):
                return
            time.sleep(0.05)
