"""Git remote URLs, in each of their spellings."""

import re

from gitgen.core.model import Frozen

_HOST = r"(?P<host>[A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9a-fA-F:]+\])"
_FULL = re.compile(
    rf"(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/?#\\]*@)?{_HOST}(?::(?P<port>[0-9]{{1,5}}))?/(?P<path>[^?#]+)"
)
_SCP = re.compile(rf"(?:[^/@:]+@)?{_HOST}:(?!//)(?P<path>[^?#\\]+)")


class RepoUrl(Frozen, frozen=True):
    """Where a remote repository is, without any user name or password."""

    host: str
    path: str
    origin: str  # where its web pages are likely to be
    is_https: bool = False  # git itself reaches it that way


class ForgePlace(Frozen, frozen=True):
    """How a program with nothing but a token reaches a repository on its forge."""

    clone_url: str
    token_variable: str
    token_needs: str  # to follow "It needs"


def parse_url(url: str) -> RepoUrl | None:
    """Read a remote's URL. A local path gives None."""
    match = _FULL.fullmatch(url.strip()) or _SCP.fullmatch(url.strip())
    if match is None:
        return None
    path = match["path"].strip("/").removesuffix(".git")
    if not path:
        return None
    host = match["host"].lower()
    scheme = match.groupdict().get("scheme")
    if scheme not in ("http", "https"):
        return RepoUrl(host, path, f"https://{host}")
    port = f":{match['port']}" if match["port"] else ""
    return RepoUrl(host, path, f"{scheme}://{host}{port}", is_https=scheme == "https")


def same_repository(one: str, other: str) -> bool:
    """Whether two URLs name one repository, however they are spelled."""
    return _host_and_path(one) == _host_and_path(other)


def _host_and_path(url: str) -> tuple[str, str]:
    if parsed := parse_url(url):
        return parsed.host, parsed.path.lower()
    return "", url.removeprefix("file://").rstrip("/").removesuffix(".git")
