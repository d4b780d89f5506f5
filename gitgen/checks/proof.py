"""The proof that a retry is safe. `retry` runs it before a commit, and `verify` after a reviewer's edits."""

from dataclasses import dataclass

from gitgen.checks import (
    applied,
    exact_scenarios,
    limits,
    live_release,
    others_unchanged,
    preemption,
    relations,
    selectors,
    shared_objects,
    values_used,
    what_ran,
)
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import CheckResult, Ending
from gitgen.core.differences import Difference
from gitgen.core.records import Unchecked
from gitgen.manifests.model import Finding

CHECKS: tuple[Check, ...] = (
    others_unchanged.CHECK,
    applied.CHECK,
    values_used.CHECK,
    exact_scenarios.CHECK,
    limits.CHECK,
    shared_objects.CHECK,
    selectors.CHECK,
    relations.CHECK,
    what_ran.CHECK,
    live_release.CHECK,
)
ONLY_OF_A_TRIAL = (preemption.CHECK,)


@dataclass(frozen=True)
class Proof:
    """The results of all the checks of one retry."""

    results: tuple[CheckResult, ...]
    compared_with_what_ran: bool = False  # the comparison with the workloads that failed was whole, and passed

    @property
    def findings(self) -> list[Finding]:
        return [finding for result in self.results for finding in result.findings]

    @property
    def passed(self) -> list[str]:
        """The claims that hold."""
        return [result.claim for result in self.results if result.ending is Ending.PASSED]

    @property
    def not_checked(self) -> tuple[Unchecked, ...]:
        """The claims that were neither proved nor disproved, each with the reason."""
        open_results = [result for result in self.results if not result.findings]
        return tuple(Unchecked(result.claim, result.unchecked) for result in open_results if result.unchecked)

    @property
    def differences(self) -> tuple[Difference, ...]:
        return tuple(difference for result in self.results for difference in result.differences)

    @property
    def notes(self) -> list[str]:
        return [note for result in self.results for note in result.notes]

    @property
    def is_only_too_large(self) -> bool:
        """Whether splitting the retry could mend every finding."""
        return all(result.is_only_too_large for result in self.results)

    @property
    def another_name_may_help(self) -> bool:
        """Whether a shorter or different Helm release name could mend any finding."""
        return any(result.another_name_may_help for result in self.results)


def prove(candidate: Candidate) -> Proof:
    """Run every check, apart from those that rest on one which failed."""
    results: dict[Check, CheckResult] = {}
    checks = (*CHECKS, *ONLY_OF_A_TRIAL) if candidate.is_trial else CHECKS
    for check in checks:
        earlier = results[check.after] if check.after else None
        if earlier and (earlier.ending is Ending.FAILED or earlier.skipped):
            results[check] = check.skip(candidate)
        else:
            results[check] = check.run(candidate)
    compared = results[what_ran.CHECK].ending is Ending.PASSED
    return Proof(tuple(results.values()), compared_with_what_ran=compared)
