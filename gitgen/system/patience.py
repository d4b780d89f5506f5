"""How long gitgen waits for a server."""

import os
import time
from typing import Any

from gitgen.core.durations import parse_duration

MOST_ANSWER_BYTES = 512 * 2**20


def request_timeout() -> float:
    return parse_duration(os.environ.get("GITGEN_TIMEOUT") or "30s").total_seconds() or 30


class Patience:
    """A few tries for one request, within twice the timeout, and as long again for pauses that a server asks for."""

    def __init__(self, tries: int = 4) -> None:
        self.timeout = request_timeout()
        self._left, self._pause = tries - 1, 0.2
        self._grace = 2 * self.timeout
        self._deadline = time.monotonic() + 2 * self.timeout

    def wait(self, asked: str | float | None = None) -> bool:
        """Pause before the next try, for as long as the server asked. False when there is no next try."""
        try:
            pause = max(float(asked or 0), self._pause)
        except ValueError:
            pause = self._pause
        granted = min(pause, self._grace) if asked else 0
        self._deadline, self._grace = self._deadline + granted, self._grace - granted
        if self._left <= 0 or not time.monotonic() + pause < self._deadline:
            return False
        time.sleep(pause)
        self._left, self._pause = self._left - 1, self._pause * 2
        return True


def read_within(response: Any, seconds: float) -> bytes:
    """The body of a urllib3 response. A socket's timeout alone would let a server drip for ever."""
    deadline = time.monotonic() + seconds
    body = bytearray()
    while chunk := response.read1(2**20, decode_content=True):
        body += chunk
        if time.monotonic() > deadline or len(body) > MOST_ANSWER_BYTES:
            response.close()
            raise TimeoutError("the answer did not end in time")
    response.release_conn()
    return bytes(body)
