"""The stretch of time that `history` is asked for."""

from datetime import UTC, date, datetime, time

from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen

Moment = str | date | None  # a datetime is a date too


class Period(Frozen, frozen=True):
    """A stretch of time, with both its ends."""

    since: datetime = datetime.min.replace(tzinfo=UTC)
    until: datetime = datetime.max.replace(tzinfo=UTC)

    def holds(self, when: str | None) -> bool:
        """Whether a commit's date lies in it. One that is not known does not."""
        return when is not None and self.since <= datetime.fromisoformat(when) <= self.until


def parse_period(since: Moment, until: Moment) -> Period | None:
    """The period between two days or times, or None if neither is given. A day counts whole, and UTC is the default."""
    if since is None and until is None:
        return None
    always = Period()
    period = Period(
        since=always.since if since is None else _parse(since, "--since", time.min),
        until=always.until if until is None else _parse(until, "--until", time.max),
    )
    if period.since > period.until:
        raise UsageError(f"--since {since} is after --until {until}; swap them")
    return period


def _parse(given: str | date, option: str, time_of_a_day: time) -> datetime:
    text = str(given).strip()
    try:
        return datetime.combine(date.fromisoformat(text), time_of_a_day, UTC)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f'{option} takes a day or a time, as in 2026-11-30 or 2026-11-30T18:00Z, not "{text}"'
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
