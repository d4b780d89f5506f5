"""A namespace's events, by what they are about."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from gitgen.cluster.authors import quotable
from gitgen.cluster.objects import Event, Job

LONG_AGO = datetime.min.replace(tzinfo=UTC)
_RANDOM_LETTERS, _LONGEST_PREFIX = 5, 58


def _name_start(job: Job) -> str:
    """The Job controller names a pod with this, then any index, then five random letters."""
    return f"{job.metadata.name}-"[:_LONGEST_PREFIX]


class Events:
    """Each list is newest first, and holds only messages that may be quoted."""

    def __init__(self, events: Iterable[Event], jobs: Sequence[Job]) -> None:
        self._by_uid: dict[str, list[Event]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Event]] = defaultdict(list)
        events = map(quotable, events)
        for event in sorted(events, key=lambda event: (event.last_seen or LONG_AGO, event.metadata.name), reverse=True):
            about = event.involved_object
            self._by_uid[about.uid].append(event)
            self._by_name[about.kind, about.name].append(event)
        self._pods = self._pods_by_job(jobs) if self._by_name else {}

    def of(self, uid: str) -> Sequence[Event]:
        return self._by_uid.get(uid, ())

    def named(self, kind: str, name: str) -> Sequence[Event]:
        return self._by_name.get((kind, name), ())

    def pods_of(self, job: Job) -> dict[str, datetime]:
        """The pods that events show the Job to have had, each with when it was first heard of."""
        return self._pods.get(job.metadata.uid, {})

    @property
    def show_a_stop_by_kueue(self) -> bool:
        events = (event for each in self._by_name.values() for event in each)
        return any(event.reason == "Stopped" or event.reason.startswith("EvictedDueTo") for event in events)

    def _pods_by_job(self, jobs: Sequence[Job]) -> dict[str, dict[str, datetime]]:
        found: dict[str, dict[str, datetime]] = defaultdict(dict)
        for uid, events in self._by_uid.items():
            for event in (event for event in reversed(events) if event.reason == "SuccessfulCreate"):
                found[uid][event.message.rpartition(" ")[2]] = event.last_seen or LONG_AGO
        # The event that names a pod expires long before a long test ends, which leaves only the pod's name.
        claimed = {name for names in found.values() for name in names}
        starts: dict[tuple[str, bool], list[Job]] = defaultdict(list)
        for job in jobs:
            starts[_name_start(job), job.spec.completion_mode == "Indexed"].append(job)
        for (kind, name), events in self._by_name.items():
            if kind != "Pod" or name in claimed:
                continue
            start = name[:-_RANDOM_LETTERS]
            owners = [*starts.get((start, False), ()), *starts.get((re.sub(r"(?<=-)[0-9]+-$", "", start), True), ())]
            born = owners[0].metadata.creation_timestamp if len(owners) == 1 else None
            if born and (events[0].last_seen or born) >= born:
                found[owners[0].metadata.uid][name] = events[-1].first_seen or LONG_AGO
        return found
