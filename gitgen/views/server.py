"""The report, kept current, over HTTP. It is read-only, and answers three fixed paths from memory."""

import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gitgen.core.errors import UsageError
from gitgen.system.process import hide_tokens
from gitgen.views import html, prometheus
from gitgen.views.page import Page

_TEXT = "text/plain; charset=utf-8"


class _Handler(BaseHTTPRequestHandler):
    server: "ReportServer"
    timeout = 30
    server_version, sys_version = "gitgen", ""

    def do_GET(self) -> None:
        status, kind, text = self.server.answer(self.path.partition("?")[0])
        data = hide_tokens(text).encode(errors="replace")
        headers = {"Content-Type": kind, "Content-Length": str(len(data)), "Cache-Control": "no-store"}
        with suppress(OSError):  # the reader has gone
            self.send_response(status)
            for name, value in {**headers, "X-Content-Type-Options": "nosniff"}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else data)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Probes would fill the log."""


class ReportServer(ThreadingHTTPServer):
    def __init__(self, address: str, releases: int, stale_after: float) -> None:
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise UsageError(f'--serve takes HOST:PORT, such as 127.0.0.1:8080, not "{address}"')
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host.strip("[]"), int(port)), _Handler)
        except OSError as error:
            raise UsageError(f"cannot listen on {address}: {error.strerror}; choose another address") from None
        self.url = f"http://{host}:{self.server_port}/"
        self.pages: Sequence[Page] = ()  # replaced whole by the loop, so a reader needs no lock
        self._releases, self._stale_after = releases, stale_after
        self._rendered: tuple[Sequence[Page], str] = ((), "")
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

    def answer(self, path: str) -> tuple[int, str, str]:
        pages, now = self.pages, datetime.now(UTC)
        if path == "/metrics":
            return 200, "text/plain; version=0.0.4; charset=utf-8", prometheus.render(pages, now)
        if path not in ("/", "/healthz"):
            return 404, _TEXT, "There is only /, /metrics and /healthz.\n"
        if not pages or (path == "/healthz" and len(pages) < self._releases):
            return 503, _TEXT, "The cluster has not been read yet.\n"
        if path == "/healthz":
            age = max((now - (page.seen or page.made)).total_seconds() for page in pages)
            return 503 if age > self._stale_after else 200, _TEXT, f"The cluster was last read {age:.0f}s ago.\n"
        with self._rendering:
            if self._rendered[0] is not pages:
                self._rendered = pages, html.render(pages, live=True)
            return 200, "text/html; charset=utf-8", self._rendered[1]
