"""What the policy decides about one scenario."""

from datetime import datetime
from typing import Any

from gitgen.core.model import GONE_WRONG, Frozen
from gitgen.core.paths import Path
from gitgen.core.quarantines import Quarantine
from gitgen.core.values import ValueChange, changes
from gitgen.core.verdicts import Verdict


class Decision(Frozen, frozen=True, kw_only=True):
    """Whether a scenario runs again, and with what entry."""

    verdict: Verdict
    retry: bool = False
    rule: str | None = None  # the name of the rule that its failure met
    notes: tuple[str, ...] = ()

    # For one that is not retried.
    held: str | None = None  # why not, where the verdict alone does not say
    not_before: datetime | None = None  # the end of a rule's backoff
    declined_in: str | None = None  # the pull request that a person closed on this failure
    quarantine: Quarantine | None = None  # the one that sets its failure aside
    settled: bool = False  # it is held for what a person chose, or only until something else ends

    # For one that is.
    entry: Any = None
    before: Any = None  # the entry that `entry` is compared with
    without_settings: Any = None  # the entry before --set
    set_by_rule: tuple[Path, ...] = ()
    run_only: tuple[Path, ...] = ()  # the changes that fit only this failure, and are never promoted
    avoids_nodes: bool = False  # its rule has `avoidNode`
    avoided_by_patch: tuple[str, ...] = ()  # the nodes, where its entry has no place for them
    together_with: str | None = None  # the failed scenario that brings this one along

    @property
    def needs_person(self) -> bool:
        """Whether it has gone wrong, and nothing will happen unless a person acts."""
        if self.retry or self.settled or self.not_before:
            return False
        return self.verdict.outcome.state in GONE_WRONG

    @property
    def changes(self) -> tuple[ValueChange, ...]:
        return changes(self.before, self.entry)

    @property
    def reason(self) -> str:
        return with_hold(self.verdict.outcome.reason, self.held)


def with_hold(reason: str, held: str | None) -> str:
    """A verdict's reason, followed by why the scenario is held, if it is."""
    if not held:
        return reason
    if not reason:
        return f"held: {held}"
    return f"{reason}; held: {held}"
