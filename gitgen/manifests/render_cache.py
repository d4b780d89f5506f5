"""The one cache behind `Renders`: in memory, and for a few results also in the clone, between commands."""

import json
import threading
from collections.abc import Callable, Sized
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from cachetools import LRUCache

from gitgen.core.errors import UsageError
from gitgen.core.naming import short_hash
from gitgen.manifests.rendered import Rendered
from gitgen.system.files import write_atomically

T = TypeVar("T")

MOST_OBJECTS = 40_000  # in all results together, since `watch` runs for days
_LEAST_WEIGHT = 20  # so that small results cannot pile up either


def content_key(*parts: object) -> str:
    """A hash of all that a result depends on."""
    return short_hash(json.dumps(parts, sort_keys=True, default=repr), 32)


def _weight(result: object) -> int:
    objects = result.objects if isinstance(result, Rendered) else result
    count = len(objects) if isinstance(objects, Sized) else 0
    return min(count + _LEAST_WEIGHT, MOST_OBJECTS)


class RenderCache:
    """Results by key. Each is worked out once, even if several threads ask at a time. Failures are not kept."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._results: LRUCache[str, Any] = LRUCache(MOST_OBJECTS, getsizeof=_weight)
        self._under_way: dict[str, Future[Any]] = {}

    def __contains__(self, key: str) -> bool:
        with self._lock:
            return key in self._results or key in self._under_way

    def get(self, key: str, work: Callable[[], T]) -> T:
        """Return the result for the key, doing the work only if nobody has done or begun it."""
        with self._lock:
            if key in self._results:
                result: T = self._results[key]
                return result
            is_first = key not in self._under_way
            future: Future[T] = self._under_way.setdefault(key, Future())
        if is_first:
            self._work_out(key, work, future)
        return future.result()

    def _work_out(self, key: str, work: Callable[[], T], future: Future[T]) -> None:
        try:
            result = work()
            with self._lock:
                self._results[key] = result
            future.set_result(result)
        except BaseException as error:  # even an interrupt must reach those who wait
            future.set_exception(error)
        finally:
            with self._lock:
                del self._under_way[key]


class _SavedFile(msgspec.Struct):
    key: str
    result: msgspec.Raw


def load_saved(file: Path, key: str, result_type: type[T]) -> T | None:
    """Read the result that a file holds. None if it is missing, damaged, or was made from other inputs."""
    with suppress(OSError, msgspec.DecodeError):
        saved = msgspec.json.decode(file.read_bytes(), type=_SavedFile)
        if saved.key == key:
            return msgspec.json.decode(saved.result, type=result_type)
    return None


def save(file: Path, key: str, result: object) -> None:
    """Write a result to a file, if that is possible. A clone may be read-only."""
    with suppress(OSError, UsageError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, msgspec.json.encode({"key": key, "result": result}, enc_hook=str))
