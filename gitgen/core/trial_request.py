"""What a person asks of `gitgen try`."""

from gitgen.core.model import Frozen
from gitgen.core.request import Request

MOST_COPIES = 50


class WantedVariant(Frozen, frozen=True):
    """One set of values to try."""

    setting: str | None  # its PATH=VALUE of --each, as people may see it
    request: Request


class TrialRequest(Frozen, frozen=True):
    """The options of one call of `try`."""

    scenarios: tuple[str, ...]  # names, globs or signatures
    times: int
    variants: tuple[WantedVariant, ...]
