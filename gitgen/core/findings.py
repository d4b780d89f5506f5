"""What the gate can hold against a run."""

from enum import StrEnum

from gitgen.core.model import Output


class FindingKind(StrEnum):
    """Why a run does not show the build to be good. The kinds are in the order that people want to read them."""

    FAILED = "failed"
    CANCELLED = "cancelled"
    UNFINISHED = "unfinished"
    CHANGED = "changed"
    REGRESSED = "regressed"
    OTHER_IMAGE = "other-image"
    FLAKY = "flaky"


ONLY_ON_DEMAND = (FindingKind.OTHER_IMAGE, FindingKind.FLAKY)  # with --image and --strict


class Finding(Output, frozen=True):
    """One reason for a no."""

    scenario: str | None  # None if it is about the whole run
    kind: FindingKind
    detail: str


class NotChecked(Output, frozen=True):
    """Something that the gate could not check. It is said, and is no reason for a no."""

    scenario: str | None  # None if it is about the whole run
    detail: str
