"""A namespace's events, by what they are about."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain

from gitgen.cluster.authors import quotable
from gitgen.cluster.objects import Event, Job
from gitgen.cluster.times import LONG_AGO

# The Job controller names a pod with its Job's name and a dash, then any index, then random letters.
_LONGEST_PREFIX = 58
_INDEX = re.compile(r"(?<=-)[0-9]+-$")
_RANDOM_LETTERS = 5


class Events:
    """An index of events. Each list is newest first, and holds only messages that may be quoted."""

    def __init__(self, events: Iterable[Event], jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._by_uid: dict[str, list[Event]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Event]] = defaultdict(list)  # by kind and name
        for event in sorted(map(quotable, events), key=_age, reverse=True):
            about = event.involved_object
            self._by_uid[about.uid].append(event)
            self._by_name[about.kind, about.name].append(event)

    def of(self, uid: str) -> Sequence[Event]:
        """The events of one object."""
        return self._by_uid.get(uid, ())

    def named(self, kind: str, name: str) -> Sequence[Event]:
        """The events of every object that has had this name."""
        return self._by_name.get((kind, name), ())

    def by_name(self, wanted_kind: str) -> dict[str, list[Event]]:
        """The events of all objects of one kind, by the object's name."""
        return {name: events for (kind, name), events in self._by_name.items() if kind == wanted_kind}

    def pods_of(self, job: Job) -> dict[str, datetime]:
        """The pods that events show the Job to have had, each with when it was first heard of."""
        return self._pods_by_job.get(job.metadata.uid, {})

    @cached_property
    def _pods_by_job(self) -> dict[str, dict[str, datetime]]:
        pods_by_job = self._created_pods()
        # The event that names a pod expires long before a long test ends, which leaves only the pod's name.
        claimed = set(chain.from_iterable(pods_by_job.values()))
        jobs = _JobsByPodName(self._jobs)
        for name, events in self.by_name("Pod").items():
            job = None if name in claimed else jobs.only_one_for(name)
            if job and _is_old_enough_for(job, events[0]):
                pods_by_job[job.metadata.uid][name] = events[-1].first_seen or LONG_AGO
        return pods_by_job

    def _created_pods(self) -> dict[str, dict[str, datetime]]:
        """The pods that their owners' events name, by the owner's uid."""
        pods_by_owner: dict[str, dict[str, datetime]] = defaultdict(dict)
        for uid, events in self._by_uid.items():
            for event in reversed(events):
                if event.reason == "SuccessfulCreate":
                    _, _, name = event.message.rpartition(" ")  # "Created pod: NAME"
                    pods_by_owner[uid][name] = event.last_seen or LONG_AGO
        return pods_by_owner


class _JobsByPodName:
    """Finds a pod's Job by the pod's name alone."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._plain: dict[str, list[Job]] = defaultdict(list)  # by how their pods' names start
        self._indexed: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            prefix = f"{job.metadata.name}-"[:_LONGEST_PREFIX]
            by_prefix = self._indexed if job.spec.is_indexed else self._plain
            by_prefix[prefix].append(job)

    def only_one_for(self, pod_name: str) -> Job | None:
        """The Job that could have made a pod of this name, unless several could."""
        prefix = pod_name[:-_RANDOM_LETTERS]
        jobs = self._plain.get(prefix, []) + self._indexed.get(_INDEX.sub("", prefix), [])
        return jobs[0] if len(jobs) == 1 else None


def _is_old_enough_for(job: Job, event: Event) -> bool:
    """Whether the Job was there at a pod's event. If not, the pod was that of an earlier Job of the same name."""
    created = job.metadata.creation_timestamp
    return created is not None and (event.last_seen or created) >= created


def _age(event: Event) -> tuple[datetime, str]:
    return event.last_seen or LONG_AGO, event.metadata.name
