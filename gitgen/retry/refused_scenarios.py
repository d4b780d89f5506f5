"""Holding the scenarios that a retry is refused for, so that the rest can run again."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec

from gitgen.assess.assessment import Assessment
from gitgen.assess.plan import Plan
from gitgen.core.errors import Behind, GitgenError, Refused, Unavailable, UsageError
from gitgen.core.failures_to_act import Act, FailureToAct, failure_to
from gitgen.core.text import some
from gitgen.retry.change import Change, NothingToDo

log = logging.getLogger(__name__)
MakeChange = Callable[[Plan], Change | NothingToDo]
Group = frozenset[str]  # scenarios that run again together or not at all
# Each split costs two proofs, and a cause that lies in the release refuses every part.
MOST_SPLITS = 24


class AllRefused(Exception):
    """No scenario is left to retry, so there is nothing to publish."""


@dataclass(frozen=True)
class _Case:
    """A refusal of a whole retry. The same one has the same scenarios to blame."""

    commit: str
    scenarios: tuple[str, ...]
    error: str


class RefusedScenarios:
    """Finds the scenarios of one release that cannot be retried. The whole retry is tried first each time."""

    def __init__(self) -> None:
        self.failures: list[FailureToAct] = []  # of the last change that was made
        self._searched: _Case | None = None

    def change_without_them(self, assessment: Assessment, planned: Plan, make: MakeChange) -> Change | NothingToDo:
        """Make the change of the plan, or else of as much of it as is not refused."""
        made = _tried(make, planned)
        if not isinstance(made, GitgenError):
            self.failures = []
            self._searched = None
            return made

        names = _names_of(planned)
        case = _Case(assessment.commit, names, str(made))
        if case != self._searched:
            self.failures = _search(planned, _grouped(names, assessment.release.spec.groups), make, made)
            self._searched = case
        rest = _holding(planned, self.failures)
        if not rest.chosen:
            raise AllRefused
        return make(rest)


def _tried(make: MakeChange, planned: Plan) -> Change | NothingToDo | GitgenError:
    """The change, or an error that the scenarios in it may be the cause of."""
    try:
        return make(planned)
    except (Behind, Unavailable):
        raise
    except (Refused, UsageError) as error:
        return error


def _search(planned: Plan, groups: list[Group], make: MakeChange, error: GitgenError) -> list[FailureToAct]:
    """Halve what is refused until single groups are left. Each half is proved together with all that has passed."""
    accepted: Group = frozenset()
    refused = deque([(groups, error)])
    splits = 0
    failures: list[FailureToAct] = []
    while refused:
        part, error = refused.popleft()
        if len(part) <= 1 or splits == MOST_SPLITS:
            failures = _with_failure(failures, sorted(frozenset[str]().union(*part)), error)
            continue
        splits += 1
        middle = len(part) // 2
        for half in (part[:middle], part[middle:]):
            together = accepted.union(*half)
            made = _tried(make, _only(planned, together))
            if isinstance(made, GitgenError):
                # The newest first, so that few splits get down to one scenario.
                refused.appendleft((half, made))
            else:
                accepted = together
    return failures


def _with_failure(failures: Sequence[FailureToAct], names: list[str], error: GitgenError) -> list[FailureToAct]:
    """Add scenarios to the failure that has the same cause, or else warn of a new one."""
    new = failure_to(Act.RETRY, error, datetime.now(UTC), names)
    log.warning("holding %s, since a retry of that cannot be made: %s", some(names), error)
    for old in failures:
        if old.has_the_cause_of(new):
            merged = msgspec.structs.replace(old, scenarios=tuple(sorted([*old.scenarios, *names])))
            return [merged if failure is old else failure for failure in failures]
    return [*failures, new]


def _names_of(planned: Plan) -> tuple[str, ...]:
    return tuple(decision.verdict.name for decision in planned.chosen)


def _grouped(names: Sequence[str], together: Iterable[set[str]]) -> list[Group]:
    """The scenarios, each by itself unless it runs together with others."""
    groups = [frozenset([name]) for name in names]
    for members in together:
        joined = frozenset[str]().union(*(group for group in groups if group & members))
        if joined:
            groups = [joined, *(group for group in groups if not group & members)]
    return groups


def _only(planned: Plan, names: Group) -> Plan:
    return _without(planned, {name: "it may be refused" for name in _names_of(planned) if name not in names})


def _holding(planned: Plan, failures: Iterable[FailureToAct]) -> Plan:
    return _without(planned, {name: failure.why_held for failure in failures for name in failure.scenarios})


def _without(planned: Plan, why_held: dict[str, str]) -> Plan:
    decisions = []
    for decision in planned.decisions:
        held = why_held.get(decision.verdict.name)
        decisions.append(msgspec.structs.replace(decision, retry=False, held=held) if held else decision)
    return replace(planned, decisions=decisions)
