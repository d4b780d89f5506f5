"""Quarantines as every view gives them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import asdict

from gitgen.core.quarantines import PASSES_TO_RECOVER, ListedQuarantine, listed
from gitgen.core.text import some
from gitgen.core.timeline import Timeline


class QuarantineStatus(ListedQuarantine, frozen=True, kw_only=True):
    """A quarantine that nobody has lifted."""

    expired: bool
    recovered: bool  # its scenario has passed three runs in a row


def quarantines_of(timeline: Timeline) -> tuple[QuarantineStatus, ...]:
    return tuple(
        QuarantineStatus(**asdict(listed(one.quarantine)), expired=one.has_expired, recovered=one.has_recovered)
        for one in timeline.quarantines
    )


def reminders(release: str, quarantines: Iterable[QuarantineStatus]) -> list[str]:
    """A line on the quarantines that it is time to lift or renew. Those with the same news share one."""
    recovered = []
    expired = defaultdict(list)
    for quarantine in quarantines:
        if quarantine.recovered:
            recovered.append(quarantine.scenario)
        elif quarantine.expired:
            expired[quarantine.until].append(quarantine.scenario)

    lines = []
    for day, names in sorted(expired.items()):
        lines.append(
            f"The quarantine of {_few(names)} ended on {day}, so that error counts again. "
            f"`{_command(release, names)}` renews it with --for and --reason, or removes it with --lift."
        )
    if recovered:
        lines.append(
            f"Quarantined, and passed {PASSES_TO_RECOVER} runs in a row: {_few(recovered)}. "
            f"`{_command(release, recovered)} --lift` ends the quarantine."
        )
    return lines


def _few(names: Iterable[str]) -> str:
    return some(list(dict.fromkeys(names)), 3)


def _command(release: str, names: list[str]) -> str:
    scenario = names[0] if len(set(names)) == 1 else "SCENARIO"
    return f"gitgen quarantine {release} {scenario}"
