"""What a check is, and how it ends."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from msgspec.structs import replace

from gitgen.core.differences import Difference
from gitgen.core.refusals import RefusalKind
from gitgen.manifests.model import Finding

T = TypeVar("T")
_AFTER_FAILURE = "an earlier check failed"


class Ending(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_CHECKED = "not checked"


class NotChecked(Exception):
    """Raised, with the reason, by a check that cannot see what it needs."""


class NameFinding(Finding, frozen=True):
    """One that a shorter or different release name could mend."""


class SizeFinding(Finding, frozen=True):
    """One that splitting the retry could mend."""


@dataclass(frozen=True)
class Note:
    """Something that a reviewer should know, and that is no reason to refuse."""

    text: str


@dataclass(frozen=True)
class CheckResult:
    claim: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    unchecked: str | None = None  # why it could not be checked
    differences: tuple[Difference, ...] = ()

    @property
    def ending(self) -> Ending:
        return Ending.FAILED if self.findings else Ending.NOT_CHECKED if self.unchecked else Ending.PASSED


@dataclass(frozen=True, eq=False)
class Check(Generic[T]):
    claim: str | Callable[[T], str]
    examine: Callable[[T], Iterable[Finding | Note | Difference]]
    kind: RefusalKind  # where its findings are explained
    after: "Check[T] | None" = None  # it means nothing if that one failed

    def run(self, subject: T, earlier: CheckResult | None = None) -> CheckResult:
        claim = self.claim if isinstance(self.claim, str) else self.claim(subject)
        if earlier and (earlier.findings or earlier.unchecked == _AFTER_FAILURE):
            return CheckResult(claim, unchecked=_AFTER_FAILURE)
        said: list[Finding | Note | Difference] = []
        unchecked = None
        try:
            said.extend(self.examine(subject))
        except NotChecked as reason:
            unchecked = str(reason)
        findings = tuple(replace(item, kind=item.kind or self.kind) for item in said if isinstance(item, Finding))
        notes = tuple(item.text for item in said if isinstance(item, Note))
        return CheckResult(
            claim, findings, notes, unchecked, tuple(item for item in said if isinstance(item, Difference))
        )
