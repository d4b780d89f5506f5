"""What a check can say about a retry, and how it ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from gitgen.core.differences import Difference
from gitgen.manifests.model import Finding


class Ending(Enum):
    """How a check ended."""

    PASSED = auto()
    FAILED = auto()
    NOT_CHECKED = auto()


class NotChecked(Exception):
    """Raised, with the reason, by a check that cannot see what it needs."""


class Mend(Enum):
    """What gitgen can try by itself to get rid of a finding."""

    ANOTHER_NAME = auto()  # a shorter or different Helm release name
    SPLITTING = auto()  # several smaller retries


@dataclass(frozen=True)
class Mendable:
    """A finding that gitgen may be able to mend, and how."""

    finding: Finding
    mend: Mend


@dataclass(frozen=True)
class Note:
    """Something that a reviewer should know, and that is no reason to refuse."""

    text: str


Remark = Finding | Mendable | Note | Difference


@dataclass(frozen=True)
class CheckResult:
    """All that one check said about its claim."""

    claim: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    differences: tuple[Difference, ...] = ()
    mends: Mapping[Finding, Mend] = field(default_factory=dict)  # for those findings that have one
    unchecked: str | None = None  # why it could not be checked
    skipped: bool = False  # it was not run, because a check that it rests on failed

    @property
    def ending(self) -> Ending:
        if self.findings:
            return Ending.FAILED
        if self.unchecked:
            return Ending.NOT_CHECKED
        return Ending.PASSED

    @property
    def another_name_may_help(self) -> bool:
        return Mend.ANOTHER_NAME in self.mends.values()

    @property
    def is_only_too_large(self) -> bool:
        """Whether splitting the retry could mend every finding."""
        return all(self.mends.get(finding) is Mend.SPLITTING for finding in self.findings)
