"""Troubles: what an engine says of one of its objects that is not ready."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from msgspec import Struct


class TroubleKind(StrEnum):
    """In what way an object is not ready."""

    STALLED = "stalled"  # it has failed, and the engine will not try again
    FAILED = "failed"  # and the engine tries again
    SUSPENDED = "suspended"
    PROGRESSING = "progressing"
    OUT_OF_SYNC = "out-of-sync"
    FORBIDDEN = "forbidden"  # gitgen may not read it


_WORDS = {
    TroubleKind.STALLED: "has failed, and is not tried again",
    TroubleKind.FAILED: "is not ready",
    TroubleKind.SUSPENDED: "is suspended",
    TroubleKind.PROGRESSING: "is still being reconciled",
    TroubleKind.OUT_OF_SYNC: "is OutOfSync",
    TroubleKind.FORBIDDEN: "may not be read",
}


class Trouble(Struct, frozen=True, kw_only=True):
    """A release, or an object through which a commit reaches it, that is not ready."""

    kind: TroubleKind
    subject: str  # the object, as in "HelmRelease stress/soak"
    reason: str = ""  # the one that the engine gives, such as InstallFailed
    error_text: str = ""  # the engine's own words, which can quote any value, and so are for the terminal alone
    remedy: str = ""  # empty where nobody need act
    since: datetime | None = None
    is_being_tried: bool = False  # it has failed, and the engine is in the middle of another try

    @property
    def is_failure(self) -> bool:
        return self.kind in (TroubleKind.STALLED, TroubleKind.FAILED)

    @property
    def summary(self) -> str:
        """A clause that says it, and that may go anywhere."""
        said = f"{self.subject} {_WORDS[self.kind]}"
        return f"{said} ({self.reason})" if self.reason else said

    def is_outdated_by(self, commit_time: datetime | None) -> bool:
        """Whether the engine may have given up before this time of a commit, so that it will yet try that one."""
        is_later = commit_time is not None and self.since is not None and self.since >= commit_time
        return self.kind is TroubleKind.STALLED and not is_later


def first_cause(chain: Sequence[Trouble]) -> Trouble | None:
    """The trouble that explains the others. `chain` goes from the source to the release."""
    failures = [trouble for trouble in chain if trouble.is_failure]
    suspensions = [trouble for trouble in chain if trouble.kind is TroubleKind.SUSPENDED]
    # An object that is merely unfinished may be waiting for those that it applies, so the last says the most.
    unfinished = [trouble for trouble in reversed(chain) if trouble.kind is not TroubleKind.FORBIDDEN]
    return next(iter(failures or suspensions or unfinished), None)
