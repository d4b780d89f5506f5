"""The logs of failed containers."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from gitgen.cluster.source import Source
from gitgen.core.judge import Verdict
from gitgen.core.text import as_on_a_terminal
from gitgen.system import progress
from gitgen.system.cache import DailyCache
from gitgen.system.process import hide_tokens
from gitgen.system.timeout import request_timeout


class Logs:
    """A container that has ended writes no more, so its log is read once."""

    def __init__(self) -> None:
        self._read = DailyCache[tuple[str, str, str], str]()  # by the workload's uid, the pod and the container

    def of(self, source: Source, namespace: str, verdicts: Sequence[Verdict]) -> dict[str, str]:
        """By scenario, not yet redacted, since rules read them. One that cannot be had in time is left out."""
        deadline = time.monotonic() + request_timeout()

        def fetch(verdict: Verdict) -> str | None:
            pod, container = verdict.outcome.pod, verdict.outcome.container
            if not (pod and container and verdict.workload):
                return None
            key = verdict.workload.uids[0], pod, container
            if (
                self._read.get(key) is None
                and time.monotonic() < deadline
                and (text := source.log(namespace, pod, container)) is not None
            ):
                self._read.put(key, hide_tokens(as_on_a_terminal(text)))
            return self._read.get(key)

        found = {}
        with ThreadPoolExecutor(8) as pool:
            for done, (verdict, text) in enumerate(zip(verdicts, pool.map(fetch, verdicts), strict=True), 1):
                progress.tell("Reading logs", done, len(verdicts))
                if text is not None:
                    found[verdict.name] = text
        return found
