"""The logs of failed containers."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from gitgen.cluster.container_logs import LogName
from gitgen.cluster.source import Source
from gitgen.core.text import as_on_a_terminal
from gitgen.core.verdicts import Verdict
from gitgen.system import progress
from gitgen.system.process import hide_tokens
from gitgen.system.timeout import request_timeout
from gitgen.workspace.recently_used import RecentlyUsed

_MOST_REQUESTS_AT_ONCE = 8


class Logs:
    """Reads the log of each failed container once, since one that has ended writes no more."""

    def __init__(self) -> None:
        self._texts = RecentlyUsed[str]()

    def of(self, source: Source, verdicts: Sequence[Verdict]) -> dict[str, str]:
        """The logs by scenario, not yet redacted, since rules read them. One that cannot be had in time is left out."""
        deadline = time.monotonic() + request_timeout()
        read = partial(self._read, source, deadline)
        logs = {}
        with ThreadPoolExecutor(_MOST_REQUESTS_AT_ONCE) as pool:
            for place, text in enumerate(pool.map(read, verdicts)):
                progress.tell("Reading logs", place + 1, len(verdicts))
                if text is not None:
                    logs[verdicts[place].name] = text
        return logs

    def _read(self, source: Source, deadline: float, verdict: Verdict) -> str | None:
        pod = verdict.outcome.pod
        container = verdict.outcome.container
        if not (pod and container and verdict.workload):
            return None
        ended = verdict.workload.place.ended if verdict.workload.place else None
        key = verdict.workload.uids[0], pod, container, ended
        text = self._texts.get(key)
        if text is not None or time.monotonic() >= deadline:
            return text

        raw_text = source.log(
            LogName(verdict.workload.namespace, pod, container, ended, verdict.outcome.before_restart)
        )
        if raw_text is None:
            return None
        text = hide_tokens(as_on_a_terminal(raw_text))
        self._texts.put(key, text)
        return text
