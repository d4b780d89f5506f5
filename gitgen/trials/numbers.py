"""Which number a trial gets, or why there is no need for it."""

from collections.abc import Sequence

from gitgen.assess.assessment import Assessment
from gitgen.core.copy_records import CopyRecord
from gitgen.core.errors import BehindCluster
from gitgen.core.refusals import RefusalKind
from gitgen.core.retry_names import RetryNames
from gitgen.core.sides import Copy
from gitgen.ledger.trial_store import names_ever_had, result_files


def same_under_way(assessment: Assessment, question: str) -> str | None:
    """The name of a trial that asks the same and has not ended, if there is one."""
    for copy in assessment.copies:
        if copy.may_run and copy.record.trial.question == question:
            return copy.record.trial.name
    return None


def number_for(question: str, assessment: Assessment, names: RetryNames, under_review: Sequence[CopyRecord]) -> int:
    """The number of the open pull request that asks the same, or else one that no trial has had."""
    taken = _in_git(assessment, names)
    for record in under_review:
        if record.trial.question == question and record.trial.number not in taken:
            return record.trial.number
    number = max([0, *taken, *(record.trial.number for record in under_review)]) + 1
    _check_the_cluster_lacks(Copy(number), assessment, names)
    return number


def _in_git(assessment: Assessment, names: RetryNames) -> set[int]:
    """The numbers of the trials that git holds or once held. A shallow clone has only the results of old ones."""
    store = assessment.store
    copies = filter(None, map(names.own_copy_named, names_ever_had(store)))
    return {copy.trial for copy in copies} | {file.number for file in result_files(store, names.release)}


def _check_the_cluster_lacks(copy: Copy, assessment: Assessment, names: RetryNames) -> None:
    identity = names.identity(copy)
    if identity is None:
        return
    observation = assessment.observation
    marks = set(assessment.release.engine.marks(identity))
    if identity.name in observation.syncs or any(marks.intersection(one.marks) for one in observation.workloads):
        raise BehindCluster(
            f"the cluster has {identity.name}, and this clone has no record of it.",
            RefusalKind.BEHIND,
            remedy="Run `git pull`. If it is left over from history that was rewritten, delete it from the cluster.",
        )
