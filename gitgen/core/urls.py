"""Git remote URLs, in each of their spellings."""

import re

from gitgen.core.model import Frozen

_HOST = r"(?P<host>[A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9a-fA-F:]+\])"
_FULL = re.compile(
    rf"(?P<scheme>https?|ssh|git|git\+ssh)://(?:[^/?#\\]*@)?{_HOST}(?::(?P<port>[0-9]{{1,5}}))?/(?P<path>[^?#]+)"
)
_SCP = re.compile(rf"(?:[^/@:]+@)?{_HOST}:(?!//)(?P<path>[^?#\\]+)")


class RepoUrl(Frozen, frozen=True):
    """Without any user name or password."""

    host: str
    path: str
    origin: str  # where its web pages are likely to be


def parse_url(url: str) -> RepoUrl | None:
    """None for a local path."""
    match = _FULL.fullmatch(url.strip()) or _SCP.fullmatch(url.strip())
    path = match["path"].strip("/").removesuffix(".git") if match else ""
    if not match or not path:
        return None
    parts, host = match.groupdict(), match["host"].lower()
    if parts.get("scheme") in ("http", "https"):
        return RepoUrl(host, path, f"{parts['scheme']}://{host}" + (f":{parts['port']}" if parts["port"] else ""))
    return RepoUrl(host, path, f"https://{host}")


def same_repository(one: str, other: str) -> bool:
    def key(url: str) -> tuple[str, str]:
        parsed = parse_url(url)
        local = url.removeprefix("file://").rstrip("/").removesuffix(".git")
        return (parsed.host, parsed.path.lower()) if parsed else ("", local)

    return key(one) == key(other)
