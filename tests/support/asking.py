"""Asking a server of the tests."""

import urllib3

PATIENCE_SECONDS = 60


def ask(method, url, **options):
    """Send a request as `urllib3.request` does, but wait longer than its 3 seconds, which a busy machine outlasts.

    Asking again does not make up for a short wait: once a merge has been cut off, Gitea may refuse every later one.
    """
    return urllib3.request(method, url, timeout=PATIENCE_SECONDS, **options)  # noqa: TID251
