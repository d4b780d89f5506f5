"""How long gitgen waits for a server."""

import os

from gitgen.core.durations import parse_duration

_USUAL_SECONDS = 30


def request_timeout() -> float:
    """The seconds that GITGEN_TIMEOUT gives. Zero means the usual time, and never no limit."""
    setting = os.environ.get("GITGEN_TIMEOUT") or "0"
    return parse_duration(setting).total_seconds() or _USUAL_SECONDS
