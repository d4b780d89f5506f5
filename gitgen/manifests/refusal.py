"""Findings as the error that a user sees."""

from collections.abc import Sequence

from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.manifests.model import Finding


def refusal(
    what: str, findings: Sequence[Finding], kind: RefusalKind | None = None, error: type[Refused] = Refused
) -> Refused:
    """Make the refusal that lists the findings under `what`. Without `kind`, it is of the findings' kinds."""
    lines = [line for finding in findings for line in str(finding).splitlines()]
    kinds = [kind] if kind else [finding.kind for finding in findings]
    return error(what, *kinds, remedy="\n  ".join(lines))
