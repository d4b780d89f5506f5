"""What may go from the cluster to other people: into git, a pull request, a notification, a snapshot or the page.

A live value leaves only if it is on the list here, or if gitgen's own render from git gives the same value. Any other
may have come from a Secret, by a way that git does not show. Its field is named, and it is not.

Of an object's status, the types in `cluster.objects` hold only what is on the list, apart from free text.
`may_quote` rules on that.
"""

import re
from enum import Enum, auto
from typing import Any

from gitgen.core.paths import Path
from gitgen.core.redaction import WITHHELD

_COUNTS = (
    "parallelism",
    "completions",
    "backoffLimit",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
    "replicas",
    "retries",
)
_AMOUNT = re.compile(r"[0-9.]+(?:[numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?")
_DURATION = re.compile(r"(?:[0-9.]+(?:ms|s|m|h))+")


class Author(Enum):
    """Who wrote a piece of free text in the cluster."""

    KUBERNETES = auto()  # or a controller of the Kubernetes project, about a workload
    JOB = auto()  # a log, or a termination message
    OTHER = auto()  # Flux, Argo CD or any other controller, whose errors can quote any value


def may_quote(author: Author, *, job_text: bool = False) -> bool:
    """Whether this author's text may leave, once redacted. `job_text` is the user's consent, such as `logLines`."""
    if author is Author.JOB:
        return job_text
    return author is Author.KUBERNETES


def is_listed(path: Path, value: Any) -> bool:
    """Whether a value at this place in a live manifest may leave even though git does not hold it."""
    if value is None or isinstance(value, bool):
        return True
    match path:
        case (*_, "containers" | "initContainers", int(), "image"):
            return isinstance(value, str)
        case (*_, int(), "name"):
            # The name of a container, or of a field such as `env[NAME]`.
            return isinstance(value, str)
        case (*_, "resources", "limits" | "requests", str()) | (*_, "emptyDir", "sizeLimit"):
            return bool(_AMOUNT.fullmatch(str(value)))
        case (*_, "interval" | "timeout" | "retryInterval" | "duration" | "maxDuration"):
            return bool(_DURATION.fullmatch(str(value)))
        case (*_, str(key)):
            return isinstance(value, int) and (key in _COUNTS or key.endswith(("Seconds", "SecondsAfterFinished")))
    return False


def disclosed(path: Path, value: Any, *, in_git: bool) -> Any:
    """A live value as others may see it. `in_git` says that a render from git has the same value in the same field."""
    return value if in_git or is_listed(path, value) else WITHHELD
