"""Splitting a retry into as many releases as its size needs."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import msgspec

from gitgen.assess.plan import Plan
from gitgen.core.errors import TooLarge
from gitgen.retry.draft import Draft


def add_in_parts(draft: Draft, planned: Plan, add_retry: Callable[[Draft, Plan], Draft]) -> Draft:
    """Add the plan to the draft as one retry. If that is too large, add each half on top of the parts before it."""
    waiting = [[decision.verdict.name for decision in planned.chosen]]
    done: set[str] = set()
    while waiting:
        scenarios = waiting.pop(0)
        try:
            draft = add_retry(draft, _share(planned, set(scenarios), done))
        except TooLarge:
            first, second = halves(scenarios, draft.release.spec.groups)
            if not (first and second):
                raise
            waiting = [first, second, *waiting]
        else:
            done.update(scenarios)
    return draft


def halves(scenarios: list[str], groups: Iterable[set[str]]) -> tuple[list[str], list[str]]:
    """Split scenarios in two, and keep those that run together on one side. So one side may be empty."""
    first_half = set(scenarios[: len(scenarios) // 2])
    with_partners = first_half.union(*(group for group in groups if group & first_half))
    first = [name for name in scenarios if name in with_partners]
    second = [name for name in scenarios if name not in with_partners]
    return first, second


def _share(planned: Plan, scenarios: Collection[str], done: Collection[str]) -> Plan:
    """The plan of one part. It retries these scenarios alone, and says nothing of those that earlier parts hold."""
    decisions = []
    for decision in planned.decisions:
        name = decision.verdict.name
        if name in done:
            continue
        if decision.retry and name not in scenarios:
            decisions.append(msgspec.structs.replace(decision, retry=False))
        else:
            decisions.append(decision)
    return replace(planned, decisions=decisions)
