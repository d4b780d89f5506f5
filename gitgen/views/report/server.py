"""The report, kept current, over HTTP. It is read-only, and answers three fixed paths from memory."""

import re
import secrets
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from gitgen.core.errors import UsageError
from gitgen.system.process import hide_tokens
from gitgen.views.report import html, prometheus
from gitgen.views.report.page import Page

_LAST_PORT = 65535
_LONGEST_ROUND = 30  # in seconds, with the lag of the cluster's streams
_WAIT_PREFERENCE = re.compile(r"\bwait=([0-9]{1,9})\b")  # in a Prefer header, in seconds
_LONGEST_WAIT = 30


@dataclass(frozen=True)
class Answer:
    """The answer to one request."""

    text: str
    status: HTTPStatus = HTTPStatus.OK
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


_NOT_READ_YET = Answer("The cluster has not been read yet.\n", HTTPStatus.SERVICE_UNAVAILABLE, headers={"Refresh": "3"})


class _Edition(NamedTuple):
    """The pages of one round, and their entity tag."""

    pages: Sequence[Page]
    version: str


def _new_version() -> str:
    return f'"{secrets.token_hex(8)}"'


class _Handler(BaseHTTPRequestHandler):
    server: "ReportServer"
    timeout = 30
    server_version = "gitgen"
    sys_version = ""

    def do_GET(self) -> None:
        path, _, _ = self.path.partition("?")
        known_version = self.headers.get("If-None-Match", "")
        if wait := _WAIT_PREFERENCE.search(self.headers.get("Prefer", "")):
            self.server.wait_for_news(known_version, min(int(wait[1]), _LONGEST_WAIT))
        answer = self.server.answer(path, known_version)
        body = hide_tokens(answer.text).encode(errors="replace")
        with suppress(OSError):  # the reader has gone
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.content_type)
            if answer.status is not HTTPStatus.NOT_MODIFIED:
                self.send_header("Content-Length", str(len(body)))
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since probes would fill the log."""


class ReportServer(ThreadingHTTPServer):
    """Serves the pages that `watch` gives it, from a thread of its own."""

    # Beyond the inherited 5, a connection is dropped, and its client tries again only after a second.
    request_queue_size = socket.SOMAXCONN

    def __init__(self, address: str, releases: int, interval: float) -> None:
        """It expects a page for each of the `releases`, at least once in an `interval`."""
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) > _LAST_PORT:
            raise UsageError(f'--serve takes HOST:PORT, such as 127.0.0.1:8080, not "{address}"')
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host.strip("[]"), int(port)), _Handler)
        except OSError as error:
            raise UsageError(f"cannot listen on {address}: {error.strerror}; choose another address") from None
        self.url = f"http://{host}:{self.server_port}/"
        self._edition = _Edition((), _new_version())  # replaced whole by the loop, so a reader needs no lock
        self._news = threading.Condition()
        self.releases = releases
        self._stale_after = 2 * interval + _LONGEST_ROUND
        # A probe that fails restarts the watcher, so it is more patient than a reader.
        self._unhealthy_after = max(300, 5 * interval)
        self._html = ""
        self._version_in_html = ""
        self._rendering = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def server_bind(self) -> None:
        # The inherited one looks the host's name up, which can take long.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    @property
    def pages(self) -> Sequence[Page]:
        return self._edition.pages

    @pages.setter
    def pages(self, pages: Sequence[Page]) -> None:
        with self._news:
            self._edition = _Edition(pages, _new_version())
            self._news.notify_all()

    def wait_for_news(self, known_version: str, seconds: float) -> None:
        """Return once there are other pages than a reader has, or after these seconds."""
        with self._news:
            self._news.wait_for(lambda: self._edition.version not in known_version, seconds)

    def answer(self, path: str, known_version: str = "") -> Answer:
        match path:
            case "/":
                return self._page(known_version)
            case "/metrics":
                text = prometheus.render(self.pages, datetime.now(UTC))
                return Answer(text, content_type="text/plain; version=0.0.4; charset=utf-8")
            case "/healthz":
                return self._health(self.pages)
        return Answer("There is only /, /metrics and /healthz.\n", HTTPStatus.NOT_FOUND)

    def _page(self, known_version: str) -> Answer:
        with self._rendering:
            pages, version = self._edition
            if not pages:
                return _NOT_READ_YET
            if self._version_in_html != version:
                self._html = html.render(pages, stale_after=self._stale_after)
                self._version_in_html = version
            # The page tells its age by this clock, since a browser's may be wrong.
            headers = {"ETag": version, "Gitgen-Time": f"{time.time():.3f}"}
            if version in known_version:
                return Answer("", HTTPStatus.NOT_MODIFIED, headers=headers)
            return Answer(self._html, content_type="text/html; charset=utf-8", headers=headers)

    def _health(self, pages: Sequence[Page]) -> Answer:
        if not pages or len(pages) < self.releases:
            return _NOT_READ_YET
        oldest = min(page.timeline.read_at or page.made for page in pages)
        age = (datetime.now(UTC) - oldest).total_seconds()
        status = HTTPStatus.SERVICE_UNAVAILABLE if age > self._unhealthy_after else HTTPStatus.OK
        return Answer(f"The cluster was last read {age:.0f}s ago.\n", status)
