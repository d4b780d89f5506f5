"""The rounds of `gitgen watch`, over all its releases."""

import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from gitgen.assess.assess import Assessment
from gitgen.assess.reporting.describe import ReleaseStatus
from gitgen.assess.snapshots import check_one_cluster, snapshot_of
from gitgen.cluster.snapshots import Snapshot
from gitgen.cluster.usage import Sampler
from gitgen.cluster.watched import WatchedCluster
from gitgen.commands.watch.release import WatchedRelease
from gitgen.core.errors import GitgenError, Unreachable, UsageError
from gitgen.core.schedule import NEVER, Timing, shortest_pause, should_continue
from gitgen.publish.publisher import Publisher
from gitgen.publish.result import Result, Via
from gitgen.system.files import write_atomically
from gitgen.views.server import ReportServer
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


class Watch:
    """Follows the cluster and retries until nothing is left to do. With `Via.COMMIT` it only follows."""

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
        self.workspace, self.via, self.timing, self.record, self.render = Workspace(scope), via, timing, record, render
        self.targets = self.workspace.targets()
        if record:
            check_one_cluster(self.workspace)
        self._earlier = Snapshot(record).contents if record and record.is_file() and record.stat().st_size else None
        self._sampler, self._sampled = Sampler(self._earlier.usage if self._earlier else ()), -math.inf
        self._changed, self._stopping = threading.Event(), False
        self._healthy: float | None = None  # when a round last had no error
        self._refreshed = NEVER
        self._clusters: list[WatchedCluster] = []
        self._server = ReportServer(serve, len(self.targets), max(300, 5 * timing.interval)) if serve else None
        if self._server:
            log.info("Serving the report at %s", self._server.url)

    def stop(self) -> None:
        """End after the step in hand. Safe in a signal handler."""
        self._stopping = True

    def run(
        self, on_round: Callable[[list[ReleaseStatus]], None], on_result: Callable[[Result], None]
    ) -> list[ReleaseStatus]:
        for environment in self.workspace.environments.chosen:
            live = self.workspace.clusters.live(environment)
            self._clusters.append(WatchedCluster(live, self._changed, self._earlier))
            self.workspace.clusters.use(environment, self._clusters[-1])
        releases = [
            WatchedRelease(
                Publisher(self.workspace, t, self.via, unattended=True, render=self.render),
                self.timing,
                on_result,
                reports=bool(self._server),
            )
            for t in self.targets
        ]
        try:
            self._loop(releases, on_round)
        finally:
            for cluster in self._clusters:
                cluster.close()
            if self._server:
                self._server.close()
            for pending in filter(None, (each.notifier for each in releases)):
                pending.send()
        return [each.status for each in releases if each.status]

    def _loop(self, releases: list[WatchedRelease], on_round: Callable[[list[ReleaseStatus]], None]) -> None:
        timing = self.timing
        deadline, quiet = time.monotonic() + timing.timeout, False
        while not self._stopping:
            began = time.monotonic()
            waits = self._round(releases, began)
            if self._server:
                self._server.pages = [each.page for each in releases if each.page]
            self._write_record([each.assessment for each in releases if each.assessment])
            on_round([each.status for each in releases if each.status])
            if not waits and quiet and not timing.forever:
                return
            if time.monotonic() >= deadline:
                log.warning("the timeout is over")
                return
            quiet = not waits
            if quiet and not timing.forever:
                # Before ending, look once more with git fetched: the lists of one round are not one moment.
                for each in releases:
                    each.schedule = each.schedule.fetched_at(NEVER)
            self._sleep(min(timing.rest(waits), deadline - time.monotonic()), shortest_pause(time.monotonic() - began))

    def _round(self, releases: list[WatchedRelease], began: float) -> list[float]:
        """One step for each release, and how soon those that have more to do want the next."""
        self._changed.clear()
        for cluster in self._clusters:
            cluster.refresh()
        waits, failed = [], False
        for each in releases:
            try:
                if began - self._refreshed >= self.timing.interval:
                    self._refreshed = began
                    self.workspace.refresh()
                waits.append(each.step())
            except GitgenError as error:
                unreachable, failing_for = isinstance(error, Unreachable), began - (self._healthy or began)
                if not should_continue(
                    self.timing, unreachable=unreachable, has_worked=bool(each.status), failing_for=failing_for
                ):
                    raise
                log.warning("%s", error)
                waits, failed = [*waits, self.timing.after_failure], True
        self._healthy = (self._healthy or began) if failed else began
        return [wait for wait in waits if wait is not None]

    def _sleep(self, most: float, least: float) -> None:
        """Until something changes, but long enough that a busy cluster is not listed without a pause."""
        began = time.monotonic()
        while not self._stopping and (slept := time.monotonic() - began) < max(most, 0.1):
            if slept >= least and self._changed.is_set():
                return
            time.sleep(0.05)

    def _write_record(self, assessments: list[Assessment]) -> None:
        if not self.record or not assessments:
            return
        if time.monotonic() - self._sampled >= min(self.timing.interval, 15):
            namespaces = {assessment.release.namespace for assessment in assessments}
            self._sampler.sample(
                self._clusters[0].live, namespaces, self.workspace.environments.chosen[0].config.operators
            )
            self._sampled = time.monotonic()
        write_atomically(self.record, snapshot_of(self.workspace, assessments, logs=False, usage=self._sampler.usage))
