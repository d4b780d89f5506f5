"""k6's TestRun. It is `finished` even when a threshold failed, so its runners decide."""

import re
from datetime import datetime
from functools import cached_property
from typing import ClassVar

from msgspec.structs import replace

from gitgen.cluster.kinds.jobs import JobFacts
from gitgen.cluster.kinds.owners import Family
from gitgen.cluster.kinds.phases import PhaseFacts, Stage
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition, Owner, OwnerSpec, OwnerStatus
from gitgen.cluster.times import latest
from gitgen.core.model import Cause, Outcome, State

_STOPPED_THROUGH_ITS_API = 103  # k6's exit code


class K6Spec(OwnerSpec, frozen=True):
    """A TestRun's `spec`."""

    parallelism: int = 1
    cleanup: str = ""


class K6Status(OwnerStatus, frozen=True):
    """A TestRun's `status`."""

    stage: str = ""


class K6Run(Owner, frozen=True):
    """A TestRun."""

    spec: K6Spec = K6Spec()
    status: K6Status = K6Status()


class K6Facts(PhaseFacts):
    """A TestRun and its Jobs: an initializer, a starter, and the runners, which are numbered."""

    reads = "TestRun.k6.io"
    shape = K6Run
    owner: K6Run
    fails_with_a_pod = True  # its operator never runs anything again
    stages: ClassVar = {
        "": Stage.STARTING,
        "initialization": Stage.STARTING,
        "initialized": Stage.STARTING,
        "created": Stage.STARTING,
        # From here on, `stage` asks the runners.
        "started": Stage.RUNNING,
        "stopped": Stage.RUNNING,
        "finished": Stage.RUNNING,
        "error": Stage.FAILED,
    }

    def __init__(self, family: Family, index: NamespaceIndex) -> None:
        super().__init__(family, index)
        self.replaces_failed_pods = False
        if self.owner.spec.cleanup == "post":
            self.ttl_seconds = 0

    @property
    def phase(self) -> str:
        return self.owner.status.stage

    @property
    def ended_at(self) -> datetime | None:
        return latest(job.ended for job in self.jobs)

    @property
    def size(self) -> int:
        return self.owner.spec.parallelism

    @cached_property
    def _runners(self) -> list[JobFacts]:
        name_of_a_runner = re.compile(rf"{re.escape(self.name)}-[0-9]+")
        return [job for job in self.jobs if name_of_a_runner.fullmatch(job.name)]

    @cached_property
    def stage(self) -> Stage:
        stage = super().stage
        if self.owner.status.condition("CloudTestRunAborted"):
            return Stage.STOPPED
        if stage is not Stage.RUNNING:
            return stage
        passed = [runner for runner in self._runners if runner.has_passed()]
        if len(passed) >= max(self.size, 1):
            return Stage.PASSED
        unfinished = [runner for runner in self._runners if not (runner.end_condition or runner in passed)]
        if unfinished or (self.phase == "started" and not self._runners):
            return Stage.STARTING  # so that only its pods can show it to be running
        return Stage.FAILED

    def ending(self) -> Outcome | None:
        if self.stopped:
            return Outcome(State.CANCELLED, "its test run was aborted in k6 Cloud")
        return super().ending()

    def why_it_failed(self, failure: Condition) -> Outcome:
        if self.phase == "error":
            return self._why_it_never_ran(failure)
        unsuccessful = [runner for runner in self._runners if not runner.has_passed()]
        endings = list(filter(None, map(JobFacts.ending, unsuccessful)))
        for ending in endings:
            if ending.exit_code == _STOPPED_THROUGH_ITS_API:
                return replace(ending, state=State.CANCELLED, cause=None, reason="someone stopped it through k6's API")
        if not endings:
            reason = f"{self.standing}, and it has only {len(self._runners)} of its {self.size} runners"
            return Outcome(State.FAILED, reason, Cause.POD_GONE)
        return min(endings, key=_is_a_plain_error)

    def _why_it_never_ran(self, failure: Condition) -> Outcome:
        if any(not job.has_passed() for job in self.jobs):
            outcome = super().why_it_failed(failure)
            return replace(outcome, cause=Cause.INIT) if outcome.cause is Cause.ERROR else outcome
        return Outcome(State.FAILED, "k6's operator rejected its spec or its script's options", Cause.CONFIG)


def _is_a_plain_error(outcome: Outcome) -> bool:
    """A runner that was stopped or killed explains why the others missed their thresholds."""
    return outcome.cause is Cause.ERROR
