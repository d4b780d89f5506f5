"""Kinds that are known by their conditions, such as JobSet and Kubeflow's, judged at the top owner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec

from gitgen.cluster.authors import author_of
from gitgen.cluster.facts import Facts
from gitgen.cluster.jobs import JobFacts
from gitgen.cluster.metadata import Object, Time
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition, Event, Job, Owner
from gitgen.cluster.pods import first_failure, stopped_early
from gitgen.cluster.stops import Stop
from gitgen.config.schema import Kind
from gitgen.core.disclosure import may_quote
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line


def read(index: NamespaceIndex) -> Iterator[Facts]:
    owners = [
        (kind, item) for kind in index.kinds.values() for item in index.contents.of(kind.kind, Owner, index.namespace)
    ]
    if not owners:
        return
    children: dict[str, list[Object]] = defaultdict(list)
    for child in (*(item for _, item in owners), *index.jobs):
        if parent := child.metadata.controller:
            children[parent.uid].append(child)
    for kind, item in owners:
        if item.metadata.controller is None:
            family: list[Object] = [item]
            for member in family:
                family += children.pop(member.metadata.uid, [])
            yield OwnerFacts(kind, item, family, index)


def _phase(item: Owner, *phases: str) -> Condition | None:
    status = item.status
    if status.phase not in phases:
        return None
    try:
        ended = msgspec.convert(status.finished_at, Time)
    except msgspec.ValidationError:
        ended = None
    return Condition(status.phase, "True", status.phase, str(status.message or ""), ended)


class OwnerFacts(Facts):
    """Only the owner says when it is over, since it may restart what has failed."""

    def __init__(self, kind: Kind, item: Owner, family: list[Object], index: NamespaceIndex) -> None:
        self.jobs = [JobFacts(member, index) for member in family if isinstance(member, Job)]
        self.owners = [member for member in family if isinstance(member, Owner)]
        self.own_pods = index.facts_of(pod for each in self.owners for pod in index.pods.get(each.metadata.uid, ()))
        pods = [*self.own_pods, *(pod for job in self.jobs for pod in job.pods)]
        super().__init__(index, item.metadata, pods, index.queued.get(item.metadata.uid))
        spec = item.spec
        self.kind, self.resource = kind.kind, f"{kind.resource}.{kind.api_version.partition('/')[0]}"
        # An Argo Workflow is `Completed` when it fails too, and runs its pods one after another.
        self.by_phase = kind.kind == "Workflow" and kind.api_version.startswith("argoproj.io/")
        self.succeeded = _phase(item, "Succeeded") if self.by_phase else item.status.condition(kind.passed)
        self.failed = _phase(item, "Failed", "Error") if self.by_phase else item.status.condition(kind.failed)
        self.over = self.succeeded or self.failed
        self.suspended = spec.suspend or spec.run_policy.suspend
        if self.by_phase and spec.shutdown:
            self.suspended, self.stop_verb = True, "stopped"
        own_ttl = spec.ttl_seconds_after_finished
        self.ttl = spec.run_policy.ttl_seconds_after_finished if own_ttl is None else own_ttl
        self.started = item.status.start_time or min(filter(None, (pod.created for pod in pods)), default=None)
        self.pause = max((job.pause for job in self.jobs), default=self.pause)

    @property
    def size(self) -> int:
        return len(self.pods)

    @property
    def _stop_arguments(self) -> list[str]:
        return [self._deactivation or f"delete {self.resource} {self.metadata.name}"]

    @property
    def events(self) -> Sequence[Event]:
        return [*(event for job in self.jobs for event in job.events), *super().events]

    @property
    def last_activity(self) -> datetime | None:
        changes = (c.last_transition_time for owner in self.owners for c in owner.status.conditions or ())
        return max(
            filter(None, (super().last_activity, *changes, *(job.last_activity for job in self.jobs))), default=None
        )

    def _false_pass(self) -> Stop | None:
        """An owner deletes its other workers as it succeeds, so a plain deletion says nothing here."""
        own = (pod.interruption for pod in self.own_pods if pod.exited_well)
        told = filter(None, (*own, *(job.false_pass() for job in self.jobs)))
        return next((stop for stop in told if stop.cause is not Cause.POD_GONE and stop.came_before(self.ended)), None)

    def has_passed(self) -> bool:
        if self.succeeded:
            return self._false_pass() is None
        # Sidecars keep it from ever hearing that its tests have passed.
        expected = sum(each.replicas for owner in self.owners for each in owner.spec.replicated_jobs)
        whole = bool(self.live) and not self.by_phase and len(self.jobs) >= expected
        return whole and all(pod.passed for pod in self.own_pods) and all(job.has_passed() for job in self.jobs)

    def ending(self) -> Outcome | None:
        if self.succeeded and (stop := self._false_pass()):
            return stopped_early(stop)
        if self.failed is None:
            return None
        message = self.failed.message if may_quote(author_of(self.kind)) else None
        said = one_line(message or self.failed.reason or "failed")
        if "Deadline" in (self.failed.reason or "") or "longer than specified deadline" in said:
            return Outcome(State.FAILED, said, Cause.DEADLINE)
        culprits = [job for job in self.jobs if job.over and not job.succeeded]
        for job in sorted(culprits, key=lambda job: (job.metadata.name not in said, job.metadata.name)):
            if (outcome := job.ending()) and outcome.state is State.FAILED:
                return outcome
        return first_failure(self.pods) or Outcome(State.FAILED, f"{said}; its pods left no exit code", Cause.POD_GONE)
