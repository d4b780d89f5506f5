"""Limits on a report that can fail a CI run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitgen.core.durations import parse_duration
from gitgen.core.errors import UsageError
from gitgen.core.text import plural
from gitgen.views import page
from gitgen.views.metrics import STAGES, Report


def _rate(text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]*\.?[0-9]+)(%?)", text.strip())
    rate = float(match[1]) / (100 if match[2] else 1) if match else 2
    if rate > 1:
        raise UsageError(f'"{text}" is not an error rate; write it like 5% or 0.05')
    return rate


def _latency(text: str) -> tuple[str, str, float]:
    match = re.fullmatch(rf"({'|'.join(STAGES)}):(p50|p95|p99)=(.+)", text)
    if not match:
        raise UsageError(
            f'"{text}" is not a latency limit; write it like allRunning:p95=2m, with one of {", ".join(STAGES)}'
        )
    return match[1], match[2], parse_duration(match[3]).total_seconds()


@dataclass(frozen=True)
class Thresholds:
    final: float | None
    first: float | None
    latencies: tuple[tuple[str, str, float], ...]

    @staticmethod
    def parse(final: str | None, first: str | None, latencies: Sequence[str]) -> "Thresholds":
        return Thresholds(_rate(final), _rate(first), tuple(map(_latency, latencies)))

    def breaches(self, report: Report) -> Iterator[str]:
        """What was not measured does not pass."""
        for when, limit, rate in (
            ("final", self.final, report.final),
            ("first", self.first, report.first_attempt),
        ):
            if limit is not None and (rate.rate is None or rate.rate > limit):
                yield (
                    f"{report.name}: the {when} error rate is {page.counted(rate)}, "
                    f"and the limit is {page.percent(limit)}"
                )
        if self.final is not None and (unknown := sum(row.state is None for row in report.scenarios)):
            yield f"{report.name}: no record says how {plural(unknown, 'scenario')} ended"
        for stage, percentile, most in self.latencies:
            value = getattr(report.latency[stage], percentile)
            if value is None or value > most:
                yield (
                    f"{report.name}: {stage} {percentile} is {page.seconds(value)}, "
                    f"and the limit is {page.seconds(most)}"
                )
