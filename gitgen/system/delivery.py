"""Sending a message through Apprise. Its URLs hold secrets, so each is spoken of only by its place."""

import logging
from typing import Any

from gitgen.system.timeout import request_timeout


def _service(url: str) -> Any:
    """Apprise's service for the URL, or None if it cannot make one."""
    import apprise

    # Its logs can quote a URL.
    logging.getLogger("apprise").propagate = False
    try:
        return apprise.Apprise.instantiate(url, asset=apprise.AppriseAsset(app_id="gitgen", app_desc="gitgen"))
    except Exception:  # a plugin may raise anything, with the URL in it
        return None


def parses(url: str) -> bool:
    """Whether Apprise understands the URL."""
    return _service(url) is not None


def deliver(url: str, title: str, body: str) -> bool:
    """Send a message, and say whether the service took it."""
    import apprise

    service = _service(url)
    if service is None:
        return False
    service.socket_read_timeout = min(service.socket_read_timeout, request_timeout())
    try:
        return bool(apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT))
    except Exception:  # a plugin may raise anything, with the URL in it
        return False
