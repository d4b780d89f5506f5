"""Telling people what `watch` has found: gathered, and each piece of news once."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitgen.core import notices
from gitgen.core.naming import short_hash
from gitgen.core.notices import Notice, NoticeEvent
from gitgen.core.schedule import Timing
from gitgen.core.text import plural, some
from gitgen.publish.result import Result
from gitgen.system import delivery
from gitgen.system.http import Backoff
from gitgen.system.process import NOTIFY_VARIABLE, notify_urls

log = logging.getLogger(__name__)
_LAST_TRIES = 5


def of_result(result: Result) -> Notice:
    """The notice that a retry was pushed, or waits for review."""
    reason = f"{result.name} runs {some(result.scenarios)} again"
    if result.pull_request and not result.auto_merges:
        step = f"Merge or close {result.pull_request}"
        return Notice(NoticeEvent.REVIEW, result.pull_request, "a pull request waits for review", step, reason=reason)
    headline = f"{plural(len(result.scenarios), 'scenario')} retried"
    return Notice(NoticeEvent.RETRIED, f"{result.run} {result.name}", headline, reason=reason)


@dataclass(frozen=True)
class _Pending:
    """A notice that some URL has not been sent yet."""

    notice: Notice
    since: float


class Notifier:
    """Sends the news of one release. It keeps a mark of each in the file `memory`, so a restart repeats nothing."""

    def __init__(self, memory: Path, events: Sequence[str], timing: Timing) -> None:
        self._memory = memory
        self._events = events
        self._timing = timing
        self._sent = set(memory.read_text("ascii", "replace").split()) if memory.is_file() else set()
        self._pending: dict[str, _Pending] = {}  # by the notice's key
        self._subject = ""
        self._not_before = 0.0

    def update(self, subject: str, current: Sequence[Notice], now: float) -> None:
        """Take in the news that holds now, and send it once it has settled. What has ceased to hold is dropped."""
        self._subject = subject
        before = self._pending
        # That a retry was made holds for good.
        retries_made = [pending.notice for pending in before.values() if pending.notice.event is NoticeEvent.RETRIED]
        self._pending = {}
        for notice in (*retries_made, *current):
            if notice.event in self._events and self._is_unsent(notice):
                since = before[notice.key].since if notice.key in before else now
                self._pending[notice.key] = _Pending(notice, since)

        first_seen = [pending.since for pending in self._pending.values()]
        if now >= self._not_before and notices.is_due(first_seen, now, self._timing.settle):
            self._send()
            self._not_before = now + max(self._timing.interval, self._timing.settle)

    def send_last(self, more: Sequence[Notice] = ()) -> None:
        """Send all that waits, and these notices. No later round will try again, so this does."""
        for notice in more:
            if notice.event in self._events:
                self._pending[notice.key] = _Pending(notice, since=0)
        backoff = Backoff(_LAST_TRIES)
        self._send()
        while any(self._is_unsent(pending.notice) for pending in self._pending.values()) and backoff.wait():
            self._send()

    def _send(self) -> None:
        """Send each URL one message, with all that it has not had yet."""
        for number, url in enumerate(notify_urls(), 1):
            by_mark = {self._mark(url, pending.notice): pending.notice for pending in self._pending.values()}
            unsent = {mark: notice for mark, notice in by_mark.items() if mark not in self._sent}
            if not unsent:
                continue
            title, body = notices.message(self._subject, list(unsent.values()))
            if delivery.deliver(url, title, body):
                self._remember(list(unsent))
            else:
                log.warning("a notification could not be delivered to URL %d of %s", number, NOTIFY_VARIABLE)

    def _remember(self, marks: Sequence[str]) -> None:
        self._sent.update(marks)
        with suppress(OSError), self._memory.open("a", encoding="ascii") as file:
            file.writelines(f"{mark}\n" for mark in marks)

    def _mark(self, url: str, notice: Notice) -> str:
        """What stands for one notice to one URL. It is a hash, since a URL holds a credential."""
        return short_hash(f"{url} {self._subject} {notice.key}", 16)

    def _is_unsent(self, notice: Notice) -> bool:
        return any(self._mark(url, notice) not in self._sent for url in notify_urls())
