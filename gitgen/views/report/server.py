"""The report, kept current, over HTTP. It is read-only, and answers three fixed paths from memory."""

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

from gitgen.core.errors import UsageError
from gitgen.system.process import hide_tokens
from gitgen.views.report import html, prometheus
from gitgen.views.report.page import Page

_LAST_PORT = 65535
_LONGEST_ROUND = 30  # in seconds, with the lag of the cluster's streams


@dataclass(frozen=True)
class Answer:
    """The answer to one request."""

    text: str
    status: HTTPStatus = HTTPStatus.OK
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


_NOT_READ_YET = Answer("The cluster has not been read yet.\n", HTTPStatus.SERVICE_UNAVAILABLE, headers={"Refresh": "3"})


class _Handler(BaseHTTPRequestHandler):
    server: "ReportServer"
    timeout = 30
    server_version = "gitgen"
    sys_version = ""

    def do_GET(self) -> None:
        path, _, _ = self.path.partition("?")
        answer = self.server.answer(path, self.headers.get("If-None-Match", ""))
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
        self.pages: Sequence[Page] = ()  # replaced whole by the loop, so a reader needs no lock
        self.releases = releases
        self._stale_after = 2 * interval + _LONGEST_ROUND
        # A probe that fails restarts the watcher, so it is more patient than a reader.
        self._unhealthy_after = max(300, 5 * interval)
        self._html = ""
        self._version = ""
        self._pages_in_html: Sequence[Page] = ()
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

    def answer(self, path: str, known_version: str = "") -> Answer:
        match path:
            case "/":
                return self._page(self.pages, known_version)
            case "/metrics":
                text = prometheus.render(self.pages, datetime.now(UTC))
                return Answer(text, content_type="text/plain; version=0.0.4; charset=utf-8")
            case "/healthz":
                return self._health(self.pages)
        return Answer("There is only /, /metrics and /healthz.\n", HTTPStatus.NOT_FOUND)

    def _page(self, pages: Sequence[Page], known_version: str) -> Answer:
        if not pages:
            return _NOT_READ_YET
        with self._rendering:
            if self._pages_in_html is not pages:
                self._html = html.render(pages, stale_after=self._stale_after)
                self._version = f'"{secrets.token_hex(8)}"'
                self._pages_in_html = pages
            # The page tells its age by this clock, since a browser's may be wrong.
            headers = {"ETag": self._version, "Gitgen-Time": f"{time.time():.3f}"}
            if self._version in known_version:
                return Answer("", HTTPStatus.NOT_MODIFIED, headers=headers)
            return Answer(self._html, content_type="text/html; charset=utf-8", headers=headers)

    def _health(self, pages: Sequence[Page]) -> Answer:
        if not pages or len(pages) < self.releases:
            return _NOT_READ_YET
        oldest = min(page.timeline.read_at or page.made for page in pages)
        age = (datetime.now(UTC) - oldest).total_seconds()
        status = HTTPStatus.SERVICE_UNAVAILABLE if age > self._unhealthy_after else HTTPStatus.OK
        return Answer(f"The cluster was last read {age:.0f}s ago.\n", status)
