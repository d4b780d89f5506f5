"""What the engine says is not ready, as every view gives it."""

from collections.abc import Iterable

from gitgen.core.model import Output
from gitgen.core.troubles import Trouble, TroubleKind


class TroubleStatus(Output, frozen=True, kw_only=True):
    """One of the engine's objects that is not ready."""

    kind: TroubleKind
    object: str
    reason: str | None
    summary: str
    message: str | None  # the engine's own words, which only the terminal is given
    remedy: str | None

    @property
    def sentence(self) -> str:
        """What is wrong, without the remedy."""
        return f"{self.summary}: {self.message.rstrip('.')}." if self.message else f"{self.summary}."

    @property
    def with_remedy(self) -> str:
        return f"{self.sentence} {self.remedy}" if self.remedy else self.sentence


def troubles_of(troubles: Iterable[Trouble], *, for_the_terminal: bool) -> tuple[TroubleStatus, ...]:
    """A Timeline's troubles, as programs get them."""
    statuses = []
    for trouble in troubles:
        message = trouble.error_text if for_the_terminal else None
        status = TroubleStatus(
            kind=trouble.kind,
            object=trouble.subject,
            reason=trouble.reason or None,
            summary=trouble.summary,
            message=message or None,
            remedy=trouble.remedy or None,
        )
        statuses.append(status)
    return tuple(statuses)
