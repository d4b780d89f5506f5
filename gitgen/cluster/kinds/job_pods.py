"""A Job's pods, those that have gone included. A pod that has gone leaves only events, or a count."""

from collections.abc import Sequence
from datetime import datetime

from gitgen.cluster import stops
from gitgen.cluster.events import Events
from gitgen.cluster.kills import kills_in
from gitgen.cluster.objects import Event, Job
from gitgen.cluster.pods import PodFacts
from gitgen.cluster.stops import Stop
from gitgen.cluster.times import LONG_AGO, latest


class JobPods:
    """What the pods that are listed, and the events of those that are not, say about one Job."""

    def __init__(self, job: Job, listed: Sequence[PodFacts], events: Events) -> None:
        self.listed = listed
        self._by_name = {pod.name: pod for pod in listed}
        self._job = job
        self._events = events

    def named(self, name: str) -> PodFacts | None:
        """The pod of this name, unless it has gone."""
        return self._by_name.get(name)

    def events_of(self, name: str) -> Sequence[Event]:
        return self._events.named("Pod", name)

    @property
    def jobs_events(self) -> Sequence[Event]:
        return self._events.of(self._job.metadata.uid)

    def last_heard_of(self) -> datetime | None:
        """When events last told of a new pod, or of one that has gone."""
        times: list[datetime | None] = []
        for name, first_heard_of in self._events.pods_of(self._job).items():
            times.append(first_heard_of)
            events = self.events_of(name)
            if events and name not in self._by_name:
                times.append(events[0].last_seen)
        return latest(times)

    def last_of_each_worker(self) -> list[str]:
        """The name of each worker's last pod, whether or not it is still there."""
        created = self._events.pods_of(self._job) | {pod.name: pod.created or LONG_AGO for pod in self.listed}
        oldest_first = sorted(created, key=lambda name: created[name])
        if self._job.spec.is_indexed:
            return list({_without_random_letters(name): name for name in oldest_first}.values())
        if self._job.status.success:
            failed = {pod.name for pod in self.listed if pod.phase == "Failed"}
            oldest_first = [name for name in oldest_first if name not in failed]
        return oldest_first[-self._job.spec.passes_needed :]

    def stop_of_gone(self, name: str) -> Stop | None:
        """What stopped a pod that has gone, if that came between the Job's last start and its end."""
        status = self._job.status
        stop = self._failed_check(name) or stops.in_events(name, self.events_of(name), self.jobs_events)
        if stop is None and status.success:
            stop = self._stop_by_the_kubelet(name)
        if stop is None:
            return None
        # Resuming a Job resets its start. Its later pods may have no event, since events are rate-limited.
        if stop.surely_came_before(status.start_time):
            return None
        ended = status.end.last_transition_time if status.end else None
        return stop if stop.came_before(ended) else None

    def _failed_check(self, name: str) -> Stop | None:
        """The killing of a pod's test for a probe or a hook, unless it may have been restarted and then passed."""
        if self._job.spec.template.spec.restart_policy == "OnFailure":
            return None
        return self._stop_by_the_kubelet(name, for_a_check=True)

    def _stop_by_the_kubelet(self, name: str, *, for_a_check: bool = False) -> Stop | None:
        """The kubelet's stopping of a pod's test. Unless it stopped every container, it may have hit only sidecars."""
        containers = {container.name for container in self._job.spec.template.spec.containers}
        kills = [kill for kill in kills_in(self.events_of(name)) if kill.is_for_a_check == for_a_check]
        stop_of = {kill.container: kill.stop for kill in reversed(kills)}  # the newest of each
        if not containers or not containers <= stop_of.keys():
            return None
        return stop_of[min(containers)]


def _without_random_letters(pod_name: str) -> str:
    start, _, _ = pod_name.rpartition("-")
    return start
