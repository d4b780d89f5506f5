"""What one pod says about its test."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from gitgen.cluster import restarts, stops
from gitgen.cluster.events import Events
from gitgen.cluster.kills import Kill, kills_in
from gitgen.cluster.metadata import COMPLETION_INDEX, DEFAULT_CONTAINER
from gitgen.cluster.objects import Container, ContainerStatus, Event, Phase, Pod
from gitgen.cluster.stops import Stop
from gitgen.cluster.times import Clock, latest


class ContainerEnd(NamedTuple):
    """How one container ended."""

    container: str
    phase: Phase
    is_init_step: bool = False

    @property
    def ran_out_of_memory(self) -> bool:
        return self.phase.reason == "OOMKilled"

    @property
    def description(self) -> str:
        if self.ran_out_of_memory:
            return f"{self.container} was OOMKilled"
        return f"{self.container} exited with {self.phase.exit_code}"


class PodFacts:
    """A pod, with its test told apart from what a mesh or an agent added."""

    __slots__ = ("_events", "_has_choice", "_own", "_test_names", "alive", "knows_its_test", "name", "pod", "tests")

    def __init__(self, pod: Pod, template: Collection[str], configured: Sequence[str], events: Events) -> None:
        """`template` names the containers that the chart gave it, and is empty where that is not known.

        `configured` names those that gitgen.yaml calls the test.
        """
        self.pod = pod
        self.name = pod.metadata.name
        self.alive = not (pod.metadata.leaving or pod.status.has_ended)
        self._events = events

        self._own = template  # the containers that were not added to it, init containers included
        candidates = [container.name for container in pod.spec.containers if container.name in template]
        if not candidates:
            self._own = pod.spec.container_names
            candidates = [container.name for container in pod.spec.containers]

        named = _named_as_tests(candidates, configured, pod.metadata.annotation(DEFAULT_CONTAINER))
        self.knows_its_test = bool(named) or len(candidates) == 1  # otherwise the first container is only a guess
        # A mesh names the first container as the default, even if that one was added too.
        self._has_choice = len(candidates) > 1 and not any(name in configured for name in candidates)
        self._test_names = named or candidates[:1]
        self.tests = [status for status in pod.status.container_statuses if status.name in self._test_names]

    @property
    def needs_chart(self) -> bool:
        """Whether it matters by now which of several containers are the chart's."""
        if not self._has_choice:
            return False
        states = [status.state for status in self.pod.status.container_statuses if status.name in self._own]
        if self.phase == "Succeeded":
            has_figures = any(state.terminated and state.terminated.message for state in states)
            return has_figures or self.stop is not None
        return not (all(state.running for state in states) or all(state.waiting for state in states))

    @property
    def own_containers(self) -> list[Container]:
        """Its containers and init containers, without those that are known to have been added."""
        return [container for container in self.pod.spec.all_containers if container.name in self._own]

    @property
    def present(self) -> bool:
        """Whether it is neither being deleted nor gone."""
        return not self.pod.metadata.leaving

    @property
    def phase(self) -> str:
        return self.pod.status.phase

    @property
    def events(self) -> Sequence[Event]:
        return self._events.named("Pod", self.name)

    @property
    def created(self) -> datetime | None:
        return self.pod.metadata.creation_timestamp

    @property
    def worker(self) -> str:
        """Which of its workload's workers it is. A second pod for one index is the same worker."""
        return self.pod.metadata.annotation(COMPLETION_INDEX) or self.name

    @property
    def statuses(self) -> tuple[ContainerStatus, ...]:
        """The statuses of all its containers, init containers first."""
        return self.pod.status.init_container_statuses + self.pod.status.container_statuses

    @property
    def _native_sidecars(self) -> set[str]:
        return {container.name for container in self.pod.spec.init_containers if container.restart_policy == "Always"}

    @property
    def _may_be_tests(self) -> list[ContainerStatus]:
        """Its other own containers, where one of them may be the real test."""
        if self.knows_its_test:
            return []
        statuses = self.pod.status.container_statuses
        return [status for status in statuses if status.name in self._own and status.name not in self._test_names]

    @property
    def working(self) -> bool:
        """Whether a test runs, or an init step before it, or a container that may be the test."""
        return bool(self.at_work)

    @property
    def at_work(self) -> list[ContainerStatus]:
        """The containers that make it `working`."""
        if tests := [status for status in self.tests + self._may_be_tests if status.state.running]:
            return tests
        step = self.running_step
        return [status for status in self.statuses if status.name == step and step in self._own]

    @property
    def running_step(self) -> str | None:
        """The name of the init step that runs, whoever gave it to the pod."""
        for step in self.pod.status.init_container_statuses:
            if step.state.running and step.name not in self._native_sidecars:
                return step.name
        return None

    @property
    def is_kept_alive(self) -> bool:
        """Whether a container runs, or is yet to, for whose end the pod waits."""
        statuses = self.pod.status.container_statuses
        return self.alive and any(not status.state.terminated or self._will_restart(status) for status in statuses)

    @property
    def restarting(self) -> list[ContainerStatus]:
        """The containers that wait to be restarted."""
        tests = [status for status in self.tests + self._may_be_tests if self._will_restart(status)]
        return tests or [status for status in self.statuses if status.is_in_a_crash_loop]

    def _will_restart(self, status: ContainerStatus) -> bool:
        return restarts.will_restart(self.pod, status)

    @property
    def others_dead(self) -> list[ContainerEnd]:
        """The bad ends of its other own containers, where one of them may be the real test."""
        return [end for end in _ends_of(self._may_be_tests) if end.phase.exit_code]

    @property
    def dead_test(self) -> Phase | None:
        """The bad end of a test that will not restart."""
        for test in self.tests:
            end = test.state.terminated
            if end is None or self._will_restart(test):
                continue
            # Under any other policy, the kubelet restarts what it has killed, whatever the exit code.
            if end.exit_code or (self._kill_of_its_test and restarts.policy_of(self.pod, test) == "Never"):
                return end
        return None

    def ends(self) -> list[ContainerEnd]:
        """Each end that can explain a failure: those of init steps, then of the tests, then of what may be tests."""
        steps = _ends_of(self.pod.status.init_container_statuses, is_init_step=True)
        telling_steps = [end for end in steps if self._can_explain_a_failure(end)]
        return telling_steps + _ends_of(self.tests + self._may_be_tests)

    def _can_explain_a_failure(self, step: ContainerEnd) -> bool:
        if step.container in self._native_sidecars:
            return step.ran_out_of_memory and step.container in self._own
        return True

    @property
    def ended(self) -> datetime | None:
        return latest(end.phase.finished_at for end in self.ends())

    @property
    def last_activity(self) -> datetime | None:
        """When it was made or ended, or a container of its own last started or ended."""
        times = [self.created]
        if self.pod.status.has_ended:
            # An eviction by the kubelet first leaves the containers with no times at all.
            times += [condition.last_transition_time for condition in self.pod.status.conditions or ()]
        for status in self.statuses:
            if status.name in self._own:
                times += _starts_and_ends(status)
        return latest(times)

    @property
    def stop(self) -> Stop | None:
        """What told it to stop, if anything did."""
        kill = self._kill_of_its_test
        stop = stops.in_status(self.pod)
        if stop is None and (kill or not self.present):
            stop = stops.in_events(self.name, self.events, self._owners_events) or stops.by_deletion(self.pod.metadata)
        if kill is None:
            return stop
        # Events are read after pods, so a pod that still runs here may have been deleted since.
        ended_unasked = self.present and stop is None and self._status_of(kill.container).ending is not None
        nobody_asked = ended_unasked or self.was_seen_to_end_first(kill.container, stop)
        # A check has come before any other stop, since that would have ended the checks.
        if kill.is_for_a_check or nobody_asked:
            return kill.by_the_kubelet
        if stop and (stop.is_explained or self.pod.metadata.deletion_grace_period_seconds):
            return stop
        return kill.stop

    @property
    def _owners_events(self) -> Sequence[Event]:
        owner = self.pod.metadata.controller
        return self._events.of(owner.uid) if owner else ()

    @property
    def was_deleted_by_its_owner(self) -> bool:
        return stops.deletion_by_its_owner(self.name, self._owners_events) is not None

    @property
    def _kills(self) -> list[Kill]:
        # A pod with no owner may have the name of an earlier one.
        own_events = [event for event in self.events if event.involved_object.uid in (self.pod.metadata.uid, "")]
        return kills_in(own_events)

    @property
    def _kill_of_its_test(self) -> Kill | None:
        """The kubelet's first stopping of a test, or of the whole pod while what may be the test still ran."""
        for kill in reversed(self._kills):
            victims = self.tests if kill.is_for_a_check else self.tests + self._may_be_tests
            if any(map(kill.hit, victims)):
                return kill
        return None

    def _status_of(self, container: str) -> ContainerStatus:
        return next(status for status in self.statuses if status.name == container)

    def was_cut_short(self, container: str, stop: Stop) -> bool:
        """Whether a container may still have run when this stop came. Two clocks are compared only as a last resort."""
        status = self._status_of(container)
        ended = status.ending.finished_at if status.ending else None
        kills = self._kills
        if any(kill.hit(status) for kill in kills):
            return True
        if self.was_seen_to_end_first(container, stop):
            return False
        # The kubelet stops all that still run at once, so another's stop tells the time on the node's clock.
        of_the_pod = [kill.stop for kill in kills if not kill.is_for_a_check]
        if of_the_pod and ended and stop.at:
            return any(other.surely_came_before(ended, Clock.NODE) for other in of_the_pod)
        if self.pod.metadata.ended_first is None and stops.needed_no_grace(self.pod.metadata, stop):
            return stop.surely_came_before(ended, Clock.NODE)
        return stop.came_before(ended, Clock.NODE)

    def was_seen_to_end_first(self, container: str, stop: Stop | None) -> bool:
        """Whether `watch` saw a container's end before this stop. The kubelet reports its own stops late."""
        if stop and stop.clock is Clock.NODE:
            return False
        return container in (self.pod.metadata.ended_first or ())

    @property
    def interruption(self) -> Stop | None:
        """A stop that came while the test still ran."""
        stop = self.stop
        if stop is None:
            return None
        tests = self.tests + self._may_be_tests
        if not tests or not all(test.state.terminated for test in tests):
            # The last state that `watch` saw may be older than the test's end.
            return stop if stop.is_explained or self._kill_of_its_test else None
        return stop if any(self.was_cut_short(test.name, stop) for test in tests) else None

    @property
    def exited_well(self) -> bool:
        """Whether the pod succeeded, or every test in it exited with 0."""
        if self.pod.status.phase == "Succeeded":
            return True
        if not self.knows_its_test or len(self.tests) != len(self._test_names):
            return False
        return all(_exited_with_0(test) and not self._will_restart(test) for test in self.tests)

    @property
    def passed(self) -> bool:
        """Whether it exited well, and before anything told it to stop."""
        return self.exited_well and self.interruption is None

    @property
    def node_went_quiet(self) -> bool:
        """Whether its node has stopped reporting.

        The node controller then marks the pod unready, and leaves what the kubelet last said of its containers.
        """
        status = self.pod.status
        if status.phase == "Unknown":
            return True
        unready = status.condition("Ready", status="False")
        if unready is None or unready.reason:
            return False
        return bool(status.condition("ContainersReady")) or any(event.reason == "NodeNotReady" for event in self.events)


def _named_as_tests(candidates: list[str], configured: Sequence[str], default: str | None) -> list[str]:
    """The containers that gitgen.yaml names, or else the one that the pod names as its default."""
    if named := [name for name in candidates if name in configured]:
        return named
    return [default] if default in candidates else []


def _exited_with_0(status: ContainerStatus) -> bool:
    return status.state.terminated is not None and status.state.terminated.exit_code == 0


def _ends_of(statuses: Sequence[ContainerStatus], *, is_init_step: bool = False) -> list[ContainerEnd]:
    return [ContainerEnd(status.name, status.ending, is_init_step) for status in statuses if status.ending]


def _starts_and_ends(status: ContainerStatus) -> list[datetime | None]:
    """When each of a container's last two runs ended, or started if it has not."""
    phases = (status.state.running, status.state.terminated, status.last_state.running, status.last_state.terminated)
    return [phase.finished_at or phase.started_at for phase in phases if phase]
