"""Asking an OCI registry which digest a tag stands for."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from gitgen.core.errors import Unavailable
from gitgen.core.paths import dig
from gitgen.core.text import one_line
from gitgen.manifests.model import ChartSource
from gitgen.system import http

_ACCEPT = {"Accept": "application/vnd.oci.image.manifest.v1+json"}


def _login_files() -> list[Path]:
    """Where `helm registry login` and `docker login` store their credentials."""
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    helm_home = Path(os.environ.get("HELM_CONFIG_HOME") or config_home / "helm")
    helm_file = Path(os.environ.get("HELM_REGISTRY_CONFIG") or helm_home / "registry/config.json")
    docker_home = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")
    return [helm_file, docker_home / "config.json"]


def _login(host: str) -> dict[str, str]:
    """The header for the credentials that are stored for this host, if any are."""
    for file in _login_files():
        with suppress(OSError, ValueError):
            secret = dig(json.loads(file.read_bytes()), "auths", host, "auth")
            if secret:
                return {"Authorization": f"Basic {secret}"}
    return {}


def _get(url: str, headers: dict[str, str]) -> http.Reply:
    pool = http.pool_for(url)

    def send(timeout: float) -> object:
        return pool.request(
            "GET", url, headers=headers, timeout=timeout, retries=False, redirect=False, preload_content=False
        )

    return http.request(send, lambda reply: reply, tries=3)


def _credentials(host: str, scheme: str, challenge: str) -> dict[str, str]:
    """The header that answers a registry's challenge: a token from the place that it names, or else the login."""
    fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
    realm = fields.pop("realm", "")
    may_get_login = realm.startswith(("https://", f"{scheme}://{host}/"))
    if not challenge.lower().startswith("bearer") or not may_get_login:
        return _login(host)
    reply = _get(f"{realm}?{urlencode(fields)}", _login(host))
    answer = json.loads(reply.body)
    token = dig(answer, "token") or dig(answer, "access_token")
    return {"Authorization": f"Bearer {token}"}


def digest_of(source: ChartSource) -> str:
    """Ask the chart's registry for the digest of its tag."""
    host, _, name = str(source.url).removeprefix("oci://").rstrip("/").partition("/")
    scheme = "http" if source.plain_http else "https"
    url = f"{scheme}://{host}/v2/{name}/manifests/{source.revision}"
    try:
        reply = _get(url, _ACCEPT)
        if reply.status == 401:
            challenge = reply.headers.get("WWW-Authenticate", "")
            reply = _get(url, _ACCEPT | _credentials(host, scheme, challenge))
        if reply.status == 200:
            return f"sha256:{hashlib.sha256(reply.body).hexdigest()}"
        problem = f"it answered {reply.status}"
    except (http.TemporaryFailure, ValueError) as error:
        problem = one_line(str(error))
    raise Unavailable(
        f'cannot find the tag "{source.revision}" of {host}/{name}: {problem}. '
        "Run `helm registry login`, or use a version."
    )
