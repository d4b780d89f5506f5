"""What a proof is about, and what it finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gitgen.core.model import Identity, Observation
from gitgen.core.text import some
from gitgen.delivery.model import VALUES_NAME, Deployment, Finding, Layout
from gitgen.delivery.release import Release


@dataclass(frozen=True)
class Claim:
    """What a retry's record says that it is."""

    name: str
    attempt: int
    identity: Identity
    scenarios: frozenset[str]


@dataclass
class Proof:
    findings: list[Finding] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    name_may_help: bool = False  # a shorter release name could mend the findings
    retry: Deployment | None = None

    def check(self, passed: str, findings: Iterator[Finding] | Sequence[Finding]) -> bool:
        found = list(findings)
        self.findings += found
        self.checks += [] if found else [passed]
        return not found


@dataclass(frozen=True)
class Case:
    """`before` and `after` are the release without and with the retry."""

    before: Release
    after: Release
    others: Sequence[Release]
    claim: Claim
    seen: Observation | None
    distant: Sequence[Release]  # in other environments

    @property
    def layout(self) -> Layout:
        return self.after.layout(self.claim.name)

    @property
    def values_file(self) -> str:
        return f"{self.layout.folder}/{VALUES_NAME}"

    def mismatch(self, found: set[str]) -> str:
        extra, lacking = sorted(found - self.claim.scenarios), sorted(self.claim.scenarios - found)
        return "; ".join(
            f"{what} {some(names)}" for what, names in (("it also has", extra), ("it lacks", lacking)) if names
        )
