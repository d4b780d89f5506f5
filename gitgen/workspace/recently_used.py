"""Answers that are kept for as long as a command keeps asking for them."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import TTLCache

T = TypeVar("T")
_DAY = 86_400


class RecentlyUsed(Generic[T]):
    """A cache for a command that may run for a year. It forgets what nobody has asked for in a day."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._lock = threading.Lock()
        self._answers: TTLCache[Hashable, T] = TTLCache(maxsize=math.inf, ttl=_DAY, timer=clock)

    def get(self, key: Hashable) -> T | None:
        """Return the answer, if there is one, and keep it for another day."""
        with self._lock:
            answer = self._answers.get(key)
            if answer is not None:
                self._answers[key] = answer
            return answer

    def put(self, key: Hashable, answer: T) -> None:
        with self._lock:
            self._answers[key] = answer
