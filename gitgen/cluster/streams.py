"""The objects of one kind in one namespace, listed once and then kept current by a watch."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

import msgspec

from gitgen.cluster.client import WATCH_GRACE_SECONDS, Denied, Expired, ListMeta
from gitgen.cluster.live import LiveCluster
from gitgen.cluster.metadata import Object
from gitgen.cluster.objects import Pod
from gitgen.cluster.times import LONG_AGO
from gitgen.core.errors import GitgenError

log = logging.getLogger(__name__)
_SHORTEST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_NO_VERSION = 0


class _Notice(msgspec.Struct):
    """One line of a watch."""

    type: str
    object: msgspec.Raw


class _Versioned(msgspec.Struct):
    """Any object, for its resource version."""

    metadata: ListMeta


@dataclass(frozen=True, kw_only=True)
class News:
    """One state of an object, as a watch brought it."""

    kind: str
    item: Object
    has_gone: bool
    version: int
    received: datetime


@dataclass(frozen=True, kw_only=True)
class Watching:
    """What the streams of one cluster share."""

    live: LiveCluster
    seconds: int  # how long each watch lasts. Only its end shows that a quiet one has not hung.
    changed: threading.Event  # set whenever there may be news
    on_news: Callable[[str, News, msgspec.Raw], None]  # given the path and the whole object, in the watch's thread


class Stream:
    """One path's objects. They change only in `list_afresh` and `catch_up`, which one reader calls."""

    def __init__(self, watching: Watching, kind: str, path: str) -> None:
        self.objects: dict[str, Object] = {}  # by uid
        self.heard = LONG_AGO  # when the server last showed that nothing is missing
        self._watching = watching
        self._kind = kind
        self._path = path
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._pending: dict[str, News] = {}  # the last of each object, by uid
        self._listed_version = _NO_VERSION
        self._watched_version = _NO_VERSION
        self._is_down = False
        self._broke = LONG_AGO
        self._listed = LONG_AGO
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    @property
    def is_current(self) -> bool:
        """Whether the watch has been unbroken since the last list, and is not overdue."""
        if self._is_down or self._broke >= self._listed or not self._watched_version:
            return False
        return datetime.now(UTC) - self.heard < timedelta(seconds=self._watching.seconds + WATCH_GRACE_SECONDS)

    def list_afresh(self) -> None:
        """Replace the objects. The watch goes on from where it is, since a list lacks what happened in between."""
        live = self._watching.live
        began = datetime.now(UTC)
        watched_before = self._watched_version
        listed = live.client.list_with_version(self._path, live.decoder.shape_of(self._kind))
        version = _number(listed.version)
        self.objects = {item.metadata.uid: item for item in listed.items}
        self._listed = began
        self.heard = began
        self._listed_version = version
        # Versions go back when etcd is restored from a backup.
        if not watched_before or version < watched_before:
            self._take_pending()
            self._watched_version = version

    def catch_up(self) -> list[News]:
        """Take in what the watch has brought that is newer than the list, and return it."""
        all_news = [news for news in self._take_pending() if news.version > self._listed_version]
        for news in all_news:
            if news.has_gone:
                self.objects.pop(news.item.metadata.uid, None)
            else:
                self.objects[news.item.metadata.uid] = news.item
        return all_news

    def _take_pending(self) -> list[News]:
        with self._lock:
            pending = list(self._pending.values())
            self._pending.clear()
        return pending

    def _follow(self) -> None:
        """Watch until `close`, and start again whenever a watch ends."""
        pause = _SHORTEST_PAUSE_SECONDS
        while not self._closed.is_set():
            if not self._watched_version:
                self._closed.wait(0.05)  # for a list
                continue
            try:
                self._watch_once()
                pause = _SHORTEST_PAUSE_SECONDS
            except (GitgenError, msgspec.DecodeError) as error:
                self._note_break(error)
                self._closed.wait(pause)
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    def _watch_once(self) -> None:
        seconds = self._watching.seconds
        began = time.monotonic()
        lines = self._watching.live.client.watch(self._path, str(self._watched_version), seconds)
        self._is_down = False
        for line in lines:
            if self._closed.is_set():
                return
            self._take(msgspec.json.decode(line, type=_Notice))
        if time.monotonic() - began >= seconds:
            self.heard = datetime.now(UTC)
        else:
            self._closed.wait(_SHORTEST_PAUSE_SECONDS)  # one that is cut short may not have sent all that it had

    def _take(self, notice: _Notice) -> None:
        if notice.type == "ERROR":
            raise Expired("the server ended the watch")
        now = datetime.now(UTC)
        version = _number(msgspec.json.decode(notice.object, type=_Versioned).metadata.resource_version)
        if notice.type != "BOOKMARK":
            item = self._watching.live.decoder.from_json(self._kind, notice.object)
            news = News(kind=self._kind, item=item, has_gone=notice.type == "DELETED", version=version, received=now)
            self._watching.on_news(self._path, news, notice.object)
            with self._lock:
                self._pending[item.metadata.uid] = news
            if not _is_for_its_job_to_count(news):
                self._watching.changed.set()
        self._watched_version = version
        if version >= self._listed_version:
            self.heard = now

    def _note_break(self, error: Exception) -> None:
        log.debug("watching %s again: %s", self._path, error)
        if isinstance(error, Denied) and error.status == HTTPStatus.FORBIDDEN:
            *_, namespace, plural = self._path.split("/")
            self._watching.live.warn_once(
                f"cannot watch the {plural} in {namespace}, so each round lists them all, and what comes and goes "
                "in between is missed. Add the verb `watch` to gitgen's Role."
            )
        if isinstance(error, Expired):
            self._watched_version = _NO_VERSION
        self._is_down = True
        self._broke = datetime.now(UTC)
        self._watching.changed.set()


def _is_for_its_job_to_count(news: News) -> bool:
    """Whether a Job's pod has ended by itself. A round for that would only hold up the one for the Job's own news."""
    pod = news.item
    if not isinstance(pod, Pod) or news.has_gone or pod.metadata.leaving:
        return False
    owner = pod.metadata.controller
    return pod.status.has_ended and owner is not None and owner.kind == "Job"


def _number(version: str) -> int:
    """A resource version, which orders the changes of one kind. Without one, a stream is never current."""
    return int(version) if version.isdecimal() else _NO_VERSION
