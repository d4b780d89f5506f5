"""What each way to publish does about an engine that accepts only signed commits."""

import logging
from dataclasses import dataclass
from functools import cached_property

from gitgen.assess.assessment import Assessment
from gitgen.assess.signing_rules import HOW_TO_SIGN, SigningRules, signing_rules
from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.ledger.repository import Repository
from gitgen.ledger.signatures import configured_signature, signature_of

log = logging.getLogger(__name__)
_STOPS = "would hold up every deployment from the branch"


@dataclass(frozen=True)
class SignedCommits:
    """Holds one release's commits against the rules of its branch."""

    repo: Repository
    assessment: Assessment

    @cached_property
    def _rules(self) -> SigningRules:
        return signing_rules(self.assessment)

    def check_may_land(self, commit: str | None) -> None:
        """Refuse a commit that the engine would reject. None stands for one that a dry run does not make."""
        if objection := self._objection(commit):
            raise Refused(f"{objection}. Pushing it {_STOPS}.", RefusalKind.UNSIGNED, remedy=HOW_TO_SIGN)

    def warn_before_a_push(self, commit: str) -> None:
        """Warn of a commit that the engine would reject, and that a person is yet to push."""
        if objection := self._objection(commit):
            log.warning(
                "%s. Pushed as it is, it %s.\n  Sign it first, with `git commit --amend -S`.", objection, _STOPS
            )

    @property
    def warning_for_the_merge(self) -> str | None:
        """For whoever merges. The engine looks only at the branch's newest commit, which the forge may make."""
        if not self._rules.rules:
            return None
        return f"{self._rules.rules[0]}. A merge that leaves any other at the tip {_STOPS}."

    def _objection(self, commit: str | None) -> str | None:
        """Why the engine would surely reject a commit. What only may be a reason is logged."""
        if not (self._rules.rules or self._rules.forbidden):
            return None
        signature = signature_of(self.repo, commit) if commit else configured_signature(self.repo)
        objection = self._rules.objection(signature, "this one")
        if objection is None:
            for doubt in self._rules.doubts(signature):
                log.warning("%s", doubt)
        return objection
