"""From a remote's URL to its forge."""

import os
from urllib.parse import urlsplit

from gitgen.config.schema import ForgeConfig
from gitgen.core.errors import UsageError
from gitgen.core.urls import parse_url
from gitgen.forges.gitea import Gitea
from gitgen.forges.github import GitHub
from gitgen.forges.gitlab import GitLab
from gitgen.forges.model import Forge

FORGES: dict[str, type[GitHub | GitLab | Gitea]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
    "forgejo": Gitea,
}
_KNOWN_HOSTS = {"github.com": "github", "gitlab.com": "gitlab"}
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


def connect(remote_url: str, config: ForgeConfig | None, *, required: bool) -> Forge | None:
    """None if no forge is configured and none is `required`. A token in the environment counts for a known host."""
    remote = parse_url(remote_url)
    host = remote and _SSH_HOSTS.get(remote.host, remote.host)
    kind = (config and config.type) or _KNOWN_HOSTS.get(host or "")
    if remote is None or kind is None:
        if not required and (config is None or remote is None):
            return None
        if remote is None:
            raise UsageError("the remote is a local path, so it has no forge to open a pull request on; use --push")
        raise UsageError(
            f"gitgen does not know which forge {host} is; set forge.type in gitgen.yaml to one of {', '.join(FORGES)}"
        )
    forge = FORGES[kind]
    token = next((value for name in forge.variables if (value := os.environ.get(name, "").strip())), "")
    if not token and required:
        raise UsageError(f"opening a pull request needs a token; set {' or '.join(forge.variables)}")
    if not token and config is None:
        return None
    if not token.isascii() or not token.isprintable():
        raise UsageError(f"{forge.variables[0]} holds characters that no token has; copy it again")
    origin, project = remote.origin if host == remote.host else f"https://{host}", remote.path
    if config and config.url:
        given = urlsplit(config.url)
        plainer = given.scheme == "http" and remote_url.startswith("https://")
        if (
            given.scheme not in ("http", "https")
            or given.hostname != str(host).strip("[]")
            or "@" in given.netloc
            or plainer
        ):
            raise UsageError(
                f"forge.url must be an address on the remote's own host, {host}, since the token is sent there"
            )
        origin, project = config.url.rstrip("/"), project.removeprefix(given.path.strip("/") + "/")
    return forge(origin, project, token)
