"""From a kubeconfig, or a pod's service account, to a connection."""

import ipaddress
import logging
import os
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import urllib3
from kubernetes import client, config

from gitgen.cluster import kubeconfig_files
from gitgen.core.errors import NoCluster, Unreachable, UsageError
from gitgen.core.paths import dig
from gitgen.core.text import one_line
from gitgen.system import http

log = logging.getLogger(__name__)
_MOST_CONNECTIONS = 16


@dataclass(frozen=True)
class Connection:
    """All that it takes to send requests to one API server."""

    host: str
    pool: urllib3.PoolManager
    authorization: Callable[[], str | None]  # asked for each request, since a token can expire


class _ErrorLog(logging.Handler):
    """Collects the package's errors. It only logs that an exec plugin failed, and goes on with no credentials."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.filename == "kube_config.py":
            self.messages.append(record.getMessage())


def connect(kubeconfig: Path | None, context: str | None) -> Connection:
    """Connect to the cluster that kubectl would. A pod with no kubeconfig uses its service account."""
    paths = str(kubeconfig or os.environ.get("KUBECONFIG") or Path.home() / ".kube" / "config")
    files = _existing_files(paths)
    may_use_service_account = not kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ
    if not (files or may_use_service_account):
        raise NoCluster(f"there is no kubeconfig at {paths}. Give --kubeconfig, or read a dump with --snapshot.")
    errors = _ErrorLog()
    logging.getLogger().addHandler(errors)
    try:
        settings = _settings(files, context)
        pool = _pool(settings)
    except Exception as error:  # the package raises whatever it meets
        origin = f"the kubeconfig {paths}" if files else "the service account of this pod"
        raise UsageError(
            f"cannot use {origin}: {_cause(error)}. `kubectl config get-contexts` lists its contexts."
        ) from None
    finally:
        logging.getLogger().removeHandler(errors)
    if errors.messages and not (settings.api_key or settings.cert_file):
        raise Unreachable(
            f"the kubeconfig's exec plugin gave no credentials: {one_line(errors.messages[0])}. "
            "Log in again, or install the plugin."
        )
    _warn_of_an_exposed_token(settings)
    return Connection(settings.host.rstrip("/"), pool, lambda: dig(settings.auth_settings(), "BearerToken", "value"))


def _existing_files(paths: str) -> list[Path]:
    """The files that are there, among those of a list such as KUBECONFIG."""
    listed = [Path(path).expanduser() for path in paths.split(os.pathsep)]
    return [file for file in listed if file.is_file()]


def _settings(files: Sequence[Path], context: str | None) -> Any:
    """The package's settings for a context. Without files, they are those of the pod's service account."""
    settings = client.Configuration(retries=False, connection_pool_maxsize=_MOST_CONNECTIONS)
    if not files:
        config.load_incluster_config(client_configuration=settings)
        return settings
    merged = kubeconfig_files.merged(files)
    config.load_kube_config_from_dict(merged, context, client_configuration=settings, persist_config=False)
    if proxy := kubeconfig_files.proxy_of(merged, context):
        settings.proxy = _as_kubectl_uses(proxy)
        # kubectl ignores NO_PROXY here. Without the proxy, the same address may be another cluster's.
        settings.no_proxy = ""
    return settings


def _as_kubectl_uses(proxy: str) -> str:
    """A `proxy-url` in urllib3's spelling. kubectl has a SOCKS proxy look up the server's name."""
    scheme, _, address = proxy.partition("://")
    if scheme not in ("http", "https", "socks5", "socks5h"):
        raise UsageError("its proxy-url must start with http://, https:// or socks5://")
    return f"socks5h://{address}" if scheme == "socks5" else proxy


def _pool(settings: Any) -> urllib3.PoolManager:
    """The package's pool of connections, with gitgen's own TLS settings."""
    pool: urllib3.PoolManager = client.ApiClient(settings).rest_client.pool_manager
    if settings.host.startswith("https") and settings.verify_ssl:
        files = [pool.connection_pool_kw.pop(key, None) for key in ("ca_certs", "cert_file", "key_file")]
        pool.connection_pool_kw["ssl_context"] = http.tls_context(*files)
    return pool


def _cause(error: Exception) -> str:
    """Why a kubeconfig cannot be used. A YAML error is not repeated, since it quotes a file of credentials."""
    if isinstance(error, config.ConfigException | ssl.SSLError | UsageError):
        return one_line(str(error))
    return "it cannot be parsed"


def _warn_of_an_exposed_token(settings: Any) -> None:
    server = urlsplit(settings.host)
    if settings.api_key and server.scheme != "https" and not _is_loopback(server.hostname or ""):
        log.warning(
            "the kubeconfig's token goes to %s over plain http://, where others can read it; give `server` as https://",
            server.hostname or settings.host,
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
