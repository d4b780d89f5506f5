"""What a check is, and how one is run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.checks import trial_wording
from gitgen.checks.candidate import Candidate
from gitgen.checks.results import CheckResult, Mend, Mendable, NotChecked, Note, Remark
from gitgen.core.differences import Difference
from gitgen.core.refusals import RefusalKind
from gitgen.manifests.model import Finding


@dataclass(frozen=True, eq=False)
class Check:
    """A claim about a retry, and the function that examines it.

    The claim holds if `examine` yields no finding and does not raise `NotChecked`.
    """

    claim: str | Callable[[Candidate], str]
    examine: Callable[[Candidate], Iterable[Remark]]
    kind: RefusalKind  # where its findings are explained, unless they have a kind of their own
    after: "Check | None" = None  # it means nothing if that one failed

    def run(self, candidate: Candidate) -> CheckResult:
        """Examine the retry. What was said before the check gave up still counts."""
        remarks: list[Remark] = []
        unchecked = None
        try:
            for remark in self.examine(candidate):
                remarks.append(remark)
        except NotChecked as reason:
            unchecked = str(reason)
        if candidate.is_trial:
            remarks = list(map(_about_a_trial, remarks))
            unchecked = unchecked and trial_wording.reworded(unchecked)
        return self._result(self._claim_about(candidate), remarks, unchecked)

    def skip(self, candidate: Candidate) -> CheckResult:
        """Give the result of not running, because the check that this one comes after failed."""
        return CheckResult(self._claim_about(candidate), unchecked="an earlier check failed", skipped=True)

    def _claim_about(self, candidate: Candidate) -> str:
        if isinstance(self.claim, str):
            return self.claim
        return self.claim(candidate)

    def _result(self, claim: str, remarks: Iterable[Remark], unchecked: str | None) -> CheckResult:
        findings: list[Finding] = []
        mends: dict[Finding, Mend] = {}
        notes: list[str] = []
        differences: list[Difference] = []
        for remark in remarks:
            match remark:
                case Finding():
                    findings.append(self._with_kind(remark))
                case Mendable():
                    finding = self._with_kind(remark.finding)
                    findings.append(finding)
                    mends[finding] = remark.mend
                case Note():
                    notes.append(remark.text)
                case Difference():
                    differences.append(remark)
        return CheckResult(claim, tuple(findings), tuple(notes), tuple(differences), mends, unchecked)

    def _with_kind(self, finding: Finding) -> Finding:
        return replace(finding, kind=finding.kind or self.kind)


def _about_a_trial(remark: Remark) -> Remark:
    match remark:
        case Finding():
            return trial_wording.about_a_trial(remark)
        case Mendable():
            return Mendable(trial_wording.about_a_trial(remark.finding), remark.mend)
        case Note():
            return Note(trial_wording.reworded(remark.text))
        case _:
            return remark
