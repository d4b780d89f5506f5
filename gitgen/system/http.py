"""One HTTP request, with bounded tries and time. The cluster and the forges share it."""

import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import msgspec
import urllib3

from gitgen.core.errors import UsageError
from gitgen.core.text import one_line
from gitgen.system.process import hide_tokens
from gitgen.system.timeout import request_timeout

T = TypeVar("T")
MOST_ANSWER_BYTES = 512 * 2**20


class Backoff:
    """A few tries for one request, within twice the timeout, and as long again for pauses that a server asks for."""

    def __init__(self, tries: int = 4) -> None:
        self.timeout = request_timeout()
        self._left, self._pause = tries - 1, 0.2
        self._grace = 2 * self.timeout
        self._deadline = time.monotonic() + 2 * self.timeout

    def wait(self, asked: str | float | None = None) -> bool:
        """Pause before the next try, for as long as the server asked. False when there is no next try."""
        try:
            pause = max(float(asked or 0), self._pause)
        except ValueError:
            pause = self._pause
        granted = min(pause, self._grace) if asked else 0
        self._deadline, self._grace = self._deadline + granted, self._grace - granted
        if self._left <= 0 or not time.monotonic() + pause < self._deadline:
            return False
        time.sleep(pause)
        self._left, self._pause = self._left - 1, self._pause * 2
        return True


def _read_within(response: Any, seconds: float) -> bytes:
    """The body of a urllib3 response. A socket's timeout alone would let a server drip for ever."""
    deadline = time.monotonic() + seconds
    body = bytearray()
    while chunk := response.read1(2**20, decode_content=True):
        body += chunk
        if time.monotonic() > deadline or len(body) > MOST_ANSWER_BYTES:
            response.close()
            raise TimeoutError("the answer did not end in time")
    response.release_conn()
    return bytes(body)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class TemporaryFailure(Exception):
    """Another try may work. `pause` is the wait that the server asked for."""

    def __init__(self, problem: str, pause: str | float | None = None) -> None:
        super().__init__(problem)
        self.pause = pause


class UntrustedCertificate(TemporaryFailure):
    """No other try will work, so none is made."""


def tls_context(authority: str | None = None, certificate: str | None = None, key: str | None = None) -> ssl.SSLContext:
    """Python 3.13 turns down older CAs that kubectl and git accept, such as one with no key identifier."""
    context = urllib3.util.create_urllib3_context()
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if authority:
        context.load_verify_locations(authority)
    else:
        context.load_default_certs()
    if certificate:
        context.load_cert_chain(certificate, key)
    return context


def request(send: Callable[[float], Any], read: Callable[[Reply], T], tries: int) -> T:
    """`send` takes a timeout and gives a urllib3 response. Raises the last TemporaryFailure if no try works."""
    backoff = Backoff(tries)
    while True:
        try:
            response = send(backoff.timeout)
            return read(Reply(response.status, response.headers, _read_within(response, backoff.timeout)))
        except (urllib3.exceptions.HTTPError, OSError, msgspec.DecodeError) as error:
            for cause in (cause for cause in error.args if isinstance(cause, ssl.SSLCertVerificationError)):
                raise UntrustedCertificate(f"its certificate is not trusted ({cause.verify_message})") from None
            failure = TemporaryFailure(one_line(hide_tokens(str(error)).rpartition(">: ")[2], 200))
        except TemporaryFailure as error:
            failure = error
        if not backoff.wait(failure.pause):
            raise failure


def _through(proxy: str, context: ssl.SSLContext | None) -> urllib3.PoolManager:
    try:
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        headers = urllib3.make_headers(proxy_basic_auth=url.auth and unquote(url.auth))
        return urllib3.ProxyManager(url._replace(auth=None).url, proxy_headers=headers, ssl_context=context)
    except urllib3.exceptions.HTTPError:
        raise UsageError(
            "the proxy in the environment is not an http:// or https:// address; mend or unset it"
        ) from None


def pool_for(url: str) -> urllib3.PoolManager:
    """Through the environment's proxy, if it names one for this address."""
    parts = urlsplit(url)
    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    context = tls_context() if parts.scheme == "https" else None
    return _through(proxy, context) if proxy else urllib3.PoolManager(ssl_context=context)
