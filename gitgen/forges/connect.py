"""From a remote's URL to its forge."""

import os
import re
from urllib.parse import SplitResult, urlsplit

from gitgen.config.schema import ForgeConfig
from gitgen.core.errors import UsageError
from gitgen.core.urls import ForgePlace, RepoUrl, parse_url
from gitgen.forges.gitea import Gitea
from gitgen.forges.github import GitHub
from gitgen.forges.gitlab import GitLab
from gitgen.forges.model import Forge

ForgeType = type[GitHub | GitLab | Gitea]
FORGES: dict[str, ForgeType] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
    "forgejo": Gitea,
}
_KNOWN_HOSTS = {"github.com": "github", "gitlab.com": "gitlab"}
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_WEB_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:[0-9]+)?(/[^?#\s]*)?")

# A pull request can edit gitgen.yaml and cannot set a variable, so only this may name another host than the remote's.
URL_VARIABLE = "GITGEN_FORGE_URL"


def connect(remote_url: str, config: ForgeConfig | None) -> Forge:
    """The forge to open pull requests on. Whatever is lacking for that is an error."""
    remote = parse_url(remote_url)
    if remote is None:
        raise UsageError("the remote is a local path, so it has no forge to open a pull request on; use --push")
    forge_type = _type_of(remote, config)
    token = _token(forge_type)
    if not token:
        raise UsageError(f"opening a pull request needs a token; set {' or '.join(forge_type.variables)}")
    return _client(forge_type, remote, config, token)


def connect_if_set_up(remote_url: str, config: ForgeConfig | None) -> Forge | None:
    """The forge, if gitgen.yaml has one, or if its host is a known one and the environment holds a token for it."""
    remote = parse_url(remote_url)
    if remote is None:
        return None
    if config is None and _web_host(remote) not in _KNOWN_HOSTS:
        return None
    forge_type = _type_of(remote, config)
    token = _token(forge_type)
    if config is None and not token:
        return None
    return _client(forge_type, remote, config, token)


def has_token(remote_url: str, config: ForgeConfig | None) -> bool:
    """Whether the environment holds a token for the remote's forge."""
    remote = parse_url(remote_url)
    return remote is not None and bool(_token(_type_of(remote, config)))


def is_known(remote_url: str) -> bool:
    """Whether the remote's host tells which forge it is, so that gitgen.yaml need not."""
    remote = parse_url(remote_url)
    return remote is not None and _web_host(remote) in _KNOWN_HOSTS


def locate(remote_url: str, config: ForgeConfig | None) -> ForgePlace:
    """Where the remote's forge is and what token it takes, without asking it."""
    remote = parse_url(remote_url)
    if remote is None:
        raise UsageError("the remote is a local path, so it has no forge; give origin the forge's URL")
    forge_type = _type_of(remote, config)
    origin, project = _origin_and_project(remote, config)
    return ForgePlace(f"{origin}/{project}.git", forge_type.variables[0], forge_type.token_needs)


def _trusted_address() -> SplitResult | None:
    text = os.environ.get(URL_VARIABLE, "").strip()
    if not text:
        return None
    if not _WEB_ADDRESS.fullmatch(text):
        raise UsageError(f"{URL_VARIABLE} must be a forge's web address, such as https://github.com")
    return urlsplit(text)


def _web_host(remote: RepoUrl) -> str:
    if trusted := _trusted_address():
        return trusted.hostname or ""
    return _SSH_HOSTS.get(remote.host, remote.host)


def _type_of(remote: RepoUrl, config: ForgeConfig | None) -> ForgeType:
    host = _web_host(remote)
    if config and config.type:
        return FORGES[config.type]
    if host in _KNOWN_HOSTS:
        return FORGES[_KNOWN_HOSTS[host]]
    raise UsageError(
        f"gitgen does not know which forge {host} is; set forge.type in gitgen.yaml to one of {', '.join(FORGES)}. "
        f"If that is only its name for SSH, set {URL_VARIABLE} to its web address."
    )


def _token(forge_type: ForgeType) -> str:
    """The forge's token from the environment, or an empty string."""
    tokens = (os.environ.get(name, "").strip() for name in forge_type.variables)
    token = next(filter(None, tokens), "")
    if not token.isascii() or not token.isprintable():
        raise UsageError(f"{forge_type.variables[0]} holds characters that no token has; copy it again")
    return token


def _client(forge_type: ForgeType, remote: RepoUrl, config: ForgeConfig | None, token: str) -> Forge:
    return forge_type(*_origin_and_project(remote, config), token)


def _origin_and_project(remote: RepoUrl, config: ForgeConfig | None) -> tuple[str, str]:
    address = _trusted_address() or _configured_address(remote, config)
    if address:
        # A forge under a sub-path has that path in its remotes too.
        project = remote.path.removeprefix(address.path.strip("/") + "/")
        return address.geturl().rstrip("/"), project
    host = _web_host(remote)
    origin = remote.origin if host == remote.host else f"https://{host}"
    return origin, remote.path


def _configured_address(remote: RepoUrl, config: ForgeConfig | None) -> SplitResult | None:
    """forge.url, which must be on the remote's own host and no less secure than the remote."""
    if config is None or not config.url:
        return None
    address = urlsplit(config.url)
    host = _web_host(remote)
    schemes = ("https",) if remote.is_https else ("http", "https")
    if address.scheme not in schemes or address.hostname != host.strip("[]") or "@" in address.netloc:
        raise UsageError(
            f"forge.url must be an address on the remote's own host, {host}, since the token is sent there. "
            f"For another host, set {URL_VARIABLE} instead."
        )
    return address
