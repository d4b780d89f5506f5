"""Putting the judged copies together into trials."""

from collections.abc import Sequence

from gitgen.assess.copies import LiveCopy
from gitgen.assess.endings import Endings, JobText
from gitgen.core.copy_records import trials_of
from gitgen.core.records import Retried
from gitgen.core.trials import JudgedCopy, Trial


def live_trials(copies: Sequence[LiveCopy], endings: Endings, text: JobText) -> list[Trial]:
    """The trials that git holds, oldest first, as the cluster shows them."""
    if text is JobText.NONE:
        text = JobText.PUBLISHED  # failures are always grouped by their error, which can take a log
    return trials_of([(copy.record, _judged(copy, endings, text)) for copy in copies])


def _judged(copy: LiveCopy, endings: Endings, text: JobText) -> JudgedCopy:
    with_a_cause = [verdict for verdict in copy.verdicts if verdict.outcome.cause]
    failures = endings.of(with_a_cause, text)
    own = []
    for verdict in copy.verdicts:
        plain = Retried(verdict.name, verdict.attempt, verdict.outcome.state, reason=verdict.outcome.reason)
        own.append(failures.get(verdict.name, plain))
    return JudgedCopy(copy.record.name, tuple(own), edited=copy.edited, may_run=copy.may_run)
