"""The words that several views share for verdicts, numbers and times."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Protocol

from gitgen.core.durations import format_duration
from gitgen.core.model import UNKNOWN, WORST_FIRST, Cause, State, verdict_text
from gitgen.core.pins import Pin, PinKind
from gitgen.core.records import Retried
from gitgen.core.timeline import Scenario


class HasVerdict(Protocol):
    """A scenario, an attempt, or a view's own form of either."""

    @property
    def state(self) -> State | None: ...

    @property
    def cause(self) -> Cause | None: ...


class HasReason(HasVerdict, Protocol):
    """One of those, with the reason for its verdict."""

    @property
    def reason(self) -> str: ...


def verdict(judged: HasVerdict) -> str:
    return verdict_text(judged.state, judged.cause)


def verdict_and_reason(judged: HasReason) -> str:
    return verdict_text(judged.state, judged.cause, judged.reason)


def pin(held_by: Pin) -> str:
    """Say whether a retry is pinned, to what, and why."""
    if not held_by.holds:
        return f"Not pinned, so it follows its chart, and a change to that can alter or restart it: {held_by.reason}."
    targets = {PinKind.COPY: "a copy of the chart in its folder", PinKind.RENDER: "the manifests in its folder"}
    target = targets.get(held_by.kind) or f"the chart's {held_by.kind} {held_by.revision}"
    why = f" It names no commit, since {held_by.reason}." if held_by.reason else ""
    return f"Pinned to {target}, so no later change to the chart reaches it.{why}"


def earlier_endings(retried_after: Iterable[Retried | None]) -> list[str]:
    """A word for how each attempt ended that was retried: its cause, or else its state."""
    return [str(ending.cause or ending.state) if ending else UNKNOWN for ending in retried_after]


def with_engine_error(scenario: Scenario) -> str:
    """Its reason, followed by the engine's own words. Those can quote any value, so this is for the terminal alone."""
    if scenario.trouble and scenario.trouble.error_text:
        return f"{scenario.reason}: {scenario.trouble.error_text}"
    return scenario.reason


def worst_first(scenarios: Iterable[Scenario]) -> list[Scenario]:
    return sorted(scenarios, key=lambda scenario: WORST_FIRST.index(scenario.state))


def moment(when: datetime | str | None) -> str:
    if not when:
        return UNKNOWN
    if isinstance(when, str):
        when = datetime.fromisoformat(when)
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def copies(count: int) -> str:
    return "1 copy" if count == 1 else f"{count} copies"


def percent(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{rate:.1%}"


def seconds(value: float | None) -> str:
    return UNKNOWN if value is None else format_duration(value)


def number(value: float | None) -> str:
    """A number with three significant digits, or with all the digits before its point if it has more."""
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def mebibytes(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value / 2**20:,.0f} MiB"
