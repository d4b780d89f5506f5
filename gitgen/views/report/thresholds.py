"""Limits on a report that can fail a CI run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitgen.core.durations import parse_duration
from gitgen.core.errors import UsageError
from gitgen.core.stages import Stage
from gitgen.core.text import plural
from gitgen.views import wording
from gitgen.views.report.metrics import Rate, Report


@dataclass(frozen=True)
class LatencyLimit:
    """One `--max-latency`."""

    stage: Stage
    percentile: int
    seconds: float


@dataclass(frozen=True)
class Thresholds:
    """The limits that a report is held against."""

    final: float | None
    first: float | None
    latencies: tuple[LatencyLimit, ...]

    @staticmethod
    def parse(final: str | None, first: str | None, latencies: Sequence[str]) -> "Thresholds":
        return Thresholds(_parse_rate(final), _parse_rate(first), tuple(map(_parse_latency, latencies)))

    @property
    def has_limits(self) -> bool:
        return self.final is not None or self.first is not None or bool(self.latencies)

    def breaches(self, report: Report) -> list[str]:
        """A sentence for each limit that the report is over. What was not measured counts as over."""
        return [f"{report.name}: {breach}" for breach in self._breaches(report)]

    def _breaches(self, report: Report) -> Iterator[str]:
        if _is_over(report.final.rate, self.final):
            yield _rate_breach("final", report.final, self.final)
        if _is_over(report.first_attempt.rate, self.first):
            yield _rate_breach("first", report.first_attempt, self.first)

        unknown = sum(row.state is None for row in report.scenarios)
        if self.final is not None and unknown:
            yield f"no record says how {plural(unknown, 'scenario')} ended"

        for limit in self.latencies:
            measured = report.latency[limit.stage].percentiles[limit.percentile]
            if _is_over(measured, limit.seconds):
                yield (
                    f"{limit.stage} p{limit.percentile} is {wording.seconds(measured)}, "
                    f"and the limit is {wording.seconds(limit.seconds)}"
                )


def _is_over(measured: float | None, limit: float | None) -> bool:
    if limit is None:
        return False
    return measured is None or measured > limit


def _rate_breach(when: str, rate: Rate, limit: float | None) -> str:
    return f"the {when} error rate is {rate}, and the limit is {wording.percent(limit)}"


def _parse_rate(text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"(?P<number>[0-9]*\.?[0-9]+)(?P<percent>%?)", text.strip())
    if match:
        rate = float(match["number"]) / (100 if match["percent"] else 1)
        if rate <= 1:
            return rate
    raise UsageError(f'"{text}" is not an error rate; write it like 5% or 0.05')


def _parse_latency(text: str) -> LatencyLimit:
    match = re.fullmatch(rf"(?P<stage>{'|'.join(Stage)}):p(?P<percentile>50|95|99)=(?P<limit>.+)", text)
    if not match:
        raise UsageError(
            f'"{text}" is not a latency limit; write it like allRunning:p95=2m, with one of {", ".join(Stage)}'
        )
    seconds = parse_duration(match["limit"]).total_seconds()
    return LatencyLimit(Stage(match["stage"]), int(match["percentile"]), seconds)
