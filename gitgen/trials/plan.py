"""The plan step of a trial: which scenarios run, and with what values. No policy has a say in it."""

from collections.abc import Collection, Sequence

from gitgen.assess.assessment import Assessment
from gitgen.assess.plan import Plan, root_values
from gitgen.core.decisions import Decision
from gitgen.core.errors import UsageError
from gitgen.core.model import Outcome, State
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.rewrites import check_keeps_its_name
from gitgen.core.text import some
from gitgen.core.verdicts import Verdict, decisive_attempts
from gitgen.picking.release import Release
from gitgen.workspace.last_values import last_values

_NO_WORKLOAD = Outcome(State.MISSING, "the base has no workload for it")


def in_the_base(assessment: Assessment, names: Collection[str]) -> list[Verdict]:
    """These scenarios and those that run together with them, each as the base's own workload has it."""
    judgement = assessment.judgement
    wanted = set(names).union(*(group for group in assessment.release.spec.groups if not group.isdisjoint(names)))
    judged = [verdict.name for verdict in judgement.verdicts if verdict.name in wanted]
    if not judged:
        raise UsageError(f"{some(sorted(names))} makes no workload; `gitgen status` lists the scenarios")
    of_the_base = {attempt.name: attempt for attempt in decisive_attempts(judgement) if attempt.attempt == 0}
    return [of_the_base.get(name, Verdict(name, 0, _NO_WORKLOAD)) for name in judged]


def plan_variant(release: Release, verdicts: Sequence[Verdict], request: Request) -> Plan:
    """Start from the base's values in git, whatever the retries have made of them, and apply the settings."""
    base = last_values(release, attempts=())
    decisions = []
    for verdict in verdicts:
        before = base.entries[verdict.name]
        entry = before
        for setting in request.settings:
            if setting.is_for(verdict.name):
                entry = setting.apply(entry)
        check_keeps_its_name(release.spec.key, before, entry)
        decisions.append(Decision(verdict=verdict, retry=True, entry=entry, before=before, without_settings=before))
    root = root_values(release, base, request)
    return Plan(decisions, base, root, chart_was_given=request.chart is not None, reviews=Reviews())
