"""Bounded, polite JSON requests to one forge."""

import logging
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from gitgen.core.errors import Unreachable
from gitgen.core.text import one_line
from gitgen.forges.model import Rejected
from gitgen.system.http import Backoff, Reply, TemporaryFailure, UntrustedCertificate, pool_for, request
from gitgen.system.process import hide_tokens

T = TypeVar("T")
log = logging.getLogger(__name__)
MOST_PAGES = 200
_LONGEST_PAUSE = 3600
_KEPT_HEADERS = ("ETag", "Link", "X-Next-Page", "X-OAuth-Scopes", "X-Total-Count")


@dataclass(frozen=True)
class Answer:
    """A forge's decoded answer, with the headers that gitgen uses."""

    data: Any
    headers: Mapping[str, str]

    @property
    def etag(self) -> str | None:
        return self.headers.get("ETag")

    def has_next_page(self, listed: int) -> bool:
        """Whether more follow the `listed` items that this page and those before it held."""
        # Some of Gitea's lists give only their length.
        total = self.headers.get("X-Total-Count", "")
        if total.isdecimal() and listed < int(total):
            return True
        return 'rel="next"' in self.headers.get("Link", "") or bool(self.headers.get("X-Next-Page"))


class Api:
    """The API at one address. It remembers each list that it has read, and any pause that it was asked for."""

    def __init__(self, url: str, headers: dict[str, str], token_variable: str) -> None:
        self.url = url
        self._variable = token_variable
        self._headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": "gitgen",
            **headers,
        }
        self._pool = pool_for(url)
        self._not_before = 0.0
        self._known: dict[str, Answer] = {}  # by URL, each answer that came with an ETag

    def call(self, method: str, path: str, data: Any = None) -> Any:
        """Make a request, and return its JSON as it is."""
        return self.ask(method, path, data, Any)

    def ask(self, method: str, path: str, data: Any, into: Any) -> Any:
        """Make a request, and return its JSON as the type `into`."""
        return self._send(method, self.url + path, data, into).data

    def read(self, path: str) -> Answer:
        """Get a path's JSON, with its headers."""
        return self._send("GET", self.url + path, None, Any)

    def ask_until_ready(self, method: str, path: str, data: Any, into: Any, *, not_ready: tuple[int, ...]) -> Any:
        """Repeat a request that a forge turns down until it has caught up with a push in the background."""
        backoff = Backoff(6)
        while True:
            try:
                return self.ask(method, path, data, into)
            except Rejected as rejection:
                if rejection.status not in not_ready or not backoff.wait():
                    raise

    def pages(self, path: str, item: type[T], **query: str | int) -> Iterator[T]:
        """List all the items at a path. Pages are counted here, since a `next` link could name another host."""
        shape = list[item] | None  # type: ignore[valid-type]
        listed = 0
        for page in range(1, MOST_PAGES + 1):
            parameters = urlencode({**query, "page": page})
            answer = self._send("GET", f"{self.url}{path}?{parameters}", None, shape)
            if not answer.data:
                return
            yield from answer.data
            listed += len(answer.data)
            if not answer.has_next_page(listed):
                return
        raise Unreachable(
            f"the forge at {self.url} has more than {MOST_PAGES} pages of {path}; close old pull requests"
        )

    def afresh(self, path: str, item: type[T], **query: str | int) -> list[T]:
        """Read a list that grows at its end. A remembered last page would be "not modified", and hide the next."""
        self._known = {url: answer for url, answer in self._known.items() if not url.startswith(f"{self.url}{path}?")}
        return list(self.pages(path, item, **query))

    def _send(self, method: str, url: str, data: Any, into: Any) -> Answer:
        if time.monotonic() < self._not_before:
            raise Unreachable(f"the forge at {self.url} has asked for a pause. Try again later.")
        known = self._known.get(url) if method == "GET" else None
        headers = dict(self._headers)
        if known and known.etag:
            # GitHub does not count an answer of "not modified" against the rate limit.
            headers["If-None-Match"] = known.etag
        body = None if data is None else msgspec.json.encode(data)
        send = partial(self._send_once, method, url, body, headers)
        try:
            answer = request(send, partial(self._decode, into, known), tries=5)
        except UntrustedCertificate as failure:
            raise Unreachable(f"cannot use the forge at {self.url}: {failure}. Name its CA in SSL_CERT_FILE.") from None
        except TemporaryFailure as failure:
            self._not_before = time.monotonic() + min(float(failure.pause or 0), _LONGEST_PAUSE)
            raise Unreachable(f"cannot use the forge at {self.url}: {failure}. Try again later.") from None
        if method == "GET" and answer.etag:
            self._known[url] = answer
        return answer

    def _send_once(self, method: str, url: str, body: bytes | None, headers: dict[str, str], timeout: float) -> Any:
        log.debug("%s %s", method, url)
        # No redirects: the token goes to this host and no other.
        return self._pool.request(
            method,
            url,
            body=body,
            headers=headers,
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=False,
        )

    def _decode(self, into: Any, known: Answer | None, reply: Reply) -> Answer:
        headers = {name: reply.headers[name] for name in _KEPT_HEADERS if name in reply.headers}
        if reply.status == 304 and known:
            # A page can stay the same while another appears after it, so the newer links count.
            return Answer(known.data, {**known.headers, **headers})
        if reply.status < 300:
            return Answer(msgspec.json.decode(reply.body or b"null", type=into), headers)
        pause = _throttled_for(reply)
        if pause is not None:
            raise TemporaryFailure(f"it is rate limited for {pause:.0f}s more", pause)
        # GitLab answers 408 when its own database was too slow.
        if reply.status >= 500 or reply.status == 408:
            raise TemporaryFailure(f"it answered {reply.status}")
        said = one_line(hide_tokens(reply.body.decode(errors="replace")), 300)
        problem = f"the forge at {self.url} answered {reply.status}: {said} {self._advice(reply.status)}"
        raise Rejected(problem.strip(), reply.status)

    def _advice(self, status: int) -> str:
        if status < 400:
            return "The repository may have moved; update the remote's URL."
        by_status = {
            401: f"Check the token in {self._variable}.",
            403: f"The token in {self._variable} needs to read and write pull requests.",
            404: f"Check the remote's URL, forge.type, and that the token in {self._variable} can see the repository. "
            "A forge under a sub-path needs forge.url.",
        }
        return by_status.get(status, "")


def _throttled_for(reply: Reply) -> float | None:
    """The seconds to wait, or None if this answer is no throttling."""
    if reply.status not in (403, 429):
        return None
    retry_after = reply.headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return float(retry_after)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = reply.headers.get(f"{prefix}-reset", "")
        if reply.headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return max(0.0, int(reset) - time.time()) + 1
    if reply.status == 429:
        return 1.0
    # GitHub asks for a minute's pause after a secondary limit that names no time.
    return 60.0 if b"rate limit" in reply.body.lower() else None
