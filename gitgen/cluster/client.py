"""Bounded GET requests to the API server.

The models of the `kubernetes` package are ten times slower than decoding raw JSON, so they are not used.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3

from gitgen.cluster.kubeconfig import connect
from gitgen.core.errors import Unreachable, UsageError
from gitgen.core.text import one_line
from gitgen.system import http

T = TypeVar("T")
PAGE_SIZE = 1000
WATCH_GRACE_SECONDS = 5  # a watch that is silent for this long after it should have ended has hung
_CONNECT_SECONDS = 10
_MOST_RESTARTS = 2
log = logging.getLogger(__name__)


class ListMeta(msgspec.Struct, rename="camel"):
    """Where a list goes on, and the version from which to watch."""

    token: str = msgspec.field(name="continue", default="")
    resource_version: str = ""


class Page(msgspec.Struct, Generic[T]):
    """One page of a list."""

    items: list[T] | None
    metadata: ListMeta


@dataclass(frozen=True)
class Listed(Generic[T]):
    """The items of a whole list, and the version from which a watch sees every later change."""

    items: Sequence[T]
    version: str


class Denied(Unreachable):
    """403 or 404, which some reads can do without."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Expired(Unreachable):
    """410: the list or watch has to start again."""


class Client:
    """One cluster's API server. Keyword arguments of `get` and `list` are the request's query."""

    def __init__(
        self, kubeconfig: Path | None, context: str | None, dec_hook: Callable[[type, Any], Any] | None = None
    ) -> None:
        """`dec_hook` decodes the types that msgspec does not know."""
        self._dec_hook = dec_hook
        self._connect = partial(connect, kubeconfig, context)
        self._connection = self._connect()
        self.host = self._connection.host

    def _open(self, path: str, query: dict[str, Any], timeout: float) -> Any:
        """Send one request, and return the response with its body unread."""
        headers = {"Accept": "application/json, */*", "User-Agent": "gitgen"}
        if "watch" not in query:
            headers["Accept-Encoding"] = "gzip"
        if token := (self._connection.authorization() or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise UsageError("the kubeconfig's token holds characters that no token has; copy it again")
            headers["Authorization"] = token
        given = {name: value for name, value in query.items() if value}
        url = f"{self.host}{path}?{urlencode(given)}"
        log.debug("GET %s", url)
        limits = urllib3.Timeout(connect=min(timeout, _CONNECT_SECONDS), read=timeout)
        return self._connection.pool.request(
            "GET", url, headers=headers, timeout=limits, preload_content=False, redirect=False
        )

    def _send(self, path: str, query: dict[str, Any], timeout: float) -> Any:
        """Send a request, and once more with a new login if the first has expired."""
        response = self._open(path, query, timeout)
        if response.status != HTTPStatus.UNAUTHORIZED:
            return response
        # Exec credentials and service account tokens expire during a long watch.
        response.close()
        renewed = self._connect()
        if renewed.host != self.host:
            raise Unreachable(
                f"the login for {self.host} has expired, and the kubeconfig now points at another cluster. "
                "Switch back, or name the context with --context."
            )
        self._connection = renewed
        return self._open(path, query, timeout)

    def _decode(self, path: str, into: Any, reply: http.Reply) -> Any:
        if reply.status != HTTPStatus.OK:
            self._raise_unless_temporary(reply.status, path, reply.body)
            raise http.TemporaryFailure(f"it answered {reply.status}", reply.headers.get("Retry-After"))
        if into is bytes:
            return reply.body
        try:
            return msgspec.json.decode(reply.body, type=into, dec_hook=self._dec_hook)
        except msgspec.ValidationError as error:
            raise Unreachable(f"the cluster at {self.host} gave an answer gitgen cannot read: {error}") from None

    def _raise_unless_temporary(self, status: int, path: str, body: bytes) -> None:
        if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return
        try:
            detail = one_line(str(msgspec.json.decode(body)["message"]))
        except (msgspec.DecodeError, KeyError, TypeError):
            detail = path
        problem = f"the cluster at {self.host} answered {status}: {detail}."
        if status == HTTPStatus.GONE:
            raise Expired(f"{problem} Try again.")
        if status == HTTPStatus.FORBIDDEN:
            raise Denied(f"{problem} gitgen needs get, list and watch on it; see docs/security.md.", status)
        if status == HTTPStatus.NOT_FOUND:
            raise Denied(f"{problem} Check that the server is right, and that it serves this kind.", status)
        raise Unreachable(f"{problem} Log in again, or check the credentials in the kubeconfig.")

    def get(self, path: str, into: type[T], *, tries: int = 4, **query: Any) -> T:
        """The answer at a path, decoded into this type unless that is `bytes`."""
        try:
            answer: T = http.request(partial(self._send, path, query), partial(self._decode, path, into), tries)
        except http.UntrustedCertificate as failure:
            raise Unreachable(
                f"cannot read the cluster at {self.host}: {failure}. Check `certificate-authority` in the kubeconfig."
            ) from None
        except http.TemporaryFailure as failure:
            raise Unreachable(
                f"cannot read the cluster at {self.host}: {failure}. Check that it is up, and the context."
            ) from None
        return answer

    def list(self, path: str, item: type[T], **query: Any) -> list[T]:
        """The items of every page, or an error: never a part."""
        return list(self.list_with_version(path, item, **query).items)

    def list_with_version(self, path: str, item: type[T], **query: Any) -> Listed[T]:
        restarts = 0
        items: list[T] = []
        token = ""
        while True:
            try:
                page = self._page(path, item, {**query, "continue": token})
            except Expired:
                restarts += 1
                if restarts > _MOST_RESTARTS:
                    raise
                items = []
                token = ""
                continue
            items += page.items or ()
            if not page.metadata.token:
                return Listed(items, page.metadata.resource_version)
            if page.metadata.token == token:
                raise Unreachable(f"the cluster at {self.host} keeps sending one page of {path}; check its proxy")
            token = page.metadata.token

    def _page(self, path: str, item: type[T], query: dict[str, Any]) -> Page[T]:
        return self.get(path, Page[item], limit=PAGE_SIZE, **query)  # type: ignore[valid-type]

    def watch(self, path: str, version: str, seconds: int) -> Iterator[bytes]:
        """Open a watch, and give one line for each event until the server ends it after so many seconds."""
        query = {"watch": "true", "resourceVersion": version, "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        with _as_a_break(path):
            response = self._send(path, query, seconds + WATCH_GRACE_SECONDS)
            if response.status != HTTPStatus.OK:
                self._raise_unless_temporary(response.status, path, response.read())
                raise Unreachable(f"the watch on {path} was answered with {response.status}")
        return _lines_of(response, path)


def _lines_of(response: Any, path: str) -> Iterator[bytes]:
    with _as_a_break(path):
        pending = b""
        for chunk in response.stream(2**16):
            *lines, pending = (pending + chunk).split(b"\n")
            yield from filter(None, lines)
    if pending:
        raise Unreachable(f"the watch on {path} ended in the middle of a line")


@contextmanager
def _as_a_break(path: str) -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise Unreachable(f"the watch on {path} broke: {one_line(str(error))}") from None
