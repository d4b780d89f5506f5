"""Whether a change that was planned earlier is still right, now that git and the cluster have moved on."""

from collections.abc import Iterator

from gitgen.assess.assessment import Assessment
from gitgen.assess.quarantines import standing_files
from gitgen.checks import not_stopped
from gitgen.core.errors import Refused
from gitgen.core.model import State
from gitgen.core.records import FinishRecord, Retried, RetryRecord, RunRecord, StartRecord
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.publish.branches import Branch
from gitgen.publish.under_review import is_next_retry, stopped_since
from gitgen.runs.ended import check_retries_have_ended, check_run_has_ended


def is_stale(branch: Branch, assessment: Assessment) -> bool:
    """Whether merging a branch now could run or stop what its plan did not mean to."""
    if branch.retries:
        return _retry_is_stale(branch.retries, assessment)
    ends = [record for record in branch.records.values() if isinstance(record, StartRecord | FinishRecord)]
    return any(_end_is_stale(end, assessment) for end in ends)


def _retry_is_stale(parts: list[RetryRecord], assessment: Assessment) -> bool:
    judgement = assessment.judgement
    if not is_next_retry(parts[0], assessment) or stopped_since(parts, judgement.run.records.events):
        return True
    quarantines = standing_files(assessment)
    for part in parts:
        if any(not_stopped.quarantined(part, quarantines)):
            return True
        was_forced = part.overrides is not None
        if not was_forced and any(no_longer_failed(part, judgement)):
            return True
    return False


def _end_is_stale(end: RunRecord, assessment: Assessment) -> bool:
    if end.run != assessment.judgement.run.id or end.after_attempt != assessment.records.last_attempt:
        return True
    try:
        check_stops_no_job(end, assessment)
    except Refused:
        return True
    return False


def check_stops_no_job(record: RunRecord, assessment: Assessment) -> None:
    """Refuse a start or a finish that would replace or remove a job which is under way."""
    if isinstance(record, StartRecord):
        check_run_has_ended(assessment.release.name, assessment.judgement)
    elif isinstance(record, FinishRecord):
        deployed = [attempt for attempt in assessment.records.attempts if attempt.deployed]
        check_retries_have_ended(assessment.release.name, assessment.judgement, deployed)


def no_longer_failed(record: RetryRecord, judgement: Judgement) -> Iterator[str]:
    """A sentence for each scenario of a retry that has been started again or stopped since it was made."""
    verdicts = {verdict.name: verdict for verdict in judgement.verdicts}
    for retried in record.scenarios:
        verdict = verdicts.get(retried.name)
        if verdict is None or retried.together_with:
            continue
        would_run = f'{record.name} would run "{retried.name}"'
        if _was_started_again(retried, verdict):
            yield f"{would_run}, which has been started again since."
        elif verdict.busy or verdict.outcome.state in (State.RUNNING, State.CANCELLED):
            yield f"{would_run}, which is now {verdict.outcome.state}."


def _was_started_again(retried: Retried, verdict: Verdict) -> bool:
    """Whether another workload has taken the place of the one that failed, in no later attempt."""
    if retried.workload is None or verdict.attempt > retried.attempt:
        return False
    uids = {uid for workload in verdict.workloads for uid in workload.uids}
    return bool(uids) and retried.workload.uid not in uids
