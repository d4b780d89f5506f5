"""Custom resources that own Jobs or pods, such as JobSet and Kubeflow's kinds, judged at the top owner."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import ClassVar

from gitgen.cluster import kueue
from gitgen.cluster.authors import author_of
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.kinds.jobs import JobFacts
from gitgen.cluster.metadata import Object
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition, Event, Job, Owner
from gitgen.cluster.pod_failures import root_failure
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.stops import Stop
from gitgen.cluster.times import LONG_AGO, earliest, latest
from gitgen.config.kinds import ApiKind, by_full_name, with_their_parts
from gitgen.core.disclosure import may_quote
from gitgen.core.kinds import group_of
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line


@dataclass(frozen=True)
class Family:
    """A top owner, with the custom resources and the Jobs below it."""

    kind: ApiKind
    top: Owner
    owners: list[Owner]  # the top one included
    jobs: list[Job]


def families_in(index: NamespaceIndex) -> Iterator[Family]:
    """Each custom resource that has no owner, with all that it owns."""
    known = by_full_name(index.settings.kinds)
    owners_by_kind = {kind: index.owners(kind) for kind in with_their_parts(known, known)}
    if not any(owners_by_kind.values()):
        return
    children: dict[str, list[Object]] = defaultdict(list)  # by their controller's uid
    for child in chain(*owners_by_kind.values(), index.jobs):
        if parent := child.metadata.controller:
            children[parent.uid].append(child)
    for kind in known.values():
        for owner in owners_by_kind[kind]:
            if owner.metadata.controller is None:
                yield _family_of(kind, owner, children)


def _family_of(kind: ApiKind, top: Owner, children: dict[str, list[Object]]) -> Family:
    members: list[Object] = [top]
    # The list grows as it is walked. Taking each owner's children out ends the walk even if owners form a circle.
    for member in members:
        members += children.pop(member.metadata.uid, [])
    owners = [member for member in members if isinstance(member, Owner)]
    jobs = [member for member in members if isinstance(member, Job)]
    return Family(kind, top, owners, jobs)


class OwnerFacts(Facts):
    """A custom resource. Only it can say how it ended, since it may restart what has failed.

    The reader of one kind subclasses this or `phases.PhaseFacts`, and supplies:

    - `reads`, which is the kind's full name.
    - `find_success`, `find_failure` and `find_stop`, which read `self.owner`.
    - `shape`, only if those need fields that `Owner` lacks: a subclass of it that declares them, with defaults.
      Snapshots keep those fields as they are, so declare states and times, and no free text.
    - Any default of this class or of `Facts` that does not hold for the kind.

    Its Jobs and pods are found through their owner references, and say why it failed.
    """

    reads: ClassVar[str]
    shape: ClassVar[type[Owner]] = Owner
    runs_pods_in_turn = False  # so that more may come after all that are there have passed

    def __init__(self, family: Family, index: NamespaceIndex) -> None:
        self.family = family
        self.owner = family.top
        self.jobs = [JobFacts(job, index) for job in family.jobs]
        own_pods = chain.from_iterable(index.pods_of(owner.metadata.uid) for owner in family.owners)
        self.own_pods = index.facts_of(own_pods)
        pods = self.own_pods + [pod for job in self.jobs for pod in job.pods]
        super().__init__(index, self.owner.metadata, pods, index.queued.get(self.owner.metadata.uid))

        spec = self.owner.spec
        self.kind = family.kind.shown
        self.full_kind = family.kind.full
        self.managed_by = spec.managed_by or spec.run_policy.managed_by
        self.stopped = self.find_stop()
        self.success = None if self.stopped else self.find_success()
        self.failure = self.find_failure()
        self.end_condition = self.stopped or self.success or self.failure
        self.started = self.owner.status.start_time or earliest(pod.created for pod in pods)
        self.suspended = spec.suspend or spec.run_policy.suspend
        self.ttl_seconds = spec.ttl_seconds_after_finished
        if self.ttl_seconds is None:
            self.ttl_seconds = spec.run_policy.ttl_seconds_after_finished
        self.backoff = max((job.backoff for job in self.jobs), default=self.backoff)

    @abstractmethod
    def find_success(self) -> Condition | None:
        """Its controller's word that it has passed, with the time of that. None until then."""

    @abstractmethod
    def find_failure(self) -> Condition | None:
        """Its controller's word that it has failed for good, with the reason and the time. None until then."""

    def find_stop(self) -> Condition | None:
        """Its controller's word that a person has stopped it, with the time of that. None until then."""
        return None

    def cause_without_pods(self) -> Cause | None:
        """Why it failed, if its own status shows that no person was behind it. Its pods are asked first."""
        return None

    @property
    def size(self) -> int:
        return len(self.pods)

    @property
    def events(self) -> Sequence[Event]:
        of_jobs = [event for job in self.jobs for event in job.events]
        return [*of_jobs, *super().events]

    @property
    def last_activity(self) -> datetime | None:
        times = [super().last_activity]
        for owner in self.family.owners:
            times += [condition.last_transition_time for condition in owner.status.conditions or ()]
        times += [job.last_activity for job in self.jobs]
        return latest(times)

    def stop_arguments(self) -> list[str]:
        if self.queued:
            return [kueue.deactivation_arguments(self.queued)]
        kind = self.family.kind
        return [f"delete {kind.resource}.{group_of(kind.api_version)} {self.name}"]

    def has_passed(self) -> bool:
        if self.success:
            return self.false_pass() is None
        # Sidecars keep it from ever hearing that its tests have passed.
        if self.stopped or not self.live_pods or not self._has_made_all_workers():
            return False
        return all(pod.passed for pod in self.own_pods) and all(job.has_passed() for job in self.jobs)

    def _has_made_all_workers(self) -> bool:
        expected_jobs = sum(jobs.replicas for owner in self.family.owners for jobs in owner.spec.replicated_jobs)
        return not self.runs_pods_in_turn and len(self.jobs) >= expected_jobs

    @property
    def last_pods(self) -> list[PodFacts]:
        """Its own pods, without those that `watch` remembers and that another of the same name has replaced."""
        oldest_first = sorted(self.own_pods, key=lambda pod: pod.created or LONG_AGO)
        return list({pod.name: pod for pod in oldest_first}.values())

    def false_pass(self) -> Stop | None:
        """What stopped a test that then exited with 0, which its controller takes for success."""
        of_pods = [pod.interruption for pod in self.last_pods if pod.exited_well and pod.phase != "Failed"]
        of_jobs = [job.false_pass() for job in self.jobs]
        for stop in of_pods + of_jobs:
            # An owner deletes its other workers as it succeeds, so a plain deletion says nothing here.
            if stop and stop.is_explained and stop.came_before(self.ended):
                return stop
        return None

    def ending(self) -> Outcome | None:
        if self.stopped:
            return Outcome(State.CANCELLED, one_line(f"someone stopped it: {self.stopped.reason or self.stopped.type}"))
        false_pass = self.false_pass() if self.success else None
        if false_pass:
            return false_pass.outcome_after_exit_0
        return self.why_it_failed(self.failure) if self.failure else None

    def why_it_failed(self, failure: Condition) -> Outcome:
        """The outcome once its controller has given up, as the condition `failure` says."""
        message = failure.message if may_quote(author_of(self.family.kind.full)) else None
        description = one_line(message or failure.reason or "failed")
        if "Deadline" in (failure.reason or "") or "longer than specified deadline" in description:
            return Outcome(State.FAILED, description, Cause.DEADLINE)
        return self._failure_of_a_job(description) or self._failure_of_its_pods(description)

    def _failure_of_a_job(self, description: str) -> Outcome | None:
        failed_jobs = [job for job in self.jobs if job.end_condition and not job.success]
        # First the Job that the controller blames.
        failed_jobs.sort(key=lambda job: (job.name not in description, job.name))
        for job in failed_jobs:
            outcome = job.ending()
            if outcome and outcome.state is State.FAILED:
                return outcome
        return None

    def _failure_of_its_pods(self, description: str) -> Outcome:
        by_pods = root_failure(self.pods)
        cause = self.cause_without_pods()
        # A controller that deletes its pods as it gives up leaves them looking as if a person had.
        if cause and (by_pods is None or by_pods.cause is Cause.POD_GONE):
            return Outcome(State.FAILED, description, cause)
        return by_pods or Outcome(State.FAILED, f"{description}; its pods left no exit code", Cause.POD_GONE)
