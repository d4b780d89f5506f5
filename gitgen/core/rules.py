"""The policy as `gitgen.yaml` states it, and which rule a failure meets."""

import re
from datetime import timedelta
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Annotated, Any, NamedTuple, TypeVar

from msgspec import Meta

from gitgen.core.durations import parse_duration
from gitgen.core.errors import UsageError
from gitgen.core.model import Cause, Frozen
from gitgen.core.paths import parse_path
from gitgen.core.quantities import parse_quantity
from gitgen.core.verdicts import Verdict

Count = Annotated[int, Meta(ge=0)]
Quantity = str | int | float
T = TypeVar("T")
_PERCENTAGE = re.compile(r"(?P<number>[0-9]{1,6}(?:\.[0-9]+)?)\s?%")


def listed(value: T | tuple[T, ...] | None) -> tuple[T, ...]:
    """The items of a setting that takes one item, a list, or nothing."""
    if value is None:
        return ()
    if isinstance(value, tuple):
        return value
    return (value,)


def _allows(wanted: object, actual: object) -> bool:
    """Whether a condition is absent, or names this value."""
    return wanted is None or actual in listed(wanted)


class When(Frozen, frozen=True, forbid_unknown_fields=True):
    """All the given conditions must hold. A list means any of its items."""

    cause: Cause | tuple[Cause, ...] | None = None
    exit_code: int | tuple[int, ...] | None = None
    scenario: str | tuple[str, ...] | None = None
    container: str | tuple[str, ...] | None = None
    attempt: Count | tuple[Count, ...] | None = None
    retries: Count | tuple[Count, ...] | None = None
    log: str | None = None

    def __post_init__(self) -> None:
        try:
            re.compile(self.log or "")
        except re.error as error:
            raise UsageError(f"log is not a regular expression ({error}); escape special characters with \\") from None

    def matches_without_log(self, verdict: Verdict) -> bool:
        """Whether every condition but `log` holds. Reading a log costs a request, so these are asked first."""
        outcome = verdict.outcome
        return (
            _allows(self.cause, outcome.cause)
            and _allows(self.exit_code, outcome.exit_code)
            and _allows(self.container, outcome.container)
            and _allows(self.attempt, verdict.attempt)
            and _allows(self.retries, len(verdict.earlier))
            and self.matches_scenario(verdict.name)
        )

    def matches_scenario(self, name: str) -> bool:
        """Whether the `scenario` condition holds."""
        if self.scenario is None:
            return True
        globs: tuple[str, ...] = listed(self.scenario)
        return any(fnmatchcase(name, glob) for glob in globs)

    def matches_log(self, log: str | None) -> bool:
        """Whether the `log` condition holds. A log that could not be read matches no pattern."""
        if self.log is None:
            return True
        return log is not None and re.search(self.log, log, re.MULTILINE) is not None


class Grow(Frozen, frozen=True, forbid_unknown_fields=True):
    """Multiply a quantity, a number or JVM flags within the scenario's entry, up to a cap."""

    path: str
    max: Quantity
    factor: Annotated[float, Meta(gt=1, le=1000)] = 2.0
    flags: tuple[Annotated[str, Meta(min_length=1)], ...] = ()
    default: Quantity | None = None

    def __post_init__(self) -> None:
        parse_path(self.path)
        cap = parse_quantity(self.max)
        # To the JVM, 512m is 512 mebibytes. To Kubernetes it is half a byte.
        if self.flags and cap < 2**20:
            raise UsageError(f"max is a Kubernetes quantity, so {self.max} is under 1Mi; write it like 512Mi or 6Gi")


class Rule(Frozen, frozen=True, forbid_unknown_fields=True):
    """What to do about the failures that meet `when`."""

    when: When = When()
    name: str | None = None
    retry: bool | None = None
    max_retries: Count | None = None
    backoff: str | None = None
    grow: tuple[Grow, ...] = ()
    set: dict[str, Any] | None = None
    script: str | None = None
    avoid_node: bool = False

    def __post_init__(self) -> None:
        parse_duration(self.backoff or "0")
        for path in self.set or ():
            if path.startswith("/"):
                raise UsageError(f'a rule sets values within one scenario, not "{path}"; use retryValues for that')
            parse_path(path)


class LabelledRule(NamedTuple):
    """A rule, and what messages call it: its name, or else its number."""

    label: str
    rule: Rule


class MassFailure(Frozen, frozen=True, forbid_unknown_fields=True):
    """`watch` holds when more than this share of a suite, and at least this many, would be retried at once."""

    percent: Annotated[float, Meta(ge=0, le=100)] = 50
    at_least: Count = 10


class Better(StrEnum):
    """Which way a figure improves."""

    HIGHER = "higher"
    LOWER = "lower"


class FigureRule(Frozen, frozen=True, forbid_unknown_fields=True):
    """How much worse than its baseline a figure may be."""

    better: Better
    tolerance: str | int | float  # a number is let in only to be told what to write

    def __post_init__(self) -> None:
        if self.share >= 1 and self.better is Better.HIGHER:
            raise UsageError(f"a tolerance of {self.tolerance} lets the figure fall to nothing; keep it under 100%")

    @property
    def share(self) -> float:
        """The tolerance, where 1 is the whole baseline."""
        written = _PERCENTAGE.fullmatch(str(self.tolerance).strip())
        if written is None:
            raise UsageError(f'the tolerance "{self.tolerance}" is not a percentage; write it like 20% or 2.5%')
        return float(written["number"]) / 100


class Policy(Frozen, frozen=True, forbid_unknown_fields=True):
    """Which failures are retried, how often and with what changes, and which figures the gate compares."""

    max_retries: Count = 3
    max_disruptions: Count = 10
    stuck_after: str = "10m"
    silent_after: str | None = None
    script_timeout: str = "30s"
    log_lines: Annotated[int, Meta(ge=0, le=200)] = 0
    allow_preemption: bool = False
    mass_failure: MassFailure = MassFailure()
    figures: dict[Annotated[str, Meta(min_length=1)], FigureRule] | None = None
    rules: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        parse_duration(self.stuck_after)
        parse_duration(self.script_timeout)
        if self.silent_period is not None and self.silent_period < timedelta(seconds=1):
            raise UsageError("silentAfter must be at least 1s; to switch it off, leave it out or set it to null")

    @property
    def silent_period(self) -> timedelta | None:
        return None if self.silent_after is None else parse_duration(self.silent_after)

    def rule_for(self, verdict: Verdict, log: str | None) -> LabelledRule | None:
        """The first rule that this failure meets."""
        for number, rule in enumerate(self.rules, 1):
            if rule.when.matches_without_log(verdict) and rule.when.matches_log(log):
                return LabelledRule(rule.name or f"rule {number}", rule)
        return None

    def needs_log(self, verdict: Verdict) -> bool:
        """Whether the first rule that this failure could meet searches its log, or hands it to a script."""
        for rule in self.rules:
            if rule.when.matches_without_log(verdict):
                return rule.when.log is not None or bool(rule.script)
        return False
