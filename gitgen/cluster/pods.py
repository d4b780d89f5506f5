"""What one pod says about its test."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.cluster import stops
from gitgen.cluster.events import Events
from gitgen.cluster.metadata import COMPLETION_INDEX, DEFAULT_CONTAINER
from gitgen.cluster.objects import ContainerStatus, Event, Phase, Pod
from gitgen.cluster.stops import Stop
from gitgen.core.model import Cause, Outcome, Place, State

# A process that was told to stop exits with one of these, so they do not say who told it.
SIGNAL_EXITS = (130, 137, 143)
# The kubelet's words for a container that it lost, as when the runtime or the node restarted.
_LOST = ("Unknown", "ContainerStatusUnknown")


def ending_of(status: ContainerStatus) -> Phase | None:
    """An earlier end counts only while nothing has run since."""
    return status.state.terminated or (status.last_state.terminated if status.state.waiting else None)


def how_it_died(name: str, ending: Phase) -> str:
    return f"{name} was OOMKilled" if ending.reason == "OOMKilled" else f"{name} exited with {ending.exit_code}"


class PodFacts:
    """A pod, with its test told apart from what a mesh or an agent added."""

    __slots__ = ("_events", "alive", "certain", "name", "own", "pod", "test_names", "tests")

    def __init__(self, pod: Pod, template: Collection[str], configured: Sequence[str], events: Events) -> None:
        """`template` names the containers that the chart gave it, and is empty where that is not known."""
        self.pod, self.name, self._events = pod, pod.metadata.name, events
        self.alive = not pod.metadata.leaving and pod.status.phase not in ("Succeeded", "Failed")
        names = [container.name for container in pod.spec.containers]
        ours = [name for name in names if name in template]
        self.own = template if ours else [*names, *(step.name for step in pod.spec.init_containers)]
        ours = ours or names
        default = pod.metadata.annotation(DEFAULT_CONTAINER)
        named = [name for name in ours if name in configured] or [name for name in ours if name == default]
        self.certain = bool(named) or len(ours) == 1  # otherwise the first container is only a guess
        self.test_names = named or ours[:1]
        self.tests = [status for status in pod.status.container_statuses if status.name in self.test_names]

    @property
    def present(self) -> bool:
        return not self.pod.metadata.leaving

    @property
    def events(self) -> Sequence[Event]:
        return self._events.named("Pod", self.name)

    @property
    def created(self) -> datetime | None:
        return self.pod.metadata.creation_timestamp

    @property
    def worker(self) -> str:
        """A second pod for one index is the same worker."""
        return self.pod.metadata.annotation(COMPLETION_INDEX) or self.name

    @property
    def statuses(self) -> tuple[ContainerStatus, ...]:
        return *self.pod.status.init_container_statuses, *self.pod.status.container_statuses

    @property
    def _sidecars(self) -> set[str]:
        return {container.name for container in self.pod.spec.init_containers if container.restart_policy == "Always"}

    @property
    def working(self) -> bool:
        """A test runs, or an init step before it, or a container that may be the test."""
        status = self.pod.status
        if any(test.state.running for test in self.tests):
            return True
        if not self.certain and any(s.state.running and s.name in self.own for s in status.container_statuses):
            return True
        return any(s.state.running and s.name not in self._sidecars for s in status.init_container_statuses)

    @property
    def others_dead(self) -> list[str]:
        """How the template's other containers died, where one of them may be the real test."""
        if self.certain:
            return []
        others = (s for s in self.pod.status.container_statuses if s.name in self.own and s not in self.tests)
        return [how_it_died(s.name, end) for s in others if (end := ending_of(s)) and end.exit_code]

    @property
    def dead_test(self) -> Phase | None:
        """The bad end of a test that will not restart."""
        ends = (test.state.terminated for test in self.tests if self.pod.spec.restart_policy == "Never")
        return next((end for end in ends if end and end.exit_code), None)

    @property
    def ended(self) -> datetime | None:
        return max((end.finished_at for _, end, _ in self._endings() if end.finished_at), default=None)

    @property
    def last_activity(self) -> datetime | None:
        """When it was made, or a container of its own last started or ended."""
        states = (state for s in self.statuses if s.name in self.own for state in (s.state, s.last_state))
        phases = (phase for state in states for phase in (state.running, state.terminated) if phase)
        return max(filter(None, (self.created, *(p.finished_at or p.started_at for p in phases))), default=None)

    @property
    def stop(self) -> Stop | None:
        stop, owner = stops.in_status(self.pod), self.pod.metadata.controller
        if stop or self.present:
            return stop
        told = stops.in_events(self.name, self.events, self._events.of(owner.uid) if owner else ())
        return told or stops.by_deletion(self.pod.metadata)

    @property
    def exited_well(self) -> bool:
        if self.pod.status.phase == "Succeeded":
            return True
        ends = [test.state.terminated for test in self.tests]
        return self.certain and len(ends) == len(self.test_names) and all(e and e.exit_code == 0 for e in ends)

    @property
    def interruption(self) -> Stop | None:
        """A stop that came while the test still ran."""
        if (stop := self.stop) is None:
            return None
        judged = self.tests if self.certain else [s for s in self.pod.status.container_statuses if s.name in self.own]
        ends = [status.state.terminated for status in judged]
        if not ends or not all(ends):
            # The last state that `watch` saw may be older than the test's end.
            return None if stop.cause is Cause.POD_GONE else stop
        return (
            stop if stop.came_before(max((e.finished_at for e in ends if e and e.finished_at), default=None)) else None
        )

    @property
    def passed(self) -> bool:
        return self.exited_well and self.interruption is None

    def _endings(self) -> Iterator[tuple[str, Phase, bool]]:
        """Each end that can explain a failure, and whether it is an init step's: those, the tests, then the rest."""
        sidecars, status = self._sidecars, self.pod.status
        for step in status.init_container_statuses:
            ending = ending_of(step)
            if ending and (step.name not in sidecars or (ending.reason == "OOMKilled" and step.name in self.own)):
                yield step.name, ending, True
        rest = (
            [] if self.certain else [s for s in status.container_statuses if s.name in self.own and s not in self.tests]
        )
        yield from ((each.name, ending, False) for each in (*self.tests, *rest) if (ending := ending_of(each)))

    def failure(self) -> Outcome | None:
        """Why it did not pass, or None if it holds no sign of that."""
        endings, stop = list(self._endings()), self.stop
        bad = [each for each in endings if each[1].exit_code]
        # One container's end often brings down the others.
        bad.sort(key=lambda each: (not each[2], str(each[1].finished_at) if self.certain else ""))
        if not bad:
            if (told := self.interruption) is None:
                return None
            return replace(stopped_early(told) if self.exited_well else told.outcome, pod=self.name)
        container, ending, init = bad[0]
        code = ending.exit_code
        killed = ending.reason != "OOMKilled" and (code in SIGNAL_EXITS or ending.reason in _LOST)
        if stop and stop.cause is not Cause.POD_GONE and (killed or stop.came_before(ending.finished_at)):
            return replace(stop.outcome, exit_code=code, container=container, pod=self.name)
        for name, end, _ in endings:
            if end.reason == "OOMKilled":
                return Outcome(State.FAILED, how_it_died(name, end), Cause.OOM, end.exit_code, name, self.name)
        if not self.present and (killed or (stop and ending.finished_at and stop.came_before(ending.finished_at))):
            cause, reason = Cause.POD_GONE, f"its pod was deleted, and {container} exited with {code}"
        elif ending.reason in _LOST:
            cause, reason = Cause.DISRUPTED, f"its node lost {container}, as when the container runtime restarts"
        else:
            cause, reason = Cause.INIT if init else Cause.ERROR, "init step " * init + how_it_died(container, ending)
        return Outcome(State.FAILED, reason, cause, code, container, self.name)


