"""From a trial's request to its Change: the steps of a retry, once for each copy."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from gitgen.assess.assessment import Assessment
from gitgen.assess.plan import Plan
from gitgen.checks.imitation import compare_base
from gitgen.core.copy_records import CopyRecord, PartOfTrial
from gitgen.core.naming import short_hash
from gitgen.core.policy import LOG_UNREAD, NO_MORE_MEMORY
from gitgen.core.proposed import as_one
from gitgen.core.records import Retried
from gitgen.core.trial_request import TrialRequest, WantedVariant
from gitgen.core.verdicts import Verdict
from gitgen.manifests.demand import demand_of
from gitgen.picking.release import Release
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.commit import plan_hash_of, warn_of_notes
from gitgen.retry.draft import Draft
from gitgen.retry.steps import Steps, steps_for
from gitgen.system import progress
from gitgen.trials.numbers import number_for, same_under_way
from gitgen.trials.plan import plan_variant
from gitgen.views.trial_messages import TrialMessages
from gitgen.workspace.releases import Releases
from gitgen.workspace.retry_names import retry_names

# A copy belongs to no run, so it says nothing of one.
_OF_THE_RUN: dict[str, Any] = {
    "base_workloads": (),
    "others": {},
    "replaced": None,
    "replaced_at": None,
    "ended_since": (),
    "pull_requests": (),
}
_NOTES_ON_A_FAILURE = (LOG_UNREAD, NO_MORE_MEMORY)


def trial_change(
    releases: Releases,
    assessment: Assessment,
    verdicts: Sequence[Verdict],
    request: TrialRequest,
    under_review: Sequence[CopyRecord],
    *,
    render: bool,
) -> Change | NothingToDo:
    """Build, check and record each copy on top of those before it, so that each is proven against them."""
    imitation = compare_base(assessment, [verdict.name for verdict in verdicts] if render else ())
    assessment = dataclasses.replace(assessment, release=imitation.release)
    release = assessment.release
    plans = [plan_variant(release, verdicts, variant.request) for variant in request.variants]

    with steps_for(releases, assessment, plans[0], request.variants[0].request, imitation, render=render) as steps:
        question = _question(release, plans, request.times, steps.chart)
        if name := same_under_way(assessment, question):
            return NothingToDo(f"Nothing to try: {name} asks the same, and has not ended.")
        names = retry_names(release, lambda: steps.empty_draft.neighbours)
        draft = dataclasses.replace(steps.empty_draft, trial=number_for(question, assessment, names, under_review))
        for variant, planned in zip(request.variants, plans, strict=True):
            for _ in range(request.times):
                progress.tell("Checking the copies", len(draft.records), request.times * len(plans))
                draft = _with_a_copy(draft, steps, planned, variant, question)
    return _change_of(draft)


def _question(release: Release, plans: Sequence[Plan], times: int, chart: str | None) -> str:
    """A hash of all that decides what a trial runs."""
    values = []
    for planned in plans:
        entries = [(decision.verdict.name, decision.entry) for decision in planned.chosen]
        values.append((planned.root, entries))
    return short_hash(repr((release.digest, values, times, chart)), 12)


def _with_a_copy(draft: Draft, steps: Steps, planned: Plan, variant: WantedVariant, question: str) -> Draft:
    assert draft.trial is not None, "a trial's draft has its number"
    checked, record = steps.make(draft, planned, variant.request)
    first = draft.records[0] if draft.records else record
    part = PartOfTrial(
        name=first.name, number=draft.trial, copy=len(draft.records) + 1, variant=variant.setting, question=question
    )
    kinds = draft.committed.config.known_kinds
    fields: dict[str, Any] = (
        asdict(record) | _OF_THE_RUN | {"scenarios": tuple(map(_without_evidence, record.scenarios))}
    )
    demand = None if checked.rendered is None else demand_of(checked.rendered, kinds)
    return draft.adding(CopyRecord(**fields, trial=part, demand=demand), checked.retry.files)


def _without_evidence(tried: Retried) -> Retried:
    """A scenario with its changes. How the base's workload failed, if it did, is for the run's own records."""
    notes = tuple(note for note in tried.notes if note not in _NOTES_ON_A_FAILURE)
    return Retried(tried.name, tried.attempt, tried.state, changes=tried.changes, notes=notes)


def _change_of(draft: Draft) -> Change:
    copies = [record for record in draft.records if isinstance(record, CopyRecord)]
    whole = as_one(copies)
    warn_of_notes(whole)
    messages = TrialMessages(copies)
    plan_hash = plan_hash_of((), draft.files, whole.base.digest)
    return Change(
        name=copies[0].name,
        files=draft.files,
        message=messages.commit(plan_hash),
        plan_hash=plan_hash,
        scenarios=tuple(scenario.name for scenario in copies[0].scenarios),
        differences=whole.differences,
        checks=messages.passed_checks,
        not_checked=whole.not_checked,
        pin=whole.pin,
        proved=tuple(copy.name for copy in copies),
    )
