"""One namespace's workloads and pods, from streams that agree with each other, or else from fresh lists."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from gitgen.cluster import lags
from gitgen.cluster.client import Denied
from gitgen.cluster.metadata import Object
from gitgen.cluster.streams import News, Stream, Watching

_PATIENCE_SECONDS = 3  # for a stream that lags. The Job controller itself waits a second before it reacts to a pod.


@dataclass(frozen=True)
class _Refusal:
    """That the cluster did not let a kind be listed, and when."""

    denial: Denied
    at: datetime


class Store:
    """Gives the same objects until `next_round`, so the events that are listed after them tell of them all."""

    def __init__(self, watching: Watching) -> None:
        self.current_at = datetime.now(UTC)  # when all of this round's objects were last known to be current
        self._watching = watching
        self._streams: dict[str, Stream] = {}  # by kind
        self._refusals: dict[str, _Refusal] = {}  # by kind
        self._unchecked: list[News] = []
        self._is_up_to_date = False
        self._must_list = False

    def close(self) -> None:
        for stream in self._streams.values():
            stream.close()

    def next_round(self, *, afresh: bool) -> None:
        self._is_up_to_date = False
        self._must_list |= afresh
        since = datetime.now(UTC) - timedelta(seconds=self._watching.seconds)
        self._refusals = {kind: one for kind, one in self._refusals.items() if one.at > since and not afresh}

    def read(self, paths: Mapping[str, str]) -> dict[str, list[Object] | Denied]:
        """The objects at these paths, by kind, or why they cannot be listed."""
        if not self._is_up_to_date:
            self._bring_up_to_date()
        new_kinds = [kind for kind in paths if kind not in self._streams and kind not in self._refusals]
        self._list({kind: Stream(self._watching, kind, paths[kind]) for kind in new_kinds})
        return {kind: self._objects_of(kind) for kind in paths}

    def _objects_of(self, kind: str) -> list[Object] | Denied:
        if kind in self._refusals:
            return self._refusals[kind].denial
        return list(self._streams[kind].objects.values())

    def _bring_up_to_date(self) -> None:
        are_current = "Pod" in self._streams and all(stream.is_current for stream in self._streams.values())
        if self._must_list or not (are_current and self._streams_agree()):
            self._must_list = True  # until a list has worked
            self.current_at = datetime.now(UTC)
            self._list(dict(self._streams))
            self._unchecked = []
        self._must_list = False
        self._is_up_to_date = True

    def _streams_agree(self) -> bool:
        """Take in the news, and wait until each stream bears out the others'. False if one does not in time."""
        self._catch_up()
        doubts = self._unchecked
        # What comes during the wait is no further apart than two lists would be, and is checked in the next round.
        self._unchecked = []
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while doubts := lags.unconfirmed(doubts, self._streams):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
            self._catch_up()
        return True

    def _catch_up(self) -> None:
        self.current_at = min(stream.heard for stream in self._streams.values())
        for stream in self._streams.values():
            self._unchecked += stream.catch_up()

    def _list(self, streams: Mapping[str, Stream]) -> None:
        """List these kinds side by side. An error leaves the whole store to be listed again."""
        with ThreadPoolExecutor(4) as pool:
            listings = {kind: pool.submit(stream.list_afresh) for kind, stream in streams.items()}
        self._streams.update(streams)
        for kind, listing in listings.items():
            error = listing.exception()
            if isinstance(error, Denied):
                self._streams.pop(kind).close()
                self._refusals[kind] = _Refusal(error, datetime.now(UTC))
            elif error:
                self.next_round(afresh=True)
                raise error