def place_of(pods: Sequence[PodFacts], outcome: Outcome) -> Place | None:
    pod = next((pod for pod in pods if pod.name == outcome.pod), None if outcome.pod else next(iter(pods), None))
    if pod is None:
        return Place(outcome.pod, container=outcome.container) if outcome.pod else None
    status = next((each for each in pod.statuses if each.name == outcome.container), next(iter(pod.tests), None))
    if status is None:
        return Place(pod.name, pod.pod.spec.node_name)
    ending, digest = ending_of(status), re.search(r"sha\d+:[0-9a-f]+", status.image_id or "")
    return Place(
        pod.name,
        pod.pod.spec.node_name,
        status.name,
        status.image,
        digest[0] if digest else None,
        ending.message if ending else None,
    )


def stopped_early(stop: Stop) -> Outcome:
    return replace(stop.outcome, reason=f"exited with 0 after being told to stop: {stop.outcome.reason}")


def first_failure(pods: Sequence[PodFacts]) -> Outcome | None:
    """The likeliest first cause among pods that ran side by side, where one failure brings down the rest."""
    rank = {None: -1, Cause.POD_GONE: 3, Cause.ERROR: 2, Cause.INIT: 2}
    found = [
        (rank.get(outcome.cause, 0), not pod.present, str(pod.ended), pod.name, outcome)
        for pod in pods
        if (not pod.alive or pod.dead_test) and not pod.passed and (outcome := pod.failure())
    ]
    first = min(found, key=lambda item: item[:4], default=None)
    if first is None:
        return None
    # A pod that was killed before any other failed is the reason that they did.
    killed = (item for item in found if item[4].cause is Cause.POD_GONE and first[0] == 2 and item[2] < first[2])
    return next(killed, first)[4]
