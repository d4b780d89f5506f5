"""What `watch` remembers of a cluster: objects that have gone, and events that have expired."""

import threading
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from gitgen.cluster import stops
from gitgen.cluster.metadata import VANISHED, Object
from gitgen.cluster.objects import Event
from gitgen.cluster.sights import accumulated
from gitgen.cluster.source import without_repeats

_LONGEST_MEMORY = timedelta(days=30)
_MOST_REMEMBERED = 100_000


class Memory:
    """The objects of one kind in one namespace, those that have gone included."""

    def __init__(self, earlier: Iterable[Object]) -> None:
        self._lock = threading.Lock()
        self._by_uid = {item.metadata.uid: item for item in earlier}
        self._unlisted: dict[str, Object] = {}  # so new that a list which lacks them does not mean that they went

    @property
    def has_vanished_ones(self) -> bool:
        with self._lock:
            return any(item.metadata.vanished for item in self._by_uid.values())

    def merge(self, listed: Iterable[Object], now: datetime) -> list[Object]:
        """Take in a fresh list, and return it with the objects that have gone."""
        with self._lock:
            current = {item.metadata.uid: self._with_what_is_known(item) for item in listed}
            gone = []
            for uid, item in self._by_uid.items():
                vanished = item.metadata.vanished
                # The watch may have seen a deletion that the list is too old for.
                has_gone = vanished or uid not in current
                if has_gone and now - (vanished or now) < _LONGEST_MEMORY:
                    gone.append(_as_vanished(item))
            self._by_uid = current | {item.metadata.uid: item for item in gone[-_MOST_REMEMBERED:]}
            return list(self._by_uid.values())

    def note(self, item: Object, *, has_gone: bool) -> None:
        """Take in a state that a watch has brought."""
        uid = item.metadata.uid
        with self._lock:
            item = self._with_what_is_known(item)
            if has_gone:
                self._by_uid[uid] = _as_vanished(item)
            elif uid in self._by_uid or item.metadata.leaving:
                self._by_uid[uid] = item
            else:
                self._unlisted[uid] = item

    def _with_what_is_known(self, item: Object) -> Object:
        uid = item.metadata.uid
        return accumulated(self._unlisted.pop(uid, None) or self._by_uid.get(uid), item)


def _as_vanished(item: Object) -> Object:
    if item.metadata.vanished:
        return item
    return accumulated(item, replace(item, metadata=item.metadata.annotated(VANISHED, datetime.now(UTC))))


def with_expired_stops(fresh: list[Event], earlier: Iterable[Event], known_uids: Collection[str]) -> list[Event]:
    """Fresh events, with the earlier ones that tell of a stop, for as long as what they are about is known."""
    kept = [event for event in earlier if event.involved_object.uid in known_uids and stops.is_about_a_stop(event)]
    return without_repeats([*kept, *fresh])
