"""A quarantine: a known error of one scenario, set aside until a date.

Each has a file for as long as it stands, so lifting one removes it, and git's log is its history.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime

from gitgen.core.model import Cause, Frozen, Output
from gitgen.core.naming import short_hash
from gitgen.core.text import one_line

PASSES_TO_RECOVER = 3  # runs in a row
QUARANTINE_FILE = re.compile(r"(?:.*/)?(?P<release>[^/]+)-runs/quarantine-[^/]+\.yaml")
LIFT_REASON = "Reason: "  # starts the line of a commit that says why, since no file is left to say it
_LONGEST_STEM = 40


class Quarantine(Frozen, frozen=True, tag_field="type", tag="quarantine", kw_only=True):
    """One error that is set aside. It is a stored format, so a field may be added and never changed."""

    scenario: str
    until: date  # the last day on which it holds, in UTC
    reason: str
    author: str | None = None  # kept here, since a shallow clone does not know who made a commit
    run: str  # the one in which the error was seen
    cause: Cause
    exit_code: int | None = None
    signature: str | None = None
    error: str = ""  # in words. They are the job's own only with `logLines`.
    workloads: tuple[str, ...] = ()  # the UIDs of those that were seen to fail with it

    @property
    def is_loose(self) -> bool:
        """Whether only a cause and an exit code say which error it is."""
        return self.signature is None

    @property
    def file_name(self) -> str:
        """A name that is the same for the same error of the same scenario, whoever sets it aside."""
        stem = re.sub("[^a-z0-9]+", "-", self.scenario.lower())[:_LONGEST_STEM].strip("-")
        error = self.signature or self.exit_code
        return f"quarantine-{stem or 'scenario'}-{short_hash(repr((self.scenario, self.cause.value, error)), 8)}.yaml"

    @property
    def terms(self) -> str:
        """Until when it holds and why, in words, with how loose it is if it has no signature."""
        terms = f"until {self.until} (UTC): {one_line(self.reason)}"
        if not self.is_loose:
            return terms
        exit_code = "no exit code" if self.exit_code is None else f"exit code {self.exit_code}"
        return f'{terms} (loose: it hides any failure with the cause "{self.cause}", {exit_code} and no signature)'

    def has_expired(self, now: datetime) -> bool:
        return self.until < day_of(now)


class ListedQuarantine(Output, frozen=True, kw_only=True):
    """A quarantine as `gate` and `status` list it."""

    scenario: str
    until: date
    reason: str
    author: str | None
    cause: Cause
    exit_code: int | None
    signature: str | None  # None for one that goes by the cause and the exit code
    detail: str  # its terms, in words


def listed(quarantine: Quarantine) -> ListedQuarantine:
    return ListedQuarantine(
        scenario=quarantine.scenario,
        until=quarantine.until,
        reason=quarantine.reason,
        author=quarantine.author,
        cause=quarantine.cause,
        exit_code=quarantine.exit_code,
        signature=quarantine.signature,
        detail=quarantine.terms,
    )


class StandingQuarantine(Frozen, frozen=True):
    """A quarantine that nobody has lifted, and whether it is time to."""

    quarantine: Quarantine
    has_expired: bool
    has_recovered: bool  # its scenario has passed enough runs in a row


def by_scenario(quarantines: Iterable[Quarantine]) -> defaultdict[str, list[Quarantine]]:
    grouped = defaultdict(list)
    for quarantine in quarantines:
        grouped[quarantine.scenario].append(quarantine)
    return grouped


def day_of(moment: datetime) -> date:
    """The date in UTC, so that a quarantine ends at one moment for everyone."""
    return moment.astimezone(UTC).date()
