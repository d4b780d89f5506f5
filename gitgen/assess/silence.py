"""`silentAfter`: a scenario whose tests have all logged nothing for that long is stuck.

Only its verdict changes. Its workloads stay active, and that is what keeps any command from retrying or stopping it.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from gitgen.cluster.source import QuietFor, Source
from gitgen.core.durations import format_duration
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.system.timeout import request_timeout

_MOST_REQUESTS_AT_ONCE = 8
_UNREAD = "its log could not be read, so gitgen cannot tell whether it is silent"


def with_silences(judgement: Judgement, source: Source, period: timedelta | None, now: datetime) -> Judgement:
    """The judgement, with each silent scenario marked. No log is read without a period, or of a younger test."""
    if period is None:
        return judgement
    judge = partial(_judged, source, period, now, time.monotonic() + request_timeout())
    with ThreadPoolExecutor(_MOST_REQUESTS_AT_ONCE) as pool:
        return replace(judgement, verdicts=tuple(pool.map(judge, judgement.verdicts)))


def answers_on_silence(verdicts: Sequence[Verdict], period: timedelta | None, now: datetime) -> dict[str, bool]:
    """What the logs said, as a snapshot keeps it in order to give the same verdicts."""
    answers: dict[str, bool] = {}
    if period is None:
        return answers
    for verdict in verdicts:
        if _UNREAD in verdict.notes:
            continue
        for question in _questions(verdict, period, now):
            answers[question.key] = verdict.outcome.cause is Cause.SILENT
    return answers


def _questions(verdict: Verdict, period: timedelta, now: datetime) -> list[QuietFor]:
    """What to ask of each test that runs. Nothing, if one has started too recently for the scenario to be silent."""
    # One that has failed waits for its other workloads, and would do so for ever if they hang.
    if verdict.outcome.state not in (State.RUNNING, State.FAILED) and verdict.outcome.cause is not Cause.SILENT:
        return []
    questions = []
    for workload in verdict.workloads:
        for test in workload.running:
            if now - test.started < period:
                return []
            questions.append(QuietFor(workload.namespace, test.pod, test.container, period))
    return questions


def _judged(source: Source, period: timedelta, now: datetime, deadline: float, verdict: Verdict) -> Verdict:
    questions = _questions(verdict, period, now)
    if not questions:
        return verdict
    has_unread_log = False
    for question in questions:
        is_quiet = source.is_quiet(question) if time.monotonic() < deadline else None
        if is_quiet is None:
            has_unread_log = True
        elif not is_quiet:
            return verdict
    if has_unread_log:
        return replace(verdict, notes=(*verdict.notes, _UNREAD))

    reason = f"it still runs, and has logged nothing for {format_duration(period.total_seconds())}"
    if verdict.outcome.state is State.FAILED:
        reason += f"; a part of it has failed: {verdict.outcome.reason}"
    return replace(verdict, outcome=Outcome(State.STUCK, reason, Cause.SILENT))
