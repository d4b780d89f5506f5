"""`gitgen verify`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output
from gitgen.core.refusals import see

if TYPE_CHECKING:
    from gitgen.commands.verify import Verified
    from gitgen.manifests.model import Finding
    from gitgen.retry.verification import Verification


def _verdict(verification: "Verification") -> str:
    if verification.findings:
        return "not safe"
    if verification.not_checked:
        return "safe, as far as it was checked"
    return "safe"


def _describe(verification: "Verification") -> str:
    findings = verification.findings
    details = [f"ok: {claim}" for claim in verification.checks]
    details += [f"not checked: {unchecked}" for unchecked in verification.not_checked]
    details += [f"problem: {finding}".replace("\n", "\n  ") for finding in findings]
    details += see(finding.kind for finding in findings)
    heading = f"{verification.name} in {verification.environment}: {_verdict(verification)}"
    return "\n  ".join([heading, *details])


def _escaped(text: str, special: str) -> str:
    return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)


def _annotation(finding: "Finding", level: str) -> str:
    """The workflow command by which GitHub Actions shows a finding beside its file."""
    place = _escaped(finding.file, "%\r\n:,")
    if finding.line:
        place += f",line={finding.line}"
    message = _escaped(f"{finding.problem} {finding.remedy}", "%\r\n")
    return f"::{level} file={place}::{message}" if place else f"::{level}::{message}"


def _annotations(verified: "Verified") -> list[str]:
    lines = []
    for retry in verified.retries:
        lines += [_annotation(finding, "error") for finding in retry.findings]
    for release in verified.merge:
        lines += [_annotation(finding, "error") for finding in release.findings]
        lines += [_annotation(warning, "warning") for warning in release.warnings]
    return lines


def verify(
    release: o.AnyRelease = None,
    against: Annotated[
        str | None, typer.Option("--against", help="The branch that it will be merged into. Default: the CI's own.")
    ] = None,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Also exit 1 if the merge would restart, add or stop jobs, or nothing can tell."),
    ] = False,
    env: o.Env = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Check a pull request with no cluster: prove its retries again, and say which jobs its merge would disturb.

    It exits 1 on a finding.

    Example: gitgen verify --against origin/main
    """
    from gitgen.cli.text.merge import merge_text
    from gitgen.commands.verify import verify_merge

    with output.progress("Building and rendering"):
        verified = verify_merge(o.scope(release, env), against=against, strict=strict)
    if form is o.Format.TABLE:
        output.say("\n".join(map(_describe, verified.retries)) or "No retry to verify.")
        output.say("\n".join(map(merge_text, verified.merge)))
    else:
        output.data(form, retries=verified.retries, merge=verified.merge)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # Beside JSON or YAML, standard output must hold nothing else.
        write = output.say if form is o.Format.TABLE else output.tell
        for annotation in _annotations(verified):
            write(annotation)
    raise typer.Exit(0 if verified.passed else 1)
