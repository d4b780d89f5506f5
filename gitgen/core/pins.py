"""What holds a retry to the chart that was proven, or why nothing does."""

from enum import StrEnum

from gitgen.core.model import Frozen

UNDONE_BY_THE_BUILD = "the overlay's build moves or patches what would pin it"


class PinKind(StrEnum):
    """What a retry names in the place of a chart that can move."""

    COMMIT = "commit"
    VERSION = "version"
    DIGEST = "digest"
    COPY = "copy"  # of the chart, in the retry's own folder
    RENDER = "render"  # its objects are committed as they were rendered
    NONE = "none"


class Pin(Frozen, frozen=True):
    """Whether a later change to the base's chart reaches a retry."""

    kind: PinKind
    revision: str | None = None  # the commit, the version or the digest
    reason: str | None = None  # why it is not pinned, or not in the usual way

    @property
    def holds(self) -> bool:
        return self.kind is not PinKind.NONE


class CannotPin(Exception):
    """One way of pinning a retry is ruled out. That is never an error, since a retry may follow its base's chart."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def not_pinned(*reasons: str) -> Pin:
    """The pin of a retry that follows its base's chart."""
    return Pin(PinKind.NONE, reason="; ".join(dict.fromkeys(reasons)))
