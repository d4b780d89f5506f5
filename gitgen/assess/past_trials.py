"""Each trial that git holds or once held: who asked for it, and its result if `finish` has kept that."""

from collections import defaultdict
from collections.abc import Sequence

from gitgen.assess.people import people_of, pull_request_of
from gitgen.core.copy_records import CopyRecord, trials_of
from gitgen.core.failure_rates import first_failing_setting
from gitgen.core.history import PastTrial, PastVariant
from gitgen.core.retry_names import branch_key
from gitgen.core.timeline import Subject
from gitgen.core.trials import JudgedCopy, Trial, Variant
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.ledger.trial_store import read_results, result_files


def tried_releases(store: RecordStore) -> set[str]:
    """The releases of a folder that have, or once had, a trial."""
    return {stored.record.release for stored in store.copies}


def past_trials(store: RecordStore, subject: Subject) -> list[PastTrial]:
    """A release's trials, oldest first."""
    copies: dict[int, list[StoredRetry]] = defaultdict(list)
    for stored in store.copies:
        if stored.record.release == subject.release:
            copies[_record_of(stored).trial.number].append(stored)
    # A shallow clone has only the results of old trials. Those have no date, so they are in no period.
    files = [file for file in result_files(store, subject.release) if file.number in copies or store.period is None]
    results = {result.trial.number: result for result in read_results(store, files)}

    trials = []
    for number in sorted({*copies, *results}):
        own = copies[number]
        result = results.get(number)
        run = own[0].record.run if own else results[number].run
        trial = result.trial if result else _as_asked(own)
        trials.append(_past(trial, own, run, store, subject, has_result=result is not None))
    return trials


def _record_of(stored: StoredRetry) -> CopyRecord:
    assert isinstance(stored.record, CopyRecord), "a store's `copies` has no other"
    return stored.record


def _as_asked(copies: Sequence[StoredRetry]) -> Trial:
    """A trial of whose end nothing is known."""
    (trial,) = trials_of((_record_of(copy), JudgedCopy(copy.record.name, (), edited=copy.edited)) for copy in copies)
    return trial


def _past(
    trial: Trial, copies: Sequence[StoredRetry], run: str, store: RecordStore, subject: Subject, *, has_result: bool
) -> PastTrial:
    commit = copies[0].added if copies else None
    removals = [copy.removed for copy in copies]
    last_removal = min(filter(None, removals), key=lambda removal: removal.position, default=None)
    merge = store.merged_pull_requests().get(branch_key(subject.environment, trial.name))
    return PastTrial(
        name=trial.name,
        environment=subject.environment,
        release=subject.release,
        run=run,
        commit=commit.id if commit else None,
        author=commit.author if commit else None,
        date=commit.date if commit else None,
        pull_request=pull_request_of(commit, merge, pull=None),
        people=people_of(commit, merge, pull=None),
        scenarios=trial.scenarios,
        chart=trial.chart,
        variants=tuple(_variant(variant, has_result=has_result) for variant in trial.variants),
        first_failing=first_failing_setting(trial),
        edited=any(copy.edited for copy in trial.copies),
        removed_in=last_removal.id if last_removal and all(removals) else None,
    )


def _variant(variant: Variant, *, has_result: bool) -> PastVariant:
    counts = variant.counts
    return PastVariant(
        setting=variant.setting,
        changes=variant.changes,
        copies=len(variant.copies),
        passed=counts.passed if has_result else None,
        failed=counts.failed if has_result else None,
    )
