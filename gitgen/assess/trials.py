"""Putting the judged copies together into trials."""

from collections import defaultdict
from collections.abc import Sequence

from gitgen.assess.copies import LiveCopy
from gitgen.assess.endings import Endings, JobText
from gitgen.core.copy_records import trials_of
from gitgen.core.excerpt import DEFAULT_LINES
from gitgen.core.records import Retried
from gitgen.core.trials import JudgedCopy, Trial


def live_trials(copies: Sequence[LiveCopy], endings: Endings, text: JobText, lines: int = DEFAULT_LINES) -> list[Trial]:
    """The trials that git holds, oldest first, as the cluster shows them."""
    if text is JobText.NONE:
        text = JobText.PUBLISHED  # failures are always grouped by their error, which can take a log
    return trials_of([(copy.record, _judged(copy, endings, text, lines)) for copy in copies])


def ended_trials(copies: Sequence[LiveCopy]) -> list[list[LiveCopy]]:
    """The copies of each trial in which nothing may still run."""
    by_trial = defaultdict(list)
    for copy in copies:
        by_trial[copy.record.trial.number].append(copy)
    unended = {copy.record.trial.number for copy in copies if copy.may_run}
    return [own for number, own in by_trial.items() if number not in unended]


def _judged(copy: LiveCopy, endings: Endings, text: JobText, lines: int) -> JudgedCopy:
    with_a_cause = [verdict for verdict in copy.verdicts if verdict.outcome.cause]
    failures = endings.of(with_a_cause, text, lines)
    own = []
    for verdict in copy.verdicts:
        plain = Retried(verdict.name, verdict.attempt, verdict.outcome.state, reason=verdict.outcome.reason)
        own.append(failures.get(verdict.name, plain))
    return JudgedCopy(copy.record.name, tuple(own), edited=copy.edited, may_run=copy.may_run)
