"""What `verify` says of a retry's claims, since a reviewer's edit can take off a mark or miss a copy."""

from collections.abc import Iterator

from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import CheckResult, NotChecked, Note, Remark
from gitgen.core.errors import UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.volumes import Fate, names_of
from gitgen.manifests import claims
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Finding
from gitgen.retry.volumes import deployed_by


def check(candidate: Candidate) -> CheckResult:
    return Check("its committed claims are those of its chart", _examine, RefusalKind.OVERRIDDEN).run(candidate)


def _examine(candidate: Candidate) -> Iterator[Remark]:
    candidate.need_render()
    release = candidate.after
    try:
        deployed = deployed_by(release, candidate.retry, candidate.layout)
    except UsageError:
        raise NotChecked("it could not be rendered") from None
    if unmarked := [volume for volume in deployed.claims if volume.fate is Fate.UNMARKED]:
        yield Note(f"the claim {some(names_of(unmarked))} has no mark that keeps it, so `finish` will refuse")

    specs = {name_of(claim): claim.get("spec") for claim in claims.among(deployed.rendered)}
    copies = release.engine.volumes.replacements(release.built, candidate.retry, candidate.layout)
    if stale := [name_of(copy) for copy in copies if copy.get("spec") != specs.get(name_of(copy))]:
        yield Finding(
            f"the committed copy of the claim {some(stale)} overrides what the chart renders from these values.",
            "Make the same edit in volumes/claims.yaml, or close this and run `gitgen retry --set` again.",
            candidate.values_file,
        )
