"""The logs that `watch` fetches as containers fail, since a log goes with its container."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, LifoQueue

from cachetools import LRUCache, TTLCache

from gitgen.cluster.container_logs import LogName
from gitgen.cluster.objects import Pod
from gitgen.core.errors import GitgenError
from gitgen.core.kinds import bare_kind

log = logging.getLogger(__name__)
_MOST_CHARACTERS = 64 * 2**20
_MOST_NAMES = 100_000
_MOST_REQUESTS_AT_ONCE = 4
_SECONDS_BETWEEN_TRIES = 60


class KeptLogs:
    """Fetches the log of each failed container once, in the background, and keeps it in memory."""

    def __init__(self, fetch: Callable[[LogName], str | None], closed: threading.Event) -> None:
        self._fetch = fetch
        self._closed = closed
        self._kinds: set[str] = set()
        self._lock = threading.Lock()
        self._texts: LRUCache[LogName, str] = LRUCache(_MOST_CHARACTERS, getsizeof=len)
        self._asked: LRUCache[LogName, bool] = LRUCache(_MOST_NAMES)
        self._lacking: TTLCache[LogName, bool] = TTLCache(_MOST_NAMES, _SECONDS_BETWEEN_TRIES)
        # The newest first: a log that has lasted until now is likely to last a little longer.
        self._wanted: LifoQueue[LogName] = LifoQueue()
        for _ in range(_MOST_REQUESTS_AT_ONCE):
            threading.Thread(target=self._work, daemon=True).start()

    def follow(self, kinds: Iterable[str]) -> None:
        """Keep logs for the workloads of these kinds too."""
        self._kinds.update(map(bare_kind, kinds))

    def note(self, pod: Pod) -> None:
        """Ask for the logs of a pod's failed containers, unless it belongs to something else, such as a Deployment."""
        owner = pod.metadata.controller
        if owner and owner.kind not in self._kinds:
            return
        for name in _logs_of_failures(pod):
            with self._lock:
                if not self._asked.get(name):
                    self._asked[name] = True
                    self._wanted.put(name)

    def get(self, name: LogName) -> str | None:
        """A log as it was kept, or else as the cluster has it now."""
        # If the kubelet restarted a container before the first request came, only the second gave this log.
        for asked in (name._replace(is_previous=True), name._replace(is_previous=False)):
            with self._lock:
                text = self._texts.get(asked)
            if text is not None:
                return text
        return self._fetch_unless_lacking(name)

    def try_again(self) -> None:
        """Forget which logs could not be had."""
        with self._lock:
            self._lacking.clear()

    def _fetch_unless_lacking(self, name: LogName) -> str | None:
        """Fetch a log, unless that has just failed. Each round would otherwise ask for all those that have gone."""
        with self._lock:
            if name in self._lacking:
                return None
        text = self._fetch(name)
        if text is None:
            with self._lock:
                self._lacking[name] = True
        return text

    def _work(self) -> None:
        while not self._closed.is_set():
            try:
                self._keep(self._wanted.get(timeout=1))
            except Empty:
                continue
            except GitgenError as error:
                log.debug("cannot keep a log: %s", error)

    def _keep(self, name: LogName) -> None:
        text = self._fetch(name)
        if text is not None:
            with self._lock:
                self._texts[name] = text
            log.debug("kept the log of %s in %s", name.container, name.pod)


def _logs_of_failures(pod: Pod) -> Iterator[LogName]:
    metadata = pod.metadata
    for status in pod.status.init_container_statuses + pod.status.container_statuses:
        for end in (status.last_state.terminated, status.state.terminated):
            if end and end.exit_code:
                is_previous = end is not status.ending
                yield LogName(metadata.namespace, metadata.name, status.name, end.finished_at, is_previous)
