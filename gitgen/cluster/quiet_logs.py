"""Asking a kubelet whether a container has logged anything lately."""

import math
import re
import threading

from cachetools import TLRUCache

from gitgen.cluster import api_paths
from gitgen.cluster.client import Client
from gitgen.cluster.source import QuietFor
from gitgen.core.errors import Unreachable

_TIMESTAMP = re.compile(rb"[0-9]{4}-[0-9]{2}-[0-9]{2}T")
_BYTES_ASKED = 20  # of the timestamp, so that nothing of the job's text is read
_ASKINGS_PER_PERIOD = 10


class QuietLogs:
    """Answers from a live cluster. Each is kept for a part of its period, so that `watch` does not ask every round."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers: TLRUCache[QuietFor, bool] = TLRUCache(math.inf, _kept_until)
        self._lock = threading.Lock()

    def is_quiet(self, question: QuietFor) -> bool | None:
        """The answer, or None if the log cannot be read."""
        with self._lock:
            answer = self._answers.get(question)
        if answer is not None:
            return answer
        answer = self._ask(question)
        if answer is not None:
            with self._lock:
                self._answers[question] = answer
        return answer

    def _ask(self, question: QuietFor) -> bool | None:
        path = api_paths.in_namespace("v1", question.namespace, "pods", question.pod, "log")
        try:
            # The kubelet counts sinceSeconds back on the clock that also stamps the lines, so no two clocks meet.
            last_line = self._client.get(
                path,
                bytes,
                tries=1,
                container=question.container,
                sinceSeconds=question.seconds,
                tailLines=1,
                timestamps="true",
                limitBytes=_BYTES_ASKED,
            )
        except Unreachable:
            return None
        if not last_line:
            return True
        # Text with no timestamp is the kubelet's own excuse, which it also sends with the status 200.
        return False if _TIMESTAMP.match(last_line) else None


def _kept_until(question: QuietFor, _answer: bool, now: float) -> float:
    return now + question.seconds / _ASKINGS_PER_PERIOD
