"""`gitgen watch`."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gitgen.cluster.following import Following
from gitgen.cluster.live import Live
from gitgen.cluster.snapshots import Snapshot
from gitgen.cluster.usage import Sampler
from gitgen.core.durations import parse_duration
from gitgen.core.errors import GitgenError, Unreachable, UsageError
from gitgen.core.policy import Request
from gitgen.system.files import write_atomically
from gitgen.workflows import snapshot
from gitgen.workflows.planning import Declined, Plan, plan
from gitgen.workflows.proposal import Result, Via
from gitgen.workflows.publishing import Publisher
from gitgen.workflows.retry import declined_in, retry_release
from gitgen.workflows.status import ReleaseStatus, describe
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.workspace import Scope, Workspace

log = logging.getLogger(__name__)
LONGEST_OUTAGE = 3600


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    settle: float = 30
    interval: float = 30
    timeout: float = math.inf
    forever: bool = False


@dataclass
class _Follower:
    """One release. It keeps only clocks: what to do always comes from git, the forge and the cluster."""

    publisher: Publisher
    pace: Pace
    render: bool
    on_result: Callable[[Result], None]
    began: float = field(default_factory=time.monotonic)
    in_step: float = field(default_factory=time.monotonic)  # when git last knew all that the cluster has
    commit: str = ""
    declined: Declined | None = None
    fetched: float = -math.inf
    acted: float = -math.inf
    wanted: frozenset[tuple[str, int]] | None = None
    first_wanted: float = 0
    last_wanted: float = 0
    found: Survey | None = None
    status: ReleaseStatus | None = None

    def step(self) -> float | None:
        """Look, and retry if it is time. The seconds until it has more to do, or None if it has nothing left."""
        publisher, now = self.publisher, time.monotonic()
        stale = now - self.fetched >= self.pace.interval
        if stale:
            self.commit, self.fetched = publisher.newest(), now
        found = self.found = survey(publisher.workspace, publisher.target, self.commit)
        self.declined = declined_in(publisher, found) if stale or self.declined is None else self.declined
        planned = plan(publisher.workspace, found, declined=self.declined)
        self.status = describe(found, planned)
        wanted = frozenset((decision.verdict.name, decision.verdict.attempt) for decision in planned.chosen)
        if publisher.via is Via.COMMIT or self._too_many(found, planned):
            return self._waiting(found, planned)
        if wanted != self.wanted:
            self.first_wanted = self.first_wanted if self.wanted and self.acted == -math.inf else now
            self.wanted, self.last_wanted, self.acted = wanted, now, -math.inf
        # A steady trickle of failures must not put the retry off for ever.
        due = min(self.last_wanted + self.pace.settle, self.first_wanted + 5 * self.pace.settle)
        if wanted and now < due:
            return due - now
        sweep = publisher.via is Via.PULL_REQUEST and self.acted == -math.inf
        if (wanted or sweep) and now - self.acted >= self.pace.interval:
            result = retry_release(publisher, Request(), render=self.render)
            self.acted, self.fetched = time.monotonic(), -math.inf
            if result.action not in ("nothing", "unchanged"):
                self.on_result(result)
                return 0
        return self.pace.interval if wanted else self._waiting(found, planned)

    def _too_many(self, found: Survey, planned: Plan) -> bool:
        limit, count, total = found.release.config.policy.mass_failure, len(planned.chosen), len(planned.decisions)
        if count < max(limit.at_least, 1) or count * 100 <= limit.percent * total:
            return False
        log.warning(
            "holding %s: %d of its %d scenarios failed at once, so the cause is unlikely to be the jobs. "
            "`gitgen retry` goes ahead all the same, and policy.massFailure sets the threshold.",
            *(found.release.name, count, total),
        )
        return True

    def _waiting(self, found: Survey, planned: Plan) -> float | None:
        backoffs = [(d.not_before - found.seen.now).total_seconds() for d in planned.decisions if d.not_before]
        # Right after a first commit, the base may simply not be there yet.
        patience = parse_duration(found.release.config.policy.stuck_after).total_seconds()
        unborn = not found.judgement.workloads and not found.sync.applied and time.monotonic() - self.began < patience
        going = any(verdict.under_way for verdict in found.judgement.verdicts)
        self.in_step = self.in_step if found.unknown_retry else time.monotonic()
        behind = found.unknown_retry and time.monotonic() - self.in_step < patience
        if backoffs or going or behind or (unborn and not found.judgement.finished):
            return min([self.pace.interval, *backoffs])
        return None


class Watch:
    """Follows the cluster and retries until nothing is left to do. With `Via.COMMIT` it only follows."""

    def __init__(self, scope: Scope, via: Via, pace: Pace, *, record: Path | None = None, render: bool = True) -> None:
        if scope.snapshot:
            raise UsageError("watch follows a live cluster; use `gitgen retry --snapshot` for a file")
        self.workspace, self.via, self.pace, self.record, self.render = Workspace(scope), via, pace, record, render
        self.targets = self.workspace.targets()
        if record:
            snapshot.check_one_cluster(self.workspace)
        self._earlier = Snapshot(record).contents if record and record.is_file() and record.stat().st_size else None
        self._sampler, self._sampled = Sampler(self._earlier.usage if self._earlier else ()), -math.inf
        self._changed, self._stopping = threading.Event(), False
        self._clusters: list[Following] = []

    def stop(self) -> None:
        """End after the step in hand. Safe in a signal handler."""
        self._stopping = True

    def run(
        self, on_round: Callable[[list[ReleaseStatus]], None], on_result: Callable[[Result], None]
    ) -> list[ReleaseStatus]:
        scope = self.workspace.scope
        for environment in self.workspace.environments:
            live = Live(scope.kubeconfig, scope.context or environment.config.context)
            self._clusters.append(Following(live, self._changed, self._earlier))
            self.workspace.sources[environment.file] = self._clusters[-1]
        followers = [
            _Follower(Publisher(self.workspace, t, self.via), self.pace, self.render, on_result) for t in self.targets
        ]
        try:
            self._loop(followers, on_round)
        finally:
            for cluster in self._clusters:
                cluster.close()
        return [follower.status for follower in followers if follower.status]

    def _loop(self, followers: list[_Follower], on_round: Callable[[list[ReleaseStatus]], None]) -> None:
        pace = self.pace
        deadline, healthy, quiet = time.monotonic() + pace.timeout, None, False
        while not self._stopping:
            began, waits, failed = time.monotonic(), [], False
            self._changed.clear()
            for cluster in self._clusters:
                cluster.refresh()
            for follower in followers:
                try:
                    waits.append(follower.step())
                except GitgenError as error:
                    # A mistake at the start is better told at once than waited out.
                    passing = (
                        isinstance(error, Unreachable)
                        and follower.status
                        and began - (healthy or began) < LONGEST_OUTAGE
                    )
                    if not (passing or (pace.forever and (follower.status or isinstance(error, Unreachable)))):
                        raise
                    log.warning("%s", error)
                    waits, failed = [*waits, min(pace.interval, 10)], True
            healthy = (healthy or began) if failed else began
            self._keep([follower.found for follower in followers if follower.found])
            on_round([follower.status for follower in followers if follower.status])
            pending = [wait for wait in waits if wait is not None]
            if not pending and quiet and not pace.forever:
                return
            if time.monotonic() >= deadline:
                log.warning("the timeout is over")
                return
            # Before ending, look once more with git fetched: the lists of one round are not one moment.
            quiet = not pending
            for follower in followers if quiet and not pace.forever else ():
                follower.fetched = -math.inf
            rest = min(pending, default=pace.interval if pace.forever else min(pace.settle, 5))
            self._sleep(min(rest, deadline - time.monotonic()), least=max(0.5, min(3 * (time.monotonic() - began), 10)))

    def _sleep(self, most: float, least: float) -> None:
        """Until something changes, but long enough that a busy cluster is not listed without a pause."""
        began = time.monotonic()
        while not self._stopping and (slept := time.monotonic() - began) < max(most, 0.1):
            if slept >= least and self._changed.is_set():
                return
            time.sleep(0.05)

    def _keep(self, surveys: list[Survey]) -> None:
        if not self.record or not surveys:
            return
        if time.monotonic() - self._sampled >= min(self.pace.interval, 15):
            namespaces = {found.release.namespace for found in surveys}
            self._sampler.sample(self._clusters[0].live, namespaces, self.workspace.environments[0].config.operators)
            self._sampled = time.monotonic()
        write_atomically(self.record, snapshot.encode(self.workspace, surveys, logs=False, usage=self._sampler.usage))
