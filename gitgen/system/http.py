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
_FIRST_PAUSE = 0.2


class Backoff:
    """A few tries for one request, within twice the timeout, and as long again for pauses that a server asks for."""

    def __init__(self, tries: int = 4) -> None:
        self.timeout = request_timeout()
        self._tries_left = tries - 1
        self._pause = _FIRST_PAUSE
        self._deadline = time.monotonic() + 2 * self.timeout
        self._grace_left = 2 * self.timeout

    def wait(self, asked: str | float | None = None) -> bool:
        """Pause before the next try, for as long as the server asked. False when there is no next try."""
        pause = max(_seconds(asked), self._pause)
        if asked:
            granted = min(pause, self._grace_left)
            self._deadline += granted
            self._grace_left -= granted
        ends_in_time = time.monotonic() + pause < self._deadline
        if self._tries_left <= 0 or not ends_in_time:
            return False
        time.sleep(pause)
        self._tries_left -= 1
        self._pause *= 2
        return True


def _seconds(asked: str | float | None) -> float:
    try:
        return float(asked or 0)
    except ValueError:  # Retry-After may be a date
        return 0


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
    """A server's whole answer."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class TemporaryFailure(Exception):
    """A failure after which another try may work. `pause` is the wait that the server asked for."""

    def __init__(self, problem: str, pause: str | float | None = None) -> None:
        super().__init__(problem)
        self.pause = pause


class UntrustedCertificate(TemporaryFailure):
    """A server's certificate that cannot be verified. No other try will work, so none is made."""


def tls_context(authority: str | None = None, certificate: str | None = None, key: str | None = None) -> ssl.SSLContext:
    """Make a context that trusts the file `authority`, or else the system's CAs."""
    context = urllib3.util.create_urllib3_context()
    # Python 3.13 turns down older CAs that kubectl and git accept, such as one with no key identifier.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if authority:
        context.load_verify_locations(authority)
    else:
        context.load_default_certs()
    if certificate:
        context.load_cert_chain(certificate, key)
    return context


def request(send: Callable[[float], Any], read: Callable[[Reply], T], tries: int) -> T:
    """Send a request until a try works, and read its reply. Raise the last TemporaryFailure if none does.

    `send` takes a timeout and gives a urllib3 response.
    """
    backoff = Backoff(tries)
    while True:
        try:
            response = send(backoff.timeout)
            body = _read_within(response, backoff.timeout)
            return read(Reply(response.status, response.headers, body))
        except (urllib3.exceptions.HTTPError, OSError, msgspec.DecodeError) as error:
            _stop_if_untrusted(error)
            failure = TemporaryFailure(_describe(error))
        except TemporaryFailure as error:
            failure = error
        if not backoff.wait(failure.pause):
            raise failure


def _stop_if_untrusted(error: Exception) -> None:
    for cause in error.args:
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise UntrustedCertificate(f"its certificate is not trusted ({cause.verify_message})") from None


def _describe(error: Exception) -> str:
    # urllib3 starts its messages with the repr of a connection.
    _connection, _, problem = hide_tokens(str(error)).rpartition(">: ")
    return one_line(problem, 200)


def _through(proxy: str, context: ssl.SSLContext | None) -> urllib3.PoolManager:
    """Make a pool that goes through the proxy, with any credentials that its URL holds."""
    try:
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        headers = urllib3.make_headers(proxy_basic_auth=url.auth and unquote(url.auth))
        return urllib3.ProxyManager(url._replace(auth=None).url, proxy_headers=headers, ssl_context=context)
    except urllib3.exceptions.HTTPError:
        raise UsageError(
            "the proxy in the environment is not an http:// or https:// address; mend or unset it"
        ) from None


def pool_for(url: str) -> urllib3.PoolManager:
    """Make a pool for the address. It goes through the environment's proxy, if that names one for it."""
    parts = urlsplit(url)
    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    context = tls_context() if parts.scheme == "https" else None
    if proxy:
        return _through(proxy, context)
    return urllib3.PoolManager(ssl_context=context)
