"""Naming what a container wrote, and telling that from the kubelet's word that it cannot get at it."""

import re
from datetime import datetime
from typing import NamedTuple

# The kubelet has answered 200 before it opens a log, so its error then comes as the body. Unlike a log's
# line, that has no line end.
_NO_LOG = re.compile(
    r"unable to retrieve container logs for \S+"
    r'|failed to (try resolving symlinks in path|open log file|tail \d+ lines of log file) ".*'
)
_NO_MESSAGE = re.compile(r"Error on reading termination (message from logs|log \S+): .*")


class LogName(NamedTuple):
    """Which log is wanted. A container has a new one after each restart."""

    namespace: str
    pod: str
    container: str
    ended: datetime | None = None  # tells the logs of one container apart
    is_previous: bool = False  # the container has been started again since


def log_or_none(answer: str | None) -> str | None:
    """The kubelet's answer to a request for a log, unless it only says that there is none."""
    return None if answer is None or _NO_LOG.fullmatch(answer) else answer


def message_or_none(message: str | None) -> str | None:
    """A termination message, unless it only says that the kubelet could not read one."""
    return None if message is None or _NO_MESSAGE.fullmatch(message) else message
