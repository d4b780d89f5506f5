"""Making a recording of seconds look like one of hours."""

import re
import time
from datetime import UTC, datetime, timedelta

_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?=(\.\d+)?Z)")


class ScaledClock:
    """It stretches the waits between steps. Within a step it runs at the real speed, so latencies stay real."""

    def __init__(self):
        self._shifts = {}  # how far to move the times from each real second on

    def jump_to(self, moment):
        """Let the next whole second stand for this moment, and wait for it. Kubernetes keeps nothing finer."""
        second = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
        self._shifts[second] = moment - second
        time.sleep(max(0, second.timestamp() - time.time()) + 0.01)

    def scaled(self, text):
        """The text with each time in it moved."""
        return _TIME.sub(self._moved, text)

    def _moved(self, match):
        real = datetime.fromisoformat(match[1] + "Z")
        last_jump = max((second for second in self._shifts if second <= real), default=min(self._shifts))
        return f"{real + self._shifts[last_jump]:%Y-%m-%dT%H:%M:%S}"
